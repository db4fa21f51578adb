//! Starts real chatspool servers and reads them over real sockets, as clients do.
//!
//! ```no_run
//! # async fn example() {
//! let youtube = fake_youtube::FakeYoutube::start().await;
//! let video = youtube.live("aaaaaaaaaaa");
//! let relay = harness::Relay::start(&youtube, "--grace 1s").await;
//! let mut stream = relay.api().stream("videoId=aaaaaaaaaaa").await;
//! video.say("hello");
//! assert_eq!(stream.texts(1).await, ["hello"]);
//! # }
//! ```

mod api;
mod events;
pub mod numbered;
mod postgres;
mod prerequisites;
mod process;
mod relay;

use std::time::Duration;

pub use api::{Answer, Api, json_lines, small_socket};
pub use events::{Events, Frame, text_or_type};
pub use postgres::Postgres;
pub use prerequisites::{corpus, libfaketime, skip};
pub use process::{Process, send_signal};
pub use relay::{Relay, config, is_on_postgres};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Fails the test if `work` hangs. It goes by real time, so jumps of tokio's clock do not set it off.
pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let started = std::time::Instant::now();
    while started.elapsed() < PATIENCE {
        if let Ok(output) = tokio::time::timeout(Duration::from_secs(1), &mut work).await {
            return output;
        }
    }
    panic!("waited {PATIENCE:?} in vain for {what}");
}

/// Asks until the answer is there, for what raises no event that a client can wait on.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    in_time(what, async {
        loop {
            match ask().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    })
    .await
}

/// As [`eventually`], for a condition.
pub async fn wait_until(what: &str, mut is_so: impl AsyncFnMut() -> bool) {
    eventually(what, async || is_so().await.then_some(())).await;
}

/// Moves the clock of a `#[tokio::test]`, and of the servers in it, then lets it run again. A clock that stayed
/// paused would race ahead whenever a test waits on a socket.
pub async fn jump(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

/// A test's flags, and behind them those that keep it quick and on loopback.
fn flags(upstream: &str, folder: &std::path::Path, listen: &str, own: &str) -> Vec<String> {
    let mut flags: Vec<String> = own.split_whitespace().map(String::from).collect();
    for (name, value) in [
        ("--upstream-url", upstream),
        ("--data-dir", folder.to_str().unwrap()),
        ("--listen", listen),
        ("--poll-interval", "20ms"),
        ("--upstream-rate", "2000/1s"),
        ("--min-free-space", "0"),
    ] {
        if !flags.iter().any(|flag| flag == name) {
            flags.extend([name.into(), value.into()]);
        }
    }
    flags
}
