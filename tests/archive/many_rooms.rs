//! Listing and searching across rooms: by channel, by title, in the order of time, and without what is private.

use chatspool::{
    model::{ChannelId, Timestamp},
    store::{Change, Edit},
};
use fake_youtube::Endpoint;
use serde_json::{Value, json};

use crate::support::*;

const D: &str = "ddddddddddd";

impl Stage {
    pub async fn edit(&self, video: &str, edit: Edit) {
        self.relay.log().commit(Change::editing(video.parse().unwrap(), edit)).await.unwrap();
    }

    pub async fn describe(&self, video: &str, title: &str, handle: &str) {
        let channel_id = ChannelId::exact(self.youtube.channel(handle).id());
        self.edit(video, Edit::Described { title: Some(title.into()), channel: Some(handle.into()), channel_id }).await;
    }

    /// The ids of the rooms of every page, and the `total` that each of them gives.
    async fn listed(&self, query: &str) -> (Vec<String>, Value) {
        let mut page = self.get(&format!("/v1/rooms?{query}")).await;
        let total = page["total"].clone();
        let mut ids = Vec::new();
        loop {
            assert_eq!(page["total"], total);
            ids.extend(page["rooms"].as_array().unwrap().iter().map(|room| room["videoId"].as_str().unwrap().into()));
            let Some(next) = page["next"].as_str() else { return (ids, total) };
            page = self.get(next).await;
        }
    }
}

/// Stored as A, B, C, D, and said as C, A, D, B. All but D are @ann's.
async fn archive() -> Stage {
    let stage = Stage::new("").await;
    let rooms = [
        (A, 100, "Café talk", "@ann"),
        (B, 300, "ＫＡＲＡＯＫＥ", "@ann"),
        (C, 0, "Karaoke", "@ann"),
        (D, 200, "Chess", "@bob"),
    ];
    for (video, first, title, handle) in rooms {
        stage.fill(video, counted(first..=first + 1)).await;
        stage.describe(video, title, handle).await;
    }
    stage
}

#[tokio::test]
async fn rooms_and_their_messages_come_in_the_order_in_which_they_took_place() {
    let stage = archive().await;
    let all = ["0", "1", "100", "101", "200", "201", "300", "301"];
    for limit in 1..=5 {
        assert_eq!(stage.listed(&format!("limit={limit}")).await, ([B, D, A, C].map(String::from).into(), json!(4)));
        assert_eq!(stage.pages(&format!("after=0&limit={limit}")).await.concat(), all);
        let backwards = stage.pages(&format!("limit={limit}")).await;
        assert_eq!(backwards.into_iter().rev().flatten().collect::<Vec<_>>(), all);
    }

    // A waiting room's chat begins long before its stream.
    let started_at = "2026-02-18T12:00:00Z".parse::<Timestamp>().ok();
    stage.edit(C, Edit::Dated { started_at, ended_at: None }).await;
    assert_eq!(stage.listed("").await.0, [C, B, D, A]);
    assert_has(&stage.get(&format!("/v1/rooms/{C}")).await, json!({"startedAt": "2026-02-18T12:00:00.000Z"}));
    assert_eq!(stage.find("q=1&after=0&limit=1").await, ["100"]);
}

#[tokio::test]
async fn paging_goes_on_from_its_place_while_rooms_come_and_go() {
    let stage = archive().await;
    let rooms = stage.get("/v1/rooms?limit=2").await;
    let messages = stage.get("/v1/messages?limit=3").await;
    stage.delete(&format!("/v1/rooms/{D}")).await.ok();
    stage.fill("eeeeeeeeeee", counted(400..=400)).await;
    stage.fill("fffffffffff", counted(50..=50)).await;

    let query = |page: &Value| page["next"].as_str().unwrap().split_once('?').unwrap().1.to_owned();
    assert_eq!(stage.listed(&query(&rooms)).await.0, [A, "fffffffffff", C]);
    assert_eq!(stage.pages(&query(&messages)).await, [&["50", "100", "101"][..], &["0", "1"]]);
}

