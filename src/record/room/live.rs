//! Polls a live chat or a waiting room until it ends: sends the requests that continuity asks for, in their turn.

use std::{future::pending, time::Duration};

use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::Context,
    failure_timer::FailureTimer,
    life::{Event, Finish},
    lookup::Found,
};
use crate::{
    model::{Ending, Error, ErrorCode, RoomState, Timestamp, is_near},
    record::{
        continuity::{Batch, Continuity, Phase, Plan, Request, Verdict},
        dedup::Dedup,
        places::PlaceKind,
        scheduler::{Claim, Kind, Ticket, Tier},
        wants::Intent,
    },
    store::Edit,
    youtube::{Budget, Chat, ChatFetcher, Fault, Requester, Surface, Video},
};

/// Around its start, a waiting room can fill faster than a backlog now and then would show.
const BUSY_BEFORE_START: Duration = Duration::from_secs(3 * 60);
const BUSY_AFTER_START: Duration = Duration::from_secs(3 * 3600);
/// A poll that has waited no longer than this for the budget is not late through the budget's fault.
const TOLERATED_WAIT: Duration = Duration::from_secs(1);
/// A chat that can go on only after a lookup says `connecting` once it has waited this long for that.
const LOOKUP_SHOWN_AFTER: Duration = Duration::from_secs(9);

struct Poller<'a> {
    room: &'a Context,
    fetcher: ChatFetcher,
    continuity: Continuity,
    /// It runs beside the polls, so that its wait for the budget delays none of them.
    lookup: Option<Lookup>,
    place: Option<PlaceKind>,
    starts_at: Option<Timestamp>,
    has_answered: bool,
    was_on: bool,
    /// As of the last lookup.
    is_on_air: bool,
    /// Whether the store has been told that the stream is on air.
    is_marked_live: bool,
    failure_timer: FailureTimer,
    fault: Option<Error>,
    /// Why polls come too late, and how many must come in time before that is over.
    late: Option<(Error, u8)>,
    waiting_since: Instant,
}

struct Lookup {
    task: AbortOnDropHandle<(ChatFetcher, Result<Video, Fault>)>,
    is_urgent: bool,
}

enum Wake {
    Granted,
    LookedUp(Box<(ChatFetcher, Result<Video, Fault>)>),
    TooLate,
    Changed,
}

pub async fn record(room: &Context, found: Option<Found>) -> Result<Finish, Event> {
    let mut stored = room.reload().await?;
    room.services.undated.lock().insert(room.video);
    let dedup = if stored.deleted { Dedup::default() } else { room.recall(&stored).await? };
    // The token of an imported room or a replay is no live one.
    stored.token.take_if(|_| stored.replay);
    let now = room.services.now();
    let mut poller = Poller {
        room,
        fetcher: room.fetcher(),
        continuity: Continuity::resume(dedup, &stored, room.services.settings.poll_interval, now),
        lookup: None,
        place: None,
        starts_at: None,
        has_answered: false,
        was_on: false,
        is_on_air: false,
        is_marked_live: stored.was_live,
        failure_timer: FailureTimer::default(),
        fault: None,
        late: None,
        waiting_since: now.steady,
    };
    let Some(Found { video, fetcher, requester }) = found else {
        tracing::info!(video = %room.video, head = stored.head, "taking up a stored room");
        return poller.run(Verdict::Undecided).await;
    };
    poller.fetcher = fetcher;
    let verdict = poller.looked_up(Ok(&video));
    match &video.chat {
        Chat::Live(token) | Chat::Upcoming(token) if stored.deleted => poller.create(&video, token, &requester).await?,
        Chat::Live(_) | Chat::Upcoming(_) if stored.ending.is_some() => {
            // What was said while it counted as ended may be missing.
            let began = if stored.replay { Edit::BeganLive { from_start: false } } else { Edit::MayHaveMissed };
            room.store(Vec::new(), vec![began, Edit::Polled { token: None }], Vec::new());
        }
        _ => {}
    }
    poller.run(verdict).await
}

