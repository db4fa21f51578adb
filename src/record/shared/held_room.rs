//! A room's real task, for as long as this node holds one lease on the room.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::pending,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, ready},
    stream::FuturesUnordered,
};
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    host::Host,
    note::{Answer, Ask, AskId, NodeIntent, RoomNote, Viewer},
    remote_client::{Payment, RemoteClient},
};
use crate::{
    demand::{Accounts, Repair},
    model::{Error, VideoId},
    record::{
        command::{Command, Reply, Upload},
        registry::Registration,
        report::Report,
        room,
        services::Services,
        wants::Want,
    },
    store::{Change, Lease, NodeId, StoreError, Urgency},
};

pub struct HeldRoom {
    pub lease: Lease,
    /// A follow has asked for an urgent lookup.
    pub is_urgent: bool,
    video: VideoId,
    /// Their log takes changes only while the lease holds.
    services: Arc<Services>,
    accounts: Arc<dyn Accounts>,
    task: Option<AbortOnDropHandle<Option<()>>>,
    registrations: BTreeMap<NodeId, (NodeIntent, Vec<Registration>)>,
    taken: BTreeSet<AskId>,
    answers: FuturesUnordered<BoxFuture<'static, (AskId, Result<Answer, Error>)>>,
}

impl HeldRoom {
    /// `changed` is notified whenever the task reports.
    pub fn begin(host: &Host, video: VideoId, lease: Lease, changed: Arc<Notify>) -> Self {
        let log = host.services.log.fenced(lease.clone()).unwrap_or_else(|| host.services.log.clone());
        host.services.registry.observe(video, changed);
        Self {
            lease,
            is_urgent: false,
            video,
            services: Arc::new(Services { log, ..host.services.clone() }),
            accounts: host.accounts.clone(),
            task: None,
            registrations: BTreeMap::new(),
            taken: BTreeSet::new(),
            answers: FuturesUnordered::new(),
        }
    }

    pub fn report(&self) -> Option<Report> {
        self.services.registry.report(self.video)
    }

    pub fn is_running(&self) -> bool {
        self.services.registry.has_task(self.video)
    }

    pub fn owes_answers(&self) -> bool {
        !self.answers.is_empty()
    }

    /// Registers each node's intent. The new come before the old go, so that the room is wanted throughout.
    pub fn want(&mut self, notes: &BTreeMap<NodeId, RoomNote>) {
        let mut replaced = Vec::new();
        for (node, RoomNote { intent, .. }) in notes {
            if self.registrations.get(node).is_none_or(|(registered, _)| registered != intent) {
                replaced.extend(self.registrations.insert(*node, (intent.clone(), self.register(intent))));
            }
        }
        self.registrations.retain(|node, _| notes.contains_key(node));
    }

    fn register(&self, intent: &NodeIntent) -> Vec<Registration> {
        let registry = &self.services.registry;
        if intent.was_seen_live {
            registry.seen_live(self.video);
        }
        let repair = if intent.wants_repair { Repair::Wanted } else { Repair::Unwanted };
        let viewers = intent.clients.iter().map(|viewer| {
            let remote_client = self.remote_client(viewer.clone(), Arc::default());
            registry.register(self.video, Want::Viewer(viewer.id, repair), Some(remote_client))
        });
        intent.follows.iter().map(|want| registry.register(self.video, *want, None)).chain(viewers).collect()
    }

    fn remote_client(&self, viewer: Viewer, payment: Arc<Payment>) -> Arc<RemoteClient> {
        Arc::new(RemoteClient { viewer, accounts: self.accounts.clone(), payment })
    }

    /// Carries on for viewers of the last holder, or for the rest of their grace period.
    pub fn resume_watching(&mut self, unwanted_since: Option<Instant>) {
        if let Some(since) = unwanted_since {
            self.services.registry.begin_grace(self.video, since);
        }
        self.send(Command::Open(self.remote_client(Viewer::default(), Arc::default()), oneshot::channel().0));
    }

    pub fn resume_following(&mut self) {
        self.send(Command::Follow { is_urgent: false });
    }

    /// Gives each ask to the task, once. `file` is that of an import.
    pub fn take(&mut self, id: AskId, ask: Ask, file: impl FnOnce() -> Option<Upload>) {
        if !self.taken.insert(id) {
            return;
        }
        let answer = match ask {
            Ask::Open { is_paid } => {
                let payment = Arc::new(Payment { is_made: is_paid, ..Payment::default() });
                let remote_client = self.remote_client(Viewer::default(), payment.clone());
                let opened = self.ask(|reply| Command::Open(remote_client, reply));
                let answer = move |opened: Result<(), Error>| match opened {
                    Err(_) if payment.was_missed.load(Relaxed) => Ok(Answer::Unpaid),
                    opened => {
                        opened.map(|()| if payment.was_spent.load(Relaxed) { Answer::Made } else { Answer::Done })
                    }
                };
                opened.map(answer).boxed()
            }
            Ask::Follow { is_urgent } => {
                self.is_urgent |= is_urgent;
                self.send(Command::Follow { is_urgent });
                ready(Ok(Answer::Done)).boxed()
            }
            Ask::Import => match file() {
                Some(file) => self.ask(|reply| Command::Import(file, reply)).map(|it| it.map(Answer::Imported)).boxed(),
                // A part of it was read under an earlier lease.
                None => ready(Err(StoreError::Fenced.into())).boxed(),
            },
            Ask::Delete => self.ask(Command::Delete).map(|deleted| deleted.map(Answer::Deleted)).boxed(),
        };
        self.answers.push(answer.map(move |answer| (id, answer)).boxed());
    }

    fn ask<T, F: FnOnce(Reply<T>) -> Command>(
        &mut self,
        command: F,
    ) -> impl Future<Output = Result<T, Error>> + use<T, F> {
        let (reply, answer) = oneshot::channel();
        self.send(command(reply));
        answer.map(|answer| answer.unwrap_or_else(|_| Err(StoreError::Fenced.into())))
    }

    fn send(&mut self, command: Command) {
        if let Some(inbox) = self.services.registry.send(self.video, command) {
            let run = room::run(self.services.clone(), self.video, inbox);
            let run = self.services.stop.clone().run_until_cancelled_owned(run);
            self.task = Some(AbortOnDropHandle::new(self.services.tasks.spawn(run)));
        }
    }

    pub async fn next_answer(&mut self) -> (AskId, Result<Answer, Error>) {
        match self.answers.next().await {
            Some(answer) => answer,
            None => pending().await,
        }
    }

    pub fn forget_asks(&mut self, is_still_asked: impl Fn(&AskId) -> bool) {
        self.taken.retain(is_still_asked);
    }

    /// Stops the task, and waits until all that it has read is stored, or refused.
    pub async fn end(mut self) {
        if let Some(task) = self.task.take() {
            task.abort();
            let _ = task.await;
        }
        self.registrations.clear();
        self.services.registry.evict(self.video);
        let _ = self.services.log.submit(Change::removing(self.video, 0), Urgency::Now).await;
    }
}
