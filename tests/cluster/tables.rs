//! The statements behind leases and notes.

use std::time::Duration;

use chatspool::store::{Database, LeaseTable, NodeId, PostgresLeases, Renewal, Roster};
use harness::{Postgres, in_time};

async fn tables() -> Option<[PostgresLeases; 2]> {
    let database = Database::open(&Postgres::shared()?.new_database().parse().unwrap()).await.unwrap();
    Some([database.clone(), database].map(PostgresLeases::new))
}

fn renewal(node: NodeId) -> Renewal {
    Renewal { node, lease_time: Duration::from_secs(600), version: 1, base: 1, ..Renewal::default() }
}

#[tokio::test]
async fn a_lease_passes_on_only_when_it_is_released_or_has_expired_and_then_with_a_higher_fence() {
    let Some([mut first, mut second]) = tables().await else { return };
    let claim = |node, may_take_over| Renewal { claims: vec!["work".into()], may_take_over, ..renewal(node) };
    let fence = |roster: Roster| roster.leases.first().map(|lease| lease.fence);

    let held = fence(first.exchange(&claim(1, false)).await.unwrap());
    assert!(held.is_some());
    assert_eq!(fence(first.exchange(&claim(1, true)).await.unwrap()), held);
    assert_eq!(fence(second.exchange(&claim(2, true)).await.unwrap()), None);

    first.exchange(&Renewal { lease_time: Duration::ZERO, ..renewal(1) }).await.unwrap();
    assert_eq!(fence(second.exchange(&claim(2, false)).await.unwrap()), None);
    let taken = fence(second.exchange(&claim(2, true)).await.unwrap());
    assert!(taken > held);
    assert_eq!(fence(first.exchange(&claim(1, true)).await.unwrap()), None);

    second.exchange(&Renewal { releases: vec!["work".into()], ..renewal(2) }).await.unwrap();
    assert!(fence(first.exchange(&claim(1, false)).await.unwrap()) > taken);
}

#[tokio::test]
async fn a_node_gets_the_notes_that_have_changed_or_all_if_it_may_have_missed_a_withdrawal() {
    let Some([mut writer, mut reader]) = tables().await else { return };
    let note = |work: &str, body: Option<&str>| (work.to_owned(), body.map(String::from));
    let write = |version, base, notes| Renewal { version, base, notes, is_urgent: true, ..renewal(1) };
    let read = async |reader: &mut PostgresLeases, seen| {
        let mut peer = reader.exchange(&Renewal { seen: vec![(1, seen)], ..renewal(2) }).await.unwrap().peers.remove(0);
        peer.notes.sort();
        (peer.is_complete, peer.notes)
    };

    let both = vec![note("a", Some("1")), note("b", Some("1"))];
    assert!(writer.exchange(&write(1, 1, both.clone())).await.unwrap().was_forgotten);
    assert_eq!(read(&mut reader, 0).await, (true, both));
    assert!(!writer.exchange(&write(2, 1, vec![note("a", None)])).await.unwrap().was_forgotten);
    in_time("the hint", reader.news()).await;
    assert_eq!(read(&mut reader, 1).await, (false, vec![note("a", None)]));
    assert_eq!(read(&mut reader, 2).await, (false, vec![]));

    writer.exchange(&write(3, 2, vec![])).await.unwrap();
    assert_eq!(read(&mut reader, 1).await, (true, vec![note("b", Some("1"))]));
    writer.exchange(&write(4, 4, vec![note("c", Some("1"))])).await.unwrap();
    assert_eq!(read(&mut reader, 3).await, (true, vec![note("c", Some("1"))]));
}
