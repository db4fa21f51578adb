//! A node that has lost touch says so, and takes everything up again when it is back.

use harness::{Postgres, eventually, wait_until};

use crate::support::{Cluster, id, room};

/// Nodes can then renew their leases, and cannot read what the others store.
const HIDE_COMMITS: &str = "alter table commits rename to hidden";
const SHOW_COMMITS: &str = "alter table hidden rename to commits";

async fn until_readiness(cluster: &Cluster, number: usize, status: u16) {
    let api = cluster.api(number);
    wait_until("a change of readiness", async || api.get("/readyz").await.status == status).await;
}

#[tokio::test]
async fn a_node_that_cannot_read_is_unready_and_passes_no_verdict_on_rooms_keys_or_follows() {
    let Some(postgres) = Postgres::shared() else { return };
    let cluster = Cluster::start_on(postgres.new_database(), 0, "").await;
    let stranger = cluster.api(0).bearer("a key that another node may have made");
    cluster.admin(0).get("/v1/rooms").await.ok();
    postgres.sql(&cluster.url, HIDE_COMMITS);
    until_readiness(&cluster, 0, 503).await;
    for listing in ["/v1/rooms", "/v1/messages?q=word"] {
        cluster.admin(0).get(listing).await.assert_error(503, "SERVER_BUSY");
    }
    stranger.get("/openapi.json").await.assert_error(503, "SERVER_BUSY");
    cluster.admin(0).get("/v1/keys").await.assert_error(503, "SERVER_BUSY");
    cluster.admin(0).send("DELETE", &format!("/v1/follows/{}", id(0)), "").await.assert_error(503, "SERVER_BUSY");

    postgres.sql(&cluster.url, SHOW_COMMITS);
    until_readiness(&cluster, 0, 200).await;
    stranger.get("/openapi.json").await.assert_error(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn a_room_that_comes_to_a_node_while_it_cannot_read_is_polled_once_it_can() {
    let Some(postgres) = Postgres::shared() else { return };
    let mut cluster = Cluster::start_on(postgres.new_database(), 1, "").await;
    cluster.admin(0).follow(&id(0)).await;
    cluster.videos[0].say("before");
    cluster.videos[0].wait_acknowledged().await;
    let holder = cluster.holder().await;
    let fence = || postgres.sql(&cluster.url, "select fence from leases where work like 'room %'");
    let first = fence();

    postgres.sql(&cluster.url, HIDE_COMMITS);
    for number in 0..3 {
        until_readiness(&cluster, number, 503).await;
    }
    cluster.nodes[holder].kill().await;
    eventually("the lease to move", async || Some(fence()).filter(|fence| *fence != first)).await;
    let heard = r#"select count(*) from notes join leases using (node, work) where body like '{"held":"%' and work like 'room %'"#;
    wait_until("the new holder to know", async || postgres.sql(&cluster.url, heard) == "1").await;

    postgres.sql(&cluster.url, SHOW_COMMITS);
    cluster.videos[0].say("after");
    cluster.videos[0].wait_fetched().await;
}

#[tokio::test]
async fn the_room_of_a_node_that_alone_cannot_read_goes_to_another() {
    let Some(postgres) = Postgres::shared() else { return };
    let mut cluster = Cluster::start_on(postgres.new_database(), 1, "").await;
    let url = cluster.url.clone();
    postgres.sql(
        &url,
        "create role stalling login superuser; grant usage on schema chatspool to stalling;
         grant all on all tables in schema chatspool to stalling; grant all on all sequences in schema chatspool to stalling;
         revoke select on commits from stalling",
    );
    for node in &mut cluster.nodes {
        node.terminate().await;
    }
    cluster.url = url.replace("postgres@", "stalling@");
    cluster.nodes[0] = cluster.start_node(0).await;
    let _first = cluster.api(0).stream(&room(0)).await;
    cluster.url.clone_from(&url);
    cluster.nodes[1] = cluster.start_node(1).await;
    let mut stream = cluster.api(1).stream(&room(0)).await;

    postgres.sql(&url, "alter role stalling nosuperuser");
    until_readiness(&cluster, 0, 503).await;
    cluster.videos[0].say("meanwhile");
    let has_moved = async || cluster.admin(1).get("/v1/status").await.ok()["pollers"] == 1;
    wait_until("the room to move", has_moved).await;
    assert_eq!(stream.texts(1).await, ["meanwhile"]);
    // It has been renewing all along.
    assert_eq!(postgres.sql(&url, "select count(*) from nodes where profile like '%\"is_stalled\":true%'"), "1");

    postgres.sql(&url, "alter role stalling superuser");
    until_readiness(&cluster, 0, 200).await;
    cluster.wait_for_nodes(1, 2).await;
}

#[tokio::test]
async fn the_streams_of_a_node_that_the_others_have_forgotten_are_counted_again() {
    let Some(postgres) = Postgres::shared() else { return };
    let cluster = Cluster::start_on(postgres.new_database(), 1, "--max-client-streams 1").await;
    let _stream = cluster.api(0).stream(&room(0)).await;
    // As the others do to a node that has been frozen for a minute.
    postgres.sql(&cluster.url, "delete from nodes; delete from notes; delete from streams");
    let counted = async || postgres.sql(&cluster.url, "select sum(count) from streams") == "1";
    wait_until("the stream to be counted again", counted).await;
    cluster.api(1).refused(&room(0)).await.assert_error(429, "TOO_MANY_STREAMS");
}
