//! Work that one node has claimed spreads to the others, and is done only once.

use chatspool::{model::Target, record::FollowState};

use crate::{
    nodes::Nodes,
    server::{OWNER, Server, Visitor, channel, video},
    world::{Trouble, World, now, until, video_id},
    youtube::Asked,
};

fn chats(count: usize) -> World {
    let mut world = World::standard();
    world.chats(count, 0.0..600.0, 2.0);
    world
}

/// The first node has claimed all work by the time that the others start.
async fn start_one_first(world: World, follows: impl IntoIterator<Item = Target>, others_at: f64) -> Nodes {
    let mut nodes = Nodes::start(world, []).await;
    nodes.stop_all().await;
    nodes.follows = follows.into_iter().collect();
    nodes.start_again(0).await;
    until(others_at).await;
    nodes.start_again(1).await;
    nodes.start_again(2).await;
    nodes
}

async fn time_until(server: &Server, state: FollowState, count: usize) -> f64 {
    while server.follows_in(state) < count {
        assert!(now() < 400.0, "only {} are {state:?}", server.follows_in(state));
        until(now() + 1.0).await;
    }
    now()
}

fn stored_rooms(nodes: &Nodes, count: usize) -> usize {
    (0..count).filter(|chat| nodes.database.log.inspect(video_id(*chat), |room, _| !room.deleted) == Some(true)).count()
}

#[tokio::test(start_paused = true)]
async fn three_nodes_fill_their_places_as_soon_as_one_server_fills_its_own() {
    let server = Server::start(chats(54), (0..54).map(video)).await;
    let alone = time_until(&server, FollowState::Recording, 50).await;
    server.recorder.shut_down().await;

    let nodes = start_one_first(chats(160), (0..160).map(video), 0.5).await;
    let together = time_until(&nodes[0], FollowState::Recording, 150).await;
    assert!(together < alone + 5.0, "{together} s against {alone}");
}

#[tokio::test(start_paused = true)]
async fn no_chat_that_is_being_recorded_loses_its_place_to_one_that_waits() {
    for others_at in [0.5, 20.0, 100.0] {
        let nodes = start_one_first(chats(160), (0..160).map(video), others_at).await;
        until(300.0).await;
        assert_eq!(nodes.pollers(), [50, 50, 50]);
        assert_eq!((stored_rooms(&nodes, 160), nodes[0].losses(0..160)), (150, (0, 0)), "{others_at}");
        nodes.stop_all().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_throttled_node_keeps_its_chats_if_the_others_have_no_place_for_them() {
    let troubles = [(100.0..110.0, Trouble::TooManyRequests(20))];
    let nodes = Nodes::start_troubled(chats(150), (0..150).map(video), &troubles).await;
    until(160.0).await;
    assert_eq!(nodes.pollers(), [50, 50, 50]);
}

#[tokio::test(start_paused = true)]
async fn a_throttled_node_keeps_its_watched_chats_if_the_others_have_places_only_for_follows() {
    let troubles = [(300.0..310.0, Trouble::TooManyRequests(20))];
    let nodes = Nodes::start_troubled(chats(150), [], &troubles).await;
    let mut viewers = Vec::new();
    for chat in 0..150 {
        viewers.push(nodes[1].watch(chat, Visitor(OWNER.0 + 1 + chat as u64)).await.unwrap());
    }
    until(299.0).await;
    assert_eq!(nodes.pollers(), [50, 50, 50]);
    until(360.0).await;
    assert_eq!(nodes.pollers(), [50, 50, 50]);
}

#[tokio::test(start_paused = true)]
async fn three_nodes_share_the_first_round_of_channel_checks() {
    let server = Server::start(World::standard(), (0..200).map(channel)).await;
    let alone = time_until(&server, FollowState::Waiting, 200).await;
    server.recorder.shut_down().await;

    let nodes = start_one_first(World::standard(), (0..200).map(channel), 0.5).await;
    let together = time_until(&nodes[0], FollowState::Waiting, 200).await;
    assert!(together < alone / 2.0, "{together} s against {alone}");
}

#[tokio::test(start_paused = true)]
async fn one_node_asks_when_a_stream_began_and_ended_and_another_does_if_it_dies() {
    let mut world = World::standard();
    let chats = [(); 6].map(|()| world.chat(0.0..500.0, 0.5));
    let mut nodes = Nodes::start(world, chats.map(video)).await;
    // After a restart every node finds the rooms that have no end yet.
    for number in 0..3 {
        until(10.0 + number as f64 * 10.0).await;
        nodes.stop(number).await;
        nodes.start_again(number).await;
    }
    until(490.0).await;
    let dater = nodes.holder_of("chore dating").unwrap();
    for chat in chats {
        assert_eq!(
            (nodes.times(Asked::Player(chat)).len(), nodes[dater].youtube.times(Asked::Player(chat)).len()),
            (1, 1)
        );
    }
    nodes.kill(dater).await;
    until(900.0).await;
    for chat in chats {
        assert!(nodes.database.log.inspect(video_id(chat), |room, _| room.ended_at).flatten().is_some());
        assert!(nodes.times(Asked::Player(chat)).len() <= 2);
    }
}
