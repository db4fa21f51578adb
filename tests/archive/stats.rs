//! Who wrote and who paid.

use chatspool::{
    model::{Message, MessageType, Tally},
    store::Change,
};
use fake_youtube::{Action, Author};
use serde_json::{Value, json};

use crate::support::*;

const DOLLAR: u64 = 1_000_000;

fn id_of(name: &str) -> String {
    Author::new(name).channel_id
}

fn ranked(stats: &Value, list: &str) -> Vec<String> {
    stats[list].as_array().unwrap().iter().map(|person| person["author"].as_str().unwrap().into()).collect()
}

async fn two_streams() -> Setup {
    let setup = Setup::new("").await;
    let first = [
        Action::text("hello").by("@ada"),
        Action::text("ｗｗｗ").by("@ada"),
        Action::super_chat("$2.00", "one").by("@bob"),
        Action::super_chat("¥1,000", "two").by("@bob"),
    ];
    let mut renamed = Author::new("@ada");
    renamed.name = "@countess".into();
    let second = [Action::text("www").by(renamed), Action::super_chat("$50.00", "three").by("@cy")];
    setup.read_replay(B, from_second(3600, second)).await;
    setup.read_replay(A, from_second(0, first)).await;
    setup
}

#[tokio::test]
async fn a_channel_has_figures_with_latest_names_and_each_currency_apart() {
    let setup = two_streams().await;
    let expected = json!({
        "rooms": 2, "partialRooms": 0, "messages": 6, "gaps": 0, "authors": 3, "supporters": 2, "payments": 3,
        "paid": {"JPY": 1000 * DOLLAR, "USD": 52 * DOLLAR},
        "topAuthors": [
            {"authorId": id_of("@ada"), "author": "@countess", "messages": 3},
            {"authorId": id_of("@bob"), "author": "@bob", "messages": 2},
            {"authorId": id_of("@cy"), "author": "@cy", "messages": 1},
        ],
        "topSupporters": [
            {"authorId": id_of("@bob"), "author": "@bob", "payments": 2, "paid": {"JPY": 1000 * DOLLAR, "USD": 2 * DOLLAR}},
            {"authorId": id_of("@cy"), "author": "@cy", "payments": 1, "paid": {"USD": 50 * DOLLAR}},
        ],
    });
    for rooms in ["channel=@ann", &format!("videoId={A},{B}"), &format!("videoId={B}&videoId={A}&channel=@ann")] {
        assert_eq!(setup.get(&format!("/v1/stats?{rooms}")).await, expected, "{rooms}");
    }
    assert_eq!(setup.relay.api().get(&format!("/v1/stats?videoId={A},{B}")).await.ok(), expected);
    let in_dollars = setup.get("/v1/stats?channel=@ann&currency=usd&limit=1").await;
    assert_eq!([ranked(&in_dollars, "topSupporters"), ranked(&in_dollars, "topAuthors")], [["@cy"], ["@countess"]]);
    assert_has(&in_dollars, json!({"authors": 3, "supporters": 2}));
}

#[tokio::test]
async fn figures_take_the_filters_and_refuse_what_makes_no_sense() {
    let setup = two_streams().await;
    for (filter, expected) in [
        ("q=www", json!({"messages": 2, "authors": 1, "paid": {}, "topSupporters": []})),
        ("types=superchat", json!({"messages": 3, "authors": 2})),
        ("author=bob", json!({"messages": 2, "payments": 2})),
        ("since=2026-02-17T12:00:03Z", json!({"messages": 3, "paid": {"JPY": 1000 * DOLLAR, "USD": 50 * DOLLAR}})),
        ("roles=owner", json!({"rooms": 2, "messages": 0, "topAuthors": []})),
    ] {
        assert_has(&setup.get(&format!("/v1/stats?channel=@ann&{filter}")).await, expected);
    }
    let too_many: Vec<_> = (0..101).map(|number| format!("{number:011}")).collect();
    for bad in ["", "channel=@ann&currency=$", "channel=@ann&limit=0", &format!("videoId={}", too_many.join(","))] {
        setup.admin().get(&format!("/v1/stats?{bad}")).await.assert_error(400, "INVALID_REQUEST");
    }
    setup.admin().get("/v1/stats?videoId=,").await.assert_error(400, "INVALID_VIDEO_ID");
    setup.admin().get(&format!("/v1/stats?videoId={A},{C}")).await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn combos_gaps_pins_and_removed_messages_are_counted_right() {
    let setup = Setup::new("").await;
    let message = |second, r#type, fields: Value| {
        let message = with(said(second, "text"), fields);
        Message { r#type, ..serde_json::from_str(&message.to_string()).unwrap() }
    };
    let erased = Message {
        tally: Some(Tally { is_payment: true, is_replacement: false, paid: Some(("USD".into(), 3 * DOLLAR)) }.into()),
        ..message(9, MessageType::Erased, json!({"author": "", "authorId": null}))
    };
    let five = json!({"amount": {"text": "$5.00", "micros": 5 * DOLLAR, "currency": "USD"}});
    let messages = vec![
        message(1, MessageType::Jewels, json!({"authorId": null})),
        message(2, MessageType::Jewels, json!({"id": "m1", "replaces": true, "gift": {"count": 8}})),
        message(3, MessageType::Superchat, five),
        message(4, MessageType::Delete, json!({"author": "", "authorId": null, "targetId": "m3"})),
        message(5, MessageType::Gap, json!({"author": "", "authorId": null})),
        message(6, MessageType::Pin, json!({"author": "@quoted", "authorId": id_of("@quoted")})),
        erased,
    ];
    setup.relay.log().commit(Change::appending(A.parse().unwrap(), messages, Vec::new())).await.unwrap();

    let stats = setup.get(&format!("/v1/stats?videoId={A}")).await;
    let viewer = id_of("@viewer");
    let expected = json!({
        "messages": 5, "gaps": 1, "authors": 1, "supporters": 1, "payments": 3, "partialRooms": 1,
        "paid": {"USD": 8 * DOLLAR}, "topAuthors": [{"authorId": viewer, "author": "@viewer", "messages": 2}],
        "topSupporters": [{"authorId": viewer, "author": "@viewer", "payments": 2, "paid": {"USD": 5 * DOLLAR}}],
    });
    assert_has(&stats, expected);
    assert_eq!(setup.room(A).await["paid"], stats["paid"]);
    assert_has(&setup.get(&format!("/v1/stats?videoId={A}&q=nothing")).await, json!({"messages": 0, "gaps": 1}));
}
