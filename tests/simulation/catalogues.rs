//! A back catalogue takes only what live chats leave of the budget, and a live recording gets its times.

use chatspool::{
    model::{Coverage, Timestamp},
    record::{CatalogueProgress, CatalogueState, Past, Problems},
};

use crate::{
    server::{Server, Visitor, channel},
    world::{Trouble, World, timestamp, until, video_id},
    youtube::Asked,
};

async fn past(server: &Server) -> CatalogueProgress {
    server.recorder.follows.list_with_past().await.unwrap().into_iter().find_map(|follow| follow.past).unwrap()
}

/// Streams 0 to 199 are the past of channel 0.
fn world_with_past() -> World {
    let mut world = World::new(1, 150);
    for _ in 0..200 {
        let stream = world.replay(1000);
        world.streams[stream].channel = 0;
    }
    world
}

#[tokio::test(start_paused = true)]
async fn two_hundred_past_streams_arrive_across_a_restart_while_live_chats_lose_nothing() {
    let mut world = world_with_past();
    let chats = [40.0, 10.0, 1.0].map(|rate| {
        let chat = world.stream(0.0..1500.0);
        world.say_evenly(chat, 0.0..1500.0, |_| rate);
        chat
    });
    let mut server = Server::start(world, chats.map(channel)).await;
    server.recorder.follows.add_with_past(channel(0), Past::Wanted { since: None }).await.unwrap();
    until(200.0).await;
    let halfway = past(&server).await;
    assert!(halfway.total == 200 && (40..160).contains(&halfway.complete), "{halfway:?}");

    server.restart(201.0).await;
    until(800.0).await;
    let end = past(&server).await;
    assert_eq!((end.state, end.complete), (CatalogueState::Done, 200), "{end:?}");
    assert!((0..200).all(|stream| server.audit(stream).coverage == Some(Coverage::Replay)));
    assert_eq!(server.youtube.times(Asked::Catalogue(0)).len(), 7);
    assert_eq!((server.losses(chats), server.recorder.problems()), ((0, 0), Problems::default()));
    server.assert_budget_held();
}

#[tokio::test(start_paused = true)]
async fn the_streams_that_an_outage_of_an_hour_costs_a_follow_are_read_afterwards() {
    let mut world = world_with_past();
    world.troubles = vec![(60.0..3660.0, Trouble::Outage)];
    let server = Server::start(world, []).await;
    server.recorder.follows.add_with_past(channel(0), Past::Wanted { since: None }).await.unwrap();
    until(3000.0).await;
    assert!(past(&server).await.error.is_some());
    until(8400.0).await;
    assert_eq!(past(&server).await.complete, 200);
}

fn airtime(server: &Server) -> (Option<Timestamp>, Option<Timestamp>) {
    server.log.inspect(video_id(0), |room, _| (room.started_at, room.ended_at)).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_live_room_has_its_start_and_its_end_within_a_minute_for_one_request_each() {
    let mut world = World::standard();
    world.chat(0.0..1000.0, 1.0);
    let server = Server::start(world, []).await;
    let _viewer = server.watch(0, Visitor(1)).await.unwrap();
    until(62.0).await;
    assert_eq!(airtime(&server), (Some(timestamp(0.0)), None));
    until(1070.0).await;
    assert_eq!(airtime(&server).1, Some(timestamp(1000.0)));
    until(5000.0).await;
    assert_eq!(server.youtube.times(Asked::Player(0)).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn without_the_player_a_live_room_is_dated_soon_after_a_replay_that_takes_hours() {
    let mut world = World::standard();
    world.chat(0.0..1000.0, 1.0);
    world.streams[0].replay_from = Some(30_000.0);
    world.troubles = vec![(0.0..f64::INFINITY, Trouble::BotCheck)];
    let server = Server::start(world, []).await;
    let viewer = server.watch(0, Visitor(1)).await.unwrap();
    until(1100.0).await;
    drop(viewer);
    until(30_000.0).await;
    assert_eq!(airtime(&server), (None, None));
    until(31_000.0).await;
    let (start, end) = airtime(&server);
    assert!(start.unwrap().millis().abs_diff(timestamp(0.0).millis()) <= 1 && end > Some(timestamp(990.0)));
    assert_eq!((server.audit(0).coverage, server.youtube.times(Asked::Replay(0)).len()), (Some(Coverage::Live), 1));
}
