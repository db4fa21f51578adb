//! History and search.

use fake_youtube::{Action, Author, Endpoint};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn pages_run_either_way_to_the_end_without_asking_youtube() {
    let stage = Stage::new("").await;
    stage.fill(A, counted(1..=1200)).await;
    let room = |more: &str| format!("videoId={A}&{more}");
    assert_eq!(stage.find(&room("")).await, numbers(1101..=1200));
    assert_eq!(stage.pages(&room("limit=5000")).await, [numbers(201..=1200), numbers(1..=200)]);
    assert_eq!(stage.pages(&room("limit=600&after=0")).await, [numbers(1..=600), numbers(601..=1200)]);
    assert_eq!(stage.pages(&room("limit=2&before=5")).await, [["3", "4"], ["1", "2"]]);
    assert_eq!(stage.pages(&room("limit=2&after=3&before=8")).await, [["4", "5"], ["6", "7"]]);
    assert_eq!(stage.pages(&room("after=99999999999999999999999")).await, [[""; 0]]);

    let page = stage.relay.api().get(&format!("/v1/messages?{}", room("after=6&limit=1"))).await.ok();
    assert_has(&page["messages"][0], json!({"videoId": A, "cursor": 7, "id": "m7", "author": "@viewer"}));
    for bad in ["limit=0", "limit=x", "after=-1", "before=x", "since=noon", &format!("q={}", "x".repeat(501))] {
        stage.admin().get(&format!("/v1/messages?{}", room(bad))).await.assert_error(400, "INVALID_REQUEST");
    }
    stage.admin().get(&format!("/v1/messages?videoId={B}")).await.assert_error(404, "NOT_FOUND");
    assert_eq!(stage.youtube.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_request_scans_a_bounded_amount_so_a_short_page_can_have_a_next() {
    let stage = Stage::new("").await;
    let line = |n, kind| {
        format!(r#"{{"type":"{kind}","id":"{n}","timestamp":"2026-02-17T12:00:00Z","author":"","message":""}}"#) + "\n"
    };
    let file: String = (0..=50_001).map(|n| line(n, if n % 50_001 == 0 { "notice" } else { "chat" })).collect();
    stage.import(A, file).await.ok();
    for direction in ["", "after=0"] {
        assert_eq!(stage.pages(&format!("videoId={A}&types=notice&{direction}")).await, [["<notice>"], ["<notice>"]]);
    }
}

#[tokio::test]
async fn filters_choose_by_type_author_and_time() {
    let stage = Stage::new("").await;
    let actions = [
        Action::text("one").by("@Ada"),
        Action::super_chat("$5.00", "two").by("@Ada"),
        Action::text("three").by("@Adam"),
        Action::text("four").by("@bob"),
    ];
    stage.read_replay(A, actions.into_iter().zip(0..).map(|(action, n)| action.at(NOON + n * 90 * SECOND))).await;
    for (query, expected) in [
        ("types=superchat,gift", &["<superchat>"][..]),
        ("author=ada", &["one", "<superchat>"]),
        ("author=@ADA&types=chat", &["one"]),
        (&format!("author={}", Author::new("@bob").channel_id), &["four"]),
        ("since=2026-02-17T12:03:00Z", &["three", "four"]),
        ("since=2026-02-17T13:00:01+01:00&until=2026-02-17T12:04:30Z", &["<superchat>", "three"]),
        ("until=2026-02-17", &[]),
        ("q=O&author=ada", &["one", "<superchat>"]),
    ] {
        assert_eq!(stage.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
    }
}

#[tokio::test]
async fn search_finds_a_substring_in_any_letter_case_and_script() {
    let stage = Stage::new("").await;
    let cases = [
        ("Hello World", "LO wOR"),
        ("Très ÉTÉ", "été"),
        ("ПРИВЕТ всем", "привет ВС"),
        ("καλός", "ΚΑΛΌΣ"),
        ("おはよう世界", "世界"),
        ("مرحبا بكم", "بكم"),
        ("nice 🎉", "🎉"),
        ("1+1 (a.*)", "(A.*"),
    ];
    stage.fill(A, (0..).zip(cases).map(|(second, (text, _))| said(second, text))).await;
    for (text, wanted) in cases {
        let wanted: String = form_urlencoded::byte_serialize(wanted.as_bytes()).collect();
        assert_eq!(stage.find(&format!("videoId={A}&q={wanted}")).await, [text]);
    }
}

#[tokio::test]
async fn search_across_rooms_pages_through_each_match_once() {
    let stage = Stage::new("").await;
    for (video, first) in [(C, 0), (A, 10), (B, 20)] {
        let messages = (first..first + 4).map(|n| said(n, &format!("{} {n}", if n % 2 == 0 { "tea" } else { "no" })));
        stage.fill(video, messages).await;
    }
    let all = ["tea 0", "tea 2", "tea 10", "tea 12", "tea 20", "tea 22"];
    for limit in 1..=7 {
        assert_eq!(stage.pages(&format!("q=TEA&after=0&limit={limit}")).await.concat(), all);
        let mut pages = stage.pages(&format!("q=TEA&limit={limit}")).await;
        pages.reverse();
        assert_eq!(pages.concat(), all);
    }
    assert_has(&stage.get("/v1/messages?q=tea+12").await["messages"][0], json!({"videoId": A, "cursor": 3}));
    stage.relay.api().get("/v1/messages?q=tea").await.assert_error(401, "UNAUTHORIZED");
}
