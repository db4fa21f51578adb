//! A room is deleted in one small commit, and leaves the tables in short steps, so that live chat waits for neither.

use chatspool::{
    model::Message,
    store::{Change, Log, Order},
};
use fastrand::Rng;
use harness::Postgres;

use crate::{
    proxy::{Fault, Proxy},
    support::*,
};

fn payments(count: usize) -> Vec<Message> {
    let payment = messages(&mut Rng::with_seed(1), 500).into_iter().find(Message::lingers).unwrap();
    (0..count).map(|number| Message { id: format!("payment {number}"), ..payment.clone() }).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn no_commit_of_a_deletion_takes_all_of_a_large_index() {
    const PAYMENTS: u64 = 8192;
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let store = connect(&url).await;
    log(&store).commit(Change::appending(room(0), payments(PAYMENTS as usize), Vec::new())).await.unwrap();
    let count_deletions = "
        create table deletions (count bigint);
        create function count_deleted() returns trigger language plpgsql
        as $$ begin insert into deletions select count(*) from gone; return null; end $$;
        create trigger counting after delete on lingering referencing old table as gone
        execute function count_deleted()";
    postgres.sql(&url, count_deletions);

    store.delete_room(room(0)).await.unwrap();
    let deleted = postgres.sql(&url, &format!("select sum(count), max(count) < {PAYMENTS} / 2 from deletions"));
    assert_eq!(deleted, format!("{PAYMENTS}|t"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_room_that_is_not_yet_purged_is_empty_and_sound_and_can_take_the_same_payments_again() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let proxy = Proxy::before(&url, postgres.port()).await;
    let deleter = connect(&proxy.url).await;
    let other = connect(&url).await;
    let chat = messages(&mut Rng::with_seed(1), 3000);
    let store_chat = async || log(&other).commit(Change::appending(room(0), chat.clone(), Vec::new())).await.unwrap();
    store_chat().await;
    let stored = read_room(&other, room(0), Order::OldestFirst).await.unwrap();

    proxy.arm("length(value) from lingering", Fault::Delay);
    let before_the_purge = async {
        assert_ne!(postgres.sql(&url, "select count(*) from activity"), "0");
        assert!(other.minutes(room(0), 0..=u64::MAX, usize::MAX).await.unwrap().is_empty());
        assert_eq!(problems(&other).await, [""; 0]);
        store_chat().await;
    };
    let (deleted, ()) = tokio::join!(deleter.delete_room(room(0)), proxy.during_delay(before_the_purge));
    deleted.unwrap();
    assert!(read_room(&other, room(0), Order::OldestFirst).await.unwrap().values().eq(stored.values()));
    assert_eq!(problems(&other).await, [""; 0]);
}
