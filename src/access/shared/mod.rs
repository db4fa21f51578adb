//! Limits that hold for a whole cluster.
//!
//! A node asks the database only about what its own counts have let through, so a flood never gets there. While the
//! database is away, its own counts decide.

mod streams;

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

pub use self::streams::{ClusterPermit, StreamCounts};
use super::quota::today;
use crate::store::LimitTables;

const SWEEP_EVERY: Duration = Duration::from_secs(60);

pub struct Shared {
    pub tables: LimitTables,
    pub streams: Arc<StreamCounts>,
}

impl Shared {
    pub fn start(tables: LimitTables, stop: &CancellationToken) -> Self {
        let streams = Arc::<StreamCounts>::default();
        tokio::spawn(stop.clone().run_until_cancelled_owned(streams.clone().keep_writing(tables.clone())));
        tokio::spawn(stop.clone().run_until_cancelled_owned(keep_sweeping(tables.clone())));
        Self { tables, streams }
    }
}

async fn keep_sweeping(tables: LimitTables) {
    loop {
        sleep(SWEEP_EVERY).await;
        // A database that is away has been reported, and the next sweep does as well.
        let _ = tables.sweep(&today()).await;
    }
}
