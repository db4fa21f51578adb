//! This server as a node: the one task that renews its leases, and what the rest of the server may ask of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use tokio::{
    sync::{Notify, mpsc, watch},
    task::yield_now,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Work,
    notes::{Json, Profile, Stage},
    state::{LEASE_TIME, RETRY_EVERY, State},
};
use crate::store::{LeaseTable, NodeId, StoreError};

pub struct Identity<'a> {
    pub id: NodeId,
    pub admin_token: &'a str,
    /// Its share of the work, against the other nodes'.
    pub capacity: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("its CHATSPOOL_ADMIN_TOKEN is not that of the nodes that are running; give every node the same one")]
    OtherToken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// What another node has told on one topic.
pub struct Peer<T> {
    pub node: NodeId,
    /// It is not stopping, and YouTube has not refused it lately.
    pub takes_work: bool,
    pub value: T,
}

pub struct Node {
    id: NodeId,
    pub(super) inner: Mutex<Inner>,
    /// The next renewal may be due sooner.
    pub(super) wake: Notify,
    is_away: watch::Sender<bool>,
    has_left: CancellationToken,
}

pub(super) struct Inner {
    pub state: State,
    pub participants_made: u64,
    /// For the work that has participants: marked when its view changes.
    pub watchers: BTreeMap<Work, watch::Sender<()>>,
    listeners: Vec<mpsc::UnboundedSender<Work>>,
}

impl Node {
    pub async fn join(mut table: impl LeaseTable, identity: Identity<'_>) -> Result<Arc<Self>, JoinError> {
        let Identity { id, admin_token, capacity } = identity;
        let token_check = token_check(id, admin_token);
        let profile = Profile {
            stage: Stage::Joining,
            capacity,
            is_avoided: false,
            is_full: false,
            is_stalled: false,
            token_check,
            facts: BTreeMap::new(),
        };
        let state = State::new(id, profile, Instant::now());
        let node = Arc::new(Self {
            id,
            inner: Mutex::new(Inner { state, participants_made: 0, watchers: BTreeMap::new(), listeners: Vec::new() }),
            wake: Notify::new(),
            is_away: watch::Sender::new(false),
            has_left: CancellationToken::new(),
        });
        node.renew(&mut table).await?;
        if !node.shares_token(admin_token) {
            node.enter(Stage::Left);
            node.renew(&mut table).await?;
            return Err(JoinError::OtherToken);
        }
        node.enter(Stage::Ready);
        node.renew(&mut table).await?;
        tokio::spawn(node.has_left.clone().run_until_cancelled_owned(node.clone().keep_renewing(table)));
        Ok(node)
    }

    fn shares_token(&self, admin_token: &str) -> bool {
        let profiles = &self.inner.lock().state.others.profiles;
        profiles.iter().all(|(id, profile)| profile.token_check == token_check(*id, admin_token))
    }

    async fn keep_renewing(self: Arc<Self>, mut table: impl LeaseTable) {
        loop {
            let began = Instant::now();
            let is_last = self.inner.lock().state.profile.stage == Stage::Left;
            let was_away = self.is_away();
            let outcome = self.renew(&mut table).await;
            match &outcome {
                _ if is_last => return self.has_left.cancel(),
                Err(error) if self.is_away() && !was_away => tracing::error!("recording is paused: {error}"),
                Ok(()) if self.is_away() && !was_away => {
                    tracing::error!("this node cannot read the database, so the others take its work");
                }
                Ok(()) if was_away && !self.is_away() => tracing::info!("the database answers again"),
                _ => {}
            }
            match outcome {
                Ok(()) => self.wait_until_due(began, &mut table).await,
                Err(_) => sleep(RETRY_EVERY).await,
            }
        }
    }

    async fn wait_until_due(&self, last: Instant, table: &mut impl LeaseTable) {
        loop {
            // So that the changes of tasks which were woken together go together.
            yield_now().await;
            let due = self.inner.lock().state.due(last, Instant::now());
            if due <= Instant::now() {
                return;
            }
            tokio::select! {
                biased;
                () = table.news() => return,
                () = sleep_until(due) => {}
                () = self.wake.notified() => {}
            }
        }
    }

