//! One node at a time removes old messages, whichever nodes store them.

use std::time::{Duration, SystemTime};

use fake_youtube::{Action, usec};
use harness::{Postgres, wait_until};

use crate::support::{Cluster, id, room};

const ROOMS: usize = 3;

async fn follow_all(cluster: &Cluster) {
    for video in 0..ROOMS {
        cluster.admin(video).follow(&id(video)).await;
        cluster.videos[video].wait_fetched().await;
    }
}

/// Waits until every room has reached `cursor`, and then until `is_few` accepts the number of messages in all.
async fn until_removed(cluster: &Cluster, node: usize, cursor: u64, is_few: impl Fn(u64) -> bool) {
    wait_until("old messages to go", async || {
        let listing = cluster.admin(node).get("/v1/rooms").await.ok();
        let rooms = listing["rooms"].as_array().unwrap();
        let has_all = rooms.len() == ROOMS && rooms.iter().all(|room| room["cursor"] == cursor);
        has_all && is_few(rooms.iter().map(|room| room["messages"].as_u64().unwrap()).sum())
    })
    .await;
}

#[tokio::test]
async fn retain_holds_for_the_rooms_of_all_nodes_and_outlives_the_node_that_applies_it() {
    let Some(postgres) = Postgres::shared() else { return };
    let mut cluster = Cluster::start_on(postgres.new_database(), ROOMS, "--retain 10s").await;
    let chat = |cluster: &Cluster, round: usize, age: u64| {
        for video in &cluster.videos {
            let time = usec(SystemTime::now() - Duration::from_secs(age));
            video.post_all((0..5).map(|number| Action::text(&format!("{round} {number}")).at(time)));
        }
    };
    chat(&cluster, 0, 9);
    follow_all(&cluster).await;
    until_removed(&cluster, 0, 5, |held| held == 0).await;

    let holder = "select profile::json #>> '{facts,status,name}' from nodes join leases on id = node where work = 'chore retention'";
    let holder = postgres.sql(&cluster.url, holder);
    let dead = (0..3).find(|node| holder.ends_with(&format!(":{}", cluster[*node].address().port()))).unwrap();
    cluster.nodes[dead].kill().await;
    chat(&cluster, 1, 0);
    until_removed(&cluster, dead + 1, 10, |held| held == 0).await;
    let mut stream = cluster.api(dead + 2).stream(&format!("{}&after=2", room(0))).await;
    assert_eq!(stream.init().await["missed"], 8);
    cluster.videos[0].say("fresh");
    assert_eq!(stream.messages(1).await[0].cursor(), 11);
}

#[tokio::test]
async fn max_store_size_counts_what_all_nodes_store() {
    let Some(cluster) = Cluster::start(ROOMS, "--max-store-size 200KiB").await else { return };
    follow_all(&cluster).await;
    // Text that hardly compresses. Each room alone would fit.
    let mut random = fastrand::Rng::with_seed(1);
    let mut long = || Action::text(&(0..2200).map(|_| random.char('#'..='~')).collect::<String>());
    for video in &cluster.videos {
        video.post_all((0..60).map(|_| long()));
    }
    for node in 0..3 {
        until_removed(&cluster, node, 60, |held| (50..120).contains(&held)).await;
    }
}
