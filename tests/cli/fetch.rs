//! `fetch` of single videos.

use fake_youtube::{ALWAYS, Endpoint, Fault, State};

use crate::{OTHER, VIDEO, support::Cli};

#[tokio::test]
async fn downloads_each_stream_once_and_leaves_only_the_follows_that_it_found() {
    for cli in Cli::with_and_without_server().await {
        let videos = [cli.replay(VIDEO, 700), cli.replay(OTHER, 3)];
        cli.ok(&format!("follow {OTHER}")).await;
        let rooms = cli.json(&format!("fetch youtube.com/watch?v={VIDEO} {OTHER} --json")).await;
        assert!(rooms.len() == 2 && rooms.iter().all(|room| room["complete"] == true), "{rooms:?}");
        for video in &videos {
            assert_eq!(cli.texts(&format!("export {}", video.id())).await, video.texts());
        }
        let follows = cli.json("follow --json").await;
        assert!(follows.len() == 1 && follows[0]["target"] == OTHER, "{follows:?}");

        let lookups = cli.youtube.count(Endpoint::Next);
        assert_eq!(cli.run(&format!("fetch {VIDEO}")).await.exits(0, "complete").out, "");
        assert_eq!(cli.youtube.count(Endpoint::Next), lookups);
    }
}

#[tokio::test]
async fn one_bad_video_fails_the_command_and_stops_no_other() {
    for cli in Cli::with_and_without_server().await {
        let good = cli.replay(VIDEO, 3);
        cli.youtube.live("livelivelil");
        cli.youtube.add("noreplaynor", State::ReplayOff);
        let outcome = cli.run(&format!("fetch missingmiss what livelivelil noreplaynor {VIDEO}")).await.exits(3, "");
        let reasons = ["no such video", "not a YouTube video", "has not finished", "switched off or gone", "complete"];
        assert_eq!(outcome.err.lines().count(), reasons.len(), "{outcome:?}");
        assert!(outcome.err.lines().zip(reasons).all(|(line, reason)| line.contains(reason)), "{outcome:?}");
        assert_eq!(cli.texts(&format!("export {VIDEO}")).await, good.texts());
        assert_eq!(cli.ok("follow").await, "");
    }
}

#[tokio::test]
async fn a_stream_that_was_live_at_the_first_try_is_complete_after_the_next() {
    for cli in Cli::with_and_without_server().await {
        let video = cli.youtube.live(VIDEO);
        video.say("one");
        cli.run(&format!("fetch {VIDEO}")).await.exits(5, "has not finished");
        video.say("two");
        video.finish();
        cli.run(&format!("fetch {VIDEO}")).await.exits(0, "complete");
        assert_eq!(cli.texts(&format!("export {VIDEO}")).await, ["one", "two"]);
    }
}

#[tokio::test]
async fn an_interrupted_download_removes_its_follow_and_is_finished_by_the_next() {
    for cli in Cli::with_and_without_server().await {
        let video = cli.replay(VIDEO, 700);
        let gate = video.hold(Endpoint::Replay);
        let fetch = cli.start(&format!("fetch {VIDEO}"));
        gate.wait_held(1).await;
        fetch.interrupt().await.exits(130, "");
        assert_eq!(cli.ok("follow").await, "");
        gate.open();
        cli.ok(&format!("fetch {VIDEO}")).await;
        assert_eq!(cli.texts(&format!("export {VIDEO}")).await, video.texts());
    }
}

#[tokio::test]
async fn carries_on_when_the_command_whose_server_it_used_ends() {
    let cli = Cli::new().await;
    cli.youtube.live(OTHER).say("one");
    let mut tail = cli.start(&format!("tail {OTHER}"));
    tail.expect("one").await;
    let video = cli.replay(VIDEO, 700);
    let gate = video.hold(Endpoint::Replay);
    let fetch = cli.start(&format!("fetch {VIDEO}"));
    gate.wait_held(1).await;
    tail.interrupt().await.exits(130, "");
    gate.open();
    fetch.end().await.exits(0, "complete");
    assert_eq!(cli.texts(&format!("export {VIDEO}")).await, video.texts());
    assert_eq!(cli.ok("follow").await, "");
}

#[tokio::test]
async fn gives_up_when_youtube_keeps_failing() {
    let cli = Cli::new().await;
    cli.replay(VIDEO, 700).fail(Endpoint::Replay, ALWAYS, Fault::Status(503));
    cli.run(&format!("fetch {VIDEO} --upstream-patience 300ms")).await.exits(5, "YouTube");
    assert_eq!(cli.ok("follow").await, "");
}
