//! The rows that can be asked for.

mod archive;
mod cluster;
mod commands;
mod contention;
mod fanout;
mod footprint;
mod ingest;
mod limits;
mod merged;
mod reconnect;
pub mod recording;
mod scale;
pub mod stored;
mod stores;
mod wear;

use anyhow::Result;
use clap::ValueEnum;

use crate::lab::Lab;
use scale::Job;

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
    /// Figures and a search of a channel with 500 rooms, beside DuckDB, and a search among 5,000 titles
    Archive,
    /// Disk per message with 20 live rooms
    StoreSize,
    /// Bytes written for each commit, beside SQLite, in real time
    Wear,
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
    /// Start-up, and recovery after SIGKILL. This row and those below run at each of --sizes
    Start,
    /// One viewer reading the whole store
    CatchUp,
    /// Streams with `types` and with `channel`
    Streams,
    Pages,
    Search,
    Activity,
    Export,
    Backup,
    Delete,
    Import,
    Repair,
    /// The command line, with no server running
    Commands,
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
        )
    }

    pub async fn run(self, lab: &Lab) -> Result<()> {
        match self {
            Self::Recording => recording::run(lab).await,
            Self::Capacity => recording::capacity::run(lab).await,
            Self::Contention => contention::run(lab).await,
            Self::Fanout => fanout::side_by_side(lab, fanout::BATCH).await,
            Self::FanoutSingle => fanout::side_by_side(lab, 1).await,
            Self::Merged => merged::many_rooms(lab).await,
            Self::Filters => merged::many_filters(lab).await,
            Self::Cluster => cluster::fanout(lab).await,
            Self::ClusterRecording => cluster::recording(lab).await,
            Self::Syscalls => fanout::syscalls(lab).await,
            Self::Gzip => fanout::gzip(lab).await,
            Self::Reconnect => reconnect::run(lab).await,
            Self::Ingest => ingest::run(lab).await,
            Self::StoreSize => footprint::store_size(lab).await,
            Self::Stores => stores::run(lab).await,
            Self::Archive => archive::run(lab).await,
            Self::Wear => wear::run(lab).await,
            Self::ColdSearch => scale::cold_search(lab).await,
            Self::Idle => footprint::idle(lab).await,
            Self::BusyRooms => footprint::busy_rooms(lab).await,
            Self::Refusal => limits::refusal(lab).await,
            Self::Addresses => limits::addresses(lab).await,
            Self::Start => scale::start(lab).await,
            Self::CatchUp => scale::run(lab, &[Job::CatchUp]).await,
            Self::Streams => scale::run(lab, &[Job::Types, Job::Channel]).await,
            Self::Pages => scale::run(lab, &[Job::Pages]).await,
            Self::Search => scale::run(lab, &[Job::Search]).await,
            Self::Activity => scale::run(lab, &[Job::Activity]).await,
            Self::Export => scale::run(lab, &["jsonl", "csv", "txt"].map(Job::Export)).await,
            Self::Backup => scale::run(lab, &[Job::Backup]).await,
            Self::Delete => scale::run(lab, &[Job::Delete]).await,
            Self::Import => scale::run(lab, &[Job::Import]).await,
            Self::Repair => scale::run(lab, &[Job::Repair]).await,
            Self::Commands => commands::run(lab).await,
        }
    }
}
