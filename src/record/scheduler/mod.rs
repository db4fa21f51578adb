//! The one scheduler that every request to YouTube waits for.

mod lane;
mod needs;
mod queue;
mod throttle;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

pub use self::{
    lane::Party,
    needs::Needed,
    queue::{Claim, Kind, Tier},
    throttle::Pace,
};
use self::{
    needs::Needs,
    queue::{Key, Queue},
    throttle::Throttle,
};
use crate::{
    model::Rate,
    youtube::{Budget, Permit, Surface},
};

const IN_FLIGHT: usize = 16;
/// So that pages that hang leave room for polls.
const OTHERS_IN_FLIGHT: usize = 12;

pub struct Scheduler {
    pub chats: Needs,
    pub channels: Needs,
    shared: Arc<Shared>,
    _dispatcher: AbortOnDropHandle<()>,
}

struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    queue: Queue<Waiter>,
    throttle: Throttle,
    in_flight: usize,
    others_in_flight: usize,
}

struct Waiter {
    is_poll: bool,
    grant: oneshot::Sender<InFlight>,
}

/// One task's place in the queue, good for each of its requests in turn.
pub struct Ticket {
    shared: Arc<Shared>,
    key: Key,
    granted: Mutex<Option<InFlight>>,
}

struct InFlight {
    shared: Arc<Shared>,
    is_poll: bool,
}

/// Leaves the queue when its request is given up.
struct Queued<'a>(&'a Ticket);

impl Scheduler {
    pub fn start(rate: Rate) -> Self {
        let throttle = Throttle::new(rate, Instant::now());
        let state = State { queue: Queue::default(), throttle, in_flight: 0, others_in_flight: 0 };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Notify::new() });
        Self {
            chats: Needs::default(),
            channels: Needs::default(),
            _dispatcher: AbortOnDropHandle::new(tokio::spawn(dispatch(shared.clone()))),
            shared,
        }
    }

    pub fn ticket(&self, claim: Claim) -> Ticket {
        let key = self.shared.state.lock().queue.key(claim);
        Ticket { shared: self.shared.clone(), key, granted: Mutex::new(None) }
    }

    pub fn needed(&self) -> Needed {
        Needed { chats: self.chats.per_second(), channels: self.channels.per_second() }
    }

    pub fn pace(&self) -> Pace {
        self.shared.state.lock().throttle.pace(Instant::now())
    }
}

async fn dispatch(shared: Arc<Shared>) {
    loop {
        let now = Instant::now();
        let next = shared.state.lock().next(now);
        match next {
            Next::Send(Waiter { is_poll, grant }) => drop(grant.send(InFlight { shared: shared.clone(), is_poll })),
            Next::Slot(slot) => tokio::time::sleep_until(slot).await,
            Next::Ready(ready) => drop(timeout_at(ready, shared.changed.notified()).await),
            Next::Change => shared.changed.notified().await,
        }
    }
}

/// What the dispatcher does, or waits for.
enum Next {
    Send(Waiter),
    Slot(Instant),
    Ready(Instant),
    Change,
}

impl State {
    fn next(&mut self, now: Instant) -> Next {
        if now < self.throttle.next_slot() {
            return Next::Slot(self.throttle.next_slot());
        }
        if self.in_flight == IN_FLIGHT {
            return Next::Change;
        }
        let only_polls = self.others_in_flight == OTHERS_IN_FLIGHT;
        let Some(waiter) = self.queue.pop(now, self.throttle.spacing(now), only_polls) else {
            return self.queue.next_ready().map_or(Next::Change, Next::Ready);
        };
        self.throttle.spend(now);
        self.in_flight += 1;
        self.others_in_flight += usize::from(!waiter.is_poll);
        Next::Send(waiter)
    }
}

impl Ticket {
    /// Waits for a slot, and keeps it for the next request. So a poller can choose its request when it is due.
    pub async fn granted(&self) {
        let in_flight = self.wait().await;
        *self.granted.lock() = Some(in_flight);
    }

