//! Streams whose chat is switched off.

use chatspool::store::Log;
use serde_json::json;

use super::setup::{Setup, status};
use crate::{
    nodes::Nodes,
    server::{channel, video},
    world::{Trouble, World, until, video_id},
    youtube::Asked,
};

/// It has a waiting room from the start, and is on air from 1,000 s to 4,600 s.
fn stream_without_chat() -> World {
    let mut world = World::new(1, 200);
    world.stream(1000.0..4600.0);
    world.streams[0].opens = 0.0;
    world.troubles.push((0.0..f64::INFINITY, Trouble::ChatsOff));
    world
}

#[tokio::test(start_paused = true)]
async fn it_is_announced_within_a_check_of_its_channel_or_two_minutes_for_a_lookup_in_two_minutes() {
    for (target, delay) in [(channel(0), 62.0), (video(0), 122.0)] {
        let setup = Setup::new(stream_without_chat(), |_| status(200)).await;
        setup.put("a", json!({ "url": "http://127.0.0.1/hook", "targets": [target] })).await;
        until(5000.0).await;
        assert_eq!(setup.delivered("type"), ["stream.live", "stream.ended"]);
        for (post, time) in setup.posts().iter().zip([1000.0, 4600.0]) {
            assert!((time..time + delay).contains(&post.at), "{target}: {}", post.at);
        }
        let lookups = setup.server.youtube.times(Asked::Lookup(0)).len();
        assert!(lookups <= 5000 / 120 + 6, "{lookups}");
        setup.outputs.shut_down().await;
        setup.server.recorder.shut_down().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_marks_its_start_and_its_end_once_though_a_node_dies() {
    let nodes = Nodes::start(stream_without_chat(), [channel(0)]).await;
    until(2000.0).await;
    nodes.kill(nodes.holder(0).unwrap()).await;
    until(5000.0).await;
    let runs = nodes.database.log.runs(video_id(0), 0, 10).await.unwrap();
    assert_eq!(runs.iter().map(|run| (run.went_live, run.ended)).collect::<Vec<_>>(), [(true, false), (false, true)]);
}
