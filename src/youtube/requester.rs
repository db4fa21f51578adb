//! One task's requests: their wait for the budget, their deadline, and whose fault it is when time runs out.

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::fault::Fault;
use crate::model::Backoff;

/// For a lookup that someone waits for, with its retries, its fallback and the first chat answer.
pub const LOOKUP_DEADLINE: Duration = Duration::from_secs(15);
/// For a whole answer. Two such waits fit in a lookup's deadline, so a route that hangs leaves time for its fallback.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(7);
const TRIES: u32 = 3;

/// YouTube limits the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Api,
    Page,
}

/// Leave to send one request. It counts as in flight until this is dropped.
pub type Permit = Box<dyn Send + Sync>;

#[async_trait]
pub trait Budget: Send + Sync {
    async fn permit(&self) -> Permit;

    fn paused_for(&self, surface: Surface) -> Duration;

    /// A request that was sent at `sent` drew a 429. Gives the pause.
    fn back_off(&self, surface: Surface, sent: Instant, retry_after: Option<Duration>) -> Duration;
}

pub struct Requester {
    budget: Box<dyn Budget>,
    deadline: Option<Instant>,
    tries: u32,
    /// Time spent waiting for the budget.
    queued: Mutex<Duration>,
}

impl Requester {
    /// It waits for the budget however long that takes.
    pub fn new(budget: impl Budget + 'static) -> Self {
        Self { budget: Box::new(budget), deadline: None, tries: TRIES, queued: Mutex::default() }
    }

    pub fn with_deadline(self) -> Self {
        Self { deadline: Some(Instant::now() + LOOKUP_DEADLINE), ..self }
    }

    /// For a caller that has a schedule of its own to keep.
    pub fn without_retries(self) -> Self {
        Self { tries: 1, ..self }
    }

    /// Sends one request in its turn. `exchange` reports a 429 with the wait that YouTube named, or else with none.
    pub async fn send<T>(
        &self,
        surface: Surface,
        exchange: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let _permit = self.permit(surface).await?;
        let sent = Instant::now();
        let deadline = self.deadline.filter(|deadline| *deadline < sent + ANSWER_TIMEOUT);
        match timeout_at(deadline.unwrap_or(sent + ANSWER_TIMEOUT), exchange).await {
            Ok(Err(Fault::RateLimited(wait))) => {
                let named = Some(wait).filter(|wait| !wait.is_zero());
                Err(Fault::RateLimited(self.budget.back_off(surface, sent, named)))
            }
            Ok(outcome) => outcome,
            Err(_) if deadline.is_some() => Err(self.out_of_time()),
            Err(_) => Err(Fault::Timeout),
        }
    }

    async fn permit(&self, surface: Surface) -> Result<Permit, Fault> {
        // A page is only ever a fallback, which is not worth waiting for.
        if surface == Surface::Page
            && let pause = self.budget.paused_for(surface)
            && !pause.is_zero()
        {
            return Err(Fault::RateLimited(pause));
        }
        let Some(deadline) = self.deadline else { return Ok(self.budget.permit().await) };
        let asked = Instant::now();
        if asked + self.budget.paused_for(Surface::Api) >= deadline {
            return Err(self.out_of_time());
        }
        let permit = timeout_at(deadline, self.budget.permit()).await;
        *self.queued.lock() += asked.elapsed();
        permit.map_err(|_| self.out_of_time())
    }

    fn out_of_time(&self) -> Fault {
        match self.budget.paused_for(Surface::Api) {
            pause if !pause.is_zero() => Fault::RateLimited(pause),
            _ if *self.queued.lock() > LOOKUP_DEADLINE - ANSWER_TIMEOUT => Fault::Busy,
            _ => Fault::Timeout,
        }
    }

    /// Repeats a request a few times through faults that pass quickly, as far as the deadline allows.
    pub(super) async fn retry<T, F: Future<Output = Result<T, Fault>>>(&self, ask: impl Fn() -> F) -> Result<T, Fault> {
        let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
        loop {
            let outcome = ask().await;
            let Err(fault) = &outcome else { return outcome };
            let pause = if let Fault::RateLimited(pause) = fault { *pause } else { Duration::ZERO };
            let wait = pause.max(backoff.fail());
            let in_time = self.deadline.map_or(wait < LOOKUP_DEADLINE, |deadline| Instant::now() + wait < deadline);
            if !fault.is_transient() || !in_time || backoff.failures() == self.tries {
                return outcome;
            }
            sleep(wait).await;
        }
    }
}

/// For a command that sends a handful of requests, one at a time.
pub struct Unpaced;

#[async_trait]
impl Budget for Unpaced {
    async fn permit(&self) -> Permit {
        Box::new(())
    }

    fn paused_for(&self, _: Surface) -> Duration {
        Duration::ZERO
    }

    fn back_off(&self, _: Surface, _: Instant, retry_after: Option<Duration>) -> Duration {
        retry_after.unwrap_or(LOOKUP_DEADLINE)
    }
}
