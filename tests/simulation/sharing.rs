//! Three nodes that are all well: they share the work, and give the answers that one server would.

use chatspool::{
    demand::Demand,
    model::{Coverage, ErrorCode, RoomState},
    record::FollowState,
};
use futures_util::stream;

use crate::{
    nodes::Nodes,
    server::{OUT_OF_QUOTA, OWNER, Visitor, channel, video},
    world::{World, now, until, video_id},
    youtube::Asked,
};

fn quiet_chats(count: usize) -> World {
    let mut world = World::standard();
    world.chats(count, 0.0..3000.0, 0.2);
    world
}

#[tokio::test(start_paused = true)]
async fn three_nodes_record_three_times_the_chats_of_one_even_if_they_start_one_by_one() {
    let mut nodes = Nodes::start(quiet_chats(150), (0..150).map(video)).await;
    nodes.stop(1).await;
    nodes.stop(2).await;
    for number in 1..3 {
        until(100.0 * number as f64).await;
        nodes.start_again(number).await;
    }
    until(400.0).await;
    assert_eq!(nodes.pollers(), [50, 50, 50]);
    for server in nodes.servers() {
        assert_eq!(server.follows_in(FollowState::Recording), 150);
        server.assert_budget_held();
    }
}

#[tokio::test(start_paused = true)]
async fn viewers_of_one_node_fill_the_places_of_all_and_the_owner_still_comes_first() {
    // The followed ones are all on one node, which is then as loaded as the others and has nothing to give way.
    let mut nodes = Nodes::start(quiet_chats(153), []).await;
    nodes.stop(1).await;
    nodes.stop(2).await;
    for chat in 0..50 {
        nodes[0].recorder.follows.add(video(chat)).await.unwrap();
    }
    until(now() + 30.0).await;
    nodes.start_again(1).await;
    nodes.start_again(2).await;
    let mut viewers = Vec::new();
    for chat in 50..150 {
        viewers.push(nodes[0].watch(chat, Visitor(chat as u64)).await.unwrap());
    }
    until(now() + 30.0).await;
    assert_eq!(nodes.pollers(), [50, 50, 50]);
    assert_eq!(nodes[1].watch(150, Visitor(150)).await.err().unwrap().code, ErrorCode::ServerBusy);

    viewers.extend(nodes[2].watch_all(151..153, OWNER).await);
    until(now() + 10.0).await;
    assert_eq!(nodes[2].follows_in(FollowState::Recording), 50);
    assert_eq!((50..150).filter(|chat| nodes[0].state(*chat) == RoomState::Live).count(), 98);
}

#[tokio::test(start_paused = true)]
async fn a_followed_channel_is_checked_once_a_minute_and_the_checks_are_spread() {
    let mut world = World::standard();
    let chat = world.chat(200.0..400.0, 1.0);
    let nodes = Nodes::start(world, (0..30).map(channel)).await;
    until(100.0).await;
    let before: Vec<_> = nodes.servers().map(|server| server.youtube.requests.lock().unwrap().len()).collect();
    until(300.0).await;
    let listed: Vec<_> = nodes.servers().map(|server| format!("{:?}", server.recorder.follows.list())).collect();
    assert!(listed.iter().all(|list| *list == listed[0]));
    assert_eq!(nodes[1].follows_in(FollowState::Recording), 1);

    until(700.0).await;
    for number in 0..30 {
        let checks = nodes.times(Asked::Channel(number)).into_iter().filter(|time| *time > 100.0).count();
        assert!((9..=10).contains(&checks), "{number}: {checks}");
    }
    for (server, before) in nodes.servers().zip(before) {
        assert!(server.youtube.requests.lock().unwrap().len() - before > 80);
        assert_eq!(server.follows_in(FollowState::Waiting), 30);
    }
    assert_eq!(nodes[0].audit(chat).missing, 0);
}

#[tokio::test(start_paused = true)]
async fn a_follow_that_is_added_on_one_node_and_removed_on_another_holds_on_all() {
    let nodes = Nodes::start(quiet_chats(1), []).await;
    nodes[0].recorder.follows.add(video(0)).await.unwrap();
    until(5.0).await;
    assert!(nodes.servers().all(|server| server.follows_in(FollowState::Recording) == 1));

    assert!(nodes[1].recorder.delete(video_id(0)).await.is_ok());
    until(100.0).await;
    assert!(nodes.servers().all(|server| server.recorder.follows.list().is_empty()));
    assert_eq!(nodes.database.log.inspect(video_id(0), |room, _| room.deleted), Some(true));
    assert!(nodes.times(Asked::Lookup(0)).iter().all(|time| *time < 5.0));
}

