//! What all outputs share.

use std::sync::Arc;

use super::http::Http;
use crate::{cluster::Coordinator, demand::OutputDemand, merged::MergedLog, model::Timestamp, store::Log};

#[derive(Clone)]
pub struct Context {
    pub log: Arc<dyn Log>,
    pub coordinator: Arc<dyn Coordinator>,
    pub merged: MergedLog,
    pub demand: Arc<dyn OutputDemand>,
    pub http: Arc<dyn Http>,
    /// [`Timestamp::now`], but in a simulation.
    pub wall_clock: fn() -> Timestamp,
}
