//! Listing and searching across rooms: by channel, by title, in the order of time, and without what is private.

use chatspool::{
    model::{ChannelId, Timestamp},
    store::Edit,
};
use fake_youtube::Endpoint;
use serde_json::{Value, json};

use crate::support::*;

const D: &str = "ddddddddddd";

async fn describe(setup: &Setup, video: &str, title: &str, handle: &str) {
    let channel_id = ChannelId::exact(setup.youtube.channel(handle).id());
    setup.edit(video, Edit::Described { title: Some(title.into()), channel: Some(handle.into()), channel_id }).await;
}

/// The ids of the rooms of every page, and the `total` that each of them gives.
async fn listed(setup: &Setup, query: &str) -> (Vec<String>, Value) {
    let mut page = setup.get(&format!("/v1/rooms?{query}")).await;
    let total = page["total"].clone();
    let mut ids = Vec::new();
    loop {
        assert_eq!(page["total"], total);
        ids.extend(page["rooms"].as_array().unwrap().iter().map(|room| room["videoId"].as_str().unwrap().into()));
        let Some(next) = page["next"].as_str() else { return (ids, total) };
        page = setup.get(next).await;
    }
}

fn next_query(page: &Value) -> String {
    page["next"].as_str().unwrap().split_once('?').unwrap().1.into()
}

/// Stored as A, B, C, D, and said as C, A, D, B. All but D are @ann's.
async fn four_rooms() -> Setup {
    let setup = Setup::new("").await;
    let rooms = [
        (A, 100, "Café talk", "@ann"),
        (B, 300, "ＫＡＲＡＯＫＥ", "@ann"),
        (C, 0, "Karaoke", "@ann"),
        (D, 200, "Chess", "@bob"),
    ];
    for (video, first, title, handle) in rooms {
        setup.fill(video, counted(first..=first + 1)).await;
        describe(&setup, video, title, handle).await;
    }
    setup
}

#[tokio::test]
async fn rooms_and_their_messages_come_in_the_order_in_which_they_took_place() {
    let setup = four_rooms().await;
    let all = ["0", "1", "100", "101", "200", "201", "300", "301"];
    for limit in 1..=5 {
        assert_eq!(listed(&setup, &format!("limit={limit}")).await, ([B, D, A, C].map(String::from).into(), json!(4)));
        assert_eq!(setup.pages(&format!("after=0&limit={limit}")).await.concat(), all);
        let backwards = setup.pages(&format!("limit={limit}")).await;
        assert_eq!(backwards.into_iter().rev().flatten().collect::<Vec<_>>(), all);
    }

    // A waiting room's chat begins long before its stream.
    let started_at = "2026-02-18T12:00:00Z".parse::<Timestamp>().ok();
    setup.edit(C, Edit::Dated { started_at, ended_at: None }).await;
    assert_eq!(listed(&setup, "").await.0, [C, B, D, A]);
    assert_has(&setup.room(C).await, json!({"startedAt": "2026-02-18T12:00:00.000Z"}));
    assert_eq!(setup.find("q=1&after=0&limit=1").await, ["100"]);
}

#[tokio::test]
async fn paging_goes_on_from_its_place_while_rooms_come_and_go() {
    let setup = four_rooms().await;
    let rooms = setup.get("/v1/rooms?limit=2").await;
    let messages = setup.get("/v1/messages?limit=3").await;
    setup.delete(&format!("/v1/rooms/{D}")).await.ok();
    setup.fill("eeeeeeeeeee", counted(400..=400)).await;
    setup.fill("fffffffffff", counted(50..=50)).await;

    assert_eq!(listed(&setup, &next_query(&rooms)).await.0, [A, "fffffffffff", C]);
    assert_eq!(setup.pages(&next_query(&messages)).await, [&["50", "100", "101"][..], &["0", "1"]]);
}

#[tokio::test]
async fn a_room_that_is_dated_between_two_pages_comes_once_wherever_it_moves() {
    // One that has been listed, the one that the page ended with, and one that is still to come.
    for (video, day) in [(B, 16), (D, 16), (D, 18), (C, 18)] {
        let setup = four_rooms().await;
        let rooms = setup.get("/v1/rooms?limit=2").await;
        let forwards = setup.get("/v1/messages?after=0&limit=5").await;
        let backwards = setup.get("/v1/messages?limit=3&order=time").await;
        for hour in [12, 13] {
            let started_at = format!("2026-02-{day}T{hour}:00:00Z").parse::<Timestamp>().ok();
            setup.edit(video, Edit::Dated { started_at, ended_at: None }).await;
        }
        assert_eq!(listed(&setup, &next_query(&rooms)).await.0, [A, C], "{video}");
        assert_eq!(setup.pages(&next_query(&forwards)).await.concat(), ["201", "300", "301"], "{video}");
        assert_eq!(setup.pages(&next_query(&backwards)).await.concat(), ["100", "101", "200", "0", "1"], "{video}");
        let anew = listed(&setup, "limit=1").await.0;
        assert_eq!(anew[if day == 16 { 3 } else { 0 }], video);
    }
}

