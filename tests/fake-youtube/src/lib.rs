//! A strict stand-in for YouTube's chat endpoints, for tests, benchmarks and the demo.
//!
//! It follows recordings of the real site, and shares no code with the client that it tests.
//!
//! ```no_run
//! use fake_youtube::{ALWAYS, Action, Author, Ending, Endpoint, FakeYoutube, Fault};
//!
//! # async fn example() {
//! let youtube = FakeYoutube::start().await; // point the client at youtube.url()
//! let video = youtube.live("aaaaaaaaaaa");
//! let id = video.say("hello");
//! video.post(Action::super_chat("$5.00", "thanks").by(Author::new("@ada").member(6)));
//! video.post(Action::text("hidden from Top chat").spam());
//! video.post(Action::delete(&id));
//! video.wait_acknowledged().await; // the client has read all that, and polled again
//!
//! video.fail(Endpoint::LiveChat, 2, Fault::Status(503));
//! youtube.fail(Endpoint::Next, ALWAYS, Fault::Blocked);
//! video.wait_polls(3).await;
//! youtube.clear_faults();
//!
//! video.set(|video| video.ending = Ending::Disabled);
//! video.finish();
//! assert_eq!(video.texts(), ["hello", "thanks", "hidden from Top chat"]);
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | add videos | [`FakeYoutube::live`], [`FakeYoutube::add`] with a [`State`], or the same on a [`FakeYoutube::channel`] |
//! | change them | [`Video::set_state`], [`Video::set`] ([`VideoSettings`]), [`Video::expire_tokens`], [`Video::deafen_tokens`] |
//! | change a channel | [`Channel::set_streams_tab`], [`Channel::set_access`] |
//! | add a playlist | [`FakeYoutube::playlist`] |
//! | change the site | [`FakeYoutube::set`] ([`SiteSettings`]: gzip, page spelling, enforced rate, latency) |
//! | sign in | an [`Account`] in [`SiteSettings::accounts`], and [`VideoSettings::members_only`] |
//! | chat | [`Video::say`]; [`Video::post`] with an [`Action`] or a [`Poll`]; [`Video::post_all`] with a [`Generator`] |
//! | know what was said | [`Video::ids`], [`Video::texts`], [`Video::said`] |
//! | break things | [`Control::fail`] with a [`Fault`], and [`Control::hold`], on the site or on one video |
//! | serve a recording | [`Fault::json`], [`Fault::html`], [`Fault::Actions`] |
//! | see requests | [`Control::count`], [`Control::requests`], [`FakeYoutube::rate_limited`], [`FakeYoutube::most_in_flight`] |
//! | wait | [`Control::wait_polls`], [`Control::wait_count`], [`Video::wait_fetched`] and the other `wait_` methods |
//!
//! # What a client must get right
//!
//! - API calls need a JSON `WEB` context that the client headers and the User-Agent do not contradict, or they get 400.
//! - Pages need a `SOCS` cookie, or they redirect to the consent host; and a desktop browser's User-Agent.
//! - System text and amounts are German without `hl=en`: in the context, or for a page in the query or a `PREF` cookie.
//! - API calls with an account's cookies need a right and recent `SAPISIDHASH`, or they get 401.
//! - Chat starts on Top chat, and the selector tokens of `next` are stubs that get 400.
//! - Each reload repeats the backlog and adds a welcome notice with a new id. That notice is not in [`Video::said`].
//!
//! # Time
//!
//! Delays, the enforced rate, the reach of a poll and the life of tickers follow tokio's clock, so a test can jump them. Timestamps in
//! answers follow the system's clock. Waits do not move either clock, and panic after 30 real seconds.
//!
//! The fake also answers requests in absolute form, so it can stand in for an HTTP proxy. It forwards nothing.

mod account;
mod action;
mod answer;
mod control;
pub mod demo;
mod fault;
mod generator;
mod ids;
mod proto;
mod server;
mod settings;
mod site;
mod token;
mod video;
mod world;

use std::time::{SystemTime, UNIX_EPOCH};

pub use account::{Account, Stale};
pub use action::{Action, Author, Poll, Run, Said};
pub use answer::VISITOR_DATA;
pub use control::{Control, Gate};
pub use fault::{ALWAYS, Fault};
pub use generator::Generator;
pub use ids::replay_id;
pub use settings::{
    Access, Continuation, Ending, Rate, Rewrite, SiteSettings, Spelling, State, StreamsTab, VideoSettings,
};
pub use site::{Channel, FakeYoutube};
pub use token::{Purpose, Token, View};
pub use video::Video;
pub use world::traffic::{Endpoint, Request};

/// The channel of videos that are added without one.
pub const DEFAULT_CHANNEL: &str = "@fakechannel";

/// A time in microseconds since the Unix epoch, as [`Action::at`] takes it.
pub fn usec(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

fn now_usec() -> u64 {
    usec(SystemTime::now())
}
