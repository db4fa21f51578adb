//! Nodes that can renew their leases, and cannot read or write the store.

use chatspool::model::RoomState;

use crate::{
    failover::{CHATS, assert_whole, busy_chats, longest_pause},
    nodes::Nodes,
    server::{Visitor, video},
    world::until,
};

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
        for number in 0..3 {
            nodes.stop(number).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nodes_that_stall_together_keep_their_chats_and_store_them_afterwards() {
    let nodes = Nodes::start(busy_chats(1), (0..CHATS).map(video)).await;
    until(29.0).await;
    let holders = || (0..CHATS).map(|chat| nodes.holder(chat)).collect::<Vec<_>>();
    let before = holders();
    for (time, is_stalled) in [(30.0, true), (90.0, false)] {
        for (number, member) in nodes.members.iter().enumerate() {
            until(time + number as f64 * 0.5).await;
            member.link.set_stalled(is_stalled);
        }
    }
    until(120.0).await;
    assert_eq!((holders(), nodes.database.fenced()), (before, 0));
    assert_whole(&nodes);
}
