//! What a viewer may ask of `/v1/stream`.

use fake_youtube::{ALWAYS, Action, Endpoint, Fault};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn backfill_and_cursors_decide_where_a_stream_starts() {
    let setup = Setup::new("").await;
    let mut first = setup.watch("").await;
    let epoch = first.init().await["epoch"].as_str().unwrap().to_owned();
    setup.video.post_all(numbered(1..=1100));
    first.messages(1100).await;

    for (query, header, cursor, reset) in [
        ("", None, 1050, false),
        ("backfill=3", None, 1097, false),
        ("backfill=0", None, 1100, false),
        ("backfill=many", None, 1050, false),
        ("backfill=NaN", None, 1050, false),
        ("backfill=-4", None, 1100, false),
        ("backfill=2.9", None, 1098, false),
        ("backfill=99999999999999999999999", None, 100, false),
        ("after=0&backfill=1", None, 0, false),
        ("after=1100", None, 1100, false),
        ("after=1101", None, 1050, true),
        ("after=99999999999999999999999&backfill=1", None, 1099, true),
        ("after=-1", None, 1050, false),
        ("after=1.5", None, 1050, false),
        ("backfill=1", Some("7"), 7, false),
        ("after=5", Some("7"), 7, false),
        ("after=5", Some("seven"), 5, false),
        ("after=5", Some("-7"), 5, false),
        ("", Some("2000"), 1050, true),
        (&format!("after=5&epoch={epoch}"), None, 5, false),
        ("after=5&epoch=other", None, 1050, true),
        ("after=5&epoch=other", Some("7"), 7, false),
    ] {
        let api = header.iter().fold(setup.api(), |api, cursor| api.header("Last-Event-ID", cursor));
        let mut stream = api.stream(&format!("{ROOM}&{query}")).await;
        let init = stream.expect("init").await;
        let told = (init.cursor(), &init.data["cursor"], init.data.get("reset"));
        assert_eq!(told, (cursor, &json!(cursor), reset.then_some(&json!(true))), "{query} {header:?}");
        if cursor < 1100 {
            assert_eq!(stream.texts(1).await, [(cursor + 1).to_string()], "{query} {header:?}");
        }
    }
}

#[tokio::test]
async fn the_first_viewer_gets_the_same_backfill_as_the_rest() {
    let setup = Setup::new("").await;
    setup.video.post_all(numbered(1..=70));
    for _ in 0..2 {
        assert_eq!(setup.watch("backfill=5").await.texts(5).await, numbers(66..=70));
    }
}

#[tokio::test]
async fn types_filter_the_stream_and_backfill_counts_only_those() {
    let setup = Setup::new("").await;
    for text in ["a", "b", "c"] {
        setup.video.post(Action::super_chat("$1.00", text));
        setup.video.post_all(numbered(1..=9));
    }
    let mut stream = setup.watch("types=superchat,sticker&backfill=2").await;
    setup.video.post_all([Action::text("no"), Action::sticker("$2.00", "cat")]);
    let cursors: Vec<u64> = stream.messages(3).await.iter().map(|message| message.cursor()).collect();
    assert_eq!(cursors, [11, 21, 32]);
}

#[tokio::test]
async fn any_usual_link_names_the_room_and_is_never_fetched() {
    let setup = Setup::new("").await;
    for link in [
        " aaaaaaaaaaa ",
        "https://www.youtube.com/watch?si=x&v=aaaaaaaaaaa&t=4",
        "youtu.be/aaaaaaaaaaa?si=x",
        "youtube.com/live/aaaaaaaaaaa",
        "https://youtube.com/shorts/aaaaaaaaaaa",
        "https://www.youtube.com/embed/aaaaaaaaaaa",
        "www.youtube.com/live_chat?is_popout=1&v=aaaaaaaaaaa",
        "https://studio.youtube.com/video/aaaaaaaaaaa/livestreaming",
    ] {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("videoId", link).finish();
        assert_eq!(setup.api().stream(&query).await.init().await["videoId"], ID, "{link}");
    }
    let own = format!("videoId={}/watch?v={ID}", setup.youtube.url());
    setup.api().refused(&own).await.assert_error(400, "INVALID_VIDEO_ID");
    assert_eq!(setup.youtube.count(Endpoint::WatchPage), 0);
}

#[tokio::test]
async fn bad_input_gets_a_json_error_and_costs_youtube_nothing() {
    let setup = Setup::new("").await;
    for (method, path, status, code) in [
        ("GET", "/v1/stream", 400, "INVALID_VIDEO_ID"),
        ("GET", "/v1/stream?videoId=", 400, "INVALID_VIDEO_ID"),
        ("GET", "/v1/stream?videoId=short", 400, "INVALID_VIDEO_ID"),
        ("GET", "/v1/stream?videoId=%ff%00aaaaaaaaa", 400, "INVALID_VIDEO_ID"),
        ("GET", "/v1/stream?videoId=short&errors=inband", 400, "INVALID_VIDEO_ID"),
        ("GET", "/v1/stream?videoId=aaaaaaaaaaa&types=chat,shout", 400, "INVALID_REQUEST"),
        ("POST", "/v1/stream?videoId=aaaaaaaaaaa", 405, "METHOD_NOT_ALLOWED"),
        ("GET", "/v1/nothing", 404, "NOT_FOUND"),
    ] {
        setup.api().send(method, path, "").await.assert_error(status, code);
    }
    assert_eq!(setup.youtube.count(Endpoint::Any), 0);
    assert_eq!(setup.api().get("/healthz").await.ok()["status"], "ok");
}

#[tokio::test]
async fn a_refusal_that_waiting_can_cure_comes_in_band_on_request() {
    let setup = Setup::new("").await;
    setup.video.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    let mut stream = setup.watch("errors=inband").await;
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    let mut frames = Vec::new();
    while let Some(frame) = stream.frame().await {
        frames.push(frame);
    }
    let error = frames.last().unwrap();
    assert_eq!((error.event.as_str(), error.text("code")), ("error", "UPSTREAM_BLOCKED"));
    assert!(frames.iter().any(|frame| frame.retry >= Some(1000)), "{frames:?}");
    setup.api().refused("videoId=bbbbbbbbbbb&errors=inband").await.assert_error(404, "VIDEO_NOT_FOUND");
}
