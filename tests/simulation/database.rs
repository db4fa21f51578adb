//! A cluster's database in memory, and each node's link to it, which can be cut.

use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use chatspool::{
    model::{Cursor, VideoId},
    store::{
        Change, Committed, Directory, Health, Lease, LeaseTable, Log, NodeId, Order, Overview, PeerUpdate, Receipt,
        Renewal, RoomRecord, Roster, RowChange, Run, Segment, Sequence, StoreError, Urgency,
    },
};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep, timeout_at},
};

use crate::memory_log::MemoryLog;

const LATENCY: Duration = Duration::from_millis(3);
const LAZY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Database {
    pub log: Arc<MemoryLog>,
    tables: Mutex<Tables>,
    news: watch::Sender<()>,
}

#[derive(Default)]
struct Tables {
    nodes: BTreeMap<NodeId, NodeRow>,
    leases: BTreeMap<String, Lease>,
    fences: i64,
    renewals: usize,
    fenced: usize,
}

struct NodeRow {
    expires: Instant,
    profile: String,
    version: i64,
    base: i64,
    notes: BTreeMap<String, (i64, Option<String>)>,
}

impl Database {
    pub fn holder(&self, work: &str) -> Option<NodeId> {
        self.tables.lock().unwrap().leases.get(work).map(|lease| lease.node)
    }

    pub fn renewals(&self) -> usize {
        self.tables.lock().unwrap().renewals
    }

    /// How many changes it has refused.
    pub fn fenced(&self) -> usize {
        self.tables.lock().unwrap().fenced
    }

    /// Empties the unlogged tables.
    pub fn crash(&self) {
        self.tables.lock().unwrap().nodes.clear();
    }

    fn check(&self, lease: Option<&Lease>) -> Result<(), StoreError> {
        let mut tables = self.tables.lock().unwrap();
        let is_fenced = lease.is_some_and(|lease| tables.leases.get(&*lease.work) != Some(lease));
        tables.fenced += usize::from(is_fenced);
        if is_fenced { Err(StoreError::Fenced) } else { Ok(()) }
    }
}

impl Tables {
    fn exchange(&mut self, renewal: &Renewal) -> Roster {
        let Renewal { node, version, base, .. } = *renewal;
        let now = Instant::now();
        self.renewals += 1;
        self.leases.retain(|work, lease| lease.node != node || !renewal.releases.contains(work));

        let old = self.nodes.remove(&node);
        let was_forgotten = old.is_none();
        let mut notes = old.map(|old| old.notes).unwrap_or_default();
        notes.retain(|_, (written, body)| version != base && (body.is_some() || *written > base));
        notes.extend(renewal.notes.iter().map(|(work, body)| (work.clone(), (version, body.clone()))));
        let profile = renewal.profile.clone();
        self.nodes.insert(node, NodeRow { expires: now + renewal.lease_time, profile, version, base, notes });

        for work in &renewal.claims {
            let has_expired = |lease: &Lease| self.nodes.get(&lease.node).is_none_or(|row| row.expires <= now);
            if self.leases.get(work).is_none_or(|lease| renewal.may_take_over && has_expired(lease)) {
                self.fences += 1;
                self.leases.insert(work.clone(), Lease { work: work.as_str().into(), node, fence: self.fences });
            }
        }

        let update = |(id, row): (&NodeId, &NodeRow)| {
            let seen = renewal.seen.iter().find(|(peer, seen)| peer == id && *seen >= row.base).map_or(0, |it| it.1);
            let is_live = row.expires > now;
            let notes = row.notes.iter().filter(|(_, (written, _))| is_live && *written > seen);
            let notes = notes.map(|(work, (_, body))| (work.clone(), body.clone())).collect();
            let profile = row.profile.clone();
            PeerUpdate { node: *id, is_live, profile, version: row.version, is_complete: seen == 0, notes }
        };
        Roster {
            was_forgotten,
            leases: self.leases.values().filter(|lease| lease.node == node).cloned().collect(),
            peers: self.nodes.iter().filter(|(id, _)| **id != node).map(update).collect(),
        }
    }
}

type Queued = (Option<Lease>, Change, oneshot::Sender<Result<RoomRecord, StoreError>>);

/// It is the node's log, and its table of leases.
#[derive(Clone)]
pub struct Link {
    database: Arc<Database>,
    health: watch::Sender<Health>,
    /// While its store fails, its leases can still be renewed.
    is_stalled: Arc<AtomicBool>,
    news: watch::Receiver<()>,
    queue: mpsc::UnboundedSender<Queued>,
    /// When all that is queued is due.
    due: watch::Sender<Option<Instant>>,
    lease: Option<Lease>,
}

