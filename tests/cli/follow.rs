//! `follow` and `unfollow`.

use fake_youtube::{DEFAULT_CHANNEL, Endpoint};
use harness::wait_until;

use crate::{VIDEO, support::Cli};

#[tokio::test]
async fn follows_are_kept_for_the_server_to_record() {
    let mut cli = Cli::new().await;
    let channel = cli.youtube.channel("@ada");
    cli.run("follow @nobody youtube.com/@Ada").await.exits(3, "Following @ada").exits(3, "No server is running");
    assert!(cli.ok("follow").await.starts_with("@ada\tidle"));

    let video = channel.live(VIDEO);
    video.say("one");
    cli.serve("").await;
    video.wait_acknowledged().await;
    assert!(cli.ok("follow").await.starts_with(&format!("@ada\trecording\t{VIDEO}")));
    cli.ok("unfollow @ada").await;
    cli.run("unfollow @ada").await.exits(3, "not followed");
}

#[tokio::test]
async fn a_stream_between_a_follow_and_the_servers_start_is_read_from_its_replay() {
    let mut cli = Cli::new().await;
    let channel = cli.youtube.channel("@ada");
    cli.ok("follow @ada").await;
    let video = channel.add(VIDEO, fake_youtube::State::Replay);
    video.say("one");
    cli.serve("").await;
    wait_until("the replay", async || cli.texts("search one --json").await == ["one"]).await;
}

#[tokio::test]
async fn past_streams_that_are_asked_for_with_no_server_are_read_once_one_runs() {
    let mut cli = Cli::new().await;
    let gate = cli.replay(VIDEO, 3).hold(Endpoint::Replay);
    cli.run(&format!("follow {DEFAULT_CHANNEL} --past")).await.exits(0, "No server is running");
    gate.open();
    cli.serve("").await;
    wait_until("the past stream", async || cli.ok("follow").await.contains("1 of 1 past")).await;
}
