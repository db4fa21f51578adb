//! What happens on YouTube, laid down in advance. Times are seconds since the start.

use std::{cell::Cell, ops::Range, time::Duration};

use chatspool::model::{ChannelId, Timestamp, VideoId};
use fastrand::Rng;
use tokio::time::Instant;

/// The wall clock at the start. What was said before lies within the day before it.
const START_MS: f64 = 1_800_000_000_000.0;

thread_local!(static START: Cell<Option<Instant>> = const { Cell::new(None) });

pub fn now() -> f64 {
    START.get().expect("no world has begun").elapsed().as_secs_f64()
}

pub async fn until(time: f64) {
    tokio::time::sleep(Duration::from_secs_f64((time - now()).max(0.0))).await;
}

pub fn timestamp(time: f64) -> Timestamp {
    Timestamp::from_millis((START_MS + time * 1000.0) as u64).unwrap()
}

pub fn video_id(number: usize) -> VideoId {
    VideoId::exact(format!("video{number:06}")).unwrap()
}

pub fn channel_id(number: usize) -> ChannelId {
    ChannelId::exact(format!("UC{number:022}")).unwrap()
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub channel: usize,
    /// When its chat opens, which is before the start if it has a waiting room.
    pub opens: f64,
    pub on_air: Range<f64>,
    pub replay_from: Option<f64>,
    /// The start that YouTube announces, if that is not the real one.
    pub scheduled: Option<f64>,
    pub listed_until: f64,
    /// Once it is over, its chat gives empty answers for ever, and does not say so.
    pub never_says_over: bool,
    /// The chains of tokens that exist at this time answer with nothing from then on.
    pub deaf_at: Option<f64>,
    /// When each message was said. Its id is its index.
    pub said: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Outage,
    /// A 429 with this `Retry-After`.
    TooManyRequests(u64),
    PagesTooManyRequests,
    /// `next` fails, and pages work.
    LookupsFail,
    ChannelsFail,
    /// Only the first page of a channel's streams can be had. The others get this status.
    LaterPagesFail(u16),
    /// `next` says that every video is gone.
    NotFound,
    /// `next` says that streams which have begun are still to come.
    LookupsLag,
    ChatsOff,
    /// The player's data is empty.
    BotCheck,
    Panic,
}

#[derive(Clone)]
pub struct World {
    pub rng: Rng,
    /// The most messages in one poll.
    pub reach: usize,
    pub streams: Vec<Stream>,
    pub troubles: Vec<(Range<f64>, Trouble)>,
}

impl World {
    /// With the first seed, and polls that reach back 200 messages.
    pub fn standard() -> Self {
        Self::new(1, 200)
    }

    /// Starts the clock, which must be paused.
    pub fn new(seed: u64, reach: usize) -> Self {
        START.set(Some(Instant::now()));
        // The server's own jitter.
        fastrand::seed(seed);
        Self { rng: Rng::with_seed(seed), reach, streams: Vec::new(), troubles: Vec::new() }
    }

    /// Adds a silent stream on a channel of its own, with a replay a minute after its end, and gives its number.
    pub fn stream(&mut self, on_air: Range<f64>) -> usize {
        let number = self.streams.len();
        let replay_from = Some(on_air.end + 60.0);
        self.streams.push(Stream {
            channel: number,
            opens: on_air.start,
            on_air,
            replay_from,
            scheduled: None,
            listed_until: f64::INFINITY,
            never_says_over: false,
            deaf_at: None,
            said: Vec::new(),
        });
        number
    }

    /// A stream whose chat has this many messages a second throughout.
    pub fn chat(&mut self, on_air: Range<f64>, rate: f64) -> usize {
        let number = self.stream(on_air.clone());
        self.say(number, on_air, |_| rate);
        number
    }

    pub fn chats(&mut self, count: usize, on_air: Range<f64>, rate: f64) {
        for _ in 0..count {
            self.chat(on_air.clone(), rate);
        }
    }

    /// A stream that finished long ago, with about this many messages.
    pub fn replay(&mut self, messages: usize) -> usize {
        self.chat(-7200.0..-3600.0, messages as f64 / 3600.0)
    }

    /// Adds messages at random moments, at a rate that depends on the time since the span began.
    pub fn say(&mut self, stream: usize, span: Range<f64>, rate: impl Fn(f64) -> f64) {
        self.add(stream, span, |rng, elapsed| -(1.0 - rng.f64()).ln() / rate(elapsed));
    }

    /// As `say`, with pauses that differ by half at most. Random ones would overflow any pace now and then.
    pub fn say_evenly(&mut self, stream: usize, span: Range<f64>, rate: impl Fn(f64) -> f64) {
        self.add(stream, span, |rng, elapsed| (0.5 + rng.f64()) / rate(elapsed));
    }

    fn add(&mut self, stream: usize, span: Range<f64>, pause: impl Fn(&mut Rng, f64) -> f64) {
        let said = &mut self.streams[stream].said;
        let mut time = span.start + pause(&mut self.rng, 0.0);
        while time < span.end {
            said.push(time);
            time += pause(&mut self.rng, time - span.start);
        }
        said.sort_by(f64::total_cmp);
    }

    pub fn has(&self, trouble: Trouble, time: f64) -> bool {
        self.troubles.iter().any(|(span, found)| *found == trouble && span.contains(&time))
    }
}

impl Stream {
    pub fn starts_at(&self) -> Option<Timestamp> {
        Some(timestamp(self.scheduled.unwrap_or(self.on_air.start)))
    }

    pub fn said_by(&self, time: f64) -> usize {
        self.said.partition_point(|said| *said <= time)
    }
}
