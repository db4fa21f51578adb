use std::{ops::RangeInclusive, time::Duration};

use chatspool::store::{Change, Edit};
use fake_youtube::{Action, Author, Channel, Endpoint, FakeYoutube, State, Video};
pub use harness::numbered::numbers;
use harness::{Answer, Api, Events, Relay, eventually};
use serde_json::{Value, json};

pub const A: &str = "aaaaaaaaaaa";
pub const B: &str = "bbbbbbbbbbb";
pub const C: &str = "ccccccccccc";
/// 2026-02-17T12:00:00Z, in microseconds.
pub const NOON: u64 = 1_771_329_600_000_000;
pub const SECOND: u64 = 1_000_000;

/// A server, and a YouTube with the channel `@ann`. Client limits are lifted, as they are another promise.
pub struct Setup {
    pub youtube: FakeYoutube,
    pub ann: Channel,
    pub relay: Relay,
}

impl Setup {
    pub async fn new(flags: &str) -> Self {
        let youtube = FakeYoutube::start().await;
        let mut setup = Self { ann: youtube.channel("@ann"), relay: Relay::stopped(&youtube), youtube };
        setup.restart(flags).await;
        setup
    }

    pub async fn restart(&mut self, flags: &str) {
        let interval = if flags.contains("--follow-interval") { "" } else { "--follow-interval 40ms" };
        self.relay.restart(&format!("--exempt 127.0.0.0/8 {interval} {flags}")).await;
    }

    pub fn admin(&self) -> Api {
        self.relay.admin()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.admin().get(path).await.ok()
    }

    pub async fn room(&self, video: &str) -> Value {
        self.get(&format!("/v1/rooms/{video}")).await
    }

    /// Opens a video's stream as the admin. `more` is the rest of the query.
    pub async fn watch(&self, video: &str, more: &str) -> Events {
        self.admin().stream(&format!("videoId={video}&{more}")).await
    }

    pub async fn follow(&self, target: &str) -> Value {
        self.admin().follow(target).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        self.admin().send("DELETE", path, "").await
    }

    /// Waits until the answer at `path` has all of these fields.
    pub async fn until(&self, path: &str, pointer: &str, fields: Value) -> Value {
        let admin = self.admin();
        eventually(&format!("{path}{pointer} to have {fields}"), async || {
            admin.get(path).await.json().pointer(pointer).filter(|found| has(found, &fields)).cloned()
        })
        .await
    }

    pub async fn until_room(&self, video: &str, fields: Value) -> Value {
        self.until(&format!("/v1/rooms/{video}"), "", fields).await
    }

    pub async fn until_follow(&self, fields: Value) -> Value {
        self.until("/v1/follows", "/follows/0", fields).await
    }

    /// Waits until the server has acted on a check of the channel that began after this call.
    pub async fn wait_for_channel_check(&self) {
        self.youtube.wait_answers(Endpoint::Browse, 3).await;
    }

    pub async fn import(&self, video: &str, file: impl Into<Vec<u8>>) -> Answer {
        self.admin().import(video, file).await
    }

    /// Makes a room of these messages.
    pub async fn fill(&self, video: &str, messages: impl IntoIterator<Item = Value>) {
        assert_eq!(self.import(video, lines(messages)).await.ok()["unreadable"], 0);
    }

    /// Makes a room from the replay of a finished stream, with no follow.
    pub async fn read_replay(&self, video: &str, actions: impl IntoIterator<Item = Action>) -> Video {
        let replay = self.ann.add(video, State::Replay);
        replay.post_all(actions);
        self.watch(video, "").await.rest().await;
        replay
    }

    pub async fn edit(&self, video: &str, edit: Edit) {
        self.relay.log().commit(Change::editing(video.parse().unwrap(), edit)).await.unwrap();
    }

    pub async fn export(&self, video: &str, query: &str) -> Vec<Value> {
        self.admin().export(video, query).await
    }

    /// The text of a room's chat messages, as an export orders them.
    pub async fn chat(&self, video: &str) -> Vec<String> {
        texts(&self.export(video, "types=chat").await).into_iter().filter(|text| text != "<gap>").collect()
    }

    /// The texts of one page.
    pub async fn find(&self, query: &str) -> Vec<String> {
        texts(self.get(&format!("/v1/messages?{query}")).await["messages"].as_array().unwrap())
    }

    /// The texts of each page, by way of `next`.
    pub async fn pages(&self, query: &str) -> Vec<Vec<String>> {
        let mut pages = Vec::new();
        let mut next = Some(format!("/v1/messages?{query}"));
        while let Some(path) = next {
            let page = self.get(&path).await;
            pages.push(texts(page["messages"].as_array().unwrap()));
            next = page.get("next").unwrap().as_str().map(String::from);
            assert!(pages.len() < 100, "`next` never ends");
        }
        pages
    }
}

fn has(found: &Value, fields: &Value) -> bool {
    fields.as_object().unwrap().iter().all(|(name, value)| found[name] == *value)
}

#[track_caller]
pub fn assert_has(found: &Value, fields: Value) {
    assert!(has(found, &fields), "{found} lacks {fields}");
}

/// Each message's text, or `<type>` for one that is not `chat`.
pub fn texts(messages: &[Value]) -> Vec<String> {
    messages.iter().map(harness::text_or_type).collect()
}

/// A message as an export has it, this many seconds after noon.
pub fn said(second: u64, text: &str) -> Value {
    let timestamp = jiff::Timestamp::from_microsecond((NOON + second * SECOND) as i64).unwrap().to_string();
    let Author { name, channel_id, .. } = Author::new("@viewer");
    json!({
        "type": "chat", "id": format!("m{second}"), "timestamp": timestamp, "author": name, "authorId": channel_id,
        "message": text,
    })
}

pub fn counted(seconds: RangeInclusive<u64>) -> impl Iterator<Item = Value> {
    seconds.map(|second| said(second, &second.to_string()))
}

pub fn lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Messages whose texts are these numbers, each that many seconds after noon.
pub fn numbered(numbers: RangeInclusive<u64>) -> impl Iterator<Item = Action> {
    numbers.map(|number| Action::text(&number.to_string()).at(NOON + number * SECOND))
}

pub fn soon() -> State {
    State::upcoming_in(Duration::from_secs(600))
}

pub fn months_ahead() -> State {
    State::upcoming_in(Duration::from_secs(200 * 86_400))
}

/// The message with these fields added or replaced.
pub fn with(mut message: Value, fields: Value) -> Value {
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    message
}

/// The actions a second apart, from this many seconds after noon.
pub fn from_second(first: u64, actions: impl IntoIterator<Item = Action>) -> impl Iterator<Item = Action> {
    actions.into_iter().zip(first..).map(|(action, second)| action.at(NOON + second * SECOND))
}

/// As yt-dlp writes it while a stream is on.
pub fn live_capture(actions: impl IntoIterator<Item = Action>) -> String {
    let line =
        |action| json!({"replayChatItemAction": {"actions": [action]}, "videoOffsetTimeMsec": "-1500", "isLive": true});
    lines(actions.into_iter().flat_map(|action| action.to_json()).map(line))
}
