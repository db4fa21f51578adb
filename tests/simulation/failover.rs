//! Three nodes, of which some die, stop, are cut off or blocked, or stall: they renew their leases, and cannot reach the
//! store.

use std::sync::{Arc, Mutex};

use chatspool::{
    cluster::{Coordinator, Turn, Work},
    demand::Demand,
    model::RoomState,
};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::{
    audit::longest_wait,
    nodes::Nodes,
    server::{Visitor, channel, video},
    world::{Trouble, World, now, timestamp, until, video_id},
    youtube::Asked,
};

const CHATS: usize = 12;

fn busy_chats(seed: u64) -> World {
    let mut world = World::new(seed, 200);
    world.chats(CHATS, 0.0..600.0, 10.0);
    world
}

fn assert_whole(nodes: &Nodes) {
    assert_eq!(nodes[0].losses(0..CHATS), (0, 0));
    for chat in 0..CHATS {
        let stored = nodes.database.log.inspect(video_id(chat), |room, _| room.last_message_at).flatten();
        assert!(stored > Some(timestamp(now() - 5.0)), "{chat} has stalled");
    }
}

fn holders(nodes: &Nodes) -> Vec<Option<usize>> {
    (0..CHATS).map(|chat| nodes.holder(chat)).collect()
}

fn longest_pause(nodes: &Nodes, from: f64, to: f64) -> f64 {
    (0..CHATS).map(|chat| longest_wait(&nodes.times(Asked::Chat(chat)), from, to)).fold(0.0, f64::max)
}

#[tokio::test(start_paused = true)]
async fn a_dead_nodes_chats_are_polled_again_within_8_seconds_and_nothing_is_lost() {
    for seed in 0..10 {
        let nodes = Nodes::start(busy_chats(seed), (0..CHATS).map(channel)).await;
        until(30.0 + seed as f64 * 1.1).await;
        assert_eq!(nodes.pollers(), [4, 4, 4]);
        nodes.kill(0).await;
        until(70.0).await;
        assert_eq!(nodes.pollers()[1..], [6, 6]);
        assert!(longest_pause(&nodes, 20.0, 60.0) < 8.0, "{}", longest_pause(&nodes, 20.0, 60.0));
        assert_whole(&nodes);
        nodes.stop(1).await;
        nodes.stop(2).await;
    }
}

#[tokio::test(start_paused = true)]
async fn restarting_every_node_in_turn_pauses_no_chat_and_the_work_spreads_again() {
    let mut nodes = Nodes::start(busy_chats(1), (0..CHATS).map(video)).await;
    for number in 0..3 {
        until(30.0 + 4.0 * number as f64).await;
        nodes.stop(number).await;
        until(now() + 2.0).await;
        nodes.start_again(number).await;
    }
    until(90.0).await;
    assert_eq!(nodes.pollers(), [4, 4, 4]);
    assert!(longest_pause(&nodes, 20.0, 90.0) < 3.0, "{}", longest_pause(&nodes, 20.0, 90.0));
    assert_eq!(nodes.database.fenced(), 0);
    assert_whole(&nodes);
}

