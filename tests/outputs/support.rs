use fake_youtube::{FakeYoutube, Video};
use harness::{Api, Relay, eventually};
use serde_json::{Value, json};

use crate::receiver::Receiver;

pub const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
pub const VIDEO: &str = "aaaaaaaaaaa";
pub const OTHER: &str = "bbbbbbbbbbb";

pub async fn put(admin: &Api, name: &str, settings: Value) -> Value {
    admin.send("PUT", &format!("/v1/outputs/{name}"), settings.to_string()).await.ok()
}

pub fn chat_of_video(receiver: &Receiver) -> Value {
    json!({ "url": receiver.url(), "events": ["live", "ended", "chat"], "targets": [VIDEO] })
}

/// Waits until the first output is listed with this value.
pub async fn listed_with(admin: &Api, field: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    let listed =
        async || Some(admin.get("/v1/outputs").await.ok()["outputs"][0].take()).filter(|it| it[field] == value);
    eventually(&format!("an output whose {field} is {value}"), listed).await
}

pub async fn problems(api: &Api) -> Value {
    api.get("/healthz").await.ok()["problems"].take()
}

/// The output `hook` has announced a live video, and sends its chat.
pub struct Setup {
    pub youtube: FakeYoutube,
    pub video: Video,
    pub relay: Relay,
    pub receiver: Receiver,
}

impl Setup {
    pub async fn new(flags: &str) -> Self {
        let youtube = FakeYoutube::start().await;
        let video = youtube.live(VIDEO);
        let relay = Relay::start(&youtube, &format!("--limit read=off {flags}")).await;
        let mut receiver = Receiver::start().await;
        put(&relay.admin(), "hook", chat_of_video(&receiver)).await;
        assert_eq!(receiver.events(1).await, ["stream.live"]);
        Self { youtube, video, relay, receiver }
    }
}
