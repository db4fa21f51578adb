//! Token buckets, per client and class of route.
//!
//! governor does the arithmetic, and we keep its state. That lets a short and a long limit be spent together or not
//! at all, and puts a bound on the number of clients remembered.

use std::{
    cell::Cell,
    cmp::Reverse,
    collections::HashMap,
    fmt,
    hash::{Hash, Hasher},
    str::FromStr,
    time::Duration,
};

use governor::{
    Quota, RateLimiter, clock::Clock, middleware::StateInformationMiddleware, nanos::Nanos, state::StateStore,
};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Client;
use crate::{
    model::{Error, ErrorCode, Rate, counted},
    store::{LimitTables, Spent},
};

/// Per class. With room for the marks that removals leave, that is a table of 4 MiB which never has to grow.
const MOST_CLIENTS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Stream,
    Start,
    Read,
    Heavy,
    Auth,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::Stream, Self::Start, Self::Read, Self::Heavy, Self::Auth];

    /// Its name, its default, and how a refusal says what is limited.
    fn row(self) -> (&'static str, &'static str, &'static str, &'static str) {
        match self {
            Self::Stream => ("stream", "120/1m", "open", "stream"),
            Self::Start => ("start", "20/1m", "look up", "new video"),
            Self::Read => ("read", "600/1m", "make", "request"),
            Self::Heavy => ("heavy", "30/1m+1000/1d", "make", "heavy request"),
            Self::Auth => ("auth", "10/1m", "try", "wrong token"),
        }
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn default_limit(self) -> Limit {
        self.row().1.parse().expect("the defaults are well spelled")
    }

    fn refusal(self, rate: Rate, wait: Duration) -> Error {
        let period = match rate.period.as_millis() {
            1_000 => "a second".into(),
            60_000 => "a minute".into(),
            3_600_000 => "an hour".into(),
            86_400_000 => "a day".into(),
            _ => format!("every {}", humantime::format_duration(rate.period)),
        };
        let (name, _, verb, noun) = self.row();
        let error = Error::new(ErrorCode::RateLimited, "").retry_after(wait);
        let allowed = counted(rate.count.get(), noun);
        let wait = counted(error.retry_after.unwrap_or(1), "second");
        Error {
            message: format!("You can {verb} {allowed} {period}. Try again in {wait}. (Set by --limit {name}.)"),
            ..error
        }
    }
}

impl FromStr for Class {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|class| class.name() == name.trim());
        found.ok_or_else(|| format!("{name:?} is not a limit; there are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// `off`, a rate, or a short and a long one joined by `+`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit(Vec<Rate>);

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "off" => Ok(Self(Vec::new())),
            text if text.matches('+').count() > 1 => Err(format!("{text:?} joins more than two rates")),
            text => text.split('+').map(str::parse).collect::<Result<_, _>>().map(Self),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rates: Vec<String> = self.0.iter().map(Rate::to_string).collect();
        f.write_str(&if rates.is_empty() { "off".into() } else { rates.join("+") })
    }
}

/// Where a client stands with the bucket that it has least left of.
#[derive(Clone, Copy, Debug)]
pub struct RateStatus {
    pub limit: u32,
    pub remaining: u32,
    /// Until the bucket is full again.
    pub reset: Duration,
}

/// A rate's answer: where the caller stands with it, and the refusal if it is one.
pub struct Verdict {
    pub rate_status: Option<RateStatus>,
    pub outcome: Result<(), Error>,
}

pub struct Limiter {
    class: Class,
    clock: TokioClock,
    limit: Limit,
    buckets: Vec<(Rate, RateLimiter<FullAt, CallerOwnedState, TokioClock, StateInformationMiddleware>)>,
    /// When each of a client's buckets is full again, in nanoseconds of `clock`.
    clients: Mutex<HashMap<Client, [u64; 2]>>,
}

impl Limiter {
    pub fn new(class: Class, limit: &Limit) -> Self {
        let clock = TokioClock(Instant::now());
        let bucket = |rate: &Rate| {
            let quota = Quota::with_period(rate.spacing()).expect("spacing is never zero").allow_burst(rate.count);
            (*rate, RateLimiter::new(quota, CallerOwnedState, clock))
        };
        Self {
            class,
            clock,
            limit: limit.clone(),
            buckets: limit.0.iter().map(bucket).collect(),
            clients: Mutex::default(),
        }
    }

    pub fn spend(&self, client: Client) -> Verdict {
        let mut clients = self.clients.lock();
        let now = self.clock.now();
        let mut full_at = clients.get(&client).copied().unwrap_or_default();
        let mut rate_status = None::<RateStatus>;
        let mut refused = None::<(Duration, Rate)>;
        for ((rate, bucket), full_at) in self.buckets.iter().zip(&mut full_at) {
            let state = FullAt(Cell::new(*full_at));
            let outcome = bucket.check_key(&state);
            *full_at = state.0.get();
            let reset = Duration::from_nanos(*full_at).saturating_sub(now.into());
            let status_with = |remaining| Some(RateStatus { limit: rate.count.get(), remaining, reset });
            match outcome.map(|left| left.remaining_burst_capacity()).map_err(|until| until.wait_time_from(now)) {
                // The longest wait is the honest one.
                Err(wait) if refused.is_none_or(|(longest, _)| wait > longest) => {
                    refused = Some((wait, *rate));
                    rate_status = status_with(0);
                }
                Ok(left) if rate_status.is_none_or(|least| left < least.remaining) => rate_status = status_with(left),
                _ => {}
            }
        }
        if refused.is_none() && !self.buckets.is_empty() {
            if clients.len() >= MOST_CLIENTS {
                evict_least_spent(&mut clients);
            }
            clients.insert(client, full_at);
        }
        drop(clients);
        Verdict { rate_status, outcome: refused.map_or(Ok(()), |(wait, rate)| Err(self.class.refusal(rate, wait))) }
    }

