//! A server inside the test's own process, on the test's clock.

use std::{path::Path, sync::Arc};

use chatspool::{
    Config, Server,
    demand::Demand,
    store::{Disk, Log},
};
use clap::Parser;
use fake_youtube::FakeYoutube;
use tempfile::TempDir;

use crate::{Api, Postgres};

/// With the value `postgres`, each [`Relay`] keeps its store in a database of its own.
const STORE_VARIABLE: &str = "TEST_STORE";

pub fn is_on_postgres() -> bool {
    std::env::var(STORE_VARIABLE).is_ok_and(|store| store == "postgres")
}

pub struct Relay {
    server: Option<Server>,
    upstream: String,
    folder: TempDir,
    database: Option<Database>,
}

/// Each takes megabytes, so it goes with its test.
struct Database {
    server: &'static Postgres,
    url: String,
}

impl Database {
    fn new() -> Self {
        let server = Postgres::shared().expect("PostgreSQL is installed");
        Self { server, url: server.new_database() }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let name = self.url.rsplit('/').next().unwrap();
        self.server.sql(&self.server.url("postgres"), &format!("drop database {name} with (force)"));
    }
}

/// `flags` are those of `chatspool serve`. Polling is quick unless they say otherwise; client limits are the defaults.
pub fn config(upstream: &str, folder: &Path, listen: &str, flags: &str) -> Config {
    Config::try_parse_from([vec!["serve".into()], crate::flags(upstream, folder, listen, flags)].concat()).unwrap()
}

impl Relay {
    pub async fn start(youtube: &FakeYoutube, flags: &str) -> Self {
        let mut relay = Self::stopped(youtube);
        relay.restart(flags).await;
        relay
    }

    /// With an empty store of the kind that this run tests.
    pub fn stopped(youtube: &FakeYoutube) -> Self {
        Self { database: is_on_postgres().then(Database::new), ..Self::embedded(youtube) }
    }

    /// For a test of the store's file. It is stopped, with an empty data folder that a test may fill before `restart`.
    pub fn embedded(youtube: &FakeYoutube) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { server: None, upstream: youtube.url().to_string(), folder, database: None }
    }

    pub async fn stop(&mut self) {
        if let Some(server) = self.server.take() {
            crate::in_time("the server to shut down", server.shut_down()).await;
        }
    }

    /// On the same data folder, and on a new port: another test may have taken the old one.
    pub async fn restart(&mut self, flags: &str) {
        self.stop().await;
        self.server = Some(chatspool::start(self.config(flags)).await.unwrap());
    }

    pub async fn restart_on(&mut self, disk: Arc<dyn Disk>, flags: &str) {
        self.stop().await;
        self.server = Some(chatspool::start_on(self.config(flags), disk).await.unwrap());
    }

    pub fn config(&self, flags: &str) -> Config {
        let mut config = config(&self.upstream, self.folder(), "127.0.0.1:0", flags);
        if let Some(database) = &self.database {
            config.database_url.get_or_insert(database.url.parse().unwrap());
        }
        config
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().expect("the server is stopped")
    }

    pub fn log(&self) -> &dyn Log {
        &self.server().services().store
    }

    /// The streams of a video that are open or opening, whether or not its room is stored.
    pub fn viewers(&self, video: &str) -> usize {
        self.server().services().recorder.activity(video.parse().unwrap()).map_or(0, |activity| activity.viewers)
    }

    pub async fn wait_for_viewers(&self, video: &str, count: usize) {
        crate::wait_until(&format!("{count} viewers"), async || self.viewers(video) == count).await;
    }

    /// A client with no token.
    pub fn api(&self) -> Api {
        Api::new(self.server().address())
    }

    pub fn admin(&self) -> Api {
        self.api().bearer(self.server().admin_token())
    }
}
