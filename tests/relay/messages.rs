//! The JSON of each type of message.

use std::collections::HashSet;

use fake_youtube::{Action, Author, Poll};
use serde_json::{Value, json};

use crate::support::*;

/// Whether `actual` has all that `expected` has. `null` stands for absence, and `"https://"` for any such URL.
fn has(actual: Option<&Value>, expected: &Value) -> bool {
    match (actual, expected) {
        (actual, Value::Null) => actual.is_none(),
        (Some(actual), Value::Object(fields)) => fields.iter().all(|(key, field)| has(actual.get(key), field)),
        (Some(Value::Array(actual)), Value::Array(list)) => {
            actual.len() == list.len() && actual.iter().zip(list).all(|(actual, element)| has(Some(actual), element))
        }
        (Some(Value::String(url)), _) if expected == "https://" => url.starts_with("https://"),
        (actual, _) => actual == Some(expected),
    }
}

#[tokio::test]
async fn every_type_has_its_fields_live_and_from_the_store() {
    const LINK: &str = "https://example.com/a/path/long/enough/to/be/cut?x=1&y=2";
    let ada = Author::new("@ada").moderator().verified().member(6);
    let plain = Action::text("hi").at(1_771_329_600_123_456);
    let placeholder = Action::placeholder();
    let pin = Action::pin(plain.clone());
    let poll = Poll::new("Tea?", &["yes", "no"]);
    let choices = json!([{"text": "yes", "ratio": 0.75}, {"text": "no", "ratio": 0.25}]);
    let cases = [
        (
            plain.clone(),
            json!([{
                "type": "chat", "id": plain.id(), "timestamp": "2026-02-17T12:00:00.123Z", "author": "@viewer",
                "message": "hi", "avatar": "https://", "parts": null, "roles": null, "offsetMs": null, "replaces": null,
            }]),
        ),
        (
            Action::rich(&format!("🎉 :_wave: {LINK}")).by(&ada).rank(3),
            json!([{
                "message": format!("🎉 :_wave: {LINK}"), "authorId": ada.channel_id, "rank": 3,
                "roles": ["moderator", "verified", "member"], "badge": {"label": "Member (6 months)", "url": "https://"},
                "parts": [{"text": "🎉 "}, {"text": ":_wave:", "emoji": "https://"}, {"text": " "}, {"text": LINK, "url": LINK}],
            }]),
        ),
        (
            Action::super_chat("¥5,630", "thanks").tier(7),
            json!([{
                "type": "superchat", "message": "thanks", "color": "#e62117",
                "amount": {"text": "¥5,630", "micros": 5_630_000_000_u64, "currency": "JPY"},
            }]),
        ),
        (Action::super_chat("¤5.00", ""), json!([{"message": "", "amount": {"text": "¤5.00", "currency": null}}])),
        (
            Action::sticker("PLN\u{a0}9.99", "A cat").tier(1),
            json!([{
                "type": "sticker", "color": "#1e88e5", "sticker": {"url": "https://", "label": "A cat"},
                "amount": {"micros": 9_990_000, "currency": "PLN"},
            }]),
        ),
        (Action::membership("Gold"), json!([{"type": "membership", "membership": {"tier": "Gold", "upgrade": null}}])),
        (Action::upgrade("Star"), json!([{"type": "membership", "membership": {"tier": "Star", "upgrade": true}}])),
        (
            Action::milestone(27, "Gold", "yay"),
            json!([{
                "type": "milestone", "message": "yay", "membership": {"tier": "Gold", "months": 27},
            }]),
        ),
        (Action::gift_purchase(5).by(&ada), json!([{"type": "gift", "author": "@ada", "gift": {"count": 5}}])),
        (Action::gift_redemption("@ada"), json!([{"type": "gift_received", "gift": {"from": "@ada"}}])),
        (
            Action::jewels("Rose", Some(10)),
            json!([{
                "type": "jewels", "author": "@viewer", "gift": {"name": "Rose", "jewels": 10, "url": "https://"},
            }]),
        ),
        (placeholder.clone(), json!([])),
        (Action::replace(placeholder.id(), Action::text("late")), json!([{"id": placeholder.id(), "replaces": null}])),
        (
            Action::replace(plain.id(), Action::text("ho")),
            json!([{"id": plain.id(), "message": "ho", "replaces": true}]),
        ),
        (Action::notice("Welcome to live chat!"), json!([])),
        (pin.clone(), json!([{"type": "pin", "id": pin.id(), "targetId": plain.id(), "message": "hi"}])),
        (Action::unpin(pin.id()), json!([{"type": "unpin", "targetId": pin.id()}])),
        (Action::delete(plain.id()), json!([{"type": "delete", "targetId": plain.id(), "author": "", "message": ""}])),
        (Action::mark_deleted("unseen"), json!([{"type": "delete", "targetId": "unseen"}])),
        (Action::ban(&ada), json!([{"type": "ban", "targetAuthorId": ada.channel_id}])),
        (poll.open(), json!([{"type": "poll", "poll": {"id": poll.id(), "question": "Tea?", "closed": false}}])),
        (poll.update(&[3, 1]), json!([{"poll": {"votes": 4, "choices": choices}}])),
        (poll.update(&[3, 1]), json!([])),
        (
            poll.close(&[3, 1]),
            json!([
                {"poll": {"id": poll.id(), "votes": 4, "choices": choices, "closed": true}},
                {"type": "notice", "kind": "poll_result"},
            ]),
        ),
        (
            Action::raid_in("@bo"),
            json!([{"type": "raid", "raid": {"direction": "in", "channel": "@bo", "videoId": null}}]),
        ),
        (Action::raid_out("@bo", ID), json!([{"raid": {"direction": "out", "channel": "@bo", "videoId": ID}}])),
        (
            Action::mode_change("SLOW_MODE", "Slow mode is on", "60 s"),
            json!([{"type": "notice", "kind": "mode_change"}]),
        ),
        (Action::donation("$5.00", "Cats"), json!([{"type": "notice", "kind": "donation", "author": ""}])),
        (Action::summary("So far"), json!([{"type": "notice", "kind": "summary"}])),
        (Action::raw(json!({"showLiveChatTooltipCommand": {}})), json!([])),
        (Action::unknown("newRenderer"), json!([{"type": "unknown", "kind": "newRenderer", "author": "@viewer"}])),
        (
            Action::raw(json!({"newAction": {"x": [1]}})),
            json!([{"type": "unknown", "kind": "newAction", "raw": {"x": [1]}}]),
        ),
        (Action::raw(json!({"addChatItemAction": 7})), json!([{"type": "unknown"}])),
        (Action::text("a neighbour"), json!([{"message": "a neighbour"}])),
    ];
    let mut setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    setup.video.post_all(cases.iter().map(|(action, _)| action.clone()));
    setup.video.finish();
    let (messages, _) = until_end(&mut stream).await;

    let expected: Vec<&Value> = cases.iter().flat_map(|(_, messages)| messages.as_array().unwrap()).collect();
    let mut ids = HashSet::new();
    for (message, expected) in messages.iter().zip(&expected) {
        assert!(has(Some(&message.data), expected), "expected {expected}\n     got {}", message.data);
        assert!(["type", "id", "author", "message"].iter().all(|field| message.data[field].is_string()));
        assert!(humantime::parse_rfc3339(message.text("timestamp")).is_ok());
        assert!(ids.insert(message.text("id")) || message.data["replaces"] == true, "{message:?}");
    }
    assert_eq!(messages.len(), expected.len());
    setup.restart().await;
    assert_eq!(until_end(&mut setup.watch("after=0").await).await.0, messages);
}
