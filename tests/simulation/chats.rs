//! A chat is polled before it can overflow, and what is missed all the same is said and repaired.

use chatspool::{
    model::{Coverage, Ending, ErrorCode, RoomState},
    record::Problems,
};

use crate::{
    server::{OWNER, Server, Visitor, channel, video},
    world::{Trouble, World, until, video_id},
    youtube::Asked,
};

const SEEDS: [u64; 3] = [1, 2, 3];

#[tokio::test(start_paused = true)]
async fn fifty_chats_at_thirty_a_second_lose_nothing() {
    let mut world = World::standard();
    for _ in 0..50 {
        let chat = world.stream(-10.0..150.0);
        world.say_evenly(chat, -10.0..150.0, |_| 30.0);
    }
    let server = Server::start(world, []).await;
    let _watched = server.watch_all(0..50, OWNER).await;
    for second in 60..150 {
        until(second.into()).await;
        assert_eq!(server.recorder.problems(), Problems::default(), "at {second} s");
    }
    assert_eq!(server.losses(0..50), (0, 0));
    server.assert_budget_held();
}

#[tokio::test(start_paused = true)]
async fn a_fast_chat_among_49_slow_ones_loses_nothing_and_none_waits_over_eight_seconds() {
    for (seed, reach) in SEEDS.into_iter().zip([200, 150, 150]) {
        let mut world = World::new(seed, reach);
        for number in 0..50 {
            world.chat(-10.0..300.0, if number == 0 { 30.0 } else { 0.5 });
        }
        let server = Server::start(world, []).await;
        let _watched = server.watch_all(0..50, Visitor(1)).await;
        until(300.0).await;
        assert_eq!(server.losses(0..50), (0, 0), "seed {seed}");
        assert!((0..50).all(|chat| server.longest_wait(Asked::Chat(chat), 30.0, 300.0) <= 8.0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_climbs_to_250_a_second_among_39_slow_ones_loses_nothing() {
    for (seed, (reach, climb)) in SEEDS.into_iter().zip([(200, 30.0), (200, 60.0), (150, 60.0)]) {
        let mut world = World::new(seed, reach);
        world.chats(40, 0.0..180.0, 0.5);
        world.say(0, 60.0..180.0, |elapsed| 5.0 + 245.0 * (elapsed / climb).min(1.0));
        let server = Server::start(world, []).await;
        let _watched = server.watch_all(0..40, OWNER).await;
        until(180.0).await;
        assert_eq!(server.losses(0..40), (0, 0), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn fast_chats_that_begin_just_as_they_are_opened_lose_nothing() {
    let mut world = World::standard();
    for number in 0..10 {
        let chat = world.stream(-10.0..100.0);
        world.say_evenly(chat, 3.0 * f64::from(number) + 0.9..100.0, |_| 100.0);
    }
    let server = Server::start(world, []).await;
    let mut watched = Vec::new();
    for number in 0..10 {
        until(3.0 * number as f64).await;
        watched.push(server.watch(number, OWNER).await.unwrap());
    }
    until(100.0).await;
    assert_eq!(server.losses(0..10), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_burst_or_a_raid_that_overflows_a_poll_leaves_a_gap_and_is_repaired() {
    for (reach, before, burst, seconds) in [(200, 2.0, 300.0, 8.0), (200, 0.02, 560.0, 0.5), (300, 0.5, 2000.0, 0.5)] {
        let mut world = World::new(1, reach);
        world.chat(0.0..400.0, before);
        world.say(0, 300.3..300.3 + seconds, |_| burst);
        let server = Server::start(world, [video(0)]).await;
        until(430.0).await;
        let room = server.audit(0);
        let is_announced = room.gaps > 0 && room.coverage == Some(Coverage::Partial);
        assert!(room.lost_live > 0 && room.largest_silent_hole == 0 && is_announced, "{burst}: {room:?}");
        until(700.0).await;
        assert_eq!((server.audit(0).coverage, server.audit(0).missing), (Some(Coverage::Replay), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_was_never_near_a_polls_reach_has_live_coverage_and_costs_no_replay() {
    let mut world = World::new(1, 150);
    world.chat(0.0..300.0, 60.0);
    let server = Server::start(world, [video(0)]).await;
    until(600.0).await;
    assert_eq!((server.audit(0).coverage, server.youtube.times(Asked::Replay(0)).len()), (Some(Coverage::Live), 0));
}

#[tokio::test(start_paused = true)]
async fn a_deaf_token_is_replaced_while_a_backlog_still_holds_what_it_missed() {
    for rate in [0.01, 0.5, 5.0, 20.0] {
        let mut world = World::standard();
        world.chat(0.0..900.0, rate);
        world.streams[0].deaf_at = Some(300.0);
        let server = Server::start(world, []).await;
        let _watched = server.watch(0, Visitor(1)).await.unwrap();
        until(1100.0).await;
        let room = server.audit(0);
        assert_eq!((room.missing, room.gaps, room.coverage), (0, 0, Some(Coverage::Partial)), "{rate} a second");
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_that_goes_deaf_just_before_the_end_does_not_make_the_room_complete() {
    for never_says_over in [false, true] {
        let mut world = World::standard();
        world.stream(0.0..100.0);
        world.streams[0].said = vec![1.0, 2.0, 97.0, 98.0, 99.0];
        world.streams[0].deaf_at = Some(96.0);
        world.streams[0].never_says_over = never_says_over;
        let server = Server::start(world, [video(0)]).await;
        until(600.0).await;
        assert_eq!((server.audit(0).coverage, server.audit(0).missing), (Some(Coverage::Replay), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_ends_during_a_pause_gets_a_gap_though_its_chat_goes_on_answering() {
    let mut world = World::standard();
    world.chat(0.0..200.0, 1.0);
    world.streams[0].never_says_over = true;
    world.troubles = vec![(100.0..102.0, Trouble::TooManyRequests(200))];
    let server = Server::start(world, [video(0)]).await;
    until(1000.0).await;
    let room = server.audit(0);
    assert_eq!((room.gaps, room.coverage, room.missing), (1, Some(Coverage::Replay), 0));
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_was_left_while_live_is_filled_for_the_next_visitor() {
    let mut world = World::standard();
    world.chat(0.0..1000.0, 2.0);
    let server = Server::start(world, []).await;
    drop(server.watch(0, Visitor(1)).await.unwrap());
    until(2000.0).await;
    let _later = server.watch(0, Visitor(2)).await.unwrap();
    until(2002.0).await;
    assert_eq!(server.state(0), RoomState::Replay);
    until(2030.0).await;
    assert_eq!((server.state(0), server.audit(0).coverage), (RoomState::Ended, Some(Coverage::Replay)));
}

#[tokio::test(start_paused = true)]
async fn viewers_of_a_room_that_lacks_its_replay_have_it_asked_for_every_ten_minutes_at_most() {
    let mut world = World::standard();
    world.chat(-100.0..100.0, 2.0);
    world.streams[0].replay_from = Some(1500.0);
    let server = Server::start(world, []).await;
    let watched = server.watch(0, Visitor(1)).await.unwrap();
    until(120.0).await;
    drop(watched);
    for time in (120..2100).step_by(30) {
        until(time.into()).await;
        let _watched = server.watch(0, Visitor(1)).await.unwrap();
        until(f64::from(time) + 10.0).await;
        assert_eq!(server.state(0), RoomState::Ended);
    }
    let lookups: Vec<f64> = server.youtube.times(Asked::Lookup(0)).into_iter().filter(|time| *time < 1900.0).collect();
    assert!(lookups.len() == 4 && lookups[1..].windows(2).all(|pair| pair[1] - pair[0] >= 600.0), "{lookups:?}");
    assert_eq!(server.audit(0).coverage, Some(Coverage::Replay));
}

#[tokio::test(start_paused = true)]
async fn a_not_found_that_no_page_confirms_ends_no_room() {
    let mut world = World::standard();
    world.chat(0.0..30.0, 1.0);
    world.streams[0].on_air.end = 900.0;
    world.say(0, 500.0..900.0, |_| 1.0);
    world.troubles = vec![(100.0..450.0, Trouble::NotFound), (100.0..450.0, Trouble::PagesTooManyRequests)];
    let server = Server::start(world, []).await;
    let _watched = server.watch(0, Visitor(1)).await.unwrap();
    until(1000.0).await;
    assert!(!server.youtube.times(Asked::Page(0)).is_empty());
    assert_eq!(server.log.inspect(video_id(0), |record, _| record.ending), Some(Some(Ending::Finished)));
    assert_eq!(server.audit(0).coverage, Some(Coverage::Live));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_room_is_live_once_its_channels_check_has_seen_that() {
    let mut world = World::standard();
    world.chat(100.0..600.0, 1.0);
    world.streams[0].opens = 0.0;
    world.troubles = vec![(30.0..600.0, Trouble::LookupsFail), (30.0..600.0, Trouble::PagesTooManyRequests)];
    let server = Server::start(world, [channel(0)]).await;
    until(110.0).await;
    assert_eq!(server.state(0), RoomState::Upcoming);
    until(122.0).await;
    assert_eq!(server.state(0), RoomState::Live);
}

#[tokio::test(start_paused = true)]
async fn a_panic_stays_in_its_room() {
    let mut world = World::standard();
    let chats = [(); 2].map(|()| world.chat(0.0..100.0, 1.0));
    world.troubles = vec![(20.0..25.0, Trouble::Panic)];
    let server = Server::start(world, []).await;
    let _watched = server.watch_all(chats, Visitor(1)).await;
    until(26.0).await;
    assert_eq!(
        (server.error(0).map(|error| error.code), server.state(1)),
        (Some(ErrorCode::Internal), RoomState::Live)
    );
    let _again = server.watch(0, Visitor(1)).await.unwrap();
    until(120.0).await;
    assert_eq!(chats.map(|chat| server.audit(chat).missing), [0, 0]);
}
