//! Shares streams out among the tables.

use std::{io, os::fd::AsRawFd};

use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    open::OpenStream,
    table::{Inbox, Priority, Table},
};
use crate::http::services::Settings;

/// Each takes a file descriptor.
const MOST_TABLES: usize = 16;

pub struct FanOut {
    /// One for each core.
    tables: Vec<Inbox>,
    /// Viewers who search each message share one table, so that together they never take more than one core.
    searchers: Inbox,
}

impl FanOut {
    /// The tables close their streams, and end, at `stop`.
    pub fn start(settings: Settings, tasks: &TaskTracker, stop: &CancellationToken) -> io::Result<Self> {
        let start = |priority| Table::start(priority, settings, tasks, stop);
        let cores = Handle::current().metrics().num_workers().min(MOST_TABLES);
        let tables = (0..cores).map(|_| start(Priority::Normal)).collect::<Result<_, _>>()?;
        Ok(Self { tables, searchers: start(Priority::Low)? })
    }

    pub fn serve(&self, open: OpenStream) {
        // The kernel gives out the lowest free descriptor, so the tables stay about even.
        let table = &self.tables[open.tcp.as_raw_fd() as usize % self.tables.len()];
        if open.stream.source.is_search() { self.searchers.add(open) } else { table.add(open) }
    }
}
