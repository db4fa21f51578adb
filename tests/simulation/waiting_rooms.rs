//! A waiting room costs little, and holds up no stream.

use std::sync::Arc;

use chatspool::{
    demand::Demand,
    merged::ResumePoint,
    record::FollowState,
    stream::{Hub, MergedRequest, MergedViewer, Next},
};

use crate::{
    server::{OWNER, Server, channel, handle, video},
    world::{Trouble, World, until, video_id},
    youtube::Asked,
};

const DAY: f64 = 86_400.0;

/// Streams 0 to `count` have waiting rooms that are open from the start, and far from their streams.
fn with_waiting_rooms(count: usize) -> World {
    let mut world = World::standard();
    for _ in 0..count {
        let waiting = world.stream(9.0 * DAY..10.0 * DAY);
        world.streams[waiting].opens = 0.0;
    }
    world
}

#[tokio::test(start_paused = true)]
async fn a_waiting_room_that_is_unlisted_and_never_starts_is_given_up_after_a_day() {
    let mut world = with_waiting_rooms(1);
    world.streams[0].scheduled = Some(600.0);
    world.streams[0].listed_until = 300.0;
    let server = Server::start(world, [channel(0)]).await;
    until(1.2 * DAY).await;
    let last = *server.youtube.times(Asked::Chat(0)).last().unwrap();
    assert!((DAY..1.01 * DAY).contains(&last), "{last}");
    assert_eq!(server.follows_in(FollowState::Waiting), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_starts_late_loses_nothing() {
    let mut world = World::standard();
    world.chat(2000.0..2300.0, 10.0);
    world.streams[0].opens = 0.0;
    world.streams[0].scheduled = Some(600.0);
    let server = Server::start(world, [video(0)]).await;
    until(2310.0).await;
    assert_eq!(server.audit(0).missing, 0);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_room_that_has_no_place_is_recorded_once_a_check_has_seen_it_live() {
    let mut world = with_waiting_rooms(25);
    world.chat(500.0..3000.0, 1.0);
    world.streams[25].opens = 100.0;
    world.troubles = vec![(0.0..1000.0, Trouble::LookupsLag)];
    let server = Server::start(world, (0..25).map(video).chain([channel(25)])).await;
    until(570.0).await;
    assert!(!server.youtube.times(Asked::Chat(25)).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_channel_stream_that_resumes_in_a_waiting_room_without_a_place_goes_on_to_the_live_stream() {
    let mut world = with_waiting_rooms(26);
    let live = world.chat(300.0..5000.0, 1.0);
    world.streams[live].channel = 25;
    let server = Server::start(world, []).await;
    let name = handle(25);
    drop(server.watch(25, OWNER).await.unwrap());
    server.recorder.on_air(&name, &OWNER).await.unwrap();
    for number in 0..25 {
        server.recorder.follows.add(video(number)).await.unwrap();
    }
    until(400.0).await;

    let hub = Hub::start(server.log.clone(), server.recorder.clone());
    let resume = Some(ResumePoint::Message(video_id(25), 0));
    let request = MergedRequest { targets: vec![channel(25)], resume, ..MergedRequest::default() };
    let mut viewer = MergedViewer::open(hub, Arc::new(OWNER), request).await.unwrap();
    tokio::spawn(async move {
        loop {
            let next = std::future::poll_fn(|context| match viewer.look(context.waker()) {
                Next::CaughtUp => std::task::Poll::Pending,
                next => std::task::Poll::Ready(next),
            });
            match next.await {
                Next::Behind => viewer.read_log().await,
                Next::Over => return,
                _ => {}
            }
        }
    });
    until(440.0).await;
    assert!(!server.youtube.times(Asked::Chat(live)).is_empty());
}
