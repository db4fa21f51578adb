//! What is sent again when YouTube fails, what is not, and what the client is told.

use std::time::Duration;

use fake_youtube::{ALWAYS, Endpoint, FakeYoutube, Fault};
use harness::jump;
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test]
async fn a_block_a_consent_wall_and_a_new_format_are_told_apart() {
    let faults = [
        (Fault::Blocked, 502, "UPSTREAM_BLOCKED", "403"),
        (Fault::Captcha, 502, "UPSTREAM_BLOCKED", "captcha"),
        (Fault::Consent, 502, "UPSTREAM_BLOCKED", "consent"),
        (Fault::json(r#"{"brandNew":{}}"#), 502, "UPSTREAM_CHANGED", "format"),
        (Fault::NotJson, 502, "UPSTREAM_CHANGED", "format"),
        (Fault::Status(500), 502, "UPSTREAM_ERROR", "500"),
        (Fault::Status(400), 502, "UPSTREAM_ERROR", "400"),
        (Fault::Hang, 504, "UPSTREAM_TIMEOUT", "in time"),
        (Fault::RetryAfter(60), 503, "UPSTREAM_RATE_LIMITED", "--upstream-rate"),
    ];
    let (_youtube, videos, relay) = serve_embedded(faults.len(), "").await;
    for (nth, (fault, status, code, words)) in faults.into_iter().enumerate() {
        videos[nth].fail(Endpoint::Any, ALWAYS, fault);
        assert_says(fast_forward(relay.api().refused(&room(nth))).await.assert_error(status, code), words);
    }
}

#[tokio::test]
async fn one_clients_failed_lookup_answers_another_for_ten_seconds() {
    let (youtube, _, relay) = serve(0, "").await;
    relay.api().refused(ROOM).await.assert_error(404, "VIDEO_NOT_FOUND");
    let asked = youtube.count(Endpoint::Any);
    let _on_air_now = youtube.live(&id(0));
    relay.api().from_host(2).refused(ROOM).await.assert_error(404, "VIDEO_NOT_FOUND");
    assert_eq!(youtube.count(Endpoint::Any), asked);
    jump(seconds(10)).await;
    relay.api().stream(ROOM).await;
}

#[tokio::test]
async fn a_lookup_its_fallback_and_the_first_answer_share_15_seconds() {
    let (_youtube, videos, relay) = serve_embedded(2, "").await;
    videos[0].fail(Endpoint::Any, ALWAYS, Fault::Hang);
    // Each step would be in time by itself.
    videos[1].fail(Endpoint::Next, ALWAYS, Fault::Hang);
    videos[1].fail(Endpoint::Any, ALWAYS, Fault::Delay(seconds(6)));
    for (nth, video) in videos.iter().enumerate() {
        let (refused, at) = fast_forward(async { (relay.api().refused(&room(nth)).await, Instant::now()) }).await;
        refused.assert_error(504, "UPSTREAM_TIMEOUT");
        let took = at - video.requests(Endpoint::Any)[0].at;
        assert!((seconds(14)..seconds(16)).contains(&took), "{took:?}");
        assert_eq!(video.count(Endpoint::WatchPage), 1);
    }
}

#[tokio::test]
async fn a_refused_lookup_is_not_repeated_and_falls_back_on_the_page() {
    let (_youtube, videos, relay) = serve(3, "").await;
    for (nth, fault) in [Fault::Status(400), Fault::Blocked, Fault::NotJson].into_iter().enumerate() {
        videos[nth].fail(Endpoint::Next, ALWAYS, fault);
        videos[nth].say("hello");
        assert_eq!(relay.api().stream(&room(nth)).await.texts(1).await, ["hello"]);
        assert_eq!([Endpoint::Next, Endpoint::WatchPage].map(|endpoint| videos[nth].count(endpoint)), [1, 1]);
    }
}

#[tokio::test]
async fn a_refused_chat_token_is_never_sent_again() {
    let (_youtube, videos, relay) = serve(3, "").await;
    for (nth, status) in [400, 403, 404].into_iter().enumerate() {
        let video = &videos[nth];
        video.say("before");
        let mut stream = relay.api().stream(&room(nth)).await;
        video.fail(Endpoint::LiveChat, 1, Fault::Status(status));
        video.wait_count(Endpoint::Next, 2).await;
        video.say("after");
        assert_eq!(stream.texts(2).await, ["before", "after"]);

        let requests = video.requests(Endpoint::Any);
        let refused = requests.iter().position(|request| request.status == Some(status)).unwrap();
        assert_eq!(requests[refused + 1].endpoint, Endpoint::Next);
        assert!(requests[refused + 1..].iter().all(|later| later.token != requests[refused].token), "{status}");
    }
}

#[tokio::test]
async fn transient_faults_back_off_to_30_seconds() {
    let (_youtube, videos, relay) = serve_embedded(1, "--poll-interval 1s --upstream-patience 1h").await;
    let _stream = relay.api().stream(ROOM).await;
    videos[0].fail(Endpoint::Any, ALWAYS, Fault::Status(503));
    fast_forward(sleep(seconds(300))).await;
    let failed = videos[0].requests(Endpoint::Any).into_iter().filter(|request| request.status == Some(503));
    let times: Vec<Instant> = failed.map(|request| request.at).collect();
    let waits: Vec<Duration> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    for (wait, full) in waits.iter().zip([1, 2, 4, 8].map(seconds)) {
        assert!((full / 2..full + seconds(1)).contains(wait), "{waits:?}");
    }
    assert!((seconds(15)..seconds(31)).contains(waits.iter().max().unwrap()), "{waits:?}");
}

#[tokio::test]
async fn every_request_goes_through_the_upstream_proxy() {
    let proxy = FakeYoutube::start().await;
    proxy.live(&id(0)).say("by proxy");
    let (youtube, _, relay) = serve(1, &format!("--upstream-proxy http://user:pass@{}", proxy.address())).await;
    proxy.fail(Endpoint::Next, 1, Fault::Status(400));
    assert_eq!(relay.api().stream(ROOM).await.texts(1).await, ["by proxy"]);
    assert_eq!(youtube.count(Endpoint::Any), 0);
    for request in proxy.requests(Endpoint::Any) {
        assert_eq!(request.uri.port_u16(), Some(youtube.address().port()));
        assert_eq!(request.header("proxy-authorization"), Some("Basic dXNlcjpwYXNz"));
    }
}

#[tokio::test]
async fn no_redirect_leaves_the_upstream_host() {
    let elsewhere = FakeYoutube::start().await;
    let (youtube, videos, relay) = serve_embedded(5, "").await;
    let there = elsewhere.address();
    let here = youtube.address();
    let circle = format!("/watch?v={}", id(4));
    let targets = [
        format!("http://{there}/watch"),
        format!("//{there}/watch"),
        format!("http://{here}@{there}/"),
        format!("\\\\{there}/"),
        circle,
    ];
    for (nth, target) in targets.into_iter().enumerate() {
        videos[nth].fail(Endpoint::Any, ALWAYS, Fault::Redirect(target));
        assert_says(
            fast_forward(relay.api().refused(&room(nth))).await.assert_error(502, "UPSTREAM_ERROR"),
            "redirects",
        );
    }
    assert_eq!(elsewhere.count(Endpoint::Any), 0);
}
