//! Everything that was posted in one video's chat.

use std::collections::VecDeque;
use std::collections::vec_deque::Iter;
use std::sync::Arc;

use tokio::time::Instant;

use crate::action::{Action, Author, Role, Said, serialise};
use crate::token::View;

const MAX_TICKERS: usize = 50;

/// One action, serialised once.
#[derive(Clone)]
pub(crate) struct Entry {
    /// The time of arrival in microseconds, made unique. Tokens hold one of these.
    pub position: u64,
    /// The latest timestamp so far, so that replay offsets never go back.
    pub aired_usec: u64,
    pub arrived: Instant,
    pub role: Role,
    pub json: Arc<str>,
    spam: bool,
}

impl Entry {
    pub fn shows_in(&self, view: View) -> bool {
        !self.spam || view == View::All
    }
}

#[derive(Default)]
pub(crate) struct Chat {
    pub entries: VecDeque<Entry>,
    pub said: VecDeque<Said>,
    /// The position of the newest entry.
    pub end: u64,
    posted: u64,
    tickers: VecDeque<(Instant, Entry)>,
    pin: Option<Entry>,
    poll: Vec<Entry>,
}

impl Chat {
    pub fn new() -> Self {
        Self { end: crate::now_usec(), ..Self::default() }
    }

    pub fn post(&mut self, action: &Action, owner: &Author, keep: usize) {
        let now = crate::now_usec().max(self.end + 1);
        let said = action.record(now);
        let aired_usec = said.timestamp_usec.max(self.entries.back().map_or(0, |last| last.aired_usec));
        for (role, json) in action.render(owner, now) {
            self.end = now.max(self.end + 1);
            let json = serialise(&json, self.posted).into();
            self.posted += 1;
            let entry = Entry { position: self.end, aired_usec, arrived: Instant::now(), role, json, spam: said.spam };
            self.update_standing(&entry);
            self.entries.push_back(entry);
        }
        self.said.push_back(said);
        trim(&mut self.entries, keep);
        trim(&mut self.said, keep);
    }

    fn update_standing(&mut self, entry: &Entry) {
        match &entry.role {
            Role::Ticker(life) => {
                self.tickers.push_back((Instant::now() + *life, entry.clone()));
                trim(&mut self.tickers, MAX_TICKERS);
            }
            Role::Pin(_) => self.pin = Some(entry.clone()),
            Role::Unpin(id) => drop(self.pin.take_if(|pin| matches!(&pin.role, Role::Pin(pinned) if pinned == id))),
            Role::PollOpen => self.poll = vec![entry.clone()],
            Role::PollUpdate if !self.poll.is_empty() => self.poll = vec![self.poll[0].clone(), entry.clone()],
            Role::PollClose => self.poll.clear(),
            Role::PollUpdate | Role::Line | Role::Passing => {}
        }
    }

    /// The index of the first entry after `position`.
    pub fn index_after(&self, position: u64) -> usize {
        self.entries.partition_point(|entry| entry.position <= position)
    }

    pub fn after(&self, position: u64) -> Iter<'_, Entry> {
        self.entries.range(self.index_after(position)..)
    }

    /// What a reload shows: the newest lines, then the tickers, the pin and the poll that are still up.
    pub fn backlog(&self, view: View, size: usize) -> Vec<&Entry> {
        let lines = self.entries.iter().filter(|entry| entry.role == Role::Line && entry.shows_in(view));
        let mut shown = newest(lines, size);
        let now = Instant::now();
        let tickers = self.tickers.iter().filter(|(until, _)| *until > now).map(|(_, ticker)| ticker);
        shown.extend(tickers.chain(&self.pin).chain(&self.poll).filter(|entry| entry.shows_in(view)));
        shown
    }
}

/// The last `count` entries, oldest first.
pub(crate) fn newest<'a>(entries: impl DoubleEndedIterator<Item = &'a Entry>, count: usize) -> Vec<&'a Entry> {
    let mut newest: Vec<&Entry> = entries.rev().take(count).collect();
    newest.reverse();
    newest
}

fn trim<T>(queue: &mut VecDeque<T>, keep: usize) {
    queue.drain(..queue.len().saturating_sub(keep));
}
