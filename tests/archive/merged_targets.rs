//! A merged stream keeps having its targets recorded, and loses nothing while it waits for them.

use std::time::Duration;

use fake_youtube::Endpoint;
use serde_json::json;
use tokio::time::timeout;

use crate::support::*;

#[tokio::test]
async fn a_room_that_is_deleted_while_it_is_live_comes_back_and_ends() {
    for (query, last_state) in [(format!("videoId={A},{B}"), "ended"), ("channel=@ann".into(), "offline")] {
        let setup = Setup::new("").await;
        let video = setup.ann.live(A);
        let mut stream = setup.relay.api().stream(&query).await;
        video.say("before");
        assert_eq!(stream.texts(1).await, ["before"]);
        setup.delete(&format!("/v1/rooms/{A}")).await.ok();
        video.say("after");
        while stream.texts(1).await != ["after"] {}
        video.finish();
        stream.state(last_state).await;
    }
}

#[tokio::test]
async fn a_resume_waits_for_the_id_of_a_channel_whose_rooms_were_only_opened_as_videos() {
    let setup = Setup::new("").await;
    setup.read_replay(B, numbered(1..=1)).await;
    setup.ann.live(A).say("one");
    setup.relay.api().stream(&format!("videoId={A}")).await.messages(1).await;

    let lookups = setup.youtube.hold(Endpoint::Browse);
    let api = setup.relay.api();
    let query = format!("videoId={B}&channel=@ann&after=0");
    let mut opening = std::pin::pin!(api.stream(&query));
    assert!(timeout(Duration::from_millis(500), &mut opening).await.is_err());
    lookups.open();
    assert_eq!(opening.await.texts(2).await, ["1", "one"]);
}

#[tokio::test]
async fn a_reset_is_told_with_the_new_epoch_while_the_channel_is_offline() {
    let setup = Setup::new("").await;
    let mut stream = setup.relay.api().stream("channel=@ann&after=at:1&epoch=another").await;
    let epoch = setup.relay.log().epoch();
    assert_has(&stream.state("offline").await, json!({"reset": true, "epoch": epoch}));
    let video = setup.ann.live(A);
    assert_has(&stream.init().await, json!({"reset": true, "epoch": epoch}));
    video.finish();
    assert_has(&stream.state("offline").await, json!({"reset": null, "epoch": null}));
}