#[tokio::test]
async fn a_room_that_is_dated_between_two_pages_comes_once_wherever_it_moves() {
    let query = |page: &Value| page["next"].as_str().unwrap().split_once('?').unwrap().1.to_owned();
    // One that has been listed, the one that the page ended with, and one that is still to come.
    for (video, day) in [(B, 16), (D, 16), (D, 18), (C, 18)] {
        let stage = archive().await;
        let rooms = stage.get("/v1/rooms?limit=2").await;
        let forwards = stage.get("/v1/messages?after=0&limit=5").await;
        let backwards = stage.get("/v1/messages?limit=3&order=time").await;
        for hour in [12, 13] {
            let started_at = format!("2026-02-{day}T{hour}:00:00Z").parse::<Timestamp>().ok();
            stage.edit(video, Edit::Dated { started_at, ended_at: None }).await;
        }
        assert_eq!(stage.listed(&query(&rooms)).await.0, [A, C], "{video}");
        assert_eq!(stage.pages(&query(&forwards)).await.concat(), ["201", "300", "301"], "{video}");
        assert_eq!(stage.pages(&query(&backwards)).await.concat(), ["100", "101", "200", "0", "1"], "{video}");
        let anew = stage.listed("limit=1").await.0;
        assert_eq!(anew[if day == 16 { 3 } else { 0 }], video);
    }
}

#[tokio::test]
async fn rooms_are_found_by_channel_and_by_title() {
    let stage = archive().await;
    for (query, expected) in [
        (&*format!("channel={}", stage.ann.id()), &[B, A, C][..]),
        ("q=karaoke", &[B, C]),
        ("q=cafe&q=BOB", &[D, A]),
        ("q=nothing", &[]),
        ("channel=UCaaaaaaaaaaaaaaaaaaaaaA", &[]),
    ] {
        let (ids, total) = stage.listed(&format!("limit=1&{query}")).await;
        assert_eq!(ids, expected, "{query}");
        assert_eq!(total, expected.len(), "{query}");
    }
    assert_eq!(stage.youtube.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_channel_is_searched_by_its_handle_which_is_looked_up_only_once() {
    let mut stage = archive().await;
    assert_eq!(stage.pages("channel=@ann&q=1&after=0&limit=2").await.concat(), ["1", "100", "101", "301"]);
    let asked = stage.youtube.count(Endpoint::Any);
    stage.restart("").await;
    assert_eq!(stage.listed("channel=youtube.com/@Ann&q=cafe").await.0, [A]);
    assert_eq!(stage.youtube.count(Endpoint::Any), asked);

    assert_eq!(stage.admin().get("/v1/messages?channel=@nobody").await.status, 404);
    stage.admin().get(&format!("/v1/messages?channel=@ann&videoId={A}")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn a_channels_stored_rooms_take_a_key_since_some_may_be_unlisted() {
    let stage = archive().await;
    for path in ["/v1/messages?channel=@ann", "/v1/stats?channel=@ann", &format!("/v1/stats?videoId={A}&channel=@ann")]
    {
        stage.relay.api().get(path).await.assert_error(401, "UNAUTHORIZED");
        stage.admin().get(path).await.ok();
    }
    stage.relay.api().get(&format!("/v1/messages?videoId={A}&channel=@ann")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn without_a_token_a_private_room_is_like_one_that_was_never_stored() {
    let stage = archive().await;
    let channel = stage.ann.id();
    let secret = "sssssssssss";
    let paths = [
        format!("/v1/messages?channel={channel}&limit=5"),
        format!("/v1/messages?channel={channel}&limit=4&after=0"),
        format!("/v1/messages?channel={channel}&before={secret}:2"),
        format!("/v1/messages?videoId={secret}"),
        format!("/v1/stats?channel={channel}"),
        format!("/v1/stats?videoId={A},{secret}"),
        format!("/v1/rooms/{secret}"),
        format!("/v1/rooms/{secret}/activity"),
        "/v1/rooms".into(),
    ];
    let answers = async || {
        let mut answers = Vec::new();
        for path in &paths {
            answers.push(stage.relay.api().get(path).await.json());
        }
        answers
    };
    let before = answers().await;

    stage.fill(secret, counted(150..=151)).await;
    stage.describe(secret, "For members", "@ann").await;
    stage.edit(secret, Edit::MadePrivate).await;
    assert_eq!(answers().await, before);
    assert_has(&stage.get(&paths[4]).await, json!({"rooms": 4, "messages": 8}));
    assert_has(&stage.get(&paths[6]).await, json!({"private": true}));
    assert_eq!(stage.find(&format!("channel={channel}&q=15")).await, ["150", "151"]);

    stage.delete(&format!("/v1/rooms/{secret}")).await.ok();
    assert_eq!(answers().await, before);
}
