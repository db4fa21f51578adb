//! Paging through a room's history, by cursor and by time.

use fake_youtube::Endpoint;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn pages_run_either_way_to_the_end_without_asking_youtube() {
    let setup = Setup::new("").await;
    setup.fill(A, counted(1..=1200)).await;
    let room = |more: &str| format!("videoId={A}&{more}");
    assert_eq!(setup.find(&room("")).await, numbers(1101..=1200));
    assert_eq!(setup.pages(&room("limit=5000")).await, [numbers(201..=1200), numbers(1..=200)]);
    assert_eq!(setup.pages(&room("limit=600&after=0")).await, [numbers(1..=600), numbers(601..=1200)]);
    assert_eq!(setup.pages(&room("limit=2&before=5")).await, [["3", "4"], ["1", "2"]]);
    assert_eq!(setup.pages(&room("limit=2&after=3&before=8")).await, [["4", "5"], ["6", "7"]]);
    assert_eq!(setup.pages(&room("after=99999999999999999999999")).await, [[""; 0]]);

    let page = setup.relay.api().get(&format!("/v1/messages?{}", room("after=6&limit=1"))).await.ok();
    assert_has(&page["messages"][0], json!({"videoId": A, "cursor": 7, "id": "m7", "author": "@viewer"}));
    for bad in ["limit=0", "limit=x", "after=-1", "before=x", "since=noon", &format!("q={}", "x".repeat(501))] {
        setup.admin().get(&format!("/v1/messages?{}", room(bad))).await.assert_error(400, "INVALID_REQUEST");
    }
    setup.admin().get(&format!("/v1/messages?videoId={B}")).await.assert_error(404, "NOT_FOUND");
    assert_eq!(setup.youtube.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_request_scans_a_bounded_amount_so_a_short_page_can_have_a_next() {
    let setup = Setup::new("").await;
    let line = |n, kind| {
        format!(r#"{{"type":"{kind}","id":"{n}","timestamp":"2026-02-17T12:00:00Z","author":"","message":""}}"#) + "\n"
    };
    let file: String = (0..=50_001).map(|n| line(n, if n % 50_001 == 0 { "notice" } else { "chat" })).collect();
    setup.import(A, file).await.ok();
    for direction in ["", "after=0"] {
        assert_eq!(setup.pages(&format!("videoId={A}&types=notice&{direction}")).await, [["<notice>"], ["<notice>"]]);
    }
}

#[tokio::test]
async fn pages_by_time_hold_each_message_once_and_in_order_whatever_the_stored_order() {
    let setup = Setup::new("").await;
    // The start and a hole in the middle are stored last, as a repair stores them.
    setup.fill(A, [300..=499, 700..=900, 1..=299, 500..=699].into_iter().flat_map(counted)).await;
    setup.fill(B, [5010..=5020, 5000..=5009].into_iter().flat_map(counted)).await;

    for limit in [11, 100, 900] {
        let query = format!("videoId={A}&order=time&limit={limit}");
        let forward = setup.pages(&format!("{query}&after=0")).await;
        assert_eq!(forward.len(), 900usize.div_ceil(limit));
        assert_eq!(forward.concat(), numbers(1..=900));
        let mut backward = setup.pages(&query).await;
        backward.reverse();
        assert_eq!(backward.concat(), numbers(1..=900));
    }
    // The cursor 1 is the message of second 300.
    assert_eq!(setup.find(&format!("videoId={A}&order=time&before=1&limit=2")).await, ["298", "299"]);
    assert_eq!(setup.pages(&format!("videoId={A}&order=time&q=00&limit=8")).await[1], ["100"]);

    let both = [numbers(1..=900), numbers(5000..=5020)].concat();
    assert_eq!(setup.pages("order=time&after=0&limit=300").await.concat(), both);
    let mut backward = setup.pages("order=time&limit=21").await;
    backward.reverse();
    assert_eq!(backward.concat(), both);
}
