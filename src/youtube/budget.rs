//! The one budget that every request to YouTube waits for: evenly paced, by priority, and slower after a 429.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use crate::model::{Backoff, Rate};

const IN_FLIGHT: usize = 16;
/// Lookups, channel checks and replay pages keep one turn in this many.
const RESERVED_TURN: u32 = 5;
/// Someone waits for a lookup, so a live chat gives way for as long as a full server's round of polls takes by
/// default. Any less, and the rooms that are running leave a crowd of new ones too few turns to meet their deadline.
const LIVE_GIVES_WAY: Duration = Duration::from_secs(5);
/// Each 429 halves the pace, down to this share of `--upstream-rate`.
const SLOWEST_SHARE: f64 = 1.0 / 16.0;
const PACE_DOUBLES_IN: Duration = Duration::from_secs(15 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// Timers fire up to this late. Making up for it keeps high rates exact.
const TIMER_SLACK: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A followed live chat.
    Followed,
    Live,
    /// A lookup or first answer, which has a deadline.
    Lookup,
    /// A replay page or a routine channel check.
    Bulk,
}

/// How the budget stands.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pace {
    pub requests_per_second: f64,
    /// Of `--upstream-rate`; under 1 after a 429.
    pub share: f64,
    pub paused_seconds: u64,
}

/// Leave to send one request. It counts as in flight until this is dropped.
pub struct Turn {
    pub granted: Instant,
    _in_flight: OwnedSemaphorePermit,
}

pub struct Budget {
    shared: Arc<Shared>,
    _dispatcher: AbortOnDropHandle<()>,
}

struct Shared {
    state: Mutex<State>,
    wake: Notify,
}

struct State {
    spacing: Duration,
    queues: [VecDeque<Waiter>; 4],
    next_turn: Instant,
    live_turns_in_a_row: u32,
    paused_until: Instant,
    /// When the last 429 slowed the pace, and to what share.
    slowed: Option<(Instant, f64)>,
    /// For a 429 that names no wait.
    default_pause: Backoff,
}

struct Waiter {
    since: Instant,
    grant: oneshot::Sender<Turn>,
}

impl Budget {
    pub fn new(rate: Rate) -> Self {
        let state = State {
            spacing: rate.spacing(),
            queues: Default::default(),
            next_turn: Instant::now(),
            live_turns_in_a_row: 0,
            paused_until: Instant::now(),
            slowed: None,
            default_pause: Backoff::new(Duration::from_secs(4), Duration::from_secs(60)),
        };
        let shared = Arc::new(Shared { state: Mutex::new(state), wake: Notify::new() });
        Self { _dispatcher: AbortOnDropHandle::new(tokio::spawn(dispatch(shared.clone()))), shared }
    }

    pub async fn turn(&self, priority: Priority) -> Turn {
        let (grant, granted) = oneshot::channel();
        {
            let queue = &mut self.shared.state.lock().queues[priority as usize];
            queue.retain(|waiter| !waiter.grant.is_closed());
            queue.push_back(Waiter { since: Instant::now(), grant });
        }
        self.shared.wake.notify_one();
        match granted.await {
            Ok(turn) => turn,
            // The runtime is shutting down.
            Err(_) => std::future::pending().await,
        }
    }

    pub fn paused_until(&self) -> Instant {
        self.shared.state.lock().paused_until
    }

    pub fn pace(&self) -> Pace {
        let (state, now) = (self.shared.state.lock(), Instant::now());
        let share = state.share(now);
        let paused_seconds = (state.paused_until - now).as_secs_f64().ceil() as u64;
        Pace { requests_per_second: share / state.spacing.as_secs_f64(), share, paused_seconds }
    }

    /// The request of `turn` drew a 429: pauses everyone, and says for how long.
    pub fn back_off(&self, turn: &Turn, retry_after: Option<Duration>) -> Duration {
        let (mut state, now) = (self.shared.state.lock(), Instant::now());
        // Requests that were already in flight tell nothing new about the pace.
        let is_news = state.slowed.is_none_or(|(at, _)| turn.granted > at);
        if is_news {
            if now - state.paused_until > Duration::from_secs(60) {
                state.default_pause.reset();
            }
            state.slowed = Some((now, (state.share(now) / 2.0).max(SLOWEST_SHARE)));
        }
        let pause = retry_after.or_else(|| is_news.then(|| state.default_pause.fail())).unwrap_or_default();
        let jitter = Duration::from_millis(fastrand::u64(50..500));
        state.paused_until = state.paused_until.max(now + pause.min(LONGEST_PAUSE) + jitter);
        let pause = state.paused_until - now;
        if is_news {
            let pace = format!("{:.1}/s", state.share(now) / state.spacing.as_secs_f64());
            tracing::warn!(?pause, %pace, "YouTube answered 429; pausing all requests, and slowing down after that");
        }
        pause
    }
}

async fn dispatch(shared: Arc<Shared>) {
    let in_flight = Arc::new(Semaphore::new(IN_FLIGHT));
    while let Ok(permit) = in_flight.clone().acquire_owned().await {
        let waiter = loop {
            let next = shared.state.lock().next(Instant::now());
            match next {
                Ok(waiter) => break waiter,
                Err(Some(ready)) => sleep_until(ready).await,
                Err(None) => shared.wake.notified().await,
            }
        };
        let _ = waiter.grant.send(Turn { granted: Instant::now(), _in_flight: permit });
    }
}

