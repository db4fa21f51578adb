//! `fetch` of a channel or a playlist.

use std::time::Duration;

use fake_youtube::{ALWAYS, Action, DEFAULT_CHANNEL, Endpoint, Fault, State, StreamsTab};

use crate::{OTHER, VIDEO, support::Cli};

#[tokio::test]
async fn two_hundred_past_streams_arrive_across_an_interruption_while_a_live_chat_loses_nothing() {
    let mut cli = Cli::new().await;
    cli.serve("").await;
    let videos: Vec<_> = (0..200).map(|number| cli.replay(&format!("past{number:07}"), 3)).collect();
    videos[100].post_all((0..120).map(|number| Action::text(&format!("more {number}"))));
    cli.youtube.add("noreplaynor", State::ReplayOff);
    let live = cli.youtube.live(VIDEO);
    live.set(|video| video.reach = 150);
    cli.ok(&format!("follow {VIDEO}")).await;
    live.wait_polls(1).await;

    let chat = async {
        for number in 0..5000 {
            live.say(&number.to_string());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let download = async {
        videos[100].fail(Endpoint::Replay, 1, Fault::Delay(Duration::ZERO));
        videos[100].fail(Endpoint::Replay, ALWAYS, Fault::Hang);
        let fetch = cli.start(&format!("fetch {DEFAULT_CHANNEL}"));
        videos[100].wait_count(Endpoint::Replay, 2).await;
        fetch.interrupt().await.exits(130, "");
        assert_eq!(videos[0].count(Endpoint::Any), 0);

        videos[100].clear_faults();
        let asked_before = videos[199].count(Endpoint::Any);
        let outcome =
            cli.run(&format!("fetch {DEFAULT_CHANNEL}")).await.exits(0, "200 of 201 videos complete, 720 messages");
        outcome.exits(0, "1 video, chat replay switched off or gone: noreplaynor");
        assert_eq!(videos[199].count(Endpoint::Any), asked_before);
    };
    tokio::select! { () = chat => panic!("the download outlasted the chat"), () = download => {} }

    live.finish();
    let rooms = cli.json(&format!("fetch {VIDEO} --json")).await;
    assert_eq!(rooms[0]["coverage"], "live");
    for video in [&live, &videos[100]] {
        assert_eq!(cli.texts(&format!("export {}", video.id())).await, video.texts());
    }
    assert_eq!(cli.json("rooms --json").await.iter().filter(|room| room["complete"] == true).count(), 201);
    assert_eq!(cli.json("follow --json").await.len(), 1);
}

#[tokio::test]
async fn a_fetch_that_is_killed_is_finished_by_the_next_and_leaves_a_follow_as_it_was() {
    for cli in Cli::with_and_without_server().await {
        let videos = [cli.replay(VIDEO, 120), cli.replay(OTHER, 3)];
        cli.ok(&format!("follow {DEFAULT_CHANNEL}")).await;
        let gate = videos[0].hold(Endpoint::Replay);
        let mut fetch = cli.start(&format!("fetch {DEFAULT_CHANNEL}"));
        gate.wait_held(1).await;
        fetch.child.kill().await.unwrap();
        gate.open();
        let fetched = cli.json(&format!("fetch {DEFAULT_CHANNEL} --json")).await;
        assert!(fetched[0]["complete"] == 2 && fetched[0]["messages"] == 123, "{fetched:?}");
        let follows = cli.json("follow --json").await;
        assert!(follows.len() == 1 && follows[0]["past"].is_null(), "{follows:?}");
    }
}

#[tokio::test]
async fn a_playlist_a_bad_name_and_a_failing_video_each_get_their_exit_code() {
    let cli = Cli::new().await;
    let videos = [cli.replay(VIDEO, 3), cli.replay(OTHER, 3)];
    cli.youtube.playlist("PLaaaaaaaaaaaa", StreamsTab::VideoRenderer, &videos);
    videos[1].fail(Endpoint::Replay, ALWAYS, Fault::Status(503));
    let fetch = "fetch youtube.com/playlist?list=PLaaaaaaaaaaaa --upstream-patience 1s";
    cli.run(fetch).await.exits(4, &format!("YouTube kept failing: {OTHER}"));
    cli.run("fetch @nobody").await.exits(3, "no channel @nobody");
    cli.run("fetch PLbbbbbbbbbbbb").await.exits(3, "no playlist");
    cli.run(&format!("fetch {DEFAULT_CHANNEL} --since 17.02.2026")).await.exits(2, "2026-02-17");
    cli.run(&format!("fetch {VIDEO} --since 30d")).await.exits(2, "--since");
    cli.youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(503));
    cli.run(&format!("fetch {DEFAULT_CHANNEL} --upstream-patience 100ms")).await.exits(5, "YouTube");
}

#[tokio::test]
async fn fetching_a_complete_live_recording_gives_it_its_start() {
    let cli = Cli::new().await;
    let video = cli.youtube.live(VIDEO);
    video.set(|video| video.started -= Duration::from_secs(5));
    video.say("one");
    let mut tail = cli.start(&format!("tail {VIDEO}"));
    tail.expect("one").await;
    video.finish();
    tail.end().await.exits(0, "");
    let rooms = cli.json(&format!("fetch {VIDEO} --json")).await;
    assert!(rooms[0]["coverage"] == "live" && rooms[0]["endedAt"].is_string(), "{rooms:?}");
    let offset = cli.json(&format!("export {VIDEO} --types chat")).await[0]["offsetMs"].as_u64().unwrap();
    let started = video.said()[0].timestamp_usec / 1000 - offset;
    video.set(|video| assert!(started.abs_diff(fake_youtube::usec(video.started) / 1000) <= 1));
}
