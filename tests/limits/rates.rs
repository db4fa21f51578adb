//! Each rate refuses, says how long to wait, and keeps its word.

use std::time::Duration;

use fake_youtube::{Action, Endpoint};
use harness::{Answer, Api, jump};
use tokio::time::advance;

use crate::support::*;

/// One request of a class, if it is refused. `nth` keeps new videos apart.
async fn refusal(api: &Api, class: &str, nth: usize) -> Option<Answer> {
    let answer = match class {
        "stream" => api.try_stream(ROOM).await.err()?,
        "start" => api.refused(&room(1000 + nth)).await,
        "read" => api.get("/v1/keys").await,
        "heavy" => api.get(&format!("/v1/rooms/{}/activity", id(7))).await,
        "auth" => api.bearer("wrong").get("/v1/keys").await,
        _ => unreachable!(),
    };
    assert!([401, 404, 429].contains(&answer.status), "{class}: {}", answer.text());
    (answer.status == 429).then_some(answer)
}

/// With the default count, and the milliseconds in which one token comes back.
const CLASSES: [(&str, usize, u64); 5] =
    [("stream", 120, 500), ("start", 20, 3000), ("read", 600, 100), ("heavy", 30, 2000), ("auth", 10, 6000)];

#[tokio::test]
async fn each_default_rate_refuses_one_client_in_one_class_until_retry_after() {
    let (_youtube, _, relay) = serve_embedded(1, &format!("{UNPACED} --max-client-streams 500")).await;
    let _keeps_the_room = relay.admin().stream(ROOM).await;
    let _frozen = freeze().await;
    for (host, (class, count, refill_ms)) in (2..).zip(CLASSES) {
        let api = relay.api().from_host(host);
        let first = usize::from(host) * 1000;
        for nth in 0..count {
            assert!(refusal(&api, class, first + nth).await.is_none(), "{class} refused request {nth}");
        }
        let refused = refusal(&api, class, first + 700).await.expect(class);
        refused.assert_error(429, "RATE_LIMITED");
        let rate_status = ["retry-after", "x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset"];
        assert_eq!(
            rate_status.map(|name| header_number(&refused, name)),
            [refill_ms.div_ceil(1000), count as u64, 0, 60]
        );
        assert_says(&refused, &format!("--limit {class}"));

        assert!(refusal(&relay.api().from_host(99), class, first + 701).await.is_none(), "{class}: another client");
        // Every start is a stream too.
        for (other, ..) in
            CLASSES.iter().filter(|(other, ..)| *other != class && (class, *other) != ("stream", "start"))
        {
            assert!(refusal(&api, other, first + 702).await.is_none(), "{class} holds up {other}");
        }
        api.get("/healthz").await.ok();

        advance(Duration::from_millis(refill_ms - 1)).await;
        assert_eq!(header_number(&refusal(&api, class, first + 703).await.expect(class), "retry-after"), 1);
        advance(Duration::from_millis(1)).await;
        assert!(refusal(&api, class, first + 704).await.is_none(), "{class} did not recover");
        assert!(refusal(&api, class, first + 705).await.is_some(), "{class} got more than one token back");
    }
}

#[tokio::test]
async fn a_success_shows_what_is_left_and_a_refusal_what_to_do() {
    let (_youtube, _, relay) = serve_embedded(1, &format!("{UNPACED} --limit stream=3/12s")).await;
    let _keeps_the_room = relay.admin().stream(ROOM).await;
    let _frozen = freeze().await;
    for expected in [["3", "2", "4"], ["3", "1", "8"], ["3", "0", "12"]] {
        let stream = relay.api().stream(ROOM).await;
        assert_eq!(
            ["limit", "remaining", "reset"].map(|name| &stream.headers()[format!("x-ratelimit-{name}")]),
            expected
        );
    }
    assert_says(&relay.api().refused(ROOM).await, "You can open 3 streams every 12s. Try again in 4 seconds.");
}

#[tokio::test]
async fn refusals_of_the_short_limit_never_spend_the_long_one() {
    let (_youtube, _, relay) = serve_embedded(0, "--limit read=2/10s+4/1h,auth=off").await;
    let api = relay.api();
    let _frozen = freeze().await;
    let wait = async || refusal(&api, "read", 0).await.map(|refused| header_number(&refused, "retry-after"));
    assert_eq!([wait().await, wait().await], [None, None]);
    for _ in 0..20 {
        assert_eq!(wait().await, Some(5));
        assert!(refusal(&api, "auth", 0).await.is_none(), "auth is off");
    }
    advance(seconds(10)).await;
    assert_eq!([wait().await, wait().await, wait().await], [None, None, Some(890)]);
    advance(seconds(890)).await;
    assert_eq!(wait().await, None);
}

#[tokio::test]
async fn start_counts_only_what_youtube_is_asked_about() {
    let (youtube, _, relay) = serve(2, &format!("{UNPACED} --limit start=2/1h")).await;
    let api = relay.api();
    let _opened = api.stream(ROOM).await;
    let _frozen = freeze().await;
    for _ in 0..3 {
        api.refused(&room(7)).await.assert_error(404, "VIDEO_NOT_FOUND");
        api.refused("videoId=short").await.assert_error(400, "INVALID_VIDEO_ID");
        api.stream(ROOM).await;
    }
    api.refused(&room(1)).await.assert_error(429, "RATE_LIMITED");
    assert_eq!(youtube.count(Endpoint::Next), 2);
}

