//! Simultaneous chats that were recorded live, and an output that has missed them all. Only such chat is in the
//! streams of a channel, and its rooms take turns in the store's order.

use std::time::Duration;

use anyhow::Result;
use fake_youtube::FakeYoutube;
use reqwest::Method;
use tokio::time::sleep;

use crate::{
    bench::{Bench, in_time},
    chat,
    crowd::Crowd,
    receiver::Receiver,
    subjects::chatspool::Api,
};

/// Of the server that records them.
pub const FLAGS: &str = "--exempt 127.0.0.1 --poll-interval 2ms --upstream-rate 100000/1s";
pub const CHANNEL: &str = "@benchLive";
pub const LAST_TEXT: &str = "ThatWasAllFolks";
const ROOMS: usize = 20;
const BATCH: usize = 10;
/// Enough to fill a block. Recording is far slower than importing.
const MOST_IN_ROOM: usize = 10_000;

pub struct LiveChats {
    pub videos: Vec<String>,
    pub messages: usize,
    pub receiver: Receiver,
}

impl LiveChats {
    /// About `wanted` messages in all, if that is not too many. The streams have ended afterwards.
    pub async fn record(bench: &Bench, youtube: &FakeYoutube, api: &Api, wanted: usize) -> Result<Self> {
        let each = (wanted / ROOMS).next_multiple_of(BATCH).min(MOST_IN_ROOM);
        let mut chats = chat::of_rooms(bench, ROOMS, each)?;
        let receiver = Receiver::start().await?;
        receiver.add_output(api).await?;

        let channel = youtube.channel(CHANNEL);
        let videos: Vec<_> = (0..ROOMS).map(|number| channel.live(&format!("benchTurn{number:02}"))).collect();
        let mut crowd = Crowd::watching(api, &videos, 1).await?;
        crowd.post_in_turn(&videos, &mut chats, BATCH, each).await?;
        videos[0].say(LAST_TEXT);
        videos[0].wait_acknowledged().await;
        let end_all = async {
            for video in &videos {
                video.finish();
                while api.json(Method::GET, &format!("/v1/rooms/{}", video.id())).await?["state"] != "ended" {
                    sleep(Duration::from_millis(5)).await;
                }
            }
            Ok(())
        };
        in_time("ending the streams", end_all).await?;
        crowd.leave().await;
        Ok(Self { videos: videos.iter().map(|video| video.id().into()).collect(), messages: ROOMS * each, receiver })
    }
}
