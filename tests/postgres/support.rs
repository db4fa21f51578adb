use std::{path::Path, sync::Arc};

use chatspool::{
    model::{Message, VideoId},
    store::{Change, Committed, Database, FileDisk, Log, Order, Pacing, Store},
};
use harness::{Postgres, in_time};
use tokio::sync::mpsc::UnboundedReceiver;

pub use crate::contents::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
pub const TOKEN: &str = "the same token on every node";

/// A node's store, with no server around it.
pub async fn connect(url: &str) -> Store {
    connect_with(url, PACING).await
}

pub async fn connect_with(url: &str, pacing: Pacing) -> Store {
    Store::connect(Database::open(&url.parse().unwrap()).await.unwrap(), pacing).await.unwrap()
}

pub fn open_file(folder: &Path) -> Store {
    Store::open(FileDisk::open_or_create(folder).unwrap(), PACING).unwrap()
}

/// Of whichever of the servers is the primary.
pub fn url_of(servers: &[&Postgres], database: &str) -> String {
    let hosts: Vec<_> = servers.iter().map(|server| format!("127.0.0.1:{}", server.port())).collect();
    format!("postgres://postgres@{}/{database}", hosts.join(","))
}

pub fn saying(video: VideoId, text: &str) -> Change {
    Change::appending(video, vec![Message { id: text.into(), message: text.into(), ..Message::default() }], Vec::new())
}

/// The text of each of a room's messages.
pub async fn texts(store: &Store, video: VideoId) -> Vec<String> {
    let messages = read_room(store, video, Order::OldestFirst).await.unwrap();
    messages.into_values().map(|message| message.message).collect()
}

pub fn drain(commits: &mut UnboundedReceiver<Arc<Committed>>) -> Vec<Arc<Committed>> {
    std::iter::from_fn(|| commits.try_recv().ok()).collect()
}

pub async fn until_fault(store: &Store, has_fault: bool) {
    let mut health = store.health();
    in_time("a change of health", health.wait_for(|health| health.fault.is_some() == has_fault)).await.unwrap();
}

/// What `chatspool check` finds wrong with a backup of the store.
pub async fn problems(store: &Store) -> Vec<String> {
    let chatspool::store::Backup::File(file) = store.back_up(vec![std::env::temp_dir()], 0).await.unwrap() else {
        panic!("the temporary folder takes no file");
    };
    chatspool::store::check(FileDisk::unfinished(file).unwrap(), |_, _| {}).unwrap().problems
}
