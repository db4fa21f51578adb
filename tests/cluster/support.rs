//! Three servers as users run them, on one database.

use std::ops::Index;

use fake_youtube::{FakeYoutube, Video};
use futures_util::future::join_all;
pub use harness::numbered::{id, room};
use harness::{Api, Postgres, Process, eventually};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

pub const TOKEN: &str = "the-same-token-on-every-node";

pub struct Cluster {
    pub youtube: FakeYoutube,
    /// Live, and numbered from 0.
    pub videos: Vec<Video>,
    pub nodes: Vec<Process>,
    pub url: String,
    flags: String,
    folders: [TempDir; 3],
}

pub fn chatspool(token: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chatspool"));
    command.env_clear().envs(token.map(|token| ("CHATSPOOL_ADMIN_TOKEN", token)));
    command
}

impl Cluster {
    pub async fn start(videos: usize, flags: &str) -> Option<Self> {
        Some(Self::start_on(Postgres::shared()?.new_database(), videos, flags).await)
    }

    pub async fn start_on(url: String, videos: usize, flags: &str) -> Self {
        let youtube = FakeYoutube::start().await;
        let mut cluster = Self {
            videos: (0..videos).map(|number| youtube.live(&id(number))).collect(),
            youtube,
            nodes: Vec::new(),
            flags: flags.into(),
            url,
            folders: [(); 3].map(|()| tempfile::tempdir().unwrap()),
        };
        cluster.nodes = join_all((0..3).map(|number| cluster.start_node(number))).await;
        for number in 0..3 {
            cluster.wait_for_nodes(number, 3).await;
        }
        cluster
    }

    pub async fn start_node(&self, number: usize) -> Process {
        let flags = format!("--database-url {} --poll-interval 100ms {}", self.url, self.flags);
        Process::start_with(chatspool(Some(TOKEN)), &self.youtube.url(), self.folders[number].path(), &flags).await
    }

    /// Gives the `nodes` of one node's status, once there are that many.
    pub async fn wait_for_nodes(&self, number: usize, count: usize) -> Vec<Value> {
        eventually("the nodes to know of each other", async || {
            let status = self.admin(number).get("/v1/status").await.ok();
            status["nodes"].as_array().filter(|nodes| nodes.len() == count).cloned()
        })
        .await
    }

    /// Numbers beyond the last node start again at the first.
    pub fn api(&self, number: usize) -> Api {
        self[number % 3].api()
    }

    pub fn admin(&self, number: usize) -> Api {
        self.api(number).bearer(TOKEN)
    }

    /// The number of the node that polls the only room.
    pub async fn holder(&self) -> usize {
        eventually("a node to poll", async || {
            let statuses = join_all((0..3).map(async |number| self.admin(number).get("/v1/status").await.ok())).await;
            statuses.iter().position(|status| status["pollers"] == 1)
        })
        .await
    }
}

impl Index<usize> for Cluster {
    type Output = Process;

    fn index(&self, number: usize) -> &Process {
        &self.nodes[number]
    }
}
