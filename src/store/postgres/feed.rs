//! Reads every node's commits, this one's too, and publishes them in order. A notification is only a hint.

use std::{
    collections::VecDeque,
    pin::pin,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use deadpool_postgres::ClientWrapper;
use futures_util::TryStreamExt;
use tokio::{
    sync::{mpsc::UnboundedReceiver, oneshot},
    time::{Instant, sleep_until},
};
use tokio_postgres::Row;

use super::{
    connect::Notifications,
    deadline::within,
    history::{self, History, Verdict},
    link::{Link, history_in_doubt},
    news,
};
use crate::store::{
    StoreError,
    tables::publisher::{Answers, Publisher},
};

const READ_EVERY: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(250);
const ANSWER_WITHIN_SECONDS: u32 = 4;

/// The last commit that was published comes again, without its news, to show that it is still there.
const READ: &str = "
    select state.*, history() as history_now, later.* from state left join (
        select serial as commit, writer, attempt, shift, case when serial > $1 then news end as news
        from commits where serial >= $1 order by serial limit 32
    ) as later on true order by commit";

pub enum Request {
    /// Answered after a read that began later.
    CatchUp(oneshot::Sender<()>),
    Answer(Awaited),
}

/// The jobs of one commit of this node's.
pub struct Awaited {
    pub serial: u64,
    /// `None` if they changed nothing, and the commit is only the last that they saw.
    pub attempt: Option<i64>,
    pub answers: Answers,
}

pub struct Feed {
    link: Arc<Link>,
    publisher: Arc<Publisher>,
    requests: UnboundedReceiver<Request>,
    connection: Option<(ClientWrapper, Notifications)>,
    /// The last commit that was published, and its writer and attempt.
    serial: u64,
    made_by: Option<(i64, i64)>,
    awaited: VecDeque<Awaited>,
    catching_up: Vec<oneshot::Sender<()>>,
    /// When the node first saw that the database has failed over.
    failed_over: Option<Instant>,
}

impl Feed {
    pub fn new(link: Arc<Link>, publisher: Arc<Publisher>, requests: UnboundedReceiver<Request>) -> Self {
        Self {
            serial: link.opened.serial,
            link,
            publisher,
            requests,
            connection: None,
            made_by: None,
            awaited: VecDeque::new(),
            catching_up: Vec::new(),
            failed_over: None,
        }
    }

    /// `is_back` is called when the database answers again after a fault.
    pub async fn run(mut self, is_back: impl Fn()) {
        loop {
            while let Ok(request) = self.requests.try_recv() {
                self.take(request);
            }
            let had_connection = self.connection.is_some();
            let outcome = match self.read_all().await {
                Err(StoreError::Unreachable(_)) if had_connection => self.read_all().await,
                outcome => outcome,
            };
            let was_up = self.link.feed_is_up.swap(outcome.is_ok(), SeqCst);
            let pause = match outcome {
                Ok(()) => {
                    if !was_up {
                        is_back();
                    }
                    for done in self.catching_up.drain(..) {
                        let _ = done.send(());
                    }
                    READ_EVERY
                }
                Err(outdated @ StoreError::Outdated(_)) => return self.link.readers.set_fault(outdated),
                Err(error) => {
                    self.link.readers.set_fault(error);
                    RETRY_EVERY
                }
            };
            self.catching_up.clear();
            self.wait(Instant::now() + pause).await;
        }
    }

    /// Returns when there may be something to read.
    async fn wait(&mut self, until: Instant) {
        loop {
            let notification = async {
                match &mut self.connection {
                    Some((_, notifications)) => notifications.recv().await,
                    None => std::future::pending().await,
                }
            };
            let has_news = tokio::select! {
                () = sleep_until(until) => true,
                Some(request) = self.requests.recv() => self.take(request),
                notification = notification => {
                    notification.is_none_or(|commit| commit.payload().parse().is_ok_and(|serial: u64| serial > self.serial))
                }
            };
            if has_news {
                return;
            }
        }
    }

    /// Says whether it calls for a read.
    fn take(&mut self, request: Request) -> bool {
        let is_up = self.link.feed_is_up.load(SeqCst);
        match request {
            Request::CatchUp(done) => self.catching_up.extend(is_up.then_some(done)),
            Request::Answer(awaited) => self.awaited.push_back(awaited),
        }
        self.send_answers();
        is_up && !(self.awaited.is_empty() && self.catching_up.is_empty())
    }

    fn send_answers(&mut self) {
        while let Some(awaited) = self.awaited.pop_front_if(|awaited| awaited.serial <= self.serial) {
            awaited.answers.send();
        }
    }

    async fn read_all(&mut self) -> Result<(), StoreError> {
        let (client, notifications) = match self.connection.take() {
            Some(connection) => connection,
            None => {
                // Listening first, so that no commit falls between the read and the first notification.
                let (client, notifications) = self.link.database.dedicated().await?;
                let listen = client.batch_execute("listen chatspool_commits; set lock_timeout = '3s'");
                within(ANSWER_WITHIN_SECONDS, listen).await??;
                (client, notifications)
            }
        };
        while !self.read_some(&client).await? {}
        self.connection = Some((client, notifications));
        Ok(())
    }

    /// Says whether it has reached the last commit.
    async fn read_some(&mut self, client: &ClientWrapper) -> Result<bool, StoreError> {
        let reached = self.link.reached.load(SeqCst);
        let rows = read_from(client, self.serial).await?;
        let history = History::read(rows.first().ok_or_else(|| StoreError::damaged("its state is missing"))?)?;
        let commits = rows.iter().map(Commit::read).filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;

        let lacks_commits = history.state.serial < reached || commits.iter().any(|commit| self.knows_another(commit));
        match history.judge(&self.link.opened, lacks_commits) {
            Verdict::Whole => self.failed_over = None,
            Verdict::Restored => return Err(history::restored()),
            Verdict::Lost => {
                history.declare_restore(client, self.link.opened).await?;
                return Err(history::restored());
            }
            Verdict::FailedOver => {
                let waited = self.failed_over.get_or_insert_with(Instant::now).elapsed();
                let is_settled = history.vouch(client, &self.link, waited).await?;
                return if is_settled { Ok(false) } else { Err(history_in_doubt()) };
            }
        }

        let before = self.serial;
        for commit in commits.into_iter().filter(|commit| commit.serial > before) {
            if commit.serial != self.serial + 1 {
                break;
            }
            self.publish(commit).await?;
        }
        if self.serial == before && before < history.state.serial {
            return Err(StoreError::Outdated("this node was cut off for too long to catch up"));
        }
        Ok(self.serial == history.state.serial)
    }

    /// Whether the node has seen another commit under the same number.
    fn knows_another(&self, commit: &Commit) -> bool {
        let own =
            self.awaited.iter().filter(|awaited| awaited.serial == commit.serial).find_map(|awaited| awaited.attempt);
        let known =
            if commit.serial == self.serial { self.made_by } else { own.map(|attempt| (self.link.writer, attempt)) };
        known.is_some_and(|known| known != commit.made_by)
    }

    async fn publish(&mut self, commit: Commit) -> Result<(), StoreError> {
        /// Larger news, such as an import's, would hold up the runtime's thread.
        const DECODED_IN_PLACE: usize = 32 << 10;
        if let Some(bytes) = commit.news {
            let is_small = bytes.len() <= DECODED_IN_PLACE;
            let decode = move || news::decode(&bytes, commit.shift);
            let news = match is_small {
                true => decode(),
                false => tokio::task::spawn_blocking(decode).await.unwrap_or(Err(StoreError::Closed)),
            };
            self.publisher.publish(news.map_err(|_| StoreError::Outdated("a commit's news is unreadable"))?);
        }
        self.serial = commit.serial;
        self.made_by = Some(commit.made_by);
        self.link.reached.fetch_max(commit.serial, SeqCst);
        self.send_answers();
        Ok(())
    }
}

/// Each row has a deadline of its own, as all together may take long on a slow link.
async fn read_from(client: &ClientWrapper, serial: u64) -> Result<Vec<Row>, StoreError> {
    let statement = within(ANSWER_WITHIN_SECONDS, client.prepare_cached(READ)).await??;
    let mut answer = pin!(within(ANSWER_WITHIN_SECONDS, client.query_raw(&statement, [serial.cast_signed()])).await??);
    let mut rows = Vec::new();
    while let Some(row) = within(ANSWER_WITHIN_SECONDS, answer.try_next()).await?? {
        rows.push(row);
    }
    Ok(rows)
}

struct Commit {
    serial: u64,
    made_by: (i64, i64),
    shift: u64,
    news: Option<Vec<u8>>,
}

impl Commit {
    fn read(row: &Row) -> Result<Option<Self>, StoreError> {
        let Some(serial) = row.try_get::<_, Option<i64>>("commit")? else { return Ok(None) };
        Ok(Some(Self {
            serial: serial.cast_unsigned(),
            made_by: (row.try_get("writer")?, row.try_get("attempt")?),
            shift: row.try_get::<_, i64>("shift")?.cast_unsigned(),
            news: row.try_get("news")?,
        }))
    }
}
