//! Nodes on one database behave as one store.

use chatspool::{
    model::{Ending, Message, VideoId},
    store::{
        Change, Edit, Figures, FollowRow, Lease, Log, Order, QuotaRow, RoomRecord, Row, RowAction, RowChange, Run,
        Store, StoreError, Urgency,
    },
};
use fastrand::Rng;
use harness::{Postgres, eventually, in_time};

use crate::support::*;

/// All that can be read of a room, bar what depends on when it was sealed.
async fn view(store: &Store, video: VideoId) -> (RoomRecord, Messages, Vec<Run>, Vec<(u64, Figures)>) {
    let mut record = store.room(video).await.unwrap();
    record.bytes = 0;
    record.serial = 0;
    let messages = read_room(store, video, Order::OldestFirst).await.unwrap();
    assert!(messages == read_room(store, video, Order::NewestFirst).await.unwrap());
    let runs = store.runs(video, 0, usize::MAX).await.unwrap();
    let minutes = store.minutes(video, 0..=u64::MAX, usize::MAX).await.unwrap();
    (record, messages, runs, minutes.into_iter().map(|(minute, sum)| (minute, sum.figures)).collect())
}

fn random_change(random: &mut Rng) -> Change {
    let video = room(random.usize(..3));
    match random.u8(..20) {
        0 => Change::removing(video, random.u64(..3000)),
        1 => Change::editing(video, Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true }),
        2 => Change::appending(video, messages(random, 700), vec![Edit::Polled { token: None }]),
        // The same payments each time, which a room takes once.
        3 => Change::appending(video, messages(&mut Rng::with_seed(0), 100), Vec::new()),
        kind => {
            let day = format!("day {}\0", random.u8(..4));
            let action = if kind == 4 { RowAction::DeleteEarlier } else { RowAction::Add(1) };
            let rows = vec![RowChange::new::<QuotaRow>(day, action)];
            Change { rows, ..Change::appending(video, messages(random, kind.into()), Vec::new()) }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_changes_leave_the_same_contents_as_in_the_embedded_store() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let nodes = [connect(&url).await, connect(&url).await];
    let folder = tempfile::tempdir().unwrap();
    let embedded = open_file(folder.path());
    for round in 0..30 {
        for store in [&embedded, &nodes[round % 2]] {
            let mut random = Rng::with_seed(round as u64);
            let mut changes: Vec<_> = (0..random.usize(1..12)).map(|_| random_change(&mut random)).collect();
            match round {
                10 => changes.push(Change::appending(room(0), messages(&mut random, 8192), Vec::new())),
                20 => store.delete_room(room(1)).await.unwrap(),
                _ => {}
            }
            let receipts: Vec<_> = changes.into_iter().map(|change| store.submit(change, Urgency::Lazy)).collect();
            store.hurry();
            for receipt in receipts {
                receipt.await.unwrap().unwrap();
            }
        }
    }
    for video in (0..3).map(room) {
        let mut expected = view(&embedded, video).await;
        let mut found = view(&nodes[0], video).await;
        // A change that meets another node's sealing lets other rooms go first.
        expected.2.iter_mut().chain(&mut found.2).for_each(|run| run.sequence = 0);
        assert_eq!((found.0, found.2, found.3), (expected.0, expected.2, expected.3));
        assert!(!found.1.is_empty() && found.1 == expected.1, "{video}");
    }
    assert_eq!(Contents::of(&nodes[1]).await, Contents::of(&embedded).await);
    assert_eq!(problems(&nodes[0]).await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_that_race_lose_no_change_and_all_hear_of_each_in_one_order() {
    const CHANGES: u64 = 300;
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let nodes = [connect(&url).await, connect(&url).await, connect(&url).await];
    let mut feeds = nodes.each_ref().map(Store::commits);
    let race = async |node: usize| {
        for number in 0..CHANGES {
            let rows = vec![RowChange::new::<QuotaRow>("shared", RowAction::Add(1)); usize::from(number % 10 == 0)];
            let video = room(if number % 10 == 5 { 9 } else { node });
            log(&nodes[node]).commit(Change { rows, ..saying(video, &format!("{node} {number}")) }).await.unwrap();
        }
    };
    tokio::join!(race(0), race(1), race(2));
    assert_eq!(log(&nodes[0]).row("shared").await.unwrap(), Some(QuotaRow(90)));
    assert_eq!(texts(&nodes[1], room(9)).await.len(), 90);

    let mut stored = Vec::new();
    for video in [0, 1, 2, 9].map(room) {
        let (_, messages, runs, _) = view(&nodes[2], video).await;
        stored.extend(runs.into_iter().map(|run| (run, video, vec![messages[&run.last].clone()])));
    }
    stored.sort_by_key(|(run, ..)| run.sequence);
    assert!(stored.iter().map(|(run, ..)| run.sequence).eq(1..=3 * CHANGES));
    for (node, feed) in nodes.iter().zip(&mut feeds) {
        node.catch_up().await.unwrap();
        let heard = drain(feed).into_iter().map(|commit| (commit.run.unwrap(), commit.video, commit.messages.clone()));
        assert!(heard.eq(stored.clone()));
    }
    assert_eq!(problems(&nodes[0]).await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_under_a_lost_lease_is_fenced_and_the_rest_of_its_commit_is_stored() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let store = connect(&url).await;
    postgres.sql(&url, "insert into leases values ('lost', 1, 1), ('kept', 1, 2)");
    let lost = store.fenced(Lease { work: "lost".into(), node: 1, fence: 1 }).unwrap();
    let kept = store.fenced(Lease { work: "kept".into(), node: 1, fence: 2 }).unwrap();
    lost.commit(saying(room(0), "before")).await.unwrap();

    postgres.sql(&url, "update leases set node = 2, fence = 3 where work = 'lost'");
    let fenced = lost.submit(saying(room(0), "after"), Urgency::Lazy);
    kept.commit(saying(room(1), "beside")).await.unwrap();
    assert!(matches!(fenced.await.unwrap(), Err(StoreError::Fenced)));
    assert!(matches!(lost.delete_room(room(0)).await, Err(StoreError::Fenced)));
    assert!(matches!(lost.change_rows(vec![RowChange::put("a", &QuotaRow(1))]).await, Err(StoreError::Fenced)));
    assert_eq!([texts(&store, room(0)).await, texts(&store, room(1)).await], [["before"], ["beside"]]);
    assert!(store.health().borrow().fault.is_none());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_payment_is_stored_and_removed_on_either_store_however_long_its_id() {
    let Some(postgres) = Postgres::shared() else { return };
    let folder = tempfile::tempdir().unwrap();
    let payment = messages(&mut Rng::with_seed(1), 500).into_iter().find(Message::lingers).unwrap();
    // PostgreSQL's text takes two bytes for a zero.
    let ids = ["\0".repeat(1024), "\0".repeat(1025), "x".repeat(3000)];
    let payments = ids.map(|id| Message { id, ..payment.clone() }).to_vec();
    for store in [connect(&postgres.new_database()).await, open_file(folder.path())] {
        log(&store).commit(Change::appending(room(0), payments.clone(), Vec::new())).await.unwrap();
        log(&store).commit(Change::removing(room(0), 1)).await.unwrap();
        let stored = read_room(&store, room(0), Order::OldestFirst).await.unwrap();
        assert!(stored.values().eq(&payments[1..]));
        assert_eq!(problems(&store).await, [""; 0]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_name_too_long_for_an_index_fails_its_own_change_only() {
    let Some(postgres) = Postgres::shared() else { return };
    let store = connect(&postgres.new_database()).await;
    let rows = vec![RowChange::put("x".repeat(3000), &QuotaRow(1))];
    let refused = store.submit(Change { rows, ..saying(room(0), "hello") }, Urgency::Lazy);
    log(&store).commit(saying(room(1), "beside")).await.unwrap();
    assert!(matches!(refused.await.unwrap(), Err(StoreError::NameTooLong(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_of_rows_is_announced_to_those_who_watch_their_kind_on_either_store() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let folder = tempfile::tempdir().unwrap();
    let embedded = open_file(folder.path());
    for (writer, watcher) in [(connect(&url).await, connect(&url).await), (embedded.clone(), embedded)] {
        let mut quotas = watcher.row_changes(QuotaRow::KIND);
        let follows = watcher.row_changes(FollowRow::KIND);
        writer.change_rows(vec![RowChange::put("a", &QuotaRow(7))]).await.unwrap();
        in_time("the announcement", quotas.changed()).await.unwrap();
        assert_eq!(log(&watcher).row("a").await.unwrap(), Some(QuotaRow(7)));
        assert!(!follows.has_changed().unwrap());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_room_is_listed_on_every_node_as_soon_as_it_is_stored() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let nodes = [connect(&url).await, connect(&url).await];
    for number in 0..30 {
        log(&nodes[0]).commit(saying(room(number), "hello")).await.unwrap();
        assert_eq!(nodes[1].directory().await.unwrap().len(), number + 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn live_rooms_are_sealed_and_a_deleted_one_leaves_no_rows() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let store = connect(&url).await;
    let mut random = Rng::with_seed(1);
    for _ in 0..3 {
        log(&store).commit(Change::appending(room(0), messages(&mut random, 100), Vec::new())).await.unwrap();
    }
    let counts = || postgres.sql(&url, "select (select count(*) from tail), (select count(*) > 0 from blocks)");
    eventually("sealing", async || (counts() == "0|t").then_some(())).await;
    let used = store.used_space().await.unwrap();
    store.delete_room(room(0)).await.unwrap();
    assert_eq!(counts(), "0|f");
    assert!(store.used_space().await.unwrap() < used / 10);
}
