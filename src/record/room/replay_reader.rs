//! Pages through a finished stream's replay, from wherever it stopped.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use tokio::time::sleep;
use xxhash_rust::xxh3::xxh3_64;

use super::{context::Context, failure_timer::FailureTimer};
use crate::{
    demand::Client,
    model::{Backoff, Ending, Error, RoomState},
    record::{airtime::Offsets, continuity::ending_of, dedup::Dedup, scheduler::Kind},
    store::{Edit, RowChange},
    youtube::{Chat, ChatAnswer, ChatFetcher, Closed, Event, Fault, Next, Requester},
};

/// The last page is asked for this often: one empty answer may be a hiccup.
const ENDS_TO_BELIEVE: u32 = 3;
/// An answer with nothing at all in it is no last page. With doubling waits, these tries span 64 poll intervals.
const BLANKS_TO_GIVE_UP: u32 = 8;
/// Pages in a row that may bring nothing new before the replay counts as going round in a circle.
const STALE_PAGES: u32 = 20;
const REMEMBERED_PAGES: usize = 64;

pub struct ReplayReader<'a> {
    room: &'a Context,
    backoff: Backoff,
    failure_timer: FailureTimer,
    /// The viewers who wanted the last page, unless the owner did. They pay for it even if they have left since.
    payers: Vec<Arc<dyn Client>>,
    /// A lookup's token that has not been sent yet.
    first_token: Option<String>,
    fetcher: ChatFetcher,
    /// The next page, or `None` to start from a lookup.
    token: Option<String>,
    /// The furthest offset that has been handed out. Reading again from the start skips what lies before it.
    offset_ms: u64,
    skip_before_ms: u64,
    /// The last item of each recent page.
    seen_pages: VecDeque<u64>,
    stale_pages: u32,
    ends: u32,
    /// The last answer had the shape of a last page, rather than being merely empty.
    saw_last_page: bool,
    ending: Ending,
    offsets: Offsets,
}

impl<'a> ReplayReader<'a> {
    pub fn new(room: &'a Context, mut fetcher: ChatFetcher, token: Option<String>, offset_ms: u64) -> Self {
        fetcher.replay = true;
        Self {
            room,
            backoff: Backoff::new(room.services.settings.poll_interval, Duration::from_secs(30)),
            failure_timer: FailureTimer::default(),
            payers: payers(room),
            first_token: None,
            fetcher,
            token,
            offset_ms,
            skip_before_ms: 0,
            seen_pages: VecDeque::new(),
            stale_pages: 0,
            ends: 0,
            saw_last_page: false,
            ending: Ending::Finished,
            offsets: Offsets::default(),
        }
    }

    pub fn begin_with(&mut self, token: String) {
        self.first_token = Some(token);
    }

    /// Stores what `new` needs to carry on from here.
    pub fn position(&self) -> Edit {
        Edit::Paged { token: self.token.clone(), offset_ms: self.offset_ms }
    }

    /// The video's start, if the room lacks it and the pages so far tell it.
    pub fn start(&self) -> Option<Edit> {
        self.offsets.start_for(&self.room.writer.record())
    }

