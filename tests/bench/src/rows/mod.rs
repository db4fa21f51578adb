//! The rows that can be asked for.

mod archive;
mod cluster;
mod cold_search;
mod contention;
mod delay;
mod fanout;
mod footprint;
mod ingest;
mod jobs;
mod limits;
mod merged;
mod reconnect;
pub mod recording;
mod stores;
mod wear;

use anyhow::Result;
use clap::ValueEnum;

use crate::bench::Bench;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Row {
    /// What is lost, late or unreported under each of --loads, in real time and at default settings
    Recording,
    /// How many chats of each speed, and how many channels, the default budget carries
    Capacity,
    /// CPU, delay and memory with the whole crowd, in batches of 20
    Fanout,
    /// CPU with the whole crowd, in batches of 1
    FanoutSingle,
    /// CPU and memory of viewers who each watch 20 rooms
    Merged,
    /// An unfiltered viewer's delay beside a crowd in which each has a filter of its own
    Filters,
    /// CPU and delay of two nodes on PostgreSQL, beside the embedded server and two Nchan nodes on Redis
    Cluster,
    /// How many chats three nodes record, and at what cost, in real time
    ClusterRecording,
    /// Write calls per viewer per batch
    Syscalls,
    /// Bytes and CPU with and without gzip
    Gzip,
    /// A crowd that resumes at once, before and after a restart
    Reconnect,
    /// CPU per message of an import and of a replay
    Ingest,
    /// Disk, search and catching up at a million messages, beside Parquet, DuckDB and ClickHouse
    Stores,
    /// Figures and a search of a channel with the largest of --sizes, beside DuckDB, and a search among 5,000 titles
    Archive,
    /// Disk per message with 20 live rooms
    StoreSize,
    /// Bytes written for each commit, beside SQLite, in real time
    Wear,
    /// The delay from YouTube's answer to the viewer with 20 watched rooms, and the bytes written, in real time
    Delay,
    /// Memory with nothing to do
    Idle,
    /// CPU and memory with 50 busy rooms
    BusyRooms,
    /// CPU of a 429, and a viewer's delay during a flood
    Refusal,
    /// Memory for a million forwarded addresses
    Addresses,
    /// A client's pages while another has 32 streams catching up
    Contention,
    /// A search from each end of the largest of --sizes, with a cold cache
    ColdSearch,
    /// Time and memory of each route and command, at each of --sizes, in a file and in PostgreSQL
    Jobs,
}

impl Row {
    /// These take a minute or more, and repeat or sum within a run. A median would also hide a lost message.
    pub fn runs_once(self) -> bool {
        matches!(
            self,
            Self::ClusterRecording
                | Self::Recording
                | Self::Capacity
                | Self::Stores
                | Self::Archive
                | Self::StoreSize
                | Self::Wear
                | Self::Delay
                | Self::Jobs
        )
    }

    pub async fn run(self, bench: &Bench) -> Result<()> {
        match self {
            Self::Recording => recording::run(bench).await,
            Self::Capacity => recording::capacity::run(bench).await,
            Self::Contention => contention::run(bench).await,
            Self::Fanout => fanout::side_by_side(bench, fanout::BATCH).await,
            Self::FanoutSingle => fanout::side_by_side(bench, 1).await,
            Self::Merged => merged::many_rooms(bench).await,
            Self::Filters => merged::many_filters(bench).await,
            Self::Cluster => cluster::fanout(bench).await,
            Self::ClusterRecording => cluster::recording(bench).await,
            Self::Syscalls => fanout::syscalls(bench).await,
            Self::Gzip => fanout::gzip(bench).await,
            Self::Reconnect => reconnect::run(bench).await,
            Self::Ingest => ingest::run(bench).await,
            Self::StoreSize => footprint::store_size(bench).await,
            Self::Stores => stores::run(bench).await,
            Self::Archive => archive::run(bench).await,
            Self::Wear => wear::run(bench).await,
            Self::ColdSearch => cold_search::run(bench).await,
            Self::Idle => footprint::idle(bench).await,
            Self::BusyRooms => footprint::busy_rooms(bench).await,
            Self::Refusal => limits::refusal(bench).await,
            Self::Addresses => limits::addresses(bench).await,
            Self::Delay => delay::run(bench).await,
            Self::Jobs => jobs::run(bench).await,
        }
    }
}
