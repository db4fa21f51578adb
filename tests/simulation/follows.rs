//! Many follows on a short budget, and what they say when they are not served.

use chatspool::{
    model::{ErrorCode, RoomState},
    record::{FollowState, Problems},
    store::{Change, Log},
};

use crate::{
    server::{OWNER, Server, channel, video},
    world::{Trouble, World, until, video_id},
    youtube::Asked,
};

#[tokio::test(start_paused = true)]
async fn two_hundred_handles_are_all_checked_within_45_seconds() {
    let server = Server::start(World::standard(), (0..200).map(channel)).await;
    until(45.0).await;
    assert_eq!(server.follows_in(FollowState::Waiting), 200);
}

#[tokio::test(start_paused = true)]
async fn a_thousand_channels_are_checked_in_turn_after_a_restart_and_nobody_is_blamed() {
    let mut server = Server::start(World::standard(), (0..1000).map(channel)).await;
    until(210.0).await;
    server.restart(220.0).await;
    for second in (230..=330).step_by(20) {
        until(second.into()).await;
        assert!(server.recorder.follows.list().iter().all(|follow| follow.error.is_none()));
        assert_eq!(server.recorder.problems(), Problems::default());
    }
    assert_eq!(server.follows_in(FollowState::Waiting), 1000);
    until(600.0).await;
    // A round is a thousand streams tabs and two hundred Videos tabs, at ten a second.
    assert!((0..1000).all(|number| server.longest_wait(Asked::Channel(number), 220.0, 600.0) < 123.0));
}

#[tokio::test(start_paused = true)]
async fn checks_that_fail_beside_a_healthy_chat_are_a_problem_until_they_work() {
    let mut world = World::standard();
    let chat = world.chat(0.0..400.0, 1.0);
    world.troubles = vec![(30.0..200.0, Trouble::ChannelsFail)];
    let server = Server::start(world, [channel(7), video(chat)]).await;
    until(70.0).await;
    assert_eq!(server.recorder.problems(), Problems { follows_failing: true, ..Problems::default() });
    let follow = server.recorder.follows.list().remove(0);
    assert_eq!((follow.state, follow.error.unwrap().code), (FollowState::Connecting, ErrorCode::UpstreamError));
    until(262.0).await;
    assert_eq!((server.recorder.problems(), server.follows_in(FollowState::Waiting)), (Problems::default(), 1));
}

#[tokio::test(start_paused = true)]
async fn followed_streams_without_a_place_say_so_and_take_the_first_that_are_free() {
    let mut world = World::standard();
    for number in 0..70 {
        world.chat(0.0..if number < 20 { 200.0 } else { 600.0 }, 0.2);
    }
    let server = Server::start(world, (0..70).map(channel)).await;
    until(150.0).await;
    assert_eq!([FollowState::Recording, FollowState::Queued].map(|state| server.follows_in(state)), [50, 20]);
    let errors = server.recorder.follows.list().into_iter().filter_map(|follow| follow.error);
    assert_eq!(errors.filter(|error| error.message.contains("--max-rooms")).count(), 20);
    assert_eq!(server.recorder.problems(), Problems { overloaded: true, ..Problems::default() });
    until(320.0).await;
    assert!((20..70).all(|chat| server.state(chat) == RoomState::Live));
    assert_eq!(server.recorder.problems(), Problems::default());
}

#[tokio::test(start_paused = true)]
async fn a_follow_is_not_recording_while_youtube_is_down() {
    let mut world = World::standard();
    let chat = world.chat(0.0..400.0, 1.0);
    world.troubles = vec![(20.0..200.0, Trouble::Outage)];
    let server = Server::start(world, [video(chat)]).await;
    until(190.0).await;
    let follow = server.recorder.follows.list().remove(0);
    assert_eq!((follow.state, follow.error.unwrap().code), (FollowState::Connecting, ErrorCode::UpstreamError));
    until(235.0).await;
    assert_eq!((server.follows_in(FollowState::Recording), server.recorder.problems()), (1, Problems::default()));
}

#[tokio::test(start_paused = true)]
async fn unfollowing_stops_an_unwatched_room_at_once_and_a_watched_one_not_at_all() {
    let mut world = World::standard();
    let chats = [(); 2].map(|()| world.chat(0.0..400.0, 1.0));
    let server = Server::start(world, []).await;
    for chat in chats {
        server.recorder.follows.add(video(chat)).await.unwrap();
    }
    let _watched = server.watch(chats[1], OWNER).await.unwrap();
    until(20.0).await;
    for chat in chats {
        server.recorder.follows.remove(&video(chat)).await.unwrap();
    }
    until(60.0).await;
    let last_polls = chats.map(|chat| *server.youtube.times(Asked::Chat(chat)).last().unwrap());
    assert!(last_polls[0] <= 20.0 && last_polls[1] > 55.0, "{last_polls:?}");
}

#[tokio::test(start_paused = true)]
async fn premieres_are_looked_for_at_every_fifth_check() {
    let server = Server::start(World::standard(), (0..100).map(channel)).await;
    until(3600.0).await;
    for number in 0..100 {
        assert!(server.longest_wait(Asked::Premieres(number), 400.0, 3600.0) < 330.0);
        assert!(server.youtube.times(Asked::Premieres(number)).len() <= 12);
    }
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_was_switched_off_is_picked_up_again_though_retention_has_removed_from_it() {
    let mut world = World::standard();
    world.chat(0.0..5000.0, 1.0);
    world.troubles = vec![(200.0..400.0, Trouble::ChatsOff)];
    let server = Server::start(world, [video(0)]).await;
    until(100.0).await;
    let log: &dyn Log = &*server.log;
    log.commit(Change::removing(video_id(0), 10)).await.unwrap();
    until(600.0).await;
    assert_eq!(server.follows_in(FollowState::Recording), 1);
}
