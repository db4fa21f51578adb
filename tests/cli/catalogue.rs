use std::time::Duration;

use fake_youtube::{ALWAYS, Action, DEFAULT_CHANNEL, Endpoint, Fault, State, StreamsTab};
use harness::wait_until;

use crate::{OTHER, VIDEO, support::Desk};

#[tokio::test]
async fn two_hundred_past_streams_arrive_across_an_interruption_while_a_live_chat_loses_nothing() {
    let mut desk = Desk::new().await;
    desk.serve("").await;
    let videos: Vec<_> = (0..200).map(|number| desk.replay(&format!("past{number:07}"), 3)).collect();
    videos[100].post_all((0..120).map(|number| Action::text(&format!("more {number}"))));
    desk.youtube.add("noreplaynor", State::ReplayOff);
    let live = desk.youtube.live(VIDEO);
    live.set(|video| video.reach = 150);
    desk.ok(&format!("follow {VIDEO}")).await;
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
        let fetch = desk.start(&format!("fetch {DEFAULT_CHANNEL}"));
        videos[100].wait_count(Endpoint::Replay, 2).await;
        fetch.interrupt().await.exits(130, "");
        assert_eq!(videos[0].count(Endpoint::Any), 0);

        videos[100].clear_faults();
        let asked_before = videos[199].count(Endpoint::Any);
        let ran =
            desk.run(&format!("fetch {DEFAULT_CHANNEL}")).await.exits(0, "200 of 201 videos complete, 720 messages");
        ran.exits(0, "1 video, chat replay switched off or gone: noreplaynor");
        assert_eq!(videos[199].count(Endpoint::Any), asked_before);
    };
    tokio::select! { () = chat => panic!("the download outlasted the chat"), () = download => {} }

    live.finish();
    let rooms = desk.json(&format!("fetch {VIDEO} --json")).await;
    assert_eq!(rooms[0]["coverage"], "live");
    for video in [&live, &videos[100]] {
        assert_eq!(desk.texts(&format!("export {}", video.id())).await, video.texts());
    }
    assert_eq!(desk.json("rooms --json").await.iter().filter(|room| room["complete"] == true).count(), 201);
    assert_eq!(desk.json("follow --json").await.len(), 1);
}

#[tokio::test]
async fn a_fetch_that_is_killed_is_finished_by_the_next_and_leaves_a_follow_as_it_was() {
    for desk in Desk::with_and_without_server().await {
        let videos = [desk.replay(VIDEO, 120), desk.replay(OTHER, 3)];
        desk.ok(&format!("follow {DEFAULT_CHANNEL}")).await;
        let gate = videos[0].hold(Endpoint::Replay);
        let mut fetch = desk.start(&format!("fetch {DEFAULT_CHANNEL}"));
        gate.wait_held(1).await;
        fetch.child.kill().await.unwrap();
        gate.open();
        let fetched = desk.json(&format!("fetch {DEFAULT_CHANNEL} --json")).await;
        assert!(fetched[0]["complete"] == 2 && fetched[0]["messages"] == 123, "{fetched:?}");
        let follows = desk.json("follow --json").await;
        assert!(follows.len() == 1 && follows[0]["past"].is_null(), "{follows:?}");
    }
}

#[tokio::test]
async fn a_playlist_a_bad_name_and_a_failing_video_each_get_their_exit_code() {
    let desk = Desk::new().await;
    let videos = [desk.replay(VIDEO, 3), desk.replay(OTHER, 3)];
    desk.youtube.playlist("PLaaaaaaaaaaaa", StreamsTab::VideoRenderer, &videos);
    videos[1].fail(Endpoint::Replay, ALWAYS, Fault::Status(503));
    let fetch = "fetch youtube.com/playlist?list=PLaaaaaaaaaaaa --upstream-patience 1s";
    desk.run(fetch).await.exits(4, &format!("YouTube kept failing: {OTHER}"));
    desk.run("fetch @nobody").await.exits(3, "no channel @nobody");
    desk.run("fetch PLbbbbbbbbbbbb").await.exits(3, "no playlist");
    desk.run(&format!("fetch {DEFAULT_CHANNEL} --since 17.02.2026")).await.exits(2, "2026-02-17");
    desk.run(&format!("fetch {VIDEO} --since 30d")).await.exits(2, "--since");
    desk.youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(503));
    desk.run(&format!("fetch {DEFAULT_CHANNEL} --upstream-patience 100ms")).await.exits(5, "YouTube");
}

#[tokio::test]
async fn past_streams_that_are_asked_for_with_no_server_are_read_once_one_runs() {
    let mut desk = Desk::new().await;
    let gate = desk.replay(VIDEO, 3).hold(Endpoint::Replay);
    desk.run(&format!("follow {DEFAULT_CHANNEL} --past")).await.exits(0, "No server is running");
    gate.open();
    desk.serve("").await;
    wait_until("the past stream", async || desk.ok("follow").await.contains("1 of 1 past")).await;
}

#[tokio::test]
async fn fetching_a_complete_live_recording_gives_it_its_start() {
    let desk = Desk::new().await;
    let video = desk.youtube.live(VIDEO);
    video.set(|video| video.started -= Duration::from_secs(5));
    video.say("one");
    let mut tail = desk.start(&format!("tail {VIDEO}"));
    tail.expect("one").await;
    video.finish();
    tail.end().await.exits(0, "");
    let rooms = desk.json(&format!("fetch {VIDEO} --json")).await;
    assert!(rooms[0]["coverage"] == "live" && rooms[0]["endedAt"].is_string(), "{rooms:?}");
    let offset = desk.json(&format!("export {VIDEO} --types chat")).await[0]["offsetMs"].as_u64().unwrap();
    let started = video.said()[0].timestamp_usec / 1000 - offset;
    video.set(|video| assert!(started.abs_diff(fake_youtube::usec(video.started) / 1000) <= 1));
}