impl Link {
    pub fn new(database: &Arc<Database>) -> Self {
        let (queue, queued) = mpsc::unbounded_channel();
        let news = database.news.subscribe();
        let link = Self {
            database: database.clone(),
            health: Default::default(),
            is_stalled: Arc::default(),
            news,
            queue,
            due: Default::default(),
            lease: None,
        };
        tokio::spawn(link.clone().write(queued));
        link
    }

    async fn write(self, mut queued: mpsc::UnboundedReceiver<Queued>) {
        while let Some((lease, change, reply)) = queued.recv().await {
            let mut due = self.due.subscribe();
            loop {
                let Some(at) = *due.borrow_and_update() else { break };
                let Ok(_) = timeout_at(at, due.changed()).await else { break };
            }
            if queued.is_empty() {
                self.due.send_replace(None);
            }
            sleep(LATENCY).await;
            let _ = self.health().wait_for(|health| health.fault.is_none()).await;
            let _ = reply.send(match self.database.check(lease.as_ref()) {
                Ok(()) => self.database.log.submit(change, Urgency::Now).await.unwrap(),
                Err(fenced) => Err(fenced),
            });
        }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.health.send_modify(|health| health.fault = is_cut.then(StoreError::away));
    }

    pub fn set_stalled(&self, is_stalled: bool) {
        self.is_stalled.store(is_stalled, Relaxed);
        self.set_cut(is_stalled);
    }

    fn log(&self) -> Result<&MemoryLog, StoreError> {
        self.health.borrow().fault.clone().map_or(Ok(&self.database.log), Err)
    }
}

#[async_trait]
impl LeaseTable for Link {
    async fn exchange(&mut self, renewal: &Renewal) -> Result<Roster, StoreError> {
        sleep(LATENCY).await;
        if !self.is_stalled.load(Relaxed) {
            self.log()?;
        }
        let roster = self.database.tables.lock().unwrap().exchange(renewal);
        if renewal.is_urgent {
            self.database.news.send_replace(());
        }
        self.news.mark_unchanged();
        sleep(LATENCY).await;
        Ok(roster)
    }

    async fn news(&mut self) {
        self.news.changed().await.unwrap();
    }
}

#[async_trait]
impl Log for Link {
    fn epoch(&self) -> &str {
        self.database.log.epoch()
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }

    fn commits(&self) -> mpsc::UnboundedReceiver<Arc<Committed>> {
        self.database.log.commits()
    }

    fn row_changes(&self, kind: &'static str) -> watch::Receiver<()> {
        self.database.log.row_changes(kind)
    }

    async fn catch_up(&self) -> Result<(), StoreError> {
        sleep(LATENCY).await;
        self.log().map(drop)
    }

    fn fenced(&self, lease: Lease) -> Option<Arc<dyn Log>> {
        Some(Arc::new(Self { lease: Some(lease), ..self.clone() }))
    }

    fn submit(&self, change: Change, urgency: Urgency) -> Receipt {
        let at = Instant::now() + if urgency == Urgency::Lazy { LAZY } else { Duration::ZERO };
        self.due.send_modify(|due| *due = Some(due.map_or(at, |due| due.min(at))));
        let (reply, receipt) = oneshot::channel();
        let _ = self.queue.send((self.lease.clone(), change, reply));
        receipt
    }

    fn hurry(&self) {
        self.due.send_modify(|due| *due = due.map(|_| Instant::now()));
    }

    async fn delete_room(&self, video: VideoId) -> Result<(), StoreError> {
        self.database.check(self.lease.as_ref())?;
        self.log()?.delete_room(video).await
    }

    async fn change_rows(&self, changes: Vec<RowChange>) -> Result<(), StoreError> {
        self.database.check(self.lease.as_ref())?;
        self.log()?.change_rows(changes).await
    }

    fn defer_row(&self, change: RowChange) {
        self.log().into_iter().for_each(|log| log.defer_row(change.clone()));
    }

    async fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError> {
        self.log()?.room(video).await
    }

    async fn directory(&self) -> Result<Directory, StoreError> {
        self.log()?.directory().await
    }

    async fn overview(&self) -> Result<Overview, StoreError> {
        self.log()?.overview().await
    }

    async fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        self.log()?.runs(video, from, most).await
    }

    async fn run_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Run>, StoreError> {
        self.log()?.run_of(video, cursor).await
    }

    async fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        self.log()?.segment(video, cursors, order, most).await
    }

    async fn encoded_row(&self, kind: &'static str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.log()?.encoded_row(kind, name).await
    }

    async fn encoded_rows(&self, kind: &'static str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.log()?.encoded_rows(kind).await
    }
}