impl Poller<'_> {
    async fn create(&mut self, video: &Video, token: &str, requester: &Requester) -> Result<(), Error> {
        let backlog = self.fetcher.open(requester, token).await?;
        let from_start = self.continuity.begin(backlog, self.room.services.now());
        let Batch { messages, anchor, .. } = self.continuity.take_batch();
        // Nobody is let in before the commit, and the first to come must not be told `connecting`.
        self.has_answered = true;
        self.show();
        let mut edits = vec![Edit::BeganLive { from_start }, Edit::Polled { token: anchor }];
        edits.extend(self.mark_live());
        self.room.create(video, messages, edits, Vec::new()).await
    }

    async fn run(mut self, mut verdict: Verdict) -> Result<Finish, Event> {
        let mut intent = self.room.intent.clone();
        let mut health = self.room.services.log.health();
        loop {
            self.store();
            match verdict {
                Verdict::Ended { ending, saw_the_end } => return Ok(self.end(ending, saw_the_end).await?),
                Verdict::Failed(fault) => self.fault = Some(self.failure_timer.fail(self.room, fault)?),
                Verdict::Reading => {
                    self.failure_timer.reset(self.room);
                    self.fault = None;
                    self.has_answered = true;
                }
                Verdict::Undecided => {}
            }
            self.room.announce_loss(self.continuity.dedup())?;
            health.mark_unchanged();
            if self.room.wait_for_disk().await {
                self.waiting_since = Instant::now();
            }
            let wanted = *intent.borrow_and_update();
            if wanted.was_seen_live {
                self.continuity.seen_live();
            }
            let is_waiting_room = self.continuity.phase() == Phase::Upcoming;
            if is_waiting_room && wanted.is_only_channels() && !is_near(self.starts_at, self.room.services.now().wall) {
                return Err(Event::NotNear(self.starts_at));
            }
            self.claim_place()?;
            self.show();

            let may_rest = self.may_rest(wanted);
            let _need = self.room.services.scheduler.chats.add(self.continuity.longest_wait(may_rest));
            let plan = self.continuity.plan(may_rest);
            let ticket = plan.map(|plan| self.ticket(plan, wanted));
            let lookup_due = self.start_lookup_if_due();
            let too_late = plan.map(|plan| plan.too_late.max(self.waiting_since + TOLERATED_WAIT));
            let alarm = too_late.unwrap_or(self.waiting_since + LOOKUP_SHOWN_AFTER);
            let alarm = Some(alarm).filter(|alarm| *alarm > Instant::now());
            let wake = tokio::select! {
                biased;
                Ok(()) = health.changed() => Wake::Changed,
                () = granted(ticket.as_ref()) => Wake::Granted,
                outcome = finished(self.lookup.as_mut()) => Wake::LookedUp(Box::new(outcome)),
                () = until(alarm) => Wake::TooLate,
                () = until(lookup_due) => Wake::Changed,
                Ok(()) = intent.changed() => Wake::Changed,
            };
            verdict = match (wake, ticket) {
                (Wake::Granted, Some(ticket)) => {
                    self.note_on_time(too_late);
                    self.send(ticket, may_rest).await
                }
                (Wake::LookedUp(outcome), _) => {
                    self.lookup = None;
                    self.fetcher = outcome.0;
                    self.looked_up(outcome.1.as_ref().map_err(Fault::clone))
                }
                (Wake::TooLate, Some(ticket)) => {
                    self.note_late(ticket.paused_for(Surface::Api));
                    Verdict::Undecided
                }
                (Wake::TooLate, None) => {
                    self.has_answered = false;
                    Verdict::Undecided
                }
                _ => Verdict::Undecided,
            };
        }
    }

    fn ticket(&self, Plan { ready, deadline, slack, .. }: Plan, intent: Intent) -> Ticket {
        let tier = match self.continuity.phase() {
            Phase::Live | Phase::Unknown if intent.is_owners => Tier::OwnersLive,
            Phase::Live => Tier::Live,
            _ => Tier::Waiting,
        };
        self.room.services.scheduler.ticket(Claim::Poll { tier, ready, deadline, slack })
    }

    async fn send(&mut self, ticket: Ticket, may_rest: bool) -> Verdict {
        let sent = self.room.services.now();
        let Some(request) = self.continuity.request(may_rest, sent) else { return Verdict::Undecided };
        let requester = Requester::new(ticket);
        let outcome = match &request {
            Request::Poll(token) | Request::Anchor(token) => self.fetcher.fetch(&requester, token).await,
            Request::Backlog(token) => self.fetcher.open(&requester.without_retries(), token).await,
        };
        let now = self.room.services.now();
        self.waiting_since = now.steady;
        self.continuity.answered(request, outcome, sent, now)
    }

    /// Gives the time of the next lookup, if that is still to be started.
    fn start_lookup_if_due(&mut self) -> Option<Instant> {
        let (due, is_urgent) = self.continuity.lookup_due()?;
        if self.lookup.as_ref().is_some_and(|running| running.is_urgent || !is_urgent) {
            return None;
        }
        if due > Instant::now() {
            return Some(due);
        }
        let requester = self.room.requester(Kind::Lookup, is_urgent);
        let mut fetcher = self.fetcher.fork();
        let task = tokio::spawn(async move {
            let outcome = fetcher.look_up_again(&requester).await;
            (fetcher, outcome)
        });
        self.lookup = Some(Lookup { task: AbortOnDropHandle::new(task), is_urgent });
        None
    }

    fn looked_up(&mut self, outcome: Result<&Video, Fault>) -> Verdict {
        if let Ok(video) = outcome {
            self.room.describe(video);
            self.starts_at = video.starts_at;
            self.is_on_air = video.is_on_air();
            self.was_on |= matches!(video.chat, Chat::Live(_) | Chat::Upcoming(_));
        }
        let now = self.room.services.now();
        self.continuity.looked_up(outcome.map(|video| &video.chat), now)
    }

    fn may_rest(&self, intent: Intent) -> bool {
        let is_starting = |start: Timestamp| {
            let now = self.room.services.now().wall;
            start.since(now) <= BUSY_BEFORE_START && now.since(start) <= BUSY_AFTER_START
        };
        !intent.is_watched && !self.starts_at.is_some_and(is_starting)
    }

    fn claim_place(&mut self) -> Result<(), Event> {
        let kind = match self.continuity.phase() {
            Phase::Live => PlaceKind::Live,
            Phase::Upcoming => PlaceKind::Waiting,
            Phase::Unknown | Phase::HasReplay => return Ok(()),
        };
        if self.place.replace(kind) != Some(kind) {
            self.room.services.registry.claim(self.room.video, kind).map_err(|_| Event::NoPlace(kind))?;
        }
        Ok(())
    }

    fn note_late(&mut self, pause: Duration) {
        let message = "This chat is polled too late, as the server reads more than its --upstream-rate allows.";
        // When the budget is short, a live chat's late polls take turns with checks that come in time.
        let on_time = if self.continuity.phase() == Phase::Upcoming { 1 } else { 2 };
        self.late = Some(match pause.is_zero() {
            true => (Error::new(ErrorCode::ServerBusy, message), on_time),
            false => (Fault::RateLimited(pause).into(), 1),
        });
    }

    fn note_on_time(&mut self, too_late: Option<Instant>) {
        let is_on_time = too_late.is_some_and(|too_late| Instant::now() < too_late);
        if let Some((_, left)) =
            self.late.as_mut().filter(|(error, _)| is_on_time || error.code != ErrorCode::ServerBusy)
        {
            *left -= 1;
        }
        self.late.take_if(|(_, left)| *left == 0);
    }

    fn show(&self) {
        let error = self.fault.as_ref().or(self.late.as_ref().map(|(error, _)| error));
        let state = match self.continuity.phase() {
            _ if error.is_some() => RoomState::Retrying,
            _ if !self.has_answered => RoomState::Connecting,
            Phase::Upcoming => RoomState::Upcoming,
            Phase::Live => RoomState::Live,
            Phase::HasReplay if self.was_on => RoomState::Live,
            Phase::HasReplay | Phase::Unknown => RoomState::Connecting,
        };
        self.room.show(state, error);
    }

    fn store(&mut self) {
        let Batch { messages, anchor, may_have_missed } = self.continuity.take_batch();
        if messages.iter().any(|message| message.gap.is_some()) {
            tracing::warn!(video = %self.room.video, "messages may have been missed; storing a gap");
        }
        let polled = (!messages.is_empty()).then_some(Edit::Polled { token: anchor });
        let went_live = self.mark_live();
        let is_awaited = went_live.is_some();
        let edits = [polled, may_have_missed.then_some(Edit::MayHaveMissed), went_live];
        let edits: Vec<_> = edits.into_iter().flatten().collect();
        if !edits.is_empty() {
            self.room.store(messages, edits, Vec::new());
        }
        if is_awaited {
            self.room.writer.hurry();
        }
    }

    /// Only a lookup is believed: the phase of a room that is taken up is a guess until then.
    fn mark_live(&mut self) -> Option<Edit> {
        let is_news = !self.is_marked_live && self.was_on && self.continuity.phase() == Phase::Live;
        self.is_marked_live |= is_news;
        is_news.then_some(Edit::WentLive)
    }

    async fn end(mut self, ending: Ending, saw_the_end: bool) -> Result<Finish, Error> {
        self.room.settle().await;
        self.room.announce_loss(self.continuity.dedup())?;
        let mut edits = vec![Edit::LiveEnded { ending, saw_the_end }];
        // A stream can go on without its chat, and a follow will see its real end.
        let goes_on = self.is_on_air && self.room.intent().is_followed;
        edits.extend((!goes_on).then_some(Edit::WentOffAir));
        self.room.store(Vec::new(), edits, Vec::new());
        self.room.settle().await;
        self.room.announce_loss(self.continuity.dedup())?;
        Ok(Finish { has_replay: self.continuity.phase() == Phase::HasReplay, was_on: self.was_on })
    }
}

async fn granted(ticket: Option<&Ticket>) {
    match ticket {
        Some(ticket) => ticket.granted().await,
        None => pending().await,
    }
}

/// A panic in the lookup is the room's own.
async fn finished(lookup: Option<&mut Lookup>) -> (ChatFetcher, Result<Video, Fault>) {
    let Some(lookup) = lookup else { return pending().await };
    match (&mut lookup.task).await.map_err(|error| error.try_into_panic()) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_cancelled)) => pending().await,
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}
