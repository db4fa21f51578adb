//! `--min-free-space`.

use fake_youtube::FakeYoutube;
use harness::{Relay, wait_until};

use crate::{OTHER, VIDEO, disk::TestDisk, id};

#[tokio::test]
async fn unfollowed_rooms_pause_at_twice_the_figure_and_followed_ones_at_it_and_both_resume() {
    let youtube = FakeYoutube::start().await;
    let plain = youtube.live(VIDEO);
    let followed = youtube.live(OTHER);
    let new = youtube.live("ccccccccccc");
    let disk = TestDisk::formatted();
    let mut relay = Relay::stopped(&youtube);
    plain.say("before");
    relay.restart_on(disk.clone(), "--min-free-space 1000B").await;
    let api = relay.api();
    let mut plain_stream = api.stream(&format!("videoId={VIDEO}&backfill=0")).await;
    let mut followed_stream = api.stream(&format!("videoId={OTHER}")).await;
    relay.admin().follow(OTHER).await;
    let is_marked = async || relay.log().room(id(OTHER)).await.unwrap().ever_followed;
    wait_until("the follow to be noted", is_marked).await;

    disk.state().free_space = 1999;
    assert_eq!(plain_stream.state("paused").await["code"], "STORAGE_FULL");
    plain.say("while low");
    followed.say("while low");
    assert_eq!(followed_stream.texts(1).await, ["while low"]);

    disk.state().free_space = 999;
    followed_stream.state("paused").await;
    let writes = disk.state().writes;
    followed.say("while out");
    api.refused(&format!("videoId={}", new.id())).await.assert_error(507, "STORAGE_FULL");
    assert_eq!(api.get("/healthz").await.ok()["status"], "degraded");
    let mut reader = api.stream(&format!("videoId={VIDEO}")).await;
    assert_eq!(reader.init().await["state"], "paused");
    assert_eq!(reader.texts(1).await, ["before"]);
    assert_eq!(disk.state().writes, writes);

    disk.state().free_space = 2000;
    assert_eq!(plain_stream.texts(1).await, ["while low"]);
    assert_eq!(followed_stream.texts(1).await, ["while out"]);
    assert_eq!(api.stream(&format!("videoId={}", new.id())).await.init().await["state"], "live");
    assert_eq!(api.get("/healthz").await.ok()["status"], "ok");
}
