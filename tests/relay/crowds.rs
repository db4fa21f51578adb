//! Many viewers are served by a few tasks, and each still gets its own stream whole.

use fake_youtube::Action;
use futures_util::future::join_all;

use crate::support::*;

const OTHER: &str = "bbbbbbbbbbb";

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn viewers_of_every_kind_who_come_stall_and_go_each_get_every_message_once() {
    let setup = Setup::new("").await;
    setup.youtube.live(OTHER);
    let queries = ["", "q=x", &format!("videoId={OTHER}"), &format!("videoId={OTHER}&q=x")];
    let mut rng = fastrand::Rng::with_seed(1);
    // Each stream, and how many messages it has read.
    let mut viewers = Vec::new();
    let mut said = 0;
    for round in 0..12 {
        for query in queries.iter().cycle().take(16) {
            let api = if rng.bool() { setup.api().gzip() } else { setup.api() };
            viewers.push((api.stream(&format!("{ROOM}&after=0&{query}")).await, 0));
        }
        // Some rounds are more than a socket holds for a viewer who is not reading.
        let text = "x".repeat(if round % 6 == 2 { 10_000 } else { 10 });
        setup.video.post_all((0..30).map(|_| Action::text(&text)));
        said += 30;
        let reading = viewers.iter_mut().filter(|_| round == 11 || rng.bool()).map(async |(stream, read)| {
            let cursors: Vec<_> = stream.messages(said - *read).await.iter().map(|frame| frame.cursor()).collect();
            assert_eq!(cursors, (*read as u64 + 1..=said as u64).collect::<Vec<_>>());
            *read = said;
        });
        join_all(reading).await;
        viewers.retain(|_| rng.u8(..5) > 0);
    }
    for left in [viewers.len(), 0] {
        viewers.truncate(left);
        setup.relay.wait_for_viewers(ID, left).await;
    }
}

#[tokio::test]
async fn each_viewer_gets_its_keepalive_fifteen_seconds_after_its_own_last_write() {
    let setup = Setup::embedded("--poll-interval 1h").await;
    let mut streams = Vec::new();
    for _ in 0..3 {
        let mut stream = setup.watch("").await;
        stream.init().await;
        streams.push(stream);
        jump_seconds(if streams.len() < 3 { 5 } else { 0 }).await;
    }
    for due in [0, 1, 2, 0, 1, 2] {
        jump_seconds(5).await;
        let jumped = tokio::time::Instant::now();
        assert_eq!(streams[due].frame().await.unwrap().comment.as_deref(), Some("keepalive"));
        assert!(jumped.elapsed().as_secs() < 4);
        tokio::select! {
            frame = streams[(due + 1) % 3].wait() => panic!("too early: {frame:?}"),
            _ = async { setup.api().get("/healthz").await } => {}
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_of_the_log_that_outlasts_the_keepalive_still_finishes() {
    let mut setup = Setup::new("--keepalive 1ms").await;
    let mut live = setup.watch("").await;
    setup.video.post_all(numbered(1..=4000));
    live.messages(4000).await;
    // The window then holds only the last few.
    setup.restart().await;
    assert_eq!(setup.watch("after=0&removals=true&q=4000").await.texts(1).await, ["4000"]);
}
