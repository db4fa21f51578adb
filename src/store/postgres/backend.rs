//! Opens the store in a database, and runs its writer, its feed and its sweeps.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
        mpsc,
    },
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    runtime::Handle,
    sync::{
        mpsc::{UnboundedSender, unbounded_channel},
        oneshot,
    },
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    connect::Database,
    durability::require_unicode,
    feed::{Feed, Request},
    history,
    link::Link,
    reader::{KEPT_FOR, Reader},
    snapshot::Snapshot,
    writer::{CLOSE_WITHIN, Command, Writer},
};
use crate::store::{
    Pacing, Store, StoreError, Urgency,
    backend::{Backend, Read, Step},
    tables::{self, publisher::Publisher, queue::Queued, state::random, upkeep::Upkeep},
};

const SWEEP_EVERY: Duration = Duration::from_secs(30);
const SWEEPS_BETWEEN_UPKEEP: u64 = 20;

/// Commits are kept for as long as a node may be cut off and still catch up.
const SWEEP: &str = "
    with marked as (
        update writers set seen = now() where id = $1
    ), forgotten as (
        delete from writers where id in (
            select id from writers where id <> $1 and seen < now() - interval '1 day' for update skip locked
        )
    )
    delete from commits where serial in (
        select serial from commits where made < now() - interval '2 minutes' for update skip locked
    )";

const SIZE: &str = "
    select sum(pg_total_relation_size(oid))::bigint from pg_class
    where relnamespace = 'chatspool'::regnamespace and relkind = 'r'";

struct Postgres {
    link: Arc<Link>,
    reader: Arc<Reader>,
    writer: mpsc::Sender<Command>,
    feed: UnboundedSender<Request>,
    stop: CancellationToken,
    _stop_when_dropped: DropGuard,
}

impl Store {
    /// The store of a cluster. Once [`crate::store::Health::fault`] is [`StoreError::Outdated`], it must be opened anew.
    pub async fn connect(database: Database, pacing: Pacing) -> Result<Self, StoreError> {
        let client = database.client().await?;
        require_unicode(&client).await?;
        let opened = history::settle(&client).await?;
        let id = random()?.cast_signed();
        client.execute("insert into writers (id, history) select $1, history from state", &[&id]).await?;
        drop(client);

        let link = Arc::new(Link {
            database,
            runtime: Handle::current(),
            readers: Arc::default(),
            writer: id,
            opened,
            reached: AtomicU64::new(opened.serial),
            feed_is_up: AtomicBool::new(true),
        });
        let publisher = Arc::<Publisher>::default();
        let (feed, requests) = unbounded_channel();
        let writer = Writer::spawn(link.clone(), pacing, publisher.clone(), feed.clone())?;

        let stop = CancellationToken::new();
        let commands = writer.clone();
        let follow =
            Feed::new(link.clone(), publisher.clone(), requests).run(move || drop(commands.send(Command::Retry)));
        tokio::spawn(stop.clone().run_until_cancelled_owned(follow));
        tokio::spawn(stop.clone().run_until_cancelled_owned(keep_sweeping(link.clone(), writer.clone())));
        let reader = Arc::new(Reader::new(link.clone(), publisher.clone()));
        tokio::spawn(stop.clone().run_until_cancelled_owned(keep_expiring(reader.clone())));

        let readers = link.readers.clone();
        let backend = Postgres { link, reader, writer, feed, _stop_when_dropped: stop.clone().drop_guard(), stop };
        Ok(Self::on(backend, readers, publisher, opened.epoch))
    }
}

async fn keep_sweeping(link: Arc<Link>, writer: mpsc::Sender<Command>) {
    let mut health = link.readers.health.subscribe();
    for sweeps in 0.. {
        if sweeps % SWEEPS_BETWEEN_UPKEEP == 0 {
            let link = link.clone();
            if let Ok(Ok(upkeep)) = tokio::task::spawn_blocking(move || pending_upkeep(&link)).await {
                let _ = writer.send(Command::TakeUp(upkeep));
            }
        }
        // After an outage all commits are old, and the other nodes may not have read the last ones yet.
        while timeout(SWEEP_EVERY, health.wait_for(|health| health.fault.is_some())).await.is_ok() {
            sleep(Duration::from_secs(1)).await;
        }
        let sweep = async { Ok::<_, StoreError>(link.database.client().await?.execute(SWEEP, &[&link.writer]).await?) };
        if let Err(error) = sweep.await {
            tracing::warn!(%error, "cannot remove old commits from the database just now");
        }
    }
}

async fn keep_expiring(reader: Arc<Reader>) {
    loop {
        sleep(KEPT_FOR).await;
        reader.expire();
    }
}

fn pending_upkeep(link: &Arc<Link>) -> Result<Upkeep, StoreError> {
    Upkeep::pending(&tables::snapshot::Snapshot { tables: &Snapshot::begin(link)?, shared: &link.readers })
}

impl Postgres {
    fn reader(&self) -> Result<&Reader, StoreError> {
        if self.stop.is_cancelled() {
            return Err(StoreError::Closed);
        }
        // Otherwise each read would wait for its own attempt to connect, in a queue.
        if !self.is_reachable() {
            return Err(StoreError::away());
        }
        Ok(&self.reader)
    }

    async fn ask(&self, command: fn(oneshot::Sender<()>) -> Command) {
        let (reply, done) = oneshot::channel();
        let _ = self.writer.send(command(reply));
        let _ = done.await;
    }
}

#[async_trait]
impl Backend for Postgres {
    fn read(&self, read: Read) -> Result<(), StoreError> {
        self.reader()?.read(read)
    }

    fn read_step(&self, step: &Step, read: Read) -> Result<(), StoreError> {
        self.reader()?.read_step(step, read)
    }

    fn is_reachable(&self) -> bool {
        self.link.feed_is_up.load(SeqCst)
    }

    /// The pool replaces a connection that has broken.
    async fn recover_from(&self, error: &StoreError) -> bool {
        matches!(error, StoreError::Unreachable(_))
    }

    fn enqueue(&self, queued: Queued, urgency: Urgency) {
        // The writer may be waiting for the database, and so be unable to refuse it.
        match self.link.readers.fault() {
            Some(fault) if !queued.job.waits_out_faults() => queued.job.fail(fault),
            _ => drop(self.writer.send(Command::Run(queued, urgency))),
        }
    }

    fn hurry(&self) {
        let _ = self.writer.send(Command::Hurry);
    }

    async fn finish_purging(&self) {
        self.ask(Command::AwaitPurge).await;
    }

    async fn catch_up(&self) -> Result<(), StoreError> {
        if !self.link.feed_is_up.load(SeqCst) {
            return Err(StoreError::away());
        }
        let (reply, done) = oneshot::channel();
        let _ = self.feed.send(Request::CatchUp(reply));
        done.await.map_err(|_| StoreError::away())
    }

    async fn database_size(&self) -> Option<Result<u64, StoreError>> {
        let measure = async { Ok(self.link.database.client().await?.query_one(SIZE, &[]).await?.try_get(0)?) };
        Some(measure.await.map(i64::cast_unsigned))
    }

    async fn close(&self) {
        let close = async {
            self.ask(Command::Close).await;
            let _ = self.catch_up().await;
            // After a fault the node cannot say that the database has all that it knows of.
            if self.link.readers.fault().is_none() {
                let client = self.link.database.client().await?;
                client.execute("delete from writers where id = $1", &[&self.link.writer]).await?;
            }
            Ok::<_, StoreError>(())
        };
        let _ = timeout(CLOSE_WITHIN * 2, close).await;
        self.stop.cancel();
    }
}
