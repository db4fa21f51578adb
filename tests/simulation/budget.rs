//! Who gets the YouTube budget, and what is said when it is short.

use chatspool::{
    demand::Demand,
    model::{Coverage, ErrorCode, RoomState},
    record::Problems,
};
use futures_util::future::join_all;

use crate::{
    server::{OWNER, Server, Visitor, channel, handle, video},
    world::{Trouble, World, until},
    youtube::Asked,
};

#[tokio::test(start_paused = true)]
async fn a_watched_chat_is_polled_beside_followed_ones_and_a_replay_which_keeps_a_fifth() {
    let mut world = World::standard();
    world.chats(11, 0.0..200.0, 5.0);
    let replay = world.replay(50_000);
    let server = Server::start(world, (0..10).chain([replay]).map(video)).await;
    let _watched = server.watch(10, Visitor(1)).await.unwrap();
    until(120.0).await;
    assert!(server.longest_wait(Asked::Chat(10), 10.0, 120.0) < 2.0);
    assert!(server.youtube.times(Asked::Replay(replay)).iter().filter(|time| **time > 20.0).count() >= 199);
    assert_eq!(server.losses(0..11), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_owners_chats_stay_whole_when_not_all_can_and_the_others_say_so_until_it_is_over() {
    let mut world = World::standard();
    for _ in 0..40 {
        let chat = world.chat(0.0..400.0, 0.5);
        world.say_evenly(chat, 40.0..160.0, |elapsed| (5.0 + 2.0 * elapsed).min(70.0));
    }
    let server = Server::start(world, (0..10).map(video)).await;
    let _watched = server.watch_all(10..40, Visitor(1)).await;
    until(150.0).await;
    assert_eq!(server.recorder.problems(), Problems { overloaded: true, ..Problems::default() });
    for chat in 10..40 {
        let code = server.error(chat).map(|error| error.code);
        assert_eq!((server.state(chat), code), (RoomState::Retrying, Some(ErrorCode::ServerBusy)), "{chat}");
    }
    until(220.0).await;
    assert_eq!(server.recorder.problems(), Problems::default());
    assert_eq!(server.losses(0..10), (0, 0));
    assert!((10..40).map(|chat| server.audit(chat)).all(|room| room.gaps > 0 && room.largest_silent_hole < 20));
}

#[tokio::test(start_paused = true)]
async fn a_stranger_who_asks_about_many_channels_and_reads_replays_crowds_out_nothing_of_the_owners() {
    let mut world = World::standard();
    let chat = world.chat(0.0..600.0, 20.0);
    let replays = [(); 9].map(|()| world.replay(30_000));
    let server = Server::start(world, (1000..1100).map(channel).chain([video(chat)])).await;
    let _replays = server.watch_all(replays[1..].iter().copied(), Visitor(1)).await;
    for number in 2000..2300 {
        let recorder = server.recorder.clone();
        let name = handle(number);
        tokio::spawn(async move {
            for second in (0..600).step_by(20) {
                until(second.into()).await;
                let _ = recorder.on_air(&name, &Visitor(1)).await;
            }
        });
    }
    until(100.0).await;
    let _owners = server.watch(replays[0], OWNER).await.unwrap();
    assert!(crate::world::now() < 101.0);
    until(600.0).await;
    assert_eq!((server.losses([chat]), server.audit(replays[0]).coverage), ((0, 0), Some(Coverage::Replay)));
    let longest = (1000..1100).map(|number| server.longest_wait(Asked::Channel(number), 100.0, 600.0));
    assert!(longest.fold(0.0, f64::max) < 75.0);
    server.assert_budget_held();
}

#[tokio::test(start_paused = true)]
async fn a_429_on_a_page_pauses_no_chat() {
    let mut world = World::standard();
    let chats = [(); 2].map(|()| world.chat(0.0..100.0, 5.0));
    world.troubles = vec![(20.0..30.0, Trouble::LookupsFail), (20.0..30.0, Trouble::PagesTooManyRequests)];
    let server = Server::start(world, [video(chats[0])]).await;
    until(20.0).await;
    assert_eq!(server.watch(chats[1], OWNER).await.err().map(|error| error.code), Some(ErrorCode::UpstreamError));
    assert_eq!(server.youtube.times(Asked::Page(chats[1])).len(), 1);
    assert!(!server.recorder.problems().rate_limited);
    until(90.0).await;
    assert!(server.longest_wait(Asked::Chat(chats[0]), 5.0, 90.0) < 1.5);
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_runs_out_of_time_in_the_queue_does_not_blame_youtube() {
    let mut world = World::standard();
    let replays: Vec<usize> = (0..200).map(|_| world.replay(10)).collect();
    let server = Server::start(world, []).await;
    let opened = join_all(replays.iter().map(|replay| server.watch(*replay, OWNER))).await;
    let codes: Vec<_> = opened.iter().filter_map(|opened| Some(opened.as_ref().err()?.code)).collect();
    assert!(!codes.is_empty() && codes.iter().all(|code| *code == ErrorCode::ServerBusy), "{codes:?}");
    assert!(!server.recorder.problems().upstream_failing);
}

#[tokio::test(start_paused = true)]
async fn a_room_says_that_a_429_has_paused_it_and_carries_on_afterwards() {
    let mut world = World::standard();
    let chats = [(); 3].map(|()| world.chat(0.0..200.0, 0.5));
    world.troubles = vec![(20.0..21.0, Trouble::TooManyRequests(60))];
    let server = Server::start(world, chats.map(video)).await;
    until(40.0).await;
    assert_eq!(chats.map(|chat| server.error(chat).map(|error| error.code)), [Some(ErrorCode::UpstreamRateLimited); 3]);
    assert_eq!(server.recorder.problems(), Problems { rate_limited: true, ..Problems::default() });
    until(90.0).await;
    assert_eq!((chats.map(|chat| server.state(chat)), server.losses(chats)), ([RoomState::Live; 3], (0, 0)));
    server.assert_budget_held();
}

#[tokio::test(start_paused = true)]
async fn chats_that_lose_messages_to_a_short_reach_make_the_server_overloaded() {
    let mut world = World::new(1, 150);
    for _ in 0..50 {
        let chat = world.stream(-10.0..200.0);
        world.say_evenly(chat, -10.0..200.0, |_| 28.0);
    }
    let server = Server::start(world, (1000..1200).map(channel)).await;
    let _watched = server.watch_all(0..50, OWNER).await;
    for second in 170..200 {
        until(second.into()).await;
        assert!(server.recorder.problems().overloaded, "at {second} s");
    }
    assert!(server.losses(0..50).0 > 0);
}

#[tokio::test(start_paused = true)]
async fn fifty_rooms_that_are_opened_at_once_all_open_in_time() {
    for rate in [0.001, 1.0, 10.0] {
        let mut world = World::standard();
        world.chats(50, -10.0..100.0, rate);
        let server = Server::start(world, []).await;
        let opened = join_all((0..50).map(|number| server.watch(number, Visitor(1 + number as u64)))).await;
        assert!(opened.iter().all(Result::is_ok), "{rate} a second");
        server.recorder.shut_down().await;
    }
}