#[tokio::test]
async fn inband_errors_keep_an_event_source_alive_only_where_waiting_helps() {
    let (_youtube, videos, relay) = serve(2, "--limit stream=3/3h").await;
    videos[1].fail(Endpoint::Any, fake_youtube::ALWAYS, fake_youtube::Fault::Blocked);
    let api = relay.api();
    api.refused("videoId=short&errors=inband").await.assert_error(400, "INVALID_VIDEO_ID");
    api.refused(&format!("{}&errors=inband", room(7))).await.assert_error(404, "VIDEO_NOT_FOUND");
    for (video, code, waits) in [(1, "UPSTREAM_BLOCKED", 1..=60), (0, "RATE_LIMITED", 3540..=3600)] {
        let mut stream = api.stream(&format!("{}&errors=inband", room(video))).await;
        assert_eq!(stream.headers()["content-type"], "text/event-stream");
        let retry = stream.frame().await.unwrap().retry.unwrap();
        let error = stream.expect("error").await.data;
        assert_eq!((error["code"].as_str(), error["retryAfter"].as_u64()), (Some(code), Some(retry / 1000)));
        assert!(waits.contains(&(retry / 1000)), "{retry}");
        assert_eq!(stream.frame().await, None);
    }
}

#[tokio::test]
async fn a_flood_from_one_address_costs_another_nothing() {
    let (_youtube, videos, relay) = serve(1, "--limit stream=5/1h,read=5/1h").await;
    let flooder = relay.api().from_host(2);
    let viewer = relay.api().from_host(3);
    let mut stream = viewer.stream(ROOM).await;
    let flood = (0..16).map(async |worker| {
        let mut refused = 0;
        for nth in 0..40 {
            refused += usize::from(refusal(&flooder, ["stream", "read"][worker % 2], 0).await.is_some());
            if nth % 5 == 0 {
                videos[0].post(Action::text(&format!("{worker} {nth}")));
            }
        }
        refused
    });
    let (refused, messages) = tokio::join!(futures_util::future::join_all(flood), stream.messages(128));
    assert_eq!(refused.iter().sum::<usize>(), 630);
    assert_eq!(messages.iter().map(|message| message.text("id")).collect::<Vec<_>>(), videos[0].ids());
    viewer.stream(ROOM).await;
}

#[tokio::test]
async fn refusals_are_logged_as_one_line_a_minute() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let lines = tracing_subscriber::fmt().with_ansi(false).with_writer(log.reopen().unwrap());
    // With a single subscriber, tracing lets a thread that has none switch a line off for all threads.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _logging = tracing::subscriber::set_default(lines.finish());
    let (_youtube, _, relay) = serve(0, "--limit read=1/1h").await;
    let read = || std::fs::read_to_string(log.path()).unwrap();
    let before = read().len();
    for _ in 0..51 {
        relay.api().get("/v1/keys").await;
    }
    for _ in 0..3 {
        jump(seconds(60)).await;
        relay.api().get("/healthz").await.ok();
    }
    let said = &read()[before..];
    assert!(said.lines().count() == 1 && said.contains("429") && said.contains("sent=50"), "{said}");
}

#[tokio::test]
async fn searches_activity_and_exports_are_heavy_and_a_day_holds_a_thousand() {
    let (_youtube, _, relay) = serve_embedded(1, "").await;
    relay.api().stream(ROOM).await;
    let messages = format!("/v1/messages?{ROOM}");
    let room = format!("/v1/rooms/{}", id(0));
    for (path, rest, limit) in [
        (&messages, "", 600),
        (&messages, "&q=a", 30),
        (&room, "", 600),
        (&room, "/activity", 30),
        (&room, "/export", 30),
    ] {
        assert_eq!(
            header_number(&relay.api().get(&format!("{path}{rest}")).await, "x-ratelimit-limit"),
            limit,
            "{path}{rest}"
        );
    }
    relay.admin().send("DELETE", &room, "").await.ok();

    // One every 2 s keeps to the short limit, while the long one gives a token back every 86.4 s.
    let api = relay.api().from_host(2);
    let _frozen = freeze().await;
    let mut granted = 0;
    while granted < 1100 && refusal(&api, "heavy", 0).await.is_none() {
        granted += 1;
        advance(seconds(2)).await;
    }
    assert_eq!(granted, 1023);
    assert_says(&refusal(&api, "heavy", 0).await.unwrap(), "1000 heavy requests a day. Try again in 28 seconds.");
}

#[tokio::test]
async fn asking_about_a_new_channel_is_a_start() {
    let (youtube, _, relay) = serve(1, "--limit start=1/1h").await;
    relay.api().get("/v1/channels/@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");
    let asked = youtube.count(Endpoint::Any);
    relay.api().get("/v1/channels/@fakechannel").await.assert_error(429, "RATE_LIMITED");
    relay.api().refused("channel=@fakechannel").await.assert_error(429, "RATE_LIMITED");
    assert_eq!(youtube.count(Endpoint::Any), asked);
}
