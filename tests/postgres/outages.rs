//! A database that does not answer loses nothing, and repeats nothing.

use chatspool::store::{Log, QuotaRow, RowChange, StoreError, Urgency};
use harness::{Postgres, in_time};

use crate::{
    proxy::{Fault, Proxy},
    support::*,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_whose_connection_breaks_is_stored_and_published_once() {
    let Some(postgres) = Postgres::shared() else { return };
    for fault in [Fault::LoseAnswer, Fault::HoldStatement] {
        let mut proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
        let store = connect(&proxy.url).await;
        let mut commits = store.commits();
        log(&store).commit(saying(room(0), "first")).await.unwrap();

        proxy.arm("doomed", fault);
        assert_eq!(log(&store).commit(saying(room(0), "doomed")).await.unwrap().head, 2);
        proxy.release().await;
        log(&store).commit(saying(room(0), "last")).await.unwrap();
        assert_eq!(texts(&store, room(0)).await, ["first", "doomed", "last"]);
        assert!(drain(&mut commits).iter().map(|commit| commit.room.head).eq(1..=3));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_queued_while_the_database_is_down_is_stored_in_order_when_it_returns() {
    // A server that would acknowledge commits before it has written them.
    let Some(postgres) = Postgres::start_with(&["synchronous_commit=off", "wal_writer_delay=10s"]) else { return };
    let url = postgres.url("postgres");
    let store = connect(&url).await;
    let other = connect(&url).await;
    let mut feeds = [store.commits(), other.commits()];
    log(&store).commit(saying(room(0), "before")).await.unwrap();
    other.catch_up().await.unwrap();

    postgres.crash();
    until_fault(&store, true).await;
    let receipts = ["one", "two", "three"].map(|text| store.submit(saying(room(0), text), Urgency::Now));
    let refused = store.change_rows(vec![RowChange::put("refused", &QuotaRow(1))]).await;
    assert!(matches!(refused, Err(StoreError::Unreachable(_))));
    assert!(matches!(store.room(room(0)).await, Err(StoreError::Unreachable(_))));
    assert_eq!(feeds.each_mut().map(|feed| drain(feed).len()), [1, 1]);

    postgres.restart();
    for receipt in receipts {
        in_time("a receipt", receipt).await.unwrap().unwrap();
    }
    for (node, feed) in [&store, &other].into_iter().zip(&mut feeds) {
        until_fault(node, false).await;
        node.catch_up().await.unwrap();
        assert!(drain(feed).iter().map(|commit| commit.room.head).eq(2..=4));
        assert_eq!(texts(node, room(0)).await, ["before", "one", "two", "three"]);
    }
    assert_eq!(log(&store).rows::<QuotaRow>().await.unwrap(), []);
    assert_eq!(connect(&url).await.epoch(), store.epoch());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_has_missed_commits_that_are_no_longer_kept_publishes_none_after_them() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let store = connect(&url).await;
    let mut health = store.health();
    postgres.sql(&url, "update state set serial = serial + 5");
    in_time("the node to give up", health.wait_for(|health| health.is_outdated())).await.unwrap();
    assert_eq!(connect(&url).await.epoch(), store.epoch());
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_that_stay_open_and_never_answer_are_replaced() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let proxy = Proxy::before(&url, postgres.port()).await;
    let store = connect(&proxy.url).await;
    let other = connect(&url).await;
    let mut commits = store.commits();
    log(&store).commit(saying(room(0), "before")).await.unwrap();
    drain(&mut commits);

    proxy.stall();
    log(&other).commit(saying(room(0), "after")).await.unwrap();
    assert_eq!(in_time("the other node's commit", commits.recv()).await.unwrap().room.head, 2);
    // The read that meets a stalled connection may fail, and must not wait for ever.
    assert_eq!(harness::eventually("a read", async || store.room(room(0)).await.ok()).await.head, 2);
}
