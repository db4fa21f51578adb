//! What the HTTP interface is given.

use std::{path::PathBuf, sync::Arc, time::Duration};

use super::{browsers::Browsers, page_memory::PageMemory};
use crate::{
    access::Limits,
    cluster::{Node, Participant, Work},
    outputs::Outputs,
    record::{Recorder, retention},
    store::{Eraser, Store},
    stream::Hub,
    youtube::YouTube,
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub keepalive: Duration,
    pub stall_timeout: Duration,
    pub max_connections: usize,
    pub private: bool,
}

/// All that a handler can reach.
pub struct Services {
    pub settings: Settings,
    pub browsers: Browsers,
    pub limits: Limits,
    pub page_memory: PageMemory,
    pub store: Store,
    pub eraser: Arc<Eraser>,
    pub youtube: YouTube,
    pub recorder: Arc<Recorder>,
    pub hub: Hub,
    pub outputs: Outputs,
    pub retention: retention::Settings,
    pub min_free_space: u64,
    pub folder: PathBuf,
    /// The machine's name and the port.
    pub name: String,
    pub node: Option<Arc<Node>>,
    pub started: tokio::time::Instant,
}

impl Services {
    /// A node that took part in another's erasure would leave that one with too low a count.
    pub async fn lock_erasure(&self) -> Option<Participant> {
        self.node.as_ref()?.lock(Work::singleton("erasure")).await
    }
}
