//! Damaged input is read or refused, and never panics.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{json::Document, *};

fn samples() -> Vec<Vec<u8>> {
    let link =
        json!({"text": "é", "navigationEndpoint": {"urlEndpoint": {"url": "/redirect?q=https%3A%2F%2Fa.example"}}});
    let emoji = json!({"emoji": {"emojiId": "a/b", "shortcuts": [":a:"], "image": {"thumbnails": [{"url": "//a"}]}}});
    let paid = json!({"id": "i", "timestampUsec": "1771329600123999", "purchaseAmountText": runs(&["￥1,000.50"]),
        "message": {"runs": [{"text": "😀\n"}, link, emoji]}});
    let item = added("liveChatPaidMessageRenderer", paid.clone());
    let replay = json!({"replayChatItemAction": {"actions": [item], "videoOffsetTimeMsec": "-1"}});
    let watch = videos::watch(videos::dated("Scheduled for Feb 17, 2026"), videos::open(false));
    let live = channels::lockup("LIVE", "LIVE", "Scheduled for 8/31/27, 7:00 AM");
    let emote = json!({"id": "a/b", "name": ":a:", "images": [{"url": "//a"}]});
    let downloaded = json!({"action_type": "add_chat_item", "message_type": "paid_message", "message_id": "i",
        "timestamp": 1_771_329_600_123_999_u64, "time_in_seconds": -1.5, "body_background_colour": "#1de9b6ff",
        "message": "é:a: https://a.example", "emotes": [emote], "money": {"text": "$1"}});
    vec![
        bytes(&downloaded),
        chat(json!({"actions": [item, ticker("t", json!({"newRenderer": paid}))]})),
        bytes(&replay),
        bytes(&watch),
        html(&watch, &json!({"INNERTUBE_CLIENT_VERSION": "2.20260708.00.00"})),
        bytes(&channels::browse("streams", json!([live]))),
        b"0ofMyAMSGgAwAYIBCAgEGAAgACgBqAEB".to_vec(),
        "CA$1,234.50".into(),
    ]
}

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let pieces = ["", "\"", "\\", "\\ud800", "{", "}", "[", "]", ",", ":", "null", "-", "9999999999999", "é", "_"];
    let piece = prop_oneof![select(pieces.to_vec()).prop_map(Vec::from), vec(any::<u8>(), 1)];
    (select(samples()), vec((any::<Index>(), 0..4_usize, piece), 0..4)).prop_map(|(mut input, edits)| {
        for (place, length, piece) in edits {
            let at = place.index(input.len() + 1);
            input.splice(at..input.len().min(at + length), piece);
        }
        input
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_input_gives_sound_messages_or_none(input in damaged()) {
        let _ = (next_answer(&input), watch_page(&input), live_page(&input), streams_tab(&input), wall(&input));
        let _ = (resolved_channel(&input), client_version(&input), chat_page(&input, received()));
        let _ = (streams_page(&input), playlist_page(&input), later_page(&input), player_answer(&input));
        let text = String::from_utf8_lossy(&input);
        prop_assert_eq!(&amount(&text).text, &text);
        prop_assert!(link_target(&text).is_none_or(|link| link.starts_with("http")));
        prop_assert!(all_chat_token(&text).is_none_or(|token| token.len() == text.len()));

        let events = chat_answer(&input, received()).map(|answer| answer.events).or(dump_line(&input, received()));
        for Event { message, .. } in events.unwrap_or_default() {
            let joined: String = message.parts.iter().map(|part| part.text.as_str()).collect();
            prop_assert!(joined.is_empty() || joined == message.message);
            prop_assert!(!message.id.is_empty());
        }
    }

    #[test]
    fn whatever_serde_json_reads_is_read_alike(input in damaged()) {
        fn same(ours: super::json::Json, theirs: &Value) -> bool {
            match theirs {
                Value::String(text) => ours.str().unwrap_or_default() == *text,
                Value::Array(items) => {
                    ours.items().count() == items.len() && ours.items().zip(items).all(|(a, b)| same(a, b))
                }
                Value::Object(members) => members.values().all(|b| ours.members().any(|a| same(a, b))),
                _ => serde_json::from_slice::<Value>(ours.raw()).is_ok_and(|ours| ours == *theirs),
            }
        }
        if let Ok(theirs) = serde_json::from_slice(&input) {
            prop_assert!(same(Document::whole(&input).unwrap().root(), &theirs));
        }
    }
}
