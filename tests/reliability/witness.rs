//! A viewer that remembers all it was sent, to hold the store to it afterwards.

use std::{sync::Arc, time::Duration};

use chatspool::store::{self, Order};
use fake_youtube::{Action, FakeYoutube, Video};
use harness::{Api, Events, eventually};
use serde_json::Value;
use tokio::time::sleep;

use crate::{
    disk::TestDisk,
    id,
    stores::{open, read_room},
};

pub struct Witness {
    pub video: Video,
    /// The message with cursor 1 comes first.
    pub seen: Vec<Value>,
}

impl Witness {
    pub fn of(video: Video) -> Self {
        Self { video, seen: Vec::new() }
    }

    pub fn of_rooms(youtube: &FakeYoutube, count: usize) -> Vec<Self> {
        (0..count).map(|room| Self::of(youtube.live(&format!("room{room:07}")))).collect()
    }

    /// Opens a stream where the last one stopped, unless the server refuses.
    pub async fn resume(&self, api: &Api) -> Option<Events> {
        api.try_stream(&format!("videoId={}&after={}", self.video.id(), self.seen.len())).await.ok()
    }

    /// Takes note of the next message. Says whether there was one before the stream closed.
    pub async fn hear(&mut self, stream: &mut Events) -> bool {
        while let Some(frame) = stream.event().await {
            assert!(frame.data["reset"].is_null(), "the store lost cursor {}: {frame:?}", self.seen.len());
            if frame.event == "message" {
                assert_eq!(frame.cursor(), self.seen.len() as u64 + 1);
                self.seen.push(frame.data);
                return true;
            }
        }
        false
    }

    /// Reads up to the last thing said, reconnecting as often as it must.
    pub async fn catch_up(&mut self, api: &Api) {
        let last = self.video.ids().pop().unwrap();
        eventually("the last message", async || {
            let mut stream = self.resume(api).await?;
            while self.seen.last().is_none_or(|message| message["id"] != last) {
                self.hear(&mut stream).await.then_some(())?;
            }
            Some(())
        })
        .await;
    }

    /// What was seen is in the order it was said, each once, and has a `gap` wherever something is missing.
    pub fn assert_faithful(&self) {
        let said = self.video.ids();
        let mut next = 0;
        let mut may_skip = true;
        for message in &self.seen {
            if message["type"] != "gap" {
                let skipped = said[next..].iter().position(|id| message["id"] == **id);
                let skipped = skipped.unwrap_or_else(|| panic!("repeated or out of order: {message}"));
                assert!(skipped == 0 || may_skip, "{skipped} messages are silently missing before {message}");
                next += skipped + 1;
            }
            may_skip = message["type"] == "gap";
        }
        assert_eq!(next, said.len());
    }
}

/// Posts to the rooms for as long as it is polled.
pub async fn chatter(videos: &[Video]) {
    for number in 0.. {
        let text = format!("message {number} {}", "x".repeat(number % 7 * 40));
        let action = if number % 10 == 0 { Action::super_chat("$5.00", &text) } else { Action::text(&text) };
        videos[number % videos.len()].post(action);
        sleep(Duration::from_millis(1)).await;
    }
}

/// A room's messages, read with no server: a poller could fetch a lost message again, and hide the loss.
pub async fn stored(disk: &TestDisk, video: &str) -> Vec<Value> {
    let messages = read_room(&open(disk.synced()), id(video), Order::OldestFirst).await.unwrap();
    assert!(messages.keys().copied().eq(1..=messages.len() as u64));
    messages.values().map(|message| serde_json::to_value(message).unwrap()).collect()
}

/// The synced part of the disk passes `check`, and holds all that was seen under the same cursors.
pub async fn assert_kept(disk: &Arc<TestDisk>, witnesses: &[Witness], when: &str) {
    let report = store::check(disk.synced(), |_, _| {}).unwrap_or_else(|error| panic!("{when}: {error}"));
    assert_eq!(report.problems, [""; 0], "{when}");
    for Witness { video, seen } in witnesses {
        let stored = stored(disk, video.id()).await;
        assert!(stored.len() >= seen.len(), "{when}: {} messages were seen, {} are stored", seen.len(), stored.len());
        assert_eq!(stored[..seen.len()], seen[..], "{when}");
    }
}
