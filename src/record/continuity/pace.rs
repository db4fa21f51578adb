//! How soon a chat must be polled again, going by how fast it is.

use std::time::Duration;

use crate::model::Timestamp;

/// A poll holds 150 to 200 messages at most. The pace aims at far fewer, to leave room for a burst.
const WISHED_SIZE: f64 = 60.0;
const SHORTEST_REACH: f64 = 150.0;
const LONGEST_REACH: f64 = 200.0;
const SAFE_SHARE: f64 = SHORTEST_REACH / LONGEST_REACH;
/// With a slot's wait and an answer's time on top, these keep polls under 8 s apart.
const SLOWEST_WISH: Duration = Duration::from_secs(7);
pub const SLOWEST: Duration = Duration::from_millis(7500);
const TOO_SLOW: Duration = Duration::from_secs(9);
/// A chat whose first answer is empty may have only just begun, and be of any speed.
const UNMEASURED: Duration = Duration::from_secs(1);
/// The rate of an answer's last stretch shows a chat that is climbing, or an answer that was cut.
const RECENT: Duration = Duration::from_secs(2);
/// Fewer messages close together say nothing of the rate.
const BURST: usize = 30;

pub struct Pace {
    interval: Duration,
    /// The most messages that a poll is taken to hold.
    reach: f64,
    /// Messages a second.
    rate: f64,
    /// What the rate will be if it goes on climbing.
    expected_rate: f64,
    rate_when_heard: f64,
    quiet_polls: u32,
    is_measured: bool,
}

impl Pace {
    pub fn new(interval: Duration) -> Self {
        Self {
            interval,
            reach: LONGEST_REACH,
            rate: 0.0,
            expected_rate: 0.0,
            rate_when_heard: 0.0,
            quiet_polls: 0,
            is_measured: false,
        }
    }

    /// Takes the size at which answers were seen to be cut.
    pub fn set_reach(&mut self, limit: Option<usize>) {
        self.reach = limit.map_or(LONGEST_REACH, |limit| (limit as f64).clamp(SHORTEST_REACH, LONGEST_REACH));
    }

    /// Takes the times of the messages that an answer added. `since` is the time since the last, if that is known.
    pub fn observe(&mut self, times: &[Timestamp], since: Option<Duration>) {
        let average = since.map_or(0.0, |since| times.len() as f64 / since.as_secs_f64().max(0.05));
        let is_short = since.is_some_and(|since| since < RECENT) && (times.len() as f64) < SHORTEST_REACH;
        let sample = if is_short { average } else { average.max(recent_rate(times)) };
        let is_climbing = since.is_some() && sample > 1.5 * self.rate;
        let climb = if is_climbing { sample - self.rate } else { 0.0 };
        self.rate = sample.max(f64::midpoint(self.rate, sample));
        self.expected_rate = self.rate + climb;
        self.is_measured |= since.is_some() || sample > 0.0;
        if times.is_empty() {
            self.quiet_polls = self.quiet_polls.saturating_add(1);
        } else {
            self.quiet_polls = 0;
            self.rate_when_heard = self.rate;
        }
    }

    /// The wait that it would like between polls.
    pub fn wish(&self) -> Duration {
        let eased = self.interval * (self.quiet_polls / 3).clamp(1, 5);
        time_for(WISHED_SIZE, self.expected_rate, eased).max(self.interval / 4).min(SLOWEST_WISH)
    }

    /// The longest wait that is sure to lose nothing.
    pub fn allowance(&self) -> Duration {
        let longest = if self.is_measured { SLOWEST } else { UNMEASURED };
        time_for(SAFE_SHARE * self.reach, self.expected_rate, longest).max(self.wish())
    }

    /// What the allowance would gain if a chat of unknown speed proved slow, as most do.
    pub fn slack(&self) -> Duration {
        if self.is_measured { Duration::ZERO } else { SLOWEST.saturating_sub(self.allowance()) }
    }

    /// The wait after which messages are probably being lost.
    pub fn limit(&self) -> Duration {
        time_for(self.reach, self.rate, TOO_SLOW)
    }

    /// How long the chat would have taken over `count` messages before it fell silent, but `longest` at most.
    pub fn usual_time_for(&self, count: f64, longest: Duration) -> Duration {
        time_for(count, self.rate_when_heard, longest)
    }

    pub fn quiet_polls(&self) -> u32 {
        self.quiet_polls
    }
}

fn time_for(count: f64, rate: f64, longest: Duration) -> Duration {
    Duration::try_from_secs_f64(count / rate).map_or(longest, |time| time.min(longest))
}

fn recent_rate(times: &[Timestamp]) -> f64 {
    let (Some(first), Some(last)) = (times.first(), times.last()) else { return 0.0 };
    let recent = times.iter().rev().take_while(|time| last.since(**time) < RECENT).count();
    let is_one_burst = recent == times.len() && recent >= BURST;
    let span = if is_one_burst { last.since(*first).max(Duration::from_millis(100)) } else { RECENT };
    recent as f64 / span.as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After a few polls, a second apart, of a chat with this rate.
    fn steady(interval: Duration, rate: u64) -> Pace {
        let times: Vec<_> = (0..rate).map(|nth| Timestamp::from_millis(nth * 1000 / rate).unwrap()).collect();
        let mut pace = Pace::new(interval);
        (0..20).for_each(|_| pace.observe(&times, Some(Duration::from_secs(1))));
        pace
    }

    #[test]
    fn the_pace_follows_the_rate_between_a_quarter_of_the_interval_and_five_times_it() {
        for (rate, wish, allowance) in
            [(0, 5000, 7500), (1, 1000, 7500), (30, 1000, 5000), (120, 500, 1250), (900, 250, 250)]
        {
            let pace = steady(Duration::from_secs(1), rate);
            let is_near = |time: Duration, millis: u128| time.as_millis().abs_diff(millis) < 10;
            assert!(is_near(pace.wish(), wish) && is_near(pace.allowance(), allowance), "{rate} a second");
        }
    }

    #[test]
    fn no_setting_makes_it_slower_than_every_eight_seconds() {
        for rate in [0, 1, 900] {
            assert!(steady(Duration::from_secs(3600), rate).allowance() < Duration::from_secs(8));
        }
    }
}