#[tokio::test(start_paused = true)]
async fn a_room_outlives_the_node_of_its_only_viewer_by_the_grace_period() {
    let nodes = Nodes::start(busy_chats(1), []).await;
    let _viewer = nodes[0].watch(0, Visitor(1)).await.unwrap();
    assert_eq!(nodes.holder(0), Some(0));
    until(10.0).await;
    nodes.stop(0).await;
    until(200.0).await;
    let polls = nodes.times(Asked::Chat(0));
    assert!(longest_wait(&polls, 0.0, 100.0) < 3.0);
    assert!((98.0..101.0).contains(polls.last().unwrap()), "{polls:?}");
    assert_eq!(nodes.holder(0), None);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_cut_off_says_paused_and_stores_nothing_of_what_it_polled_meanwhile() {
    let nodes = Nodes::start(busy_chats(1), []).await;
    let _cut_off = nodes[0].watch_all(0..CHATS, Visitor(1)).await;
    let _others = nodes[1].watch_all(0..CHATS, Visitor(2)).await;
    let mut statuses = nodes[0].recorder.statuses();
    until(30.0).await;
    nodes.cut(0, true);
    until(50.0).await;
    assert!((0..CHATS).all(|chat| nodes[0].state(chat) == RoomState::Paused));
    assert!((0..CHATS).all(|chat| nodes[1].state(chat) == RoomState::Live));
    nodes.cut(0, false);
    until(90.0).await;
    assert!(nodes.database.fenced() > 0);
    assert!((0..CHATS).all(|chat| nodes[0].state(chat) == RoomState::Live));
    while let Ok((video, status)) = statuses.try_recv() {
        assert!(!status.is_closed, "{video}: {status:?}");
    }
    assert_eq!(nodes.pollers(), [4, 4, 4]);
    assert_whole(&nodes);
}

#[tokio::test(start_paused = true)]
async fn what_is_polled_while_the_database_is_away_is_stored_afterwards() {
    let nodes = Nodes::start(busy_chats(1), (0..CHATS).map(channel)).await;
    until(30.0).await;
    let _viewers = nodes[2].watch_all(0..CHATS, Visitor(1)).await;
    let before = holders(&nodes);
    (0..3).for_each(|number| nodes.cut(number, true));
    nodes.database.crash();
    until(33.0).await;
    assert!((0..CHATS).all(|chat| nodes[2].state(chat) == RoomState::Paused));
    assert_eq!(nodes[1].watch(0, Visitor(2)).await.err().unwrap().code.status(), 503);
    for number in 0..3 {
        until(150.0 + 2.0 * number as f64).await;
        nodes.cut(number, false);
    }
    until(200.0).await;
    assert!((0..CHATS).all(|chat| nodes[2].state(chat) == RoomState::Live));
    assert_eq!(holders(&nodes), before);
    assert_whole(&nodes);
}

#[tokio::test(start_paused = true)]
async fn a_throttled_node_hands_over_one_room_in_five_seconds_and_gets_none_for_five_minutes() {
    let troubles = [(30.0..100.0, Trouble::TooManyRequests(60))];
    let nodes = Nodes::start_troubled(busy_chats(1), (0..CHATS).map(video), &troubles).await;
    let mut kept = Vec::new();
    for second in [29.0, 34.0, 39.0, 44.0, 49.0, 54.0, 385.0, 520.0] {
        until(second).await;
        kept.push(nodes.pollers()[0]);
    }
    assert_eq!(kept, [4, 4, 3, 2, 1, 0, 0, 4]);
    assert!((0..CHATS).all(|chat| nodes[0].audit(chat).lost_in_silence == 0));
}

#[tokio::test(start_paused = true)]
async fn no_room_moves_when_youtube_fails_every_node() {
    let mut world = busy_chats(1);
    world.troubles = vec![(30.0..120.0, Trouble::Outage)];
    let nodes = Nodes::start(world, (0..CHATS).map(video)).await;
    until(29.0).await;
    let before = holders(&nodes);
    until(200.0).await;
    assert_eq!(holders(&nodes), before);
}

#[tokio::test(start_paused = true)]
async fn a_task_runs_on_one_node_at_a_time_and_moves_within_8_seconds() {
    let nodes = Nodes::start(World::standard(), []).await;
    let events = Arc::new(Mutex::new(Vec::new()));
    for (number, member) in nodes.members.iter().enumerate() {
        let node = member.node.clone();
        let events = events.clone();
        tokio::spawn(async move {
            let note = |what| events.lock().unwrap().push((number, what, now()));
            let task = |Turn { stop, .. }| {
                note("began");
                stop.cancelled_owned().map(|()| note("ended")).boxed()
            };
            node.run(Work::output("bot"), &CancellationToken::new(), &task).await;
        });
    }
    until(20.0).await;
    nodes.cut(0, true);
    until(40.0).await;
    nodes.cut(0, false);
    until(60.0).await;
    let events = events.lock().unwrap();
    assert!(matches!(events[..], [(0, "began", _), (0, "ended", _), (1, "began", at)] if at < 28.0), "{events:?}");
}

#[tokio::test(start_paused = true)]
async fn the_chats_of_a_node_that_alone_has_stalled_move_within_8_seconds_and_nothing_is_lost() {
    for seed in 0..5 {
        let nodes = Nodes::start(busy_chats(seed), (0..CHATS).map(video)).await;
        let _viewers = nodes[1].watch_all(0..CHATS, Visitor(1)).await;
        let stalled_at = 30.0 + seed as f64 * 0.3;
        until(stalled_at).await;
        nodes.members[0].link.set_stalled(true);
        for later in [8.0, 30.0] {
            until(stalled_at + later).await;
            assert!((0..CHATS).all(|chat| nodes[1].state(chat) == RoomState::Live && nodes.holder(chat) != Some(0)));
            assert_whole(&nodes);
        }
        nodes.members[0].link.set_stalled(false);
        until(100.0).await;
        assert_eq!(nodes.pollers(), [4, 4, 4]);
        assert!(longest_pause(&nodes, 20.0, 100.0) < 8.0);
        assert_whole(&nodes);
        nodes.stop_all().await;
    }
}

#[tokio::test(start_paused = true)]
async fn nodes_that_stall_together_keep_their_chats_and_store_them_afterwards() {
    let nodes = Nodes::start(busy_chats(1), (0..CHATS).map(video)).await;
    until(29.0).await;
    let before = holders(&nodes);
    for (time, is_stalled) in [(30.0, true), (90.0, false)] {
        for (number, member) in nodes.members.iter().enumerate() {
            until(time + number as f64 * 0.5).await;
            member.link.set_stalled(is_stalled);
        }
    }
    until(120.0).await;
    assert_eq!((holders(&nodes), nodes.database.fenced()), (before, 0));
    assert_whole(&nodes);
}