    /// For what `spend` has allowed. `None` if the database does not say.
    pub async fn spend_in(&self, tables: &LimitTables, client: Client) -> Option<Verdict> {
        let rates = Some(&self.limit.0).filter(|rates| !rates.is_empty())?;
        // With the limit in the name, a debt under one setting is none under the next.
        let name = format!("{} {client} {}", self.class.name(), self.limit);
        let Spent { is_allowed, full_in } = tables.spend_rate(&name, rates).await.ok()?;

        // So this node refuses by itself for as long as the cluster would.
        let now = self.clock.now().as_u64();
        for (own, full_in) in self.clients.lock().get_mut(&client).into_iter().flatten().zip(full_in) {
            let shared = now.saturating_add(full_in.as_nanos() as u64);
            *own = if is_allowed { shared.max(*own) } else { shared };
        }

        let statuses = rates.iter().zip(full_in).map(|(rate, reset)| {
            let spent =
                u32::try_from(reset.as_micros().div_ceil(rate.spacing().as_micros().max(1))).unwrap_or(u32::MAX);
            let wait = (reset + rate.spacing()).saturating_sub(rate.period);
            (
                RateStatus { limit: rate.count.get(), remaining: rate.count.get().saturating_sub(spent), reset },
                wait,
                rate,
            )
        });
        let (rate_status, wait, rate) =
            statuses.min_by_key(|(rate_status, wait, _)| (rate_status.remaining, Reverse(*wait)))?;
        let outcome = if is_allowed { Ok(()) } else { Err(self.class.refusal(*rate, wait)) };
        Some(Verdict { rate_status: Some(rate_status), outcome })
    }

    pub fn sweep(&self) {
        let mut clients = self.clients.lock();
        let now = self.clock.now().as_u64();
        clients.retain(|_, full_at| all_full_at(full_at) > now);
        if clients.len() < clients.capacity() / 4 {
            clients.shrink_to_fit();
        }
    }
}

fn all_full_at(full_at: &[u64; 2]) -> u64 {
    full_at[0].max(full_at[1])
}

/// A flood of addresses that each ask once must not wipe the record of a client that asks a lot.
fn evict_least_spent(clients: &mut HashMap<Client, [u64; 2]>) {
    let mut sample: Vec<u64> = clients.values().take(1001).map(all_full_at).collect();
    let median = *sample.select_nth_unstable(500).1;
    clients.retain(|_, full_at| all_full_at(full_at) > median);
}

/// tokio's monotonic time, which tests can move.
#[derive(Clone, Copy, Debug)]
struct TokioClock(Instant);

impl Clock for TokioClock {
    type Instant = Nanos;

    fn now(&self) -> Nanos {
        self.0.elapsed().into()
    }
}

/// One bucket's state. It is handed to governor as the key, so that the caller decides whether to keep the change.
#[derive(Clone, PartialEq, Eq)]
struct FullAt(Cell<u64>);

impl Hash for FullAt {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.get().hash(hasher);
    }
}

struct CallerOwnedState;

impl StateStore for CallerOwnedState {
    type Key = FullAt;

    fn measure_and_replace<T, F, E>(&self, state: &FullAt, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let (outcome, full_at) = decide(Some(state.0.get().into()))?;
        state.0.set(full_at.as_u64());
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use tokio::time::advance;

    use super::*;

    fn client(number: u32) -> Client {
        Client::V4(Ipv4Addr::from_bits(number))
    }

    fn wait(limiter: &Limiter, number: u32) -> Option<u64> {
        limiter.spend(client(number)).outcome.err().and_then(|error| error.retry_after)
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_spends_nothing_and_names_the_wait_that_is_enough() {
        let limiter = Limiter::new(Class::Heavy, &"2/10s+3/1h".parse().unwrap());
        assert_eq!([(); 5].map(|()| wait(&limiter, 1)), [None, None, Some(5), Some(5), Some(5)]);
        advance(Duration::from_secs(5)).await;
        assert_eq!([(); 2].map(|()| wait(&limiter, 1)), [None, Some(1195)]);
        advance(Duration::from_secs(1194)).await;
        assert_eq!([(); 3].map(|()| wait(&limiter, 1)), [Some(1); 3]);
        advance(Duration::from_secs(1)).await;
        assert_eq!(wait(&limiter, 1), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_of_addresses_is_bounded_forgives_nobody_and_is_swept() {
        let limiter = Limiter::new(Class::Read, &"3/1m".parse().unwrap());
        while wait(&limiter, 0).is_none() {}
        for number in 1..MOST_CLIENTS as u32 + 10 {
            assert_eq!(wait(&limiter, number), None);
        }
        assert!(limiter.clients.lock().len() <= MOST_CLIENTS);
        assert_eq!(wait(&limiter, 0), Some(20));

        advance(Duration::from_secs(60)).await;
        limiter.sweep();
        assert_eq!(limiter.clients.lock().capacity(), 0);
    }
}
