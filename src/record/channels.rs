//! What is on at a channel. YouTube is asked at most once each `--follow-interval`, however many want to know.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture, Shared},
    stream,
};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use super::{
    premieres::Premieres,
    scheduler::{Kind, Party},
    services::Services,
    shared::{Host, SharedCheck, on_one_node},
};
use crate::{
    cluster::Bid,
    demand::ChannelChecks,
    model::{ChannelId, ChannelRef, Error, ErrorCode, OnAir},
    store::{HandleRow, RowChange},
    youtube::{Fault, LOOKUP_DEADLINE, Requester},
};

const FAILURE_REMEMBERED: Duration = Duration::from_secs(10);
/// After a read of the store has failed.
const REREAD_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Channels {
    services: Arc<Services>,
    host: Option<Arc<Host>>,
    entries: Arc<Mutex<HashMap<ChannelRef, Entry>>>,
    /// Held from a payment until its check has begun, so that only one pays for it.
    paying: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct Entry {
    last: Option<Check>,
    pending: Option<(Priority, Shared<BoxFuture<'static, Check>>)>,
    /// Once the channel has been watched.
    premieres: Option<Premieres>,
}

#[derive(Clone)]
struct Check {
    outcome: Result<Arc<OnAir>, Error>,
    expires: Instant,
    /// Failures in a row.
    failures: u32,
}

/// A check that is under way serves all whose priority is no higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    /// In turn with the checks of other clients.
    Others,
    /// In turn with the owner's.
    Owners,
    Lookup,
}

impl Channels {
    pub fn new(services: Arc<Services>, host: Option<Arc<Host>>) -> Self {
        Self { services, host, entries: Arc::default(), paying: Arc::default() }
    }

    /// The channel's id, if YouTube has ever confirmed it to this store.
    pub async fn known(&self, channel: &ChannelRef) -> Result<Option<ChannelId>, Error> {
        Ok(self.services.log.row(&channel.to_string()).await?.map(|HandleRow(id)| id))
    }

    /// For someone who waits. `pay` is asked only if this very call would make YouTube look up a channel that the
    /// store does not know.
    pub async fn on_air(
        &self,
        channel: &ChannelRef,
        party: Party,
        pay: impl Future<Output = Result<(), Error>>,
    ) -> Result<Arc<OnAir>, Error> {
        let known = self.known(channel).await?;
        let priority = if known.is_none() || party == Party::Owner { Priority::Lookup } else { Priority::Others };
        let paying = OptionFuture::from(known.is_none().then(|| self.paying.lock())).await;
        if paying.is_some() && !self.entries.lock().get(channel).is_some_and(|entry| entry.serves(priority)) {
            pay.await?;
        }
        let check = {
            let mut entries = self.entries.lock();
            let entry = entry_of(&mut entries, channel, known, self.services.settings.follow_interval);
            if let Some(last) = entry.usable() {
                return last.outcome.clone();
            }
            let kind = if priority == Priority::Lookup { Kind::Lookup } else { Kind::ChannelCheck };
            self.check(entry, channel, known, priority, || self.services.requester(kind, party, true).with_deadline())
        };
        drop(paying);
        // The check may be another's, which has no deadline. One that has fails a little sooner.
        let check = timeout(LOOKUP_DEADLINE + Duration::from_secs(1), check).await;
        check.map_err(|_| Fault::Busy)?.outcome
    }

    /// What is on now, and then again at each interval, or as often as the budget allows.
    pub fn watch(&self, channel: ChannelRef, party: Party) -> ChannelChecks {
        let next = move |(channels, channel, due): (Self, ChannelRef, Instant)| async move {
            sleep_until(due).await;
            let check = channels.check_in_turn(&channel, party).await;
            Some((check.outcome, (channels, channel, check.expires)))
        };
        stream::unfold((self.clone(), channel, Instant::now()), next).boxed()
    }

    async fn check_in_turn(&self, channel: &ChannelRef, party: Party) -> Check {
        let known = match self.known(channel).await {
            Ok(known) => known,
            Err(error) => return Check { outcome: Err(error), expires: Instant::now() + REREAD_AFTER, failures: 0 },
        };
        let check = {
            let mut entries = self.entries.lock();
            let others = entries.len();
            let entry = entry_of(&mut entries, channel, known, self.services.settings.follow_interval);
            let premieres = entry.premieres.get_or_insert_with(|| Premieres::new(others));
            // The lookup before a follow has not looked for premieres, and one may be on.
            let lacks_premieres = known.is_some() && premieres.is_first_read_due();
            if let Some(last) = entry.last.as_ref().filter(|last| Instant::now() < last.expires && !lacks_premieres) {
                return last.clone();
            }
            let priority = if party == Party::Owner { Priority::Owners } else { Priority::Others };
            self.check(entry, channel, known, priority, || self.services.requester(Kind::ChannelCheck, party, false))
        };
        check.await
    }

    /// Joins the check that is under way, or begins one.
    fn check(
        &self,
        entry: &mut Entry,
        channel: &ChannelRef,
        known: Option<ChannelId>,
        priority: Priority,
        requester: impl Fn() -> Requester,
    ) -> Shared<BoxFuture<'static, Check>> {
        if let Some((_, check)) = entry.pending.as_ref().filter(|(pending, _)| *pending >= priority) {
            return check.clone();
        }
        let failures = entry.last.as_ref().map_or(0, |last| last.failures);
        let now = self.services.now().wall;
        let premieres = entry.premieres.as_mut().filter(|_| known.is_some());
        let needs_premieres = premieres.as_ref().is_some_and(|premieres| premieres.is_first_read_due());
        let are_premieres_due = premieres.is_some_and(|it| it.count_check(now, self.services.settings.follow_interval));
        // Two requesters, so that the second request does not wait a whole round behind the first.
        let requesters = Arc::new((requester(), are_premieres_due.then(&requester)));
        let key = known.map_or_else(|| channel.clone(), ChannelRef::Id);
        let ask = {
            let channels = self.clone();
            let channel = channel.clone();
            move || channels.clone().ask(channel.clone(), known, requesters.clone(), failures).boxed()
        };
        let ask = match self.host.clone() {
            Some(host) => self.clone().share(host, key, priority, needs_premieres, ask).boxed(),
            None => ask(),
        };
        let channels = self.clone();
        let channel = channel.clone();
        let check = ask.then(move |check| channels.note(channel, known, check)).boxed().shared();
        // Driven by a task of its own, so that one caller who stalls or leaves holds up no other.
        self.services.spawn(check.clone());
        entry.pending = Some((priority, check.clone()));
        check
    }

    async fn ask(
        self,
        channel: ChannelRef,
        known: Option<ChannelId>,
        requesters: Arc<(Requester, Option<Requester>)>,
        failures: u32,
    ) -> Check {
        let (requester, for_premieres) = &*requesters;
        let upstream = &self.services.upstream;
        let key = known.map_or_else(|| channel.clone(), ChannelRef::Id);
        let premieres = for_premieres.as_ref().zip(known).map(|(requester, id)| upstream.premieres(requester, id));
        let (mut found, premieres) = tokio::join!(upstream.streams(requester, &key), OptionFuture::from(premieres));
        if found == Ok(None) && key != channel {
            // The handle may have moved to another channel.
            found = upstream.streams(requester, &channel).await;
        }
        if let Ok(Some((id, listing))) = &mut found
            && let Some(kept) = self.entries.lock().get_mut(&key).and_then(|entry| entry.premieres.as_mut())
        {
            premieres.into_iter().for_each(|read| kept.update(*id, read));
            kept.add_to(listing);
        }
        let outcome =
            found.map_err(Error::from).and_then(|found| found.ok_or_else(|| Error::no_such_channel(&channel)));
        self.conclude(outcome.map(|(id, listing)| Arc::new(OnAir { id, listing })), failures)
    }

    /// In a cluster, `ask` runs on only one of the nodes that want to know.
    async fn share(
        self,
        host: Arc<Host>,
        key: ChannelRef,
        priority: Priority,
        needs_premieres: bool,
        ask: impl Fn() -> BoxFuture<'static, Check>,
    ) -> Check {
        let for_all = |Check { outcome, expires, failures }| SharedCheck {
            outcome,
            lasts: expires.saturating_duration_since(Instant::now()),
            failures,
            premieres: self.with_premieres(&key, |premieres| premieres.listed.clone()),
            made: self.services.now().wall,
        };
        // Every node follows the same channels, while only this one may want any other.
        let bid = if priority == Priority::Owners { Bid::InTurn } else { Bid::AtOnce };
        let will_do = |check: &SharedCheck| !needs_premieres || check.premieres.is_some();
        let (SharedCheck { outcome, lasts, failures, premieres, .. }, since) =
            on_one_node(&host, &key, bid, will_do, || ask().map(for_all)).await;
        if let Some(listed) = premieres {
            self.with_premieres(&key, |premieres| premieres.listed = listed);
        }
        Check { outcome, expires: since + lasts, failures }
    }

    fn with_premieres<T>(&self, key: &ChannelRef, work: impl FnOnce(&mut Premieres) -> T) -> Option<T> {
        self.entries.lock().get_mut(key)?.premieres.as_mut().map(work)
    }

    async fn note(self, channel: ChannelRef, known: Option<ChannelId>, check: Check) -> Check {
        let is_our_own_fault = check.outcome.as_ref().is_err_and(|error| error.code == ErrorCode::ServerBusy);
        if let Ok(on_air) = &check.outcome {
            let live = on_air.listing.streams.iter().filter(|stream| stream.live);
            live.for_each(|stream| self.services.registry.seen_live(stream.video));
            if Some(on_air.id) != known {
                self.entries.lock().entry(ChannelRef::Id(on_air.id)).or_default().last = Some(check.clone());
                let rows = [channel.to_string(), on_air.id.to_string()]
                    .map(|name| RowChange::put(name, &HandleRow(on_air.id)));
                // A disk that fails has said so already, and the name is only resolved again.
                let _ = self.services.log.change_rows(rows.into()).await;
            }
        }
        let mut entries = self.entries.lock();
        let entry = entries.entry(known.map_or(channel, ChannelRef::Id)).or_default();
        entry.pending = None;
        if !is_our_own_fault {
            entry.last = Some(check.clone());
        }
        check
    }

    fn conclude(&self, outcome: Result<Arc<OnAir>, Error>, failures: u32) -> Check {
        let interval = self.services.settings.follow_interval;
        let (lasts, failures) = match &outcome {
            Err(error) if error.code == ErrorCode::ServerBusy => (Duration::ZERO, failures),
            Err(error) if error.code.is_retryable() => {
                (interval.min(FAILURE_REMEMBERED * (1 << failures.min(16))), failures + 1)
            }
            _ => (interval, 0),
        };
        Check { outcome, expires: Instant::now() + lasts, failures }
    }
}

impl Entry {
    fn usable(&self) -> Option<&Check> {
        // When the budget is short, a followed channel is as current as its round allows.
        let is_due_anyway = matches!(self.pending, Some((Priority::Owners, _)));
        self.last.as_ref().filter(|last| Instant::now() < last.expires || (is_due_anyway && last.outcome.is_ok()))
    }

    /// Whether it has an answer, or soon will, with no new request.
    fn serves(&self, priority: Priority) -> bool {
        self.usable().is_some() || self.pending.as_ref().is_some_and(|(pending, _)| *pending >= priority)
    }
}

/// A channel that the store knows has one entry, whatever it is called.
fn entry_of<'a>(
    entries: &'a mut HashMap<ChannelRef, Entry>,
    channel: &ChannelRef,
    known: Option<ChannelId>,
    interval: Duration,
) -> &'a mut Entry {
    if entries.len() == entries.capacity() {
        let now = Instant::now();
        let is_recent = |last: &Check| now < last.expires + interval;
        entries.retain(|_, entry| entry.pending.is_some() || entry.last.as_ref().is_some_and(is_recent));
    }
    entries.entry(known.map_or_else(|| channel.clone(), ChannelRef::Id)).or_default()
}
