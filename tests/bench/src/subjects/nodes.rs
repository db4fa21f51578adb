//! Several chatspool nodes on one PostgreSQL.

use std::{fs, ops::Range};

use anyhow::{Context, Result};
use fake_youtube::FakeYoutube;
use harness::Postgres;
use tempfile::TempDir;

use super::{
    Relay,
    chatspool::{EXEMPT, LiveRoom, Server, UNPACED},
};
use crate::{bench::Bench, chat::Script, process::Process, report::CHATSPOOL, viewer::Request};

pub struct Database {
    postgres: Postgres,
    url: String,
}

impl Database {
    /// Its commits are synced, as the embedded store's are.
    pub fn start(bench: &Bench) -> Option<Self> {
        let postgres = Postgres::start_with(&["fsync=on"]);
        if postgres.is_none() {
            bench.report.note("Skipped the cluster. To install PostgreSQL: `apt-get install postgresql`".into());
        }
        postgres.map(|postgres| Self { url: postgres.new_database(), postgres })
    }

    pub fn flag(&self) -> String {
        format!("--database-url {}", self.url)
    }

    pub async fn add_node(&self, bench: &Bench, youtube: &FakeYoutube, flags: &str) -> Result<(Server, TempDir)> {
        let folder = bench.scratch()?;
        Ok((Server::start(bench, youtube, folder.path(), &format!("{} {flags}", self.flag())).await?, folder))
    }

    /// Seconds that its processes have run. Those of connections that have closed are not counted.
    pub fn cpu(&self) -> Result<f64> {
        let id = self.postgres.process_id();
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"))?;
        let figures = children.split_whitespace().flat_map(|id| fs::read_to_string(format!("/proc/{id}/schedstat")));
        figures.map(|line| Ok(line.split(' ').next().context("no figures")?.parse::<f64>()? / 1e9)).sum()
    }

    pub fn bytes(&self) -> Result<f64> {
        Ok(self.postgres.sql(&self.url, "select pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0')").parse()?)
    }
}

/// One of them polls the room.
pub struct TwoNodes {
    first: LiveRoom,
    second: (Server, TempDir),
    database: Database,
}

impl TwoNodes {
    pub async fn start(bench: &Bench) -> Result<Option<Self>> {
        let Some(database) = Database::start(bench) else { return Ok(None) };
        let first = LiveRoom::start(bench, bench.scratch()?, &database.flag()).await?;
        let second = database.add_node(bench, &first.youtube, &format!("{EXEMPT} {UNPACED}")).await?;
        Ok(Some(Self { first, second, database }))
    }
}

impl Relay for TwoNodes {
    const NAME: &str = CHATSPOOL;

    fn process(&self) -> &Process {
        self.first.process()
    }

    fn other_processes(&self) -> Vec<&Process> {
        vec![&self.second.0.process]
    }

    fn database_cpu(&self) -> Result<f64> {
        self.database.cpu()
    }

    fn stream(&self) -> Request {
        self.first.stream()
    }

    fn other_stream(&self) -> Request {
        Request { address: self.second.0.api.address, ..self.stream() }
    }

    async fn ready(&mut self) -> Result<()> {
        self.first.ready().await
    }

    async fn publish(&mut self, script: &Script, batch: Range<usize>) -> Result<()> {
        self.first.publish(script, batch).await
    }
}
