//! Nodes that join, serve the same, and go.

use std::process::Stdio;

use fake_youtube::{Action, Endpoint};
use futures_util::future::join_all;
use harness::{Events, Postgres, in_time, send_signal, wait_until};
use rustix::process::Signal;

use crate::support::{Cluster, chatspool, id, room};

/// Says something in a room, and reads it from each stream.
async fn round_trip(cluster: &Cluster, video: usize, streams: &mut [Events], text: &str) {
    cluster.videos[video].say(text);
    for stream in streams {
        assert_eq!(stream.texts(1).await, [text]);
    }
}

#[tokio::test]
async fn a_node_refuses_to_start_without_the_others_admin_token() {
    let Some(cluster) = Cluster::start(0, "").await else { return };
    let folder = tempfile::tempdir().unwrap();
    for (token, cause) in
        [(None, "needs CHATSPOOL_ADMIN_TOKEN"), (Some("another-token-of-a-good-length"), "the same one")]
    {
        let mut serve = chatspool(token);
        serve.args(["serve", "--listen", "127.0.0.1:0", "--database-url", &cluster.url]);
        serve.args(["--upstream-url", &cluster.youtube.url(), "--data-dir"]).arg(folder.path());
        let output = in_time("the refusal", serve.stdin(Stdio::null()).kill_on_drop(true).output()).await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{said}");
    }
    let nodes = cluster.wait_for_nodes(1, 3).await;
    assert_eq!(nodes.iter().filter(|node| node["isAnswering"] == true).count(), 1);
    let refusal = cluster.api(0).get("/v1/keys").await;
    assert!(refusal.text().contains("CHATSPOOL_ADMIN_TOKEN"), "a node has no file with the token");
    assert_eq!(cluster.api(0).get("/readyz").await.ok()["ready"], true);
}

#[tokio::test]
async fn one_node_polls_and_all_send_the_same_messages_and_the_end() {
    let Some(cluster) = Cluster::start(1, "").await else { return };
    let mut streams = join_all((0..3).map(async |number| cluster.api(number).stream(&room(0)).await)).await;
    assert_eq!(cluster.youtube.count(Endpoint::Next), 1);
    round_trip(&cluster, 0, &mut streams, "hello").await;
    for number in 0..3 {
        wait_until("every viewer to be counted", async || {
            let info = cluster.admin(number).get(&format!("/v1/rooms/{}", id(0))).await.ok();
            info["viewers"] == 3 && info["state"] == "live"
        })
        .await;
    }

    cluster.videos[0].say("last");
    cluster.videos[0].finish();
    for stream in &mut streams {
        let last = stream.expect("message").await;
        assert_eq!((last.cursor(), last.text("message")), (2, "last"));
        stream.expect("end").await;
    }
}

#[tokio::test]
async fn nodes_erase_one_at_a_time_so_that_each_message_is_counted_once() {
    let Some(cluster) = Cluster::start(1, "").await else { return };
    let mut stream = cluster.api(0).stream(&room(0)).await;
    cluster.videos[0].post_all((0..20).map(|number| Action::text(&number.to_string()).by("@ann")));
    let path = format!("/v1/authors/{}", stream.messages(20).await[0].text("authorId"));
    let erase = async |number| cluster.admin(number).send("DELETE", &path, "").await.ok()["erased"].as_u64();
    let mut counts = join_all((0..3).map(erase)).await;
    counts.sort();
    assert_eq!(counts, [0, 0, 20].map(Some));
}

#[tokio::test]
async fn follows_imports_and_deletions_on_one_node_hold_on_the_others() {
    let Some(cluster) = Cluster::start(1, "").await else { return };
    let path = format!("/v1/rooms/{}", id(0));
    cluster.videos[0].say("hello");
    cluster.admin(0).follow(&id(0)).await;
    for number in 0..3 {
        let state = async || cluster.admin(number).get("/v1/follows").await.ok()["follows"][0]["state"].clone();
        assert!(state().await.is_string());
        wait_until("the follow to record", async || state().await == "recording").await;
    }
    let mut stream = cluster.api(2).stream(&room(0)).await;
    assert_eq!(stream.texts(1).await, ["hello"]);
    let file = cluster.admin(1).get(&format!("{path}/export?format=jsonl")).await.body;
    let import = async |number| cluster.admin(number).send("POST", &format!("{path}/import"), file.clone()).await;
    for number in 0..3 {
        assert!(import(number).await.assert_error(400, "INVALID_REQUEST").text().contains("is being recorded"));
    }

    cluster.admin(1).send("DELETE", &path, "").await.ok();
    stream.rest().await;
    for number in 0..3 {
        cluster.admin(number).get(&path).await.assert_error(404, "NOT_FOUND");
        assert_eq!(cluster.admin(number).get("/v1/follows").await.ok()["follows"], serde_json::json!([]));
    }
    for (number, added) in [(2, 1), (0, 0), (1, 0)] {
        assert_eq!(import(number).await.ok()["added"], added);
    }
}

