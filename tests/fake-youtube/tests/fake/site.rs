//! What the site asks of a client, its pages and its channels.

use std::time::Duration;

use fake_youtube::{Action, Endpoint, FakeYoutube, State, StreamsTab};
use serde_json::json;

use crate::client::*;

#[tokio::test]
async fn a_client_that_is_not_a_desktop_browser_is_refused() {
    let youtube = FakeYoutube::start().await;
    youtube.live(ID);
    for header in ["X-YouTube-Client-Name: 3", "X-YouTube-Client-Version: 2.20200101.00.00", "User-Agent: Android"] {
        assert_eq!(post_with(&youtube, "next", &format!("{header}\r\n"), json!({"videoId": ID})).await.status, 400);
    }
    let android = json!({"client": {"clientName": "ANDROID", "clientVersion": "2.20260708.00.00"}});
    assert_eq!(post(&youtube, "next", json!({"videoId": ID, "context": android})).await.status, 400);

    let watch = format!("/watch?v={ID}");
    assert!(get(&youtube, &watch, "").await.head.contains("location: https://consent.youtube.com/"));
    assert!(page_data(&get(&youtube, &watch, "Cookie: SOCS=CAI\r\nUser-Agent: curl/8\r\n").await.text()).is_empty());
}

#[tokio::test]
async fn text_is_german_unless_english_is_asked_for() {
    let youtube = FakeYoutube::start().await;
    youtube.live(ID).post(Action::super_chat("$1,000.50", "").without_ticker());
    let context = json!({"client": {"clientName": "WEB", "clientVersion": "2.20260708.00.00"}});
    let body = json!({"continuation": bootstrap(&youtube, ID).await[0], "context": context});
    let chat = post(&youtube, LIVE, body).await.chat();
    assert_eq!(strings(&chat, "title"), ["Top-Chat", "Livechat"]);
    assert_eq!(find(&chat, "purchaseAmountText")[0]["simpleText"], "1.000,50\u{a0}$");
}

#[tokio::test]
async fn pages_take_each_spelling_in_turn_even_through_a_proxy() {
    let youtube = FakeYoutube::start().await;
    youtube.live(ID).set(|video| video.title = "}; </script>".into());
    for spelling in [r#">var ytInitialData = {""#, r#">window["ytInitialData"] = {""#, r#"id="yt-initial-data""#] {
        let html = get(&youtube, &format!("http://youtube.invalid/watch?v={ID}"), BROWSER).await.text();
        assert!(html.contains(spelling) && !html.contains("}; </script>"), "{spelling}");
        assert_eq!(page_data(&html)[0]["videoDetails"]["title"], "}; </script>");
    }
    assert_eq!(youtube.requests(Endpoint::WatchPage)[0].uri.host(), Some("youtube.invalid"));
}

#[tokio::test]
async fn a_channel_lists_its_waiting_room_before_its_live_stream() {
    let youtube = FakeYoutube::start().await;
    let channel = youtube.channel("@Name");
    let room = channel.add("freeChat001", State::upcoming_in(Duration::from_secs(86_400)));
    let live = channel.live(ID);
    let resolve = |url| post(&youtube, "navigation/resolve_url", json!({"url": url}));
    assert_eq!(strings(&resolve("https://www.youtube.com/@name").await.json(), "browseId"), [channel.id()]);
    assert_eq!(resolve("https://www.youtube.com/@nobody").await.status, 404);

    let streams = json!({"browseId": channel.id(), "params": "EgdzdHJlYW1z8gYECgJ6AA%3D%3D"});
    for (tab, key) in [(StreamsTab::Lockup, "contentId"), (StreamsTab::VideoRenderer, "videoId")] {
        channel.set_streams_tab(tab);
        assert_eq!(strings(&post(&youtube, "browse", streams.clone()).await.json(), key), [room.id(), ID]);
    }
    channel.set_streams_tab(StreamsTab::Missing);
    assert!(!post(&youtube, "browse", streams).await.text().contains("/streams"));

    assert!(get(&youtube, "/@Name/live", BROWSER).await.text().contains(&format!("/watch?v={ID}")));
    live.set_state(State::MembersOnly);
    let by_id = format!("/channel/{}/live", channel.id());
    assert!(get(&youtube, &by_id, BROWSER).await.text().contains("/watch?v=freeChat001"));
    room.set_state(State::Removed);
    assert!(!get(&youtube, &by_id, BROWSER).await.text().contains("/watch?v="));
}