    async fn renew(&self, table: &mut impl LeaseTable) -> Result<(), StoreError> {
        let renewal = self.inner.lock().state.renewal(Instant::now());
        let outcome = table.exchange(&renewal).await;
        let mut inner = self.inner.lock();
        let changed = outcome
            .map(|roster| inner.state.apply(&renewal, roster, Instant::now()))
            .inspect_err(|_| inner.state.fail(Instant::now()));
        let is_away = inner.state.is_away();
        if self.is_away.send_replace(is_away) != is_away {
            inner.watchers.values().for_each(|watcher| watcher.send_replace(()));
        }
        inner.notify(changed?);
        Ok(())
    }

    fn enter(&self, stage: Stage) {
        self.inner.lock().state.enter(stage);
        self.wake.notify_one();
    }

    /// From now on the node takes no work, and gives none up.
    pub fn begin_leaving(&self) {
        self.enter(Stage::Leaving);
    }

    /// Gives up all work at once. What was read under its leases must be stored by now.
    pub async fn leave(&self) {
        self.enter(Stage::Left);
        // By then they have expired anyway.
        let _ = timeout(LEASE_TIME, self.has_left.cancelled()).await;
        self.has_left.cancel();
    }

    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Whether the database does not answer, or answers only its renewals.
    pub fn is_away(&self) -> bool {
        *self.is_away.borrow()
    }

    /// Gives up on `wait` while the database does not answer.
    pub async fn unless_away<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        let mut is_away = self.is_away.subscribe();
        tokio::select! {
            biased;
            true = async { is_away.wait_for(|is_away| *is_away).await.is_ok() } => None,
            outcome = wait => Some(outcome),
        }
    }

    /// To be said each second while YouTube blocks or throttles this node.
    pub fn note_blocked(&self) {
        self.inner.lock().state.block.note(Instant::now());
    }

    /// While it is full, no room moves to this node unless its holder is gone.
    pub fn set_full(&self, is_full: bool) {
        self.inner.lock().state.profile.is_full = is_full;
    }

    /// While this node cannot read the store and another can, the others take its work.
    pub fn set_stalled(&self, is_stalled: bool) {
        self.inner.lock().state.profile.is_stalled = is_stalled;
    }

    /// The work that other nodes write of, while this one has no participant in it.
    pub fn unattended_work(&self) -> mpsc::UnboundedReceiver<Work> {
        let (listener, works) = mpsc::unbounded_channel();
        let mut inner = self.inner.lock();
        inner.state.others.notes.keys().for_each(|work| drop(listener.send(work.clone())));
        inner.listeners.push(listener);
        works
    }

    /// The other nodes hear it with the next renewal.
    pub fn publish(&self, topic: &str, fact: &impl Serialize) {
        self.inner.lock().state.profile.facts.insert(topic.into(), Json::of(fact));
    }

    pub fn peers<T: DeserializeOwned>(&self, topic: &str) -> Vec<Peer<T>> {
        let peer = |(node, profile): (&NodeId, &Profile)| {
            let takes_work = profile.stage == Stage::Ready && !profile.is_avoided;
            Some(Peer { node: *node, takes_work, value: profile.facts.get(topic)?.read()? })
        };
        self.inner.lock().state.others.profiles.iter().filter_map(peer).collect()
    }
}

impl Inner {
    pub fn notify(&mut self, changed: BTreeSet<Work>) {
        for work in changed {
            match self.watchers.get(&work) {
                Some(watcher) => watcher.send_replace(()),
                None if self.state.others.about(&work).is_empty() => {}
                None => self.listeners.retain(|listener| listener.send(work.clone()).is_ok()),
            }
        }
    }
}

fn token_check(id: NodeId, admin_token: &str) -> String {
    BASE64_STANDARD.encode(Sha256::new().chain_update(id.to_be_bytes()).chain_update(admin_token).finalize())
}
