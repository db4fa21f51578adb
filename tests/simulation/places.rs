//! `--max-rooms` is for live chats, and nobody can keep all of it from the others.

use chatspool::{
    model::{Coverage, ErrorCode, RoomState},
    record::FollowState,
};

use crate::{
    server::{OWNER, Server, Visitor, video},
    world::{World, until},
    youtube::Asked,
};

#[tokio::test(start_paused = true)]
async fn followed_waiting_rooms_and_replays_take_no_place_from_live_chats() {
    let mut world = World::standard();
    world.chats(50, 0.0..1200.0, 0.3);
    for _ in 0..50 {
        let waiting = world.stream(7000.0..8000.0);
        world.streams[waiting].opens = 0.0;
    }
    for _ in 0..50 {
        world.replay(1000);
    }
    let server = Server::start(world, (50..150).map(video)).await;
    until(20.0).await;
    let _watched = server.watch_all(0..50, Visitor(1)).await;
    until(1200.0).await;
    assert_eq!(server.losses(0..50), (0, 0));
    assert!((0..50).all(|chat| server.longest_wait(Asked::Chat(chat), 100.0, 1200.0) <= 8.0));
    assert!((100..150).all(|replay| server.audit(replay).coverage == Some(Coverage::Replay)));
    assert_eq!([FollowState::Recording, FollowState::Queued].map(|state| server.follows_in(state)), [25, 25]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_waiting_room_is_read_twice_a_minute_and_loses_nothing() {
    let mut world = World::standard();
    world.chat(3600.0..3900.0, 20.0);
    world.streams[0].opens = 0.0;
    world.say(0, 1800.0..3600.0, |_| 0.01);
    let server = Server::start(world, [video(0)]).await;
    until(4000.0).await;
    let polls = server.youtube.times(Asked::Chat(0)).into_iter().filter(|time| (600.0..1800.0).contains(time));
    assert_eq!((polls.count(), server.audit(0).coverage), (40, Some(Coverage::Live)));
}

#[tokio::test(start_paused = true)]
async fn two_strangers_with_all_places_give_way_to_the_owner_and_to_a_third_until_it_is_even() {
    let mut world = World::standard();
    world.chats(70, 0.0..600.0, 0.2);
    let server = Server::start(world, []).await;
    let _first = [server.watch_all(0..25, Visitor(1)).await, server.watch_all(25..50, Visitor(2)).await];
    let _owners = server.watch_all(50..52, OWNER).await;
    let _third = server.watch_all(52..68, Visitor(3)).await;
    assert_eq!(server.watch(68, Visitor(3)).await.err().map(|error| error.code), Some(ErrorCode::ServerBusy));
    let held = [0..25, 25..50, 50..52, 52..69]
        .map(|chats| chats.filter(|chat| server.state(*chat) == RoomState::Live).count());
    assert_eq!(held, [16, 16, 2, 16]);
    assert_eq!(
        (0..50).filter_map(|chat| server.error(chat)).filter(|error| error.code == ErrorCode::ServerBusy).count(),
        18
    );
}