#[tokio::test]
async fn rooms_are_found_by_channel_and_by_title() {
    let setup = four_rooms().await;
    for (query, expected) in [
        (&*format!("channel={}", setup.ann.id()), &[B, A, C][..]),
        ("q=karaoke", &[B, C]),
        ("q=cafe&q=BOB", &[D, A]),
        ("q=nothing", &[]),
        ("channel=UCaaaaaaaaaaaaaaaaaaaaaA", &[]),
    ] {
        let (ids, total) = listed(&setup, &format!("limit=1&{query}")).await;
        assert_eq!(ids, expected, "{query}");
        assert_eq!(total, expected.len(), "{query}");
    }
    assert_eq!(setup.youtube.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_channel_is_searched_by_its_handle_which_is_looked_up_only_once() {
    let mut setup = four_rooms().await;
    assert_eq!(setup.pages("channel=@ann&q=1&after=0&limit=2").await.concat(), ["1", "100", "101", "301"]);
    let asked = setup.youtube.count(Endpoint::Any);
    setup.restart("").await;
    assert_eq!(listed(&setup, "channel=youtube.com/@Ann&q=cafe").await.0, [A]);
    assert_eq!(setup.youtube.count(Endpoint::Any), asked);

    assert_eq!(setup.admin().get("/v1/messages?channel=@nobody").await.status, 404);
    setup.admin().get(&format!("/v1/messages?channel=@ann&videoId={A}")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn a_channels_stored_rooms_take_a_key_since_some_may_be_unlisted() {
    let setup = four_rooms().await;
    for path in ["/v1/messages?channel=@ann", "/v1/stats?channel=@ann", &format!("/v1/stats?videoId={A}&channel=@ann")]
    {
        setup.relay.api().get(path).await.assert_error(401, "UNAUTHORIZED");
        setup.admin().get(path).await.ok();
    }
    setup.relay.api().get(&format!("/v1/messages?videoId={A}&channel=@ann")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn without_a_token_a_private_room_is_like_one_that_was_never_stored() {
    let setup = four_rooms().await;
    let channel = setup.ann.id();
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
            answers.push(setup.relay.api().get(path).await.json());
        }
        answers
    };
    let before = answers().await;

    setup.fill(secret, counted(150..=151)).await;
    describe(&setup, secret, "For members", "@ann").await;
    setup.edit(secret, Edit::MadePrivate).await;
    assert_eq!(answers().await, before);
    assert_has(&setup.get(&paths[4]).await, json!({"rooms": 4, "messages": 8}));
    assert_has(&setup.get(&paths[6]).await, json!({"private": true}));
    assert_eq!(setup.find(&format!("channel={channel}&q=15")).await, ["150", "151"]);

    setup.delete(&format!("/v1/rooms/{secret}")).await.ok();
    assert_eq!(answers().await, before);
}

#[tokio::test]
async fn search_across_rooms_pages_through_each_match_once() {
    let setup = Setup::new("").await;
    for (video, first) in [(C, 0), (A, 10), (B, 20)] {
        let messages = (first..first + 4).map(|n| said(n, &format!("{} {n}", if n % 2 == 0 { "tea" } else { "no" })));
        setup.fill(video, messages).await;
    }
    let all = ["tea 0", "tea 2", "tea 10", "tea 12", "tea 20", "tea 22"];
    for limit in 1..=7 {
        assert_eq!(setup.pages(&format!("q=TEA&after=0&limit={limit}")).await.concat(), all);
        let mut pages = setup.pages(&format!("q=TEA&limit={limit}")).await;
        pages.reverse();
        assert_eq!(pages.concat(), all);
    }
    assert_has(&setup.get("/v1/messages?q=tea+12").await["messages"][0], json!({"videoId": A, "cursor": 3}));
    setup.relay.api().get("/v1/messages?q=tea").await.assert_error(401, "UNAUTHORIZED");
}
