//! Scripted faults, gates and the enforced rate.

use std::io::{self, Read};
use std::time::Duration;

use fake_youtube::{ALWAYS, Endpoint, FakeYoutube, Fault, Rate};
use flate2::read::GzDecoder;
use harness::jump;
use serde_json::json;

use crate::client::*;

#[tokio::test]
async fn faults_queue_and_touch_only_their_own_video() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    video.fail(Endpoint::Next, 2, Fault::Status(503));
    video.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    assert_eq!(next(&youtube, "bbbbbbbbbbb").await.status, 200);
    let answered = video.wait_answers(Endpoint::Next, 4);
    for _ in 0..4 {
        next(&youtube, ID).await;
    }
    answered.await;
    video.clear_faults();
    next(&youtube, ID).await;
    let statuses = Vec::from_iter(video.requests(Endpoint::Next).iter().filter_map(|request| request.status));
    assert_eq!(statuses, [503, 503, 403, 403, 200]);
    assert_eq!((video.count(Endpoint::Next), youtube.count(Endpoint::Any)), (5, 6));
}

#[tokio::test]
async fn connections_break_as_scripted() {
    let youtube = FakeYoutube::start().await;
    let whole = next(&youtube, ID).await.body;
    youtube.fail(Endpoint::Next, 1, Fault::CutShort);
    let cut = next(&youtube, ID).await;
    assert!(cut.head.contains(&format!("content-length: {}", whole.len())));
    assert_eq!(cut.body, whole[..whole.len() / 2]);
    youtube.fail(Endpoint::Next, 1, Fault::Trickle { bytes: 100, every: Duration::from_millis(1) });
    assert_eq!(next(&youtube, ID).await.body, whole);

    youtube.fail(Endpoint::Any, 1, Fault::Reset);
    assert_eq!(send(&youtube, "GET /", "", "").await.err().unwrap().kind(), io::ErrorKind::ConnectionReset);
    youtube.fail(Endpoint::Any, 1, Fault::Hang);
    tokio::select! {
        _ = next(&youtube, ID) => panic!("a hang was answered"),
        _ = youtube.wait_faults_used() => assert_eq!(youtube.in_flight(), 1),
    }
    youtube.wait_idle().await;
}

#[tokio::test]
async fn gzip_answers_and_bombs_are_valid() {
    let youtube = FakeYoutube::start().await;
    youtube.set(|site| site.gzip = true);
    let packed = post_with(&youtube, "next", "Accept-Encoding: gzip\r\n", json!({"videoId": ID})).await;
    let mut unpacked = Vec::new();
    GzDecoder::new(&packed.body[..]).read_to_end(&mut unpacked).unwrap();
    assert_eq!(unpacked, next(&youtube, ID).await.body);

    youtube.fail(Endpoint::Next, 1, Fault::GzipBomb(16));
    let bomb = next(&youtube, ID).await.body;
    assert!(bomb.len() < 32 << 10);
    assert_eq!(io::copy(&mut GzDecoder::new(&bomb[..]), &mut io::sink()).unwrap(), 16 << 20);
}

#[tokio::test]
async fn a_gate_holds_requests_and_answers_them_from_the_later_state() {
    let youtube = FakeYoutube::start().await;
    let gate = youtube.hold(Endpoint::Next);
    let (first, second, ()) = tokio::join!(next(&youtube, ID), next(&youtube, ID), async {
        gate.wait_held(2).await;
        youtube.live(ID);
        gate.open();
    });
    assert!(first.text().contains("liveChatRenderer") && second.text().contains("liveChatRenderer"));
    assert_eq!(youtube.most_in_flight(), 2);
}

#[tokio::test]
async fn the_enforced_rate_refills_on_tokios_clock() {
    let youtube = FakeYoutube::start().await;
    youtube.set(|site| site.rate = Some(Rate { per_second: 0.01, burst: 1.0, retry_after_seconds: 100 }));
    assert_eq!(next(&youtube, ID).await.status, 200);
    let refused = next(&youtube, ID).await;
    assert!(refused.status == 429 && refused.head.contains("retry-after: 100"));
    jump(Duration::from_secs(100)).await;
    assert_eq!((next(&youtube, ID).await.status, youtube.rate_limited()), (200, 1));
}
