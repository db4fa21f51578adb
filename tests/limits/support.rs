//! Clocks and small fixtures.

use std::{sync::mpsc, time::Duration};

use fake_youtube::{FakeYoutube, Video};
pub use harness::numbered::{id, room};
use harness::{Answer, PATIENCE, Relay};
use tokio::time::{pause, resume, sleep};

/// The query of the room that `serve` puts on air.
pub const ROOM: &str = "videoId=video000000";

/// The budget never waits for a timer at this rate, so lookups work while the clock is frozen.
pub const UNPACED: &str = "--upstream-rate 1000000/1s";

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A server whose YouTube has `count` live videos, numbered from 0.
pub async fn serve(count: usize, flags: &str) -> (FakeYoutube, Vec<Video>, Relay) {
    serve_on(Relay::stopped, count, flags).await
}

/// For a test that races the clock, or moves it past a limit. A database would keep to its own clock.
pub async fn serve_embedded(count: usize, flags: &str) -> (FakeYoutube, Vec<Video>, Relay) {
    serve_on(Relay::embedded, count, flags).await
}

async fn serve_on(store: fn(&FakeYoutube) -> Relay, count: usize, flags: &str) -> (FakeYoutube, Vec<Video>, Relay) {
    let youtube = FakeYoutube::start().await;
    let videos = (0..count).map(|number| youtube.live(&id(number))).collect();
    let mut relay = store(&youtube);
    relay.restart(flags).await;
    (youtube, videos, relay)
}

#[track_caller]
pub fn header_number(answer: &Answer, header: &str) -> u64 {
    answer.header(header).unwrap_or_else(|| panic!("no {header} in {answer:?}")).parse().unwrap()
}

#[track_caller]
pub fn assert_says(answer: &Answer, words: &str) {
    assert!(answer.json()["message"].as_str().unwrap().contains(words), "no {words:?} in {}", answer.text());
}

/// Stops the clock for as long as the result lives, so that only `advance` moves it, however slow the machine is.
pub async fn freeze() -> impl Sized {
    let (frozen, thawed) = mpsc::channel::<()>();
    pause();
    // tokio does not move a paused clock by itself while a blocking task runs.
    tokio::task::spawn_blocking(move || thawed.recv_timeout(PATIENCE));
    tokio::time::advance(seconds(1)).await;
    frozen
}

/// Runs the clock as fast as the machine can until `work` is done. Each wait on a socket takes one short step.
pub async fn fast_forward<T>(work: impl Future<Output = T>) -> T {
    let steps = async {
        loop {
            sleep(Duration::from_millis(5)).await;
        }
    };
    pause();
    let output = tokio::select! { output = work => output, never = steps => never };
    resume();
    output
}
