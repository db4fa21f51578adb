//! A database that comes back without its last commits counts as restored, and no other does.

use chatspool::store::{Log, Store, Urgency};
use fake_youtube::FakeYoutube;
use harness::{Postgres, Process, in_time, wait_until};
use tokio::process::Command;

use crate::support::*;

const SYNCHRONOUS: &str = "alter system set synchronous_standby_names = '*'";

async fn until_replayed(standby: &Postgres, primary: &Postgres) {
    let serial = |server: &Postgres| server.sql(&server.url("postgres"), "select serial from state");
    let position = primary.sql(&primary.url("postgres"), "select pg_current_wal_flush_lsn()");
    let has_replayed = format!("select pg_last_wal_replay_lsn() >= '{position}'");
    wait_until("the standby", async || standby.sql(&standby.url("postgres"), &has_replayed) == "t").await;
    assert_eq!(serial(standby), serial(primary));
}

/// The standby must be stopped, so that it lacks what came since.
fn fail_over_to_stale(primary: &Postgres, standby: &Postgres) {
    primary.crash();
    standby.restart();
    standby.promote();
}

async fn until_outdated(store: &Store) {
    in_time("the node to notice", store.health().wait_for(|health| health.is_outdated())).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn promoting_a_standby_that_lags_is_one_restore_for_the_cluster_and_numbers_leap() {
    let Some(primary) = Postgres::start() else { return };
    let standby = primary.standby();
    let url = url_of(&[&primary, &standby], "postgres");
    let nodes = [connect(&url).await, connect(&url).await, connect(&url).await];
    log(&nodes[0]).commit(saying(room(0), "kept")).await.unwrap();
    until_replayed(&standby, &primary).await;
    standby.stop();
    log(&nodes[0]).commit(saying(room(0), "lost")).await.unwrap();

    fail_over_to_stale(&primary, &standby);
    let too_early = nodes[1].submit(saying(room(0), "under a cursor that was shown"), Urgency::Now);
    until_outdated(&nodes[0]).await;
    let first_to_return = connect(&url).await;
    for node in &nodes {
        until_outdated(node).await;
    }
    assert!(!matches!(in_time("a refusal", too_early).await, Ok(Ok(_))));
    let store = connect(&url).await;
    assert!(store.epoch() != nodes[0].epoch() && store.epoch() == first_to_return.epoch());
    assert!(log(&store).commit(saying(room(0), "new")).await.unwrap().head > 1 << 32);
    assert_eq!(texts(&store, room(0)).await, ["kept", "", "new"]);
    assert!(store.overview().await.unwrap().last_sequence > 1 << 32);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failover_is_a_restore_if_a_node_that_died_may_have_known_of_more_commits() {
    let Some(primary) = Postgres::start() else { return };
    let standby = primary.standby();
    let url = url_of(&[&primary, &standby], "postgres");
    let survivor = connect(&url).await;
    drop(connect(&url).await);
    log(&survivor).commit(saying(room(0), "kept")).await.unwrap();
    until_replayed(&standby, &primary).await;
    primary.crash();
    standby.promote();
    until_outdated(&survivor).await;
    assert_ne!(connect(&url).await.epoch(), survivor.epoch());
}

#[tokio::test(flavor = "multi_thread")]
async fn promoting_a_standby_that_has_every_commit_is_no_restore() {
    for is_synchronous in [true, false] {
        let Some(primary) = Postgres::start() else { return };
        let standby = primary.standby();
        let url = url_of(&[&primary, &standby], "postgres");
        if is_synchronous {
            primary.sql(&primary.url("postgres"), SYNCHRONOUS);
            primary.restart();
            // No node need vouch for a synchronous standby.
            drop(connect(&url).await);
        }
        let nodes = [connect(&url).await, connect(&url).await];
        log(&nodes[0]).commit(saying(room(0), "before")).await.unwrap();
        until_replayed(&standby, &primary).await;

        primary.crash();
        let receipt = nodes[1].submit(saying(room(0), "meanwhile"), Urgency::Now);
        standby.promote();
        assert_eq!(in_time("a receipt", receipt).await.unwrap().unwrap().head, 2);
        until_fault(&nodes[0], false).await;
        assert_eq!(connect(&url).await.epoch(), nodes[0].epoch());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_that_waits_for_its_standby_is_shown_by_no_node_until_it_is_there() {
    let Some(primary) = Postgres::start() else { return };
    let standby = primary.standby();
    let url = primary.url("postgres");
    primary.sql(&url, SYNCHRONOUS);
    primary.restart();
    let store = connect(&url).await;
    let other = connect(&url).await;
    let mut commits = other.commits();
    standby.stop();
    let receipt = store.submit(saying(room(0), "waiting"), Urgency::Now);
    until_fault(&store, true).await;
    let _ = other.catch_up().await;
    assert!(commits.is_empty() && other.room(room(0)).await.unwrap().deleted);

    standby.restart();
    assert_eq!(in_time("a receipt", receipt).await.unwrap().unwrap().head, 1);
    assert_eq!(in_time("the commit", commits.recv()).await.unwrap().room.head, 1);
    until_fault(&store, false).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_from_a_dump_or_a_base_backup_is_a_restore_though_no_node_was_running() {
    let Some(primary) = Postgres::start() else { return };
    let url = primary.url("postgres");
    let store = connect(&url).await;
    log(&store).commit(saying(room(0), "kept")).await.unwrap();
    store.close().await;
    let copy = primary.standby();
    copy.promote();
    assert_ne!(connect(&copy.url("postgres")).await.epoch(), store.epoch());

    let loaded = primary.new_database();
    let mut dump = Command::new("sh");
    dump.args(["-c", r#"pg_dump "$0" | psql -Xq -v ON_ERROR_STOP=1 "$1""#, &url, &loaded]);
    assert!(dump.output().await.unwrap().status.success());
    let loaded = connect(&loaded).await;
    assert!(loaded.epoch() != store.epoch() && texts(&loaded, room(0)).await == ["kept"]);
    assert_eq!(connect(&url).await.epoch(), store.epoch());
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_lost_tail_a_server_goes_on_and_a_client_that_resumes_skips_nothing() {
    let Some(primary) = Postgres::start() else { return };
    let standby = primary.standby();
    let youtube = FakeYoutube::start().await;
    let video = youtube.live("aaaaaaaaaaa");
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(BINARY);
    command.env("CHATSPOOL_ADMIN_TOKEN", TOKEN);
    let flags = format!("--database-url {}", url_of(&[&primary, &standby], "postgres"));
    let mut node = Process::start_with(command, &youtube.url(), folder.path(), &flags).await;
    let mut stream = node.api().stream("videoId=aaaaaaaaaaa").await;
    let epoch = stream.init().await["epoch"].clone();
    video.say("kept");
    stream.messages(1).await;
    let replayed = "select count(*) from chatspool.tail";
    wait_until("the standby", async || standby.sql(&standby.url("postgres"), replayed) == "1").await;
    standby.stop();
    video.say("lost");
    let last_id = stream.expect("message").await.cursor();

    fail_over_to_stale(&primary, &standby);
    assert!(stream.rest().await.iter().all(|event| event.event == "status"));
    node.wait_for_log("starting again").await;
    let api = node.api().header("last-event-id", &last_id.to_string());
    let mut stream = api.stream("videoId=aaaaaaaaaaa").await;
    assert_ne!(stream.init().await["epoch"], epoch);
    video.say("new");
    let mut texts = Vec::new();
    while texts.last().is_none_or(|text| text != "new") {
        texts.extend(stream.texts(1).await);
    }
    // If it resumes before the room has leapt, it is told to reset, and gets a backfill too.
    assert!(texts.ends_with(&["<gap>", "lost", "new"].map(String::from)), "{texts:?}");
    assert!(node.terminate().await.success());
}
