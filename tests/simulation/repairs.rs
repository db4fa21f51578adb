//! A repair that one of the server's limits stops says so, and bars nobody else.

use chatspool::model::{Coverage, ErrorCode};

use crate::{
    server::{OUT_OF_QUOTA, OWNER, Server, Visitor, video},
    world::{World, until},
    youtube::Asked,
};

/// Room 0 was left while live and has ended since. The other streams are long replays.
async fn with_partial_room() -> Server {
    let mut world = World::standard();
    world.chat(0.0..1000.0, 2.0);
    for _ in 0..9 {
        world.replay(30_000);
    }
    let server = Server::start(world, []).await;
    drop(server.watch(0, Visitor(1)).await.unwrap());
    until(2000.0).await;
    server
}

#[tokio::test(start_paused = true)]
async fn a_client_out_of_quota_has_no_page_read_and_the_next_viewer_gets_the_repair() {
    let server = with_partial_room().await;
    let _refused = server.watch(0, OUT_OF_QUOTA).await;
    until(2010.0).await;
    assert_eq!(server.error(0).unwrap().code, ErrorCode::QuotaExceeded);
    assert!(server.youtube.times(Asked::Replay(0)).is_empty());
    let _owner = server.watch(0, OWNER).await.unwrap();
    until(2030.0).await;
    assert_eq!(server.audit(0).coverage, Some(Coverage::Replay));
}

#[tokio::test(start_paused = true)]
async fn a_backlog_of_followed_replays_leaves_a_place_for_a_viewer() {
    let server = with_partial_room().await;
    for number in 1..=9 {
        server.recorder.follows.add(video(number)).await.unwrap();
    }
    let _viewer = server.watch(0, Visitor(2)).await.unwrap();
    until(2060.0).await;
    assert_eq!(server.audit(0).coverage, Some(Coverage::Replay));
}

#[tokio::test(start_paused = true)]
async fn a_viewer_whose_repair_finds_no_place_is_told_so_and_gets_it_once_there_is_one() {
    let server = with_partial_room().await;
    let replays = server.watch_all(1..=8, OWNER).await;
    for time in [2020.0, 2030.0] {
        let _viewer = server.watch(0, Visitor(2)).await.unwrap();
        until(time).await;
        assert_eq!(server.error(0).unwrap().code, ErrorCode::ServerBusy);
    }
    drop(replays);
    let _viewer = server.watch(0, Visitor(2)).await.unwrap();
    until(2050.0).await;
    assert_eq!(server.audit(0).coverage, Some(Coverage::Replay));
}
