//! Paths, methods and parameters, whatever the route.

use chatspool::http::ROUTES;
use fake_youtube::FakeYoutube;
use harness::Relay;
use serde_json::json;

use crate::{ROOM, VIDEO};

const FILTERS: [&str; 10] =
    ["videoId", "channel", "types", "author", "q", "roles", "since", "until", "after", "before"];

/// Kept apart from the server's own types on purpose.
fn filters_of(method: &str, path: &str) -> &'static [&'static str] {
    match (method, path) {
        ("GET", "/v1/stream") => &["videoId", "channel", "types", "author", "q", "roles", "after"],
        ("GET", "/v1/messages") => {
            &["videoId", "channel", "types", "author", "q", "roles", "since", "until", "after", "before"]
        }
        ("GET", "/v1/stats") => &["videoId", "channel", "types", "author", "q", "roles", "since", "until"],
        ("GET", "/v1/rooms") => &["channel", "q", "before"],
        ("GET", "/v1/rooms/{videoId}/activity") => &["types", "author", "q", "roles", "since", "until"],
        ("GET", "/v1/rooms/{videoId}/export") => {
            &["types", "author", "q", "roles", "since", "until", "after", "before"]
        }
        _ => &[],
    }
}

#[tokio::test]
async fn a_filter_that_a_route_cannot_honour_is_refused_by_name() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    for route in ROUTES.iter().filter(|route| route.path.starts_with("/v1/")) {
        let method = route.method.as_str();
        let segments = route.path.split('/').map(|segment| match segment {
            "{channel}" | "{catalogue}" => "@somebody",
            _ if segment.starts_with('{') => VIDEO,
            _ => segment,
        });
        let path = segments.collect::<Vec<_>>().join("/");
        for name in FILTERS {
            let answer = relay.admin().send(method, &format!("{path}?{name}=1"), "").await;
            let is_refused = answer.text().contains(&format!("cannot go by `{name}`"));
            assert_eq!(is_refused, !filters_of(method, route.path).contains(&name), "{method} {path}?{name}");
            if is_refused {
                answer.assert_error(400, "INVALID_REQUEST");
            }
        }
    }
}

#[tokio::test]
async fn a_second_value_of_a_filter_is_refused_rather_than_dropped() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    for path in [&format!("/v1/messages?{ROOM}&videoId=bbbbbbbbbbb"), "/v1/messages?types=chat&types=superchat"] {
        let answer = relay.admin().get(path).await;
        assert!(answer.assert_error(400, "INVALID_REQUEST").text().contains("only once"), "{path}");
    }
    relay.admin().get("/v1/messages?types=chat&types=chat").await.ok();
}

#[tokio::test]
async fn unknown_empty_and_repeated_parameters_do_no_harm() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO).say("hello");
    let relay = Relay::start(&youtube, "").await;
    let mut stream = relay.api().stream(&format!("{ROOM}&q=&channel=&_=1&limit=5&backfill=5&backfill=0")).await;
    stream.expect("init").await;
    stream.expect("message").await;
    for path in [
        "/v1/rooms?utm_source=x&q=&limit=&format=csv",
        &format!("/v1/messages?videoId=&{ROOM}&limit=1&limit=many"),
        "/healthz?q=outside+v1",
    ] {
        relay.admin().get(path).await.ok();
    }
    assert_eq!(relay.api().get(&format!("/?{ROOM}&q=hello")).await.status, 200);
}

#[tokio::test]
async fn a_path_names_its_methods_and_has_one_spelling() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    let admin = relay.admin();
    for (path, allowed) in [("/v1/keys", "GET, POST"), ("/v1/follows/x", "PUT, DELETE"), ("/", "GET")] {
        let answer = admin.send("PATCH", path, "").await;
        assert_eq!(answer.assert_error(405, "METHOD_NOT_ALLOWED").header("allow"), Some(allowed));
    }
    for path in ["/admin/", "/v1", "/v1/rooms/", "/v1/rooms//export", "/v1/rooms/x/y", "/v1/keys/a/b", "/assets"] {
        admin.get(path).await.assert_error(404, "NOT_FOUND");
    }
    let head = admin.send("HEAD", "/v1/rooms", "").await;
    assert_eq!((head.status, head.text()), (200, ""));
    assert_eq!(admin.send("HEAD", &format!("/v1/stream?{ROOM}"), "").await.status, 405);
}

#[tokio::test]
async fn no_cache_may_store_an_answer_to_a_request_with_a_token() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "--private").await;
    let key = relay.admin().new_key(json!({ "name": "a" })).await;
    for (api, path, expected) in [
        (relay.api(), format!("/v1/stream?{ROOM}&token={key}"), "no-cache, no-store"),
        (relay.api().bearer(&key), format!("/v1/stream?{ROOM}"), "no-cache, no-store"),
        (relay.api(), format!("/overlay?{ROOM}&token={key}"), "no-cache, no-store"),
        (relay.api().bearer(&key), "/metrics".into(), "no-store"),
        (relay.api(), format!("/v1/messages?{ROOM}&token={key}"), "no-store"),
        (relay.api(), "/overlay".into(), "no-cache"),
    ] {
        let answer = api.open("GET", &path, "").await;
        assert_eq!(answer.status(), 200, "{path}");
        assert_eq!(answer.headers()["cache-control"], expected, "{path}");
    }
}