impl State {
    fn share(&self, now: Instant) -> f64 {
        self.slowed.map_or(1.0, |(_, share)| {
            (share * (now - self.paused_until).div_duration_f64(PACE_DOUBLES_IN).exp2()).min(1.0)
        })
    }

    /// Whose turn it is, or else when to ask again.
    fn next(&mut self, now: Instant) -> Result<Waiter, Option<Instant>> {
        use Priority::*;

        let ready = self.next_turn.max(self.paused_until);
        if now < ready {
            return Err(Some(ready));
        }
        for queue in &mut self.queues {
            while queue.pop_front_if(|waiter| waiter.grant.is_closed()).is_some() {}
        }
        let live_is_due = self.queues[Live as usize].front().is_some_and(|live| now - live.since >= LIVE_GIVES_WAY);
        let is_reserved = self.live_turns_in_a_row >= RESERVED_TURN - 1;
        let order = match () {
            // Followed chats can want every turn, and the others would then fall silent for good.
            () if is_reserved && live_is_due => [Lookup, Bulk, Live, Followed],
            () if is_reserved => [Lookup, Bulk, Followed, Live],
            () if live_is_due => [Followed, Live, Lookup, Bulk],
            () => [Followed, Lookup, Live, Bulk],
        };
        let first =
            order.into_iter().find_map(|priority| Some((priority, self.queues[priority as usize].pop_front()?)));
        let (priority, waiter) = first.ok_or(None)?;
        self.live_turns_in_a_row = match priority {
            Live if is_reserved && !self.queues[Followed as usize].is_empty() => 0,
            Followed | Live => self.live_turns_in_a_row.saturating_add(1),
            Lookup | Bulk => 0,
        };
        let late = (now - ready).min(TIMER_SLACK);
        self.next_turn = now - late + self.spacing.div_f64(self.share(now));
        Ok(waiter)
    }
}

#[cfg(test)]
mod tests {
    use tokio::{task::JoinSet, time::timeout};

    use super::{Priority::*, *};

    fn budget() -> Arc<Budget> {
        Arc::new(Budget::new("10/1s".parse().unwrap()))
    }

    /// The turns that each of these hungry askers gets in `seconds`.
    async fn turns(budget: &Arc<Budget>, askers: &[Priority], seconds: u64) -> Vec<u32> {
        let counts = Arc::new(Mutex::new(vec![0; askers.len()]));
        let mut tasks = JoinSet::new();
        for (index, &priority) in askers.iter().enumerate() {
            let (budget, counts) = (budget.clone(), counts.clone());
            tasks.spawn(async move {
                loop {
                    budget.turn(priority).await;
                    counts.lock()[index] += 1;
                }
            });
        }
        tokio::time::sleep(Duration::from_secs(seconds) - Duration::from_millis(50)).await;
        tasks.shutdown().await;
        counts.lock().clone()
    }

    #[tokio::test(start_paused = true)]
    async fn followed_rooms_go_first_and_replays_keep_a_fifth() {
        let counts = turns(&budget(), &[Followed, Live, Bulk], 10).await;
        assert_eq!(counts, [80, 0, 20]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_of_lookups_cannot_starve_a_live_chat() {
        let counts = turns(&budget(), &[Lookup, Lookup, Live], 52).await;
        assert_eq!(counts[2], 10);
    }

    #[tokio::test(start_paused = true)]
    async fn followed_rooms_leave_other_chats_a_fifth_at_most_and_never_nothing() {
        assert_eq!(turns(&budget(), &[Followed, Live], 52).await, [510, 10]);
        let crowd = turns(&budget(), &[[Followed; 2].as_slice(), &[Live; 40]].concat(), 60).await;
        assert!(crowd[0] + crowd[1] >= 480 && crowd[2..].iter().all(|turns| *turns >= 2), "{crowd:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_pauses_everyone_and_halves_the_pace_once_until_it_recovers() {
        let budget = budget();
        let in_flight = [budget.turn(Live).await, budget.turn(Live).await];
        let refused = Instant::now();
        for turn in in_flight {
            budget.back_off(&turn, Some(Duration::from_secs(7)));
        }
        budget.turn(Followed).await;
        assert!((7000..=7500).contains(&refused.elapsed().as_millis()));
        assert!((49..=51).contains(&turns(&budget, &[Live], 10).await[0]));

        tokio::time::sleep(PACE_DOUBLES_IN).await;
        assert_eq!(turns(&budget, &[Live], 10).await, [100]);
    }

    #[tokio::test(start_paused = true)]
    async fn requests_in_flight_are_capped() {
        let budget = budget();
        let mut in_flight = Vec::new();
        while let Ok(turn) = timeout(Duration::from_secs(60), budget.turn(Live)).await {
            in_flight.push(turn);
        }
        assert_eq!(in_flight.len(), IN_FLIGHT);
        in_flight.pop();
        assert!(timeout(Duration::from_secs(1), budget.turn(Live)).await.is_ok());
    }
}
