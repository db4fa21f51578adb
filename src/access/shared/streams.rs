//! Counts each client's streams on all nodes. One task writes this node's counts, many clients' in one statement.

use std::{
    collections::{HashMap, HashSet},
    mem::{replace, take},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};

use crate::{
    access::Client,
    store::{LimitTables, StreamCount},
};

const MOST_AT_ONCE: usize = 500;
const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct StreamCounts {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    clients: HashMap<Client, Streams>,
    unwritten: HashSet<Client>,
}

#[derive(Default)]
struct Streams {
    open: u32,
    most: u32,
    waiting: Vec<Waiter>,
}

/// It is dropped to refuse.
type Waiter = oneshot::Sender<ClusterPermit>;

/// A stream counts for as long as this lives.
pub struct ClusterPermit {
    counts: Arc<StreamCounts>,
    client: Client,
}

impl StreamCounts {
    /// `None` if the client has `most` streams already.
    pub async fn open(&self, client: Client, most: u32) -> Option<ClusterPermit> {
        let (waiter, counted) = oneshot::channel();
        self.change(client, |streams| {
            streams.most = most;
            streams.waiting.push(waiter);
        });
        counted.await.ok()
    }

    fn change(&self, client: Client, change: impl FnOnce(&mut Streams)) {
        let mut state = self.state.lock();
        change(state.clients.entry(client).or_default());
        state.unwritten.insert(client);
        self.changed.notify_one();
    }

    pub(super) async fn keep_writing(self: Arc<Self>, tables: LimitTables) {
        let mut outages = tables.outages();
        let mut is_synced = true;
        loop {
            let _ = timeout(RETRY_EVERY, self.changed.notified()).await;
            // The table is empty after a crash.
            is_synced &= replace(&mut outages, tables.outages()) == outages;
            if !is_synced && tables.forget_streams().await.is_ok() {
                is_synced = true;
                let State { clients, unwritten } = &mut *self.state.lock();
                unwritten.extend(clients.keys());
            }
            let unwritten: Vec<_> = take(&mut self.state.lock().unwritten).into_iter().collect();
            for clients in unwritten.chunks(MOST_AT_ONCE) {
                is_synced &= self.write(&tables, clients).await;
            }
        }
    }

    /// Answers those who wait. Says whether the database has the counts; if not, all of them are let in.
    async fn write(self: &Arc<Self>, tables: &LimitTables, clients: &[Client]) -> bool {
        let (counts, waiters): (Vec<_>, Vec<_>) = clients.iter().map(|client| self.take_waiting(*client)).unzip();
        let allowed = tables.count_streams(&counts).await.ok();
        for (index, waiters) in waiters.into_iter().enumerate() {
            let client = clients[index];
            let allowed = allowed.as_ref().and_then(|allowed| allowed.get(index));
            let granted = allowed.map_or(counts[index].wanted, |allowed| allowed - counts[index].open);
            self.add(client, granted);
            for waiter in waiters.into_iter().take(granted as usize) {
                let _ = waiter.send(ClusterPermit { counts: self.clone(), client });
            }
        }
        allowed.is_some()
    }

    fn take_waiting(&self, client: Client) -> (StreamCount, Vec<Waiter>) {
        let mut state = self.state.lock();
        let Streams { open, most, waiting } = state.clients.entry(client).or_default();
        let count = StreamCount { client: client.to_string(), open: *open, wanted: waiting.len() as u32, most: *most };
        (count, take(waiting))
    }

    fn add(&self, client: Client, granted: u32) {
        let mut state = self.state.lock();
        let streams = state.clients.entry(client).or_default();
        streams.open += granted;
        if streams.open == 0 && streams.waiting.is_empty() {
            state.clients.remove(&client);
        }
    }
}

impl Drop for ClusterPermit {
    fn drop(&mut self) {
        self.counts.change(self.client, |streams| streams.open -= 1);
    }
}
