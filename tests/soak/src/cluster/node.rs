//! One node's process, and its links to the database.

use std::{net::SocketAddr, path::PathBuf};

use harness::{Process, send_signal};
use rustix::process::Signal;
use tokio::{process::Command, sync::watch};

use super::{TOKEN, database::Database, free_address, link};
use crate::world::World;

pub struct Node {
    pub address: SocketAddr,
    pub is_cut_off: watch::Sender<bool>,
    process: Process,
    flags: String,
    folder: PathBuf,
}

async fn launch(world: &World, folder: &std::path::Path, flags: &str) -> Process {
    let mut command = Command::new(&world.options.binary);
    command.env("CHATSPOOL_ADMIN_TOKEN", TOKEN);
    Process::start_with(command, &world.youtube.url(), folder, flags).await
}

impl Node {
    pub async fn start(world: &World, database: &Database, number: usize) -> Self {
        let is_cut_off = watch::Sender::new(false);
        let mut hosts = Vec::new();
        for port in &database.ports {
            hosts.push(format!("127.0.0.1:{}", link::open(port.subscribe(), is_cut_off.subscribe()).await));
        }
        let address = free_address();
        let url = format!("postgres://node{number}@{}/postgres", hosts.join(","));
        let flags = format!("{} --trusted-proxy 127.0.0.1 --listen {address} --database-url {url}", world.flags());
        let folder = world.folder().join(format!("node{number}"));
        Self { address, is_cut_off, process: launch(world, &folder, &flags).await, flags, folder }
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.process.id(), signal);
    }

    pub async fn kill(&mut self, world: &World) {
        self.process.kill().await;
        world.keep_log(&self.process, &self.folder);
    }

    pub async fn terminate(&mut self, world: &World) {
        world.terminate(&mut self.process).await;
        world.keep_log(&self.process, &self.folder);
    }

    pub async fn start_again(&mut self, world: &World) {
        self.process = launch(world, &self.folder, &self.flags).await;
    }
}
