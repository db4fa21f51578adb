//! Promoting a standby that lags loses commits, and must be announced as a restore.

use harness::{Api, eventually};

use super::Cluster;
use crate::world::World;

pub async fn promote_a_standby_that_lags(world: &World, cluster: &Cluster) {
    let video = world.youtube.live("lostTail000");
    let api = Api::new(cluster.address);
    let mut database = cluster.database.write().await;
    let mut stream = api.stream("videoId=lostTail000").await;
    let epoch = stream.init().await["epoch"].clone();
    video.say("replicated");
    stream.messages(1).await;
    database.stop_standby().await;
    video.say("not replicated");
    let lost_id = stream.messages(1).await[0].id.clone().unwrap();

    world.note("a standby that lags is promoted");
    database.crash().await;
    database.start_standby().await;
    database.promote().await;
    video.say("afterwards");
    stream.rest().await;

    let api = api.header("last-event-id", &lost_id);
    let reopen = async || {
        let response = api.open("GET", "/v1/stream?videoId=lostTail000", "").await;
        let mut stream = harness::Events::new(response.error_for_status().ok()?);
        let init = stream.event().await?.data;
        (init["epoch"] != epoch).then_some(stream)
    };
    let mut stream = eventually("a stream with a new epoch", reopen).await;
    let mut texts = Vec::new();
    while texts.last().is_none_or(|text| text != "afterwards") {
        texts.extend(stream.texts(1).await);
    }
    world.note(&format!("a viewer of the lost history got a new epoch, and then {texts:?}"));
    if !texts.iter().any(|text| text == "<gap>") {
        world.violation("no gap marks the restore".into());
    }
}
