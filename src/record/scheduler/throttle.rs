//! How fast requests may go: evenly paced, paused by a 429, and slower for a while after one.

use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use crate::{
    model::{Backoff, Rate},
    youtube::Surface,
};

/// Each 429 halves the pace, down to this share of `--upstream-rate`.
const SLOWEST_SHARE: f64 = 1.0 / 16.0;
const PACE_DOUBLES_IN: Duration = Duration::from_secs(15 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// Timers fire up to this late. Making up for it keeps high rates exact.
const TIMER_SLACK: Duration = Duration::from_millis(2);

/// How the budget stands.
#[derive(Clone, Copy, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pace {
    pub requests_per_second: f64,
    /// Of `--upstream-rate`; under 1 after a 429.
    pub share: f64,
    pub paused_seconds: u64,
}

pub struct Throttle {
    full_spacing: Duration,
    next_slot: Instant,
    /// To what share the last 429 of the API slowed the pace.
    slowed_to: f64,
    api: Pause,
    pages: Pause,
}

struct Pause {
    until: Instant,
    /// When the last 429 came that was news.
    began: Option<Instant>,
    /// For a 429 that names no wait.
    default: Backoff,
}

impl Throttle {
    pub fn new(rate: Rate, now: Instant) -> Self {
        let pause = |first, longest| Pause {
            until: now,
            began: None,
            default: Backoff::new(Duration::from_secs(first), Duration::from_secs(longest)),
        };
        Self { full_spacing: rate.spacing(), next_slot: now, slowed_to: 1.0, api: pause(4, 60), pages: pause(30, 900) }
    }

    /// When the next request may be sent.
    pub fn next_slot(&self) -> Instant {
        self.next_slot.max(self.api.until)
    }

    pub fn spacing(&self, now: Instant) -> Duration {
        self.full_spacing.div_f64(self.share(now))
    }

    pub fn spend(&mut self, now: Instant) {
        let late = (now - self.next_slot()).min(TIMER_SLACK);
        self.next_slot = now - late + self.spacing(now);
    }

    pub fn paused_for(&self, surface: Surface, now: Instant) -> Duration {
        match surface {
            Surface::Api => self.api.until - now,
            Surface::Page => self.pages.until - now,
        }
    }

    pub fn pace(&self, now: Instant) -> Pace {
        Pace {
            requests_per_second: self.share(now) / self.full_spacing.as_secs_f64(),
            share: self.share(now),
            paused_seconds: self.paused_for(Surface::Api, now).as_secs_f64().ceil() as u64,
        }
    }

    /// A request that was sent at `sent` drew a 429. YouTube throttles pages long before the API, so theirs pauses
    /// only pages.
    pub fn back_off(&mut self, surface: Surface, sent: Instant, retry_after: Option<Duration>, now: Instant) {
        let share = self.share(now);
        let is_news = match surface {
            Surface::Api => self.api.extend(sent, retry_after, now),
            Surface::Page => self.pages.extend(sent, retry_after, now),
        };
        let pause = self.paused_for(surface, now);
        match surface {
            _ if !is_news => {}
            Surface::Api => {
                self.slowed_to = (share / 2.0).max(SLOWEST_SHARE);
                let pace = format!("{:.1}/s", self.pace(now).requests_per_second);
                tracing::warn!(?pause, %pace, "YouTube answered 429; pausing all requests, and slowing down after that");
            }
            Surface::Page => tracing::warn!(?pause, "YouTube answered a page with 429; pausing pages"),
        }
    }

    fn share(&self, now: Instant) -> f64 {
        (self.slowed_to * (now - self.api.until).div_duration_f64(PACE_DOUBLES_IN).exp2()).min(1.0)
    }
}

impl Pause {
    /// Says whether the 429 was news. One for a request that was already in flight tells nothing about the pace.
    fn extend(&mut self, sent: Instant, retry_after: Option<Duration>, now: Instant) -> bool {
        let is_news = self.began.is_none_or(|began| sent > began);
        if is_news {
            if now - self.until > Duration::from_secs(60) {
                self.default.reset();
            }
            self.began = Some(now);
        }
        let pause = retry_after.or_else(|| is_news.then(|| self.default.fail())).unwrap_or_default();
        let jitter = Duration::from_millis(fastrand::u64(50..500));
        self.until = self.until.max(now + pause.min(LONGEST_PAUSE) + jitter);
        is_news
    }
}
