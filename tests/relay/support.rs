use std::{ops::RangeInclusive, time::Duration};

use fake_youtube::{Action, FakeYoutube, Video};
pub use harness::numbered::numbers;
use harness::{Api, Events, Frame, Relay};

pub const ID: &str = "aaaaaaaaaaa";
pub const ROOM: &str = "videoId=aaaaaaaaaaa";
pub const FINISHED: &str = "no more continuations";

/// A live video and a server. Client limits are lifted, as they are another promise.
pub struct Setup {
    pub youtube: FakeYoutube,
    pub video: Video,
    pub relay: Relay,
    flags: String,
}

impl Setup {
    pub async fn new(flags: &str) -> Self {
        Self::on(Relay::stopped, flags).await
    }

    /// For a test that moves the clock. A database would keep to its own.
    pub async fn embedded(flags: &str) -> Self {
        Self::on(Relay::embedded, flags).await
    }

    async fn on(store: fn(&FakeYoutube) -> Relay, flags: &str) -> Self {
        let youtube = FakeYoutube::start().await;
        let flags = format!("--exempt 127.0.0.0/8 {flags}");
        let mut setup = Self { video: youtube.live(ID), relay: store(&youtube), youtube, flags };
        setup.restart().await;
        setup
    }

    pub fn api(&self) -> Api {
        self.relay.api()
    }

    /// Opens the video's stream. `more` is the rest of the query.
    pub async fn watch(&self, more: &str) -> Events {
        self.api().stream(&format!("{ROOM}&{more}")).await
    }

    pub async fn restart(&mut self) {
        self.relay.restart(&self.flags).await;
    }
}

/// Messages whose texts are these numbers.
pub fn numbered(numbers: RangeInclusive<u64>) -> impl Iterator<Item = Action> {
    numbers.map(|number| Action::text(&number.to_string()))
}

/// Reads a stream to its `end`, and gives its messages and the reason.
pub async fn until_end(stream: &mut Events) -> (Vec<Frame>, String) {
    let mut events = stream.rest().await;
    let end = events.pop().unwrap();
    assert_eq!(
        (end.event.as_str(), end.retry, &end.id, stream.was_cut),
        ("end", Some(60_000), &None, false),
        "{end:?}"
    );
    events.retain(|event| event.event == "message");
    (events, end.text("reason").into())
}

/// The text of each message of a stream that runs to the chat's end, or `<type>` for one that is not `chat`.
pub async fn texts_until_end(stream: &mut Events) -> Vec<String> {
    let (messages, reason) = until_end(stream).await;
    assert_eq!(reason, FINISHED);
    messages.iter().map(|frame| harness::text_or_type(&frame.data)).collect()
}

pub async fn jump_seconds(seconds: u64) {
    harness::jump(Duration::from_secs(seconds)).await;
}