    /// Takes this many messages from the quota of the first viewer who has enough left.
    pub async fn pay(&self, messages: usize) -> Result<Vec<RowChange>, Error> {
        let mut outcome = Ok(Vec::new());
        if self.room.intent().is_owners {
            return outcome;
        }
        for payer in &self.payers {
            outcome = payer.pay_for_replay(messages).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Once there are no more pages: whether all of the replay was read.
    pub fn reached_the_end(&self) -> bool {
        self.saw_last_page
    }

    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Reads the first page, with the token of a lookup that the fetcher has just made.
    pub async fn open(&mut self, requester: &Requester, token: &str) -> Result<Vec<Event>, Fault> {
        let mut answer = self.fetcher.open(requester, token).await?;
        if let (Next::SeekOnly(seek), true) = (&answer.next, answer.events.is_empty()) {
            answer = self.fetcher.seek_start(requester, seek).await?;
        }
        self.skip_before_ms = self.offset_ms;
        self.seen_pages.clear();
        Ok(self.take(answer))
    }

    /// The next page, or `None` after the last. It waits while nobody wants the room, and sits out faults.
    pub async fn next_page(&mut self, dedup: &mut Dedup) -> Result<Option<Vec<Event>>, Error> {
        let room = self.room;
        loop {
            room.announce_loss(dedup)?;
            room.wait_for_disk().await;
            if self.ends > 0 || self.stale_pages > 1 {
                let doublings = if self.saw_last_page { 0 } else { self.ends.clamp(1, BLANKS_TO_GIVE_UP) - 1 };
                sleep(room.services.settings.poll_interval / 4 * (1 << doublings)).await;
            }
            let _ = room.intent.clone().wait_for(|intent| intent.is_any()).await;
            self.payers = payers(room);
            // A repair may read many pages before it stores anything.
            self.pay(0).await?;
            match self.step().await {
                Ok(page) => {
                    self.failure_timer.reset(room);
                    room.show(RoomState::Replay, None);
                    return Ok(page);
                }
                Err(fault) => {
                    room.show(RoomState::Retrying, Some(&self.failure_timer.fail(room, fault)?));
                    sleep(self.backoff.fail()).await;
                }
            }
        }
    }

    async fn step(&mut self) -> Result<Option<Vec<Event>>, Fault> {
        let requester = self.room.requester(Kind::ReplayPage, false);
        if let Some(token) = self.first_token.take() {
            return self.open(&requester, &token).await.map(Some);
        }
        let ends_needed = if self.saw_last_page { ENDS_TO_BELIEVE } else { BLANKS_TO_GIVE_UP };
        let is_over = self.ends >= ends_needed || self.stale_pages >= STALE_PAGES;
        if let Some(token) = self.token.clone().filter(|_| !is_over) {
            let answer = self.fetcher.fetch(&requester, &token).await;
            let answer = answer.inspect_err(|fault| self.token = Some(token).filter(|_| !fault.is_refusal()))?;
            let events = self.take(answer);
            // Pages that are only being skipped do not show that a refused page has become readable.
            if !events.is_empty() {
                self.backoff.reset();
            }
            return Ok(Some(events));
        }

        let video = self.fetcher.look_up_again(&requester).await?;
        self.room.describe(&video);
        match &video.chat {
            Chat::Replay(_) if is_over => Ok(None),
            Chat::Replay(token) => self.open(&requester, token).await.map(Some),
            Chat::Live(_) | Chat::Upcoming(_) | Chat::Closed(Closed::Processing) => {
                Err(Fault::Failed("the replay is not there just now".into()))
            }
            Chat::Closed(_) => {
                self.saw_last_page &= is_over;
                self.ending = ending_of(&video.chat);
                Ok(None)
            }
        }
    }

    fn take(&mut self, answer: ChatAnswer) -> Vec<Event> {
        let ChatAnswer { mut events, next, .. } = answer;
        let page = events.last().map(|last| xxh3_64(last.message.id.as_bytes()) ^ last.message.offset_ms.unwrap_or(0));
        match page.filter(|page| !self.seen_pages.contains(page)) {
            Some(page) => {
                self.seen_pages.truncate(REMEMBERED_PAGES - 1);
                self.seen_pages.push_front(page);
                self.stale_pages = 0;
            }
            None => self.stale_pages += 1,
        }
        self.saw_last_page = matches!(next, Next::SeekOnly(_)) || (next == Next::Nothing && !events.is_empty());
        match next {
            Next::Continue(token) | Next::Reload(token) => {
                self.token = Some(token);
                self.ends = 0;
            }
            Next::SeekOnly(_) if !events.is_empty() => self.ends = ENDS_TO_BELIEVE,
            Next::SeekOnly(_) | Next::Nothing => self.ends += 1,
        }
        events.iter().for_each(|event| self.offsets.note(&event.message));
        events.retain(|event| event.message.offset_ms.is_none_or(|offset| offset >= self.skip_before_ms));
        self.offset_ms = events.iter().filter_map(|event| event.message.offset_ms).fold(self.offset_ms, u64::max);
        events
    }
}

fn payers(room: &Context) -> Vec<Arc<dyn Client>> {
    /// Enough to find one with quota left among a crowd.
    const MOST: usize = 16;
    let clients = room.services.registry.with_wants(room.video, |wants| wants.clients().take(MOST).cloned().collect());
    clients.filter(|_| !room.intent().is_owners).unwrap_or_default()
}