#[tokio::test]
async fn restarting_every_node_in_turn_loses_no_message_and_stores_no_gap() {
    let Some(mut cluster) = Cluster::start(6, "").await else { return };
    let mut streams = join_all((0..6).map(async |video| cluster.api(0).stream(&room(video)).await)).await;
    let talk = |cluster: &Cluster, text: &str| cluster.videos.iter().for_each(|video| drop(video.say(text)));
    for number in 0..3 {
        talk(&cluster, "before");
        assert!(cluster.nodes[number].terminate().await.success());
        talk(&cluster, "meanwhile");
        // The viewers were on this node, so only the grace period keeps their rooms polled.
        for video in &cluster.videos {
            video.wait_fetched().await;
        }
        let next = cluster.api(number + 1);
        streams = join_all((0..6).map(async |video| next.stream(&format!("{}&after=0", room(video))).await)).await;
        cluster.nodes[number] = cluster.start_node(number).await;
    }
    for (stream, video) in streams.iter_mut().zip(&cluster.videos) {
        video.say("after");
        assert_eq!(stream.texts(7).await, video.texts());
    }
    assert!(cluster.nodes.iter().all(|node| !node.log().contains("taken over")));
}

#[tokio::test]
async fn a_frozen_nodes_room_moves_and_its_own_viewers_go_on_when_it_thaws() {
    let Some(cluster) = Cluster::start(1, "").await else { return };
    let mut streams = join_all((0..3).map(async |number| cluster.api(number).stream(&room(0)).await)).await;
    round_trip(&cluster, 0, &mut streams, "before").await;
    let holder = cluster.holder().await;
    let signal = |signal| send_signal(cluster[holder].id(), signal);

    signal(Signal::STOP);
    let mut frozen = streams.remove(holder);
    round_trip(&cluster, 0, &mut streams, "meanwhile").await;
    signal(Signal::CONT);
    assert_eq!(frozen.texts(1).await, ["meanwhile"]);
    streams.push(frozen);
    round_trip(&cluster, 0, &mut streams, "after").await;
    assert_ne!(cluster.holder().await, holder);
}

#[tokio::test]
async fn while_the_database_is_away_streams_say_paused_limits_are_local_and_polling_goes_on() {
    let Some(postgres) = Postgres::start() else { return };
    let cluster = Cluster::start_on(postgres.new_database(), 2, "--limit read=2/1h --max-client-streams 3").await;
    let mut streams = join_all((0..3).map(async |number| cluster.api(number).stream(&room(0)).await)).await;
    round_trip(&cluster, 0, &mut streams, "before").await;

    postgres.crash();
    for (number, stream) in streams.iter_mut().enumerate() {
        stream.state("paused").await;
        let api = cluster.api(number);
        wait_until("the node to be unready", async || api.get("/readyz").await.status == 503).await;
        assert_eq!(api.get("/healthz").await.ok()["problems"][0], "storage_failing");
        for status in [200, 200, 429] {
            assert_eq!(api.get("/openapi.json").await.status, status);
        }
        api.refused(&room(1)).await.assert_error(503, "SERVER_BUSY");
        // Another node may have sent these, so they must not be taken for ids of another store.
        for resume in [format!("{}&after=9", room(0)), format!("{}&{}&after=at:99", room(0), room(1))] {
            api.refused(&resume).await.assert_error(503, "SERVER_BUSY");
        }
    }
    cluster.videos[0].say("meanwhile");
    cluster.videos[0].wait_acknowledged().await;

    postgres.restart();
    for stream in &mut streams {
        assert_eq!(stream.texts(1).await, ["meanwhile"]);
    }
    round_trip(&cluster, 0, &mut streams, "after").await;
    let counted = async || postgres.sql(&cluster.url, "select sum(count) from streams") == "3";
    wait_until("the streams to be counted again", counted).await;
}
