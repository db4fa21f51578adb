//! What YouTube and yt-dlp really wrote.

use std::fs;

use fake_youtube::{ALWAYS, Endpoint, Fault};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn recorded_channel_pages_give_the_right_videos() {
    let Some(corpus) = harness::corpus() else { return };
    let setup = Setup::new("").await;
    let free_chat = Some("VoWHIX4tp5k");
    let members = Some("qS50yDHZOx4");
    for (index, (name, live, upcoming)) in [
        ("next/browse-streams-lockup-2026.json", None, None),
        ("pages/streams-lockup-de-2026.html", None, Some("197OEpjj8RI")),
        ("pages/streams-videorenderer-2026.html", members, free_chat),
        ("pages/channel-not-live-2021.html", None, None),
        ("pages/watch-freechat-de-2026.html", None, free_chat),
        ("pages/watch-live-2026.html", Some("qT5OTDvJK1Q"), None),
        ("pages/watch-upcoming-2026.html", None, Some("c2lb7tb1SEA")),
        ("pages/watch-replay-2022.html", None, None),
    ]
    .into_iter()
    .enumerate()
    {
        let body = fs::read_to_string(corpus.join(name)).unwrap();
        setup.youtube.clear_faults();
        if name.contains("streams-") {
            // A streams page holds the answer of `browse`.
            let data = body.split_once("var ytInitialData = ").map_or(&*body, |(_, data)| data);
            let data = data.split_once(";</script>").map_or(data, |(data, _)| data);
            setup.youtube.fail(Endpoint::Browse, ALWAYS, Fault::json(data.to_owned()));
        } else {
            setup.youtube.fail(Endpoint::Browse, ALWAYS, Fault::Status(400));
            setup.youtube.fail(Endpoint::ChannelLivePage, ALWAYS, Fault::html(body));
        }
        let status = setup.get(&format!("/v1/channels/UC{index:022}")).await;
        assert_has(&status, json!({"live": live.is_some(), "videoId": live, "upcoming": upcoming}));
    }
}

#[tokio::test]
async fn the_recorded_dump_imports_whole_and_survives_export_and_import() {
    let Some(corpus) = harness::corpus() else { return };
    let setup = Setup::new("").await;
    let dump = fs::read_to_string(corpus.join("dumps/replay-a-2026.live_chat.jsonl")).unwrap();
    let id_of = |line| {
        let pointer = "/replayChatItemAction/actions/0/addChatItemAction/item/liveChatTextMessageRenderer/id";
        serde_json::from_str::<Value>(line).unwrap().pointer(pointer).cloned()
    };
    let ids: Vec<Value> = dump.lines().filter_map(id_of).collect();
    // The other line is the notice that greets each viewer.
    assert_eq!((ids.len(), dump.lines().count()), (652, 653));

    assert_has(&setup.import(A, &*dump).await.ok(), json!({"added": 652, "unreadable": 0}));
    assert_has(&setup.import(A, &*dump).await.ok(), json!({"added": 0, "skipped": 652}));
    let mut exported = setup.export(A, "").await;
    assert_eq!(exported.iter().map(|row| row["id"].clone()).collect::<Vec<_>>(), ids);
    setup.import(B, setup.admin().get(&format!("/v1/rooms/{A}/export")).await.body).await.ok();
    exported.iter_mut().for_each(|row| row["videoId"] = json!(B));
    assert_eq!(setup.export(B, "").await, exported);
}

#[tokio::test]
async fn rare_recordings_give_the_states_that_they_show() {
    let Some(corpus) = harness::corpus() else { return };
    let setup = Setup::new("--follow-interval 60s").await;
    let serve = |endpoint, name: &str| {
        setup.youtube.clear_faults();
        setup.youtube.fail(endpoint, ALWAYS, Fault::json(fs::read_to_string(corpus.join("rare").join(name)).unwrap()));
    };
    for (index, (name, code, words)) in [
        ("browse-no-such-channel-2026.json", "CHANNEL_NOT_FOUND", "no channel"),
        ("browse-age-gated-2026.json", "CHAT_UNAVAILABLE", "age-restricted"),
    ]
    .into_iter()
    .enumerate()
    {
        serve(Endpoint::Browse, name);
        let answer = setup.admin().get(&format!("/v1/channels/UC{index:022}")).await;
        assert!(answer.assert_error(404, code).text().contains(words), "{}", answer.text());
    }
    for (video, name) in [(A, "next-fresh-upload-2026.json"), (B, "next-no-results-2026.json")] {
        serve(Endpoint::Next, name);
        let answer = setup.admin().refused(&format!("videoId={video}")).await;
        assert!(answer.assert_error(404, "CHAT_UNAVAILABLE").text().contains("ordinary upload"), "{}", answer.text());
    }
    assert_eq!([Endpoint::ChannelLivePage, Endpoint::WatchPage].map(|page| setup.youtube.count(page)), [0, 0]);
}
