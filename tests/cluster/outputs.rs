//! An output runs on one node, whichever polls its chat.

use serde_json::json;

use crate::{
    receiver::Receiver,
    support::{Cluster, id},
};

#[tokio::test]
async fn an_output_sends_each_event_once_through_a_restart_of_every_node() {
    let Some(mut cluster) = Cluster::start(1, "").await else { return };
    let mut receiver = Receiver::start().await;
    let settings = json!({ "url": receiver.url(), "events": ["live", "chat"], "targets": [id(0)] });
    cluster.admin(0).send("PUT", "/v1/outputs/hook", settings.to_string()).await.ok();
    assert_eq!(receiver.events(1).await, ["stream.live"]);
    for number in 0..3 {
        cluster.videos[0].say("before");
        assert_eq!(receiver.events(1).await, ["before"]);
        cluster.nodes[number].terminate().await;
        cluster.videos[0].say("meanwhile");
        assert_eq!(receiver.events(1).await, ["meanwhile"]);
        cluster.nodes[number] = cluster.start_node(number).await;
    }
}