#[tokio::test(start_paused = true)]
async fn one_nodes_follow_flag_holds_on_all_for_as_long_as_that_node_runs() {
    let mut nodes = Nodes::start(quiet_chats(1), []).await;
    nodes.stop(2).await;
    nodes.follows = vec![video(0)];
    nodes.start_again(2).await;
    until(5.0).await;
    assert!(nodes.servers().all(|server| server.follows_in(FollowState::Recording) == 1));
    assert!(nodes[0].recorder.follows.remove(&video(0)).await.unwrap_err().message.contains("--follow"));

    nodes.stop(2).await;
    until(10.0).await;
    assert!(nodes[0].recorder.follows.list().is_empty());
    assert_eq!(nodes.holder(0), None);
}

#[tokio::test(start_paused = true)]
async fn viewers_on_any_node_get_the_holders_states_errors_and_quota() {
    let mut world = World::standard();
    let chat = world.chat(0.0..100.0, 1.0);
    let missing = world.stream(5000.0..6000.0);
    let replay = world.replay(500);
    let nodes = Nodes::start(world, []).await;
    let mut viewers = Vec::new();
    for server in nodes.servers() {
        viewers.push(server.watch(chat, Visitor(1)).await.unwrap());
        assert_eq!(server.state(chat), RoomState::Live);
        assert_eq!(server.watch(missing, Visitor(1)).await.err().unwrap().code, ErrorCode::VideoNotFound);
        assert_eq!(server.watch(replay, OUT_OF_QUOTA).await.err().unwrap().code, ErrorCode::QuotaExceeded);
    }
    assert_eq!(nodes.times(Asked::Lookup(chat)).len(), 1);
    assert_eq!(nodes.times(Asked::Lookup(missing)).len(), 1);
    viewers.push(nodes[2].watch(replay, Visitor(1)).await.unwrap());

    until(70.0).await;
    let activities: Vec<_> = nodes.servers().map(|server| server.recorder.activity(video_id(chat)).unwrap()).collect();
    assert!(activities.iter().all(|it| it.viewers == 3 && it.messages_per_minute == activities[0].messages_per_minute));
    assert!(activities[0].messages_per_minute > 30);
    assert_eq!(nodes[0].audit(replay).coverage, Some(Coverage::Replay));
    until(200.0).await;
    assert!(nodes.servers().all(|server| server.state(chat) == RoomState::Ended));
}

#[tokio::test(start_paused = true)]
async fn a_file_is_imported_on_any_node_unless_the_room_is_being_recorded() {
    let nodes = Nodes::start(quiet_chats(1), []).await;
    let viewer = nodes[0].watch(0, Visitor(1)).await.unwrap();
    let line = r#"{"id":"x","type":"chat","author":"Ann","message":"hi","timestamp":"2027-01-01T00:00:00.000Z"}"#;
    let import = async |number: usize| {
        nodes[number].recorder.import(video_id(0), stream::iter([Ok(line.into())]), Default::default()).await
    };
    for number in 0..3 {
        assert!(import(number).await.unwrap_err().message.contains("is being recorded"));
    }
    drop(viewer);
    until(10.0).await;
    for (number, added) in [(1, 1), (2, 0), (0, 0)] {
        assert_eq!(import(number).await.unwrap().added, added);
    }
}

#[tokio::test(start_paused = true)]
async fn viewers_who_come_and_go_add_nothing_to_one_renewal_a_second_and_node() {
    let nodes = Nodes::start(quiet_chats(1), []).await;
    let _first = nodes[1].watch(0, Visitor(1)).await.unwrap();
    until(20.0).await;
    let before = nodes.database.renewals();
    let mut crowd = std::collections::VecDeque::new();
    for number in 0..6000 {
        until(20.0 + number as f64 / 100.0).await;
        let client = std::sync::Arc::new(Visitor(number + 2)) as _;
        crowd.push_back(nodes[1].recorder.join(video_id(0), &client, chatspool::demand::Repair::Wanted).unwrap());
        crowd.drain(..crowd.len().saturating_sub(1000));
    }
    assert!(nodes.database.renewals() - before <= 3 * 61, "{}", nodes.database.renewals() - before);
}