    async fn wait(&self) -> InFlight {
        let (grant, granted) = oneshot::channel();
        let is_poll = matches!(self.key, Key::Poll { .. });
        self.shared.state.lock().queue.insert(self.key, Waiter { is_poll, grant });
        let _queued = Queued(self);
        self.shared.changed.notify_one();
        match granted.await {
            Ok(in_flight) => in_flight,
            // The server is shutting down.
            Err(_) => std::future::pending().await,
        }
    }
}

#[async_trait]
impl Budget for Ticket {
    async fn permit(&self) -> Permit {
        let granted = self.granted.lock().take();
        match granted {
            Some(in_flight) => Box::new(in_flight),
            None => Box::new(self.wait().await),
        }
    }

    fn paused_for(&self, surface: Surface) -> Duration {
        self.shared.state.lock().throttle.paused_for(surface, Instant::now())
    }

    fn back_off(&self, surface: Surface, sent: Instant, retry_after: Option<Duration>) -> Duration {
        self.shared.state.lock().throttle.back_off(surface, sent, retry_after, Instant::now());
        self.paused_for(surface)
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.shared.state.lock().queue.remove(self.0.key);
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        let was_full = state.in_flight == IN_FLIGHT || state.others_in_flight == OTHERS_IN_FLIGHT;
        state.in_flight -= 1;
        state.others_in_flight -= usize::from(!self.is_poll);
        if was_full {
            self.shared.changed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    fn scheduler() -> Scheduler {
        Scheduler::start("10/1s".parse().unwrap())
    }

    fn poll(scheduler: &Scheduler) -> Ticket {
        scheduler.ticket(Claim::Poll {
            tier: Tier::Live,
            ready: Instant::now(),
            deadline: Instant::now(),
            slack: Duration::ZERO,
        })
    }

    async fn permits_in_ten_seconds(scheduler: &Scheduler) -> u32 {
        let mut count = 0;
        let ask = async {
            loop {
                poll(scheduler).permit().await;
                count += 1;
            }
        };
        let _: Result<(), _> = timeout(Duration::from_millis(9950), ask).await;
        count
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_pauses_everyone_and_halves_the_pace_once_until_it_recovers() {
        let scheduler = scheduler();
        let sent = Instant::now();
        for _ in 0..2 {
            poll(&scheduler).back_off(Surface::Api, sent, Some(Duration::from_secs(7)));
        }
        poll(&scheduler).permit().await;
        assert!((7000..=7500).contains(&sent.elapsed().as_millis()));
        assert!((49..=51).contains(&permits_in_ten_seconds(&scheduler).await));

        sleep(Duration::from_secs(15 * 60)).await;
        assert_eq!(permits_in_ten_seconds(&scheduler).await, 100);
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_on_a_page_costs_polls_nothing() {
        let scheduler = scheduler();
        let pause = poll(&scheduler).back_off(Surface::Page, Instant::now(), Some(Duration::from_secs(60)));
        assert!(pause >= Duration::from_secs(60));
        assert_eq!(permits_in_ten_seconds(&scheduler).await, 100);
    }

    #[tokio::test(start_paused = true)]
    async fn requests_in_flight_are_capped_and_lookups_that_hang_leave_room_for_polls() {
        let scheduler = scheduler();
        let lookup = || scheduler.ticket(Claim::Other { kind: Kind::Lookup, party: Party::Owner, is_urgent: true });
        let mut in_flight = Vec::new();
        while let Ok(permit) = timeout(Duration::from_secs(60), lookup().permit()).await {
            in_flight.push(permit);
        }
        assert_eq!(in_flight.len(), OTHERS_IN_FLIGHT);
        while let Ok(permit) = timeout(Duration::from_secs(60), poll(&scheduler).permit()).await {
            in_flight.push(permit);
        }
        assert_eq!(in_flight.len(), IN_FLIGHT);
        in_flight.pop();
        assert!(timeout(Duration::from_secs(1), poll(&scheduler).permit()).await.is_ok());
    }
}
