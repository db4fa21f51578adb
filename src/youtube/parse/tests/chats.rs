//! What surrounds the actions, and the limits.

use super::*;
use crate::model::MessageType;

fn said(id: &str) -> Value {
    added("liveChatTextMessageRenderer", json!({"id": id}))
}

fn ids(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.message.id.as_str()).collect()
}

#[test]
fn every_kind_of_continuation_is_followed() {
    let reload = "reloadContinuationData";
    let seek = "playerSeekContinuationData";
    let onward = |kind: &str| Next::Continue(kind.into());
    for (kinds, expected) in [
        (&["invalidationContinuationData"][..], onward("invalidationContinuationData")),
        (&[reload, "timedContinuationData"], onward("timedContinuationData")),
        (&[seek, "liveChatReplayContinuationData"], onward("liveChatReplayContinuationData")),
        (&[seek, "newContinuationData"], onward("newContinuationData")),
        (&[reload], Next::Reload(reload.into())),
        (&[seek], Next::SeekOnly(seek.into())),
        (&[], Next::Nothing),
    ] {
        let offers: Vec<_> = kinds.iter().map(|&kind| json!({kind: {"continuation": kind}})).collect();
        assert_eq!(chat_answer(&chat(json!({"continuations": offers})), received()).unwrap().next, expected);
    }
}

#[test]
fn only_youtubes_own_forms_are_an_end() {
    for end in [r#"{"responseContext":{},"trackingParams":"a"}"#, r#"{"contents":{"messageRenderer":{}}}"#] {
        assert_eq!(chat_answer(end.as_bytes(), received()).unwrap().next, Next::Nothing);
    }
    for other in [
        r#"{"error":{"code":400}}"#,
        r#"{"responseContext":{},"continuationContents":{"newContinuation":{}}}"#,
        r#"{"responseContext":{}"#,
        r#"[{"responseContext":{}}]"#,
        "{}",
        "<html>",
        "",
    ] {
        assert!(chat_answer(other.as_bytes(), received()).is_err(), "{other}");
    }
}

#[test]
fn the_selector_gives_no_stub() {
    let long = "t".repeat(60);
    for (selected, token, expected) in [
        (true, "stub", View::AllChat),
        (false, "stub", View::TopChat { all_chat: None }),
        (false, &long, View::TopChat { all_chat: Some(long.clone()) }),
    ] {
        let continuation = under("reloadContinuationData.continuation", json!(token));
        let items = json!([{"selected": !selected}, {"selected": selected, "continuation": continuation}]);
        let header = under("header.liveChatHeaderRenderer.viewSelector.sortFilterSubMenuRenderer.subMenuItems", items);
        assert_eq!(chat_answer(&chat(header), received()).unwrap().view, Some(expected));
    }
}

#[test]
fn a_ticker_gives_way_to_its_item_but_not_to_a_placeholder() {
    let copy = |id| ticker(id, json!({"liveChatPaidMessageRenderer": {}}));
    let paid = added("liveChatPaidMessageRenderer", json!({"id": "a"}));
    let placeholder = added("liveChatPlaceholderItemRenderer", json!({"id": "c"}));
    let actions = json!([copy("a"), said("b"), paid, placeholder, copy("c"), said("b")]);
    assert_eq!(ids(&chat_answer(&chat(json!({"actions": actions})), received()).unwrap().events), ["b", "a", "c", "b"]);
}

#[test]
fn a_dump_line_has_a_position_in_the_video_only_if_it_is_from_a_replay() {
    let actions = json!([said("a"), said("b")]);
    for (line, offset) in [
        (json!({"replayChatItemAction": {"actions": actions, "videoOffsetTimeMsec": "12"}}), Some(12)),
        (json!({"isLive": true, "replayChatItemAction": {"actions": actions}, "videoOffsetTimeMsec": 34}), None),
        (json!({"replayChatItemAction": {"actions": actions}, "videoOffsetTimeMsec": "-56"}), None),
        (json!({"replayChatItemAction": {"actions": actions}}), None),
    ] {
        let events = dump_line(&bytes(&line), received()).unwrap();
        assert_eq!((ids(&events), events[1].message.offset_ms), (vec!["a", "b"], offset));
    }
    for other in [r#"{"type":"chat","id":"a"}"#, r#"[{"newAction":{}}]"#, "a,b", ""] {
        assert!(dump_line(other.as_bytes(), received()).is_err(), "{other}");
    }
}

#[test]
fn a_bad_item_never_costs_its_neighbours() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let crowded = format!("[{}0]", "0,".repeat(limit::VALUES));
    for (value, r#type, text) in [
        (&b"\"a\xff\""[..], MessageType::Chat, "a\u{fffd}"),
        (br#""a\udc00""#, MessageType::Chat, "a\u{fffd}\u{fffd}\u{fffd}"),
        (b"1e999", MessageType::Chat, ""),
        (deep.as_bytes(), MessageType::Chat, ""),
        (crowded.as_bytes(), MessageType::Unknown, ""),
    ] {
        let bad = added("liveChatTextMessageRenderer", json!({"message": "BAD"}));
        let replay = json!({"replayChatItemAction": {"actions": [bad, said("b")], "videoOffsetTimeMsec": "7"}});
        let body = String::from_utf8(chat(json!({"actions": [said("a"), replay, said("c")]}))).unwrap();
        let (before, after) = body.split_once("\"BAD\"").unwrap();
        let events = chat_answer(&[before.as_bytes(), value, after.as_bytes()].concat(), received()).unwrap().events;
        let bad = &events[1].message;
        assert_eq!(ids(&events), ["a", &bad.id, "b", "c"]);
        assert_eq!((bad.r#type, bad.message.as_str(), &bad.raw, bad.offset_ms), (r#type, text, &None, Some(7)));
    }
}

#[test]
fn an_unknown_item_keeps_no_json_that_a_strict_client_would_refuse() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (value, is_kept) in [
        (nested(limit::RAW_DEPTH - 1), true),
        (nested(limit::RAW_DEPTH), false),
        (nested(100_000), false),
        (r#""\udc00""#.into(), false),
        ("1e999".into(), false),
    ] {
        let line = added("newRenderer", json!({"id": "a", "new": "BAD"})).to_string().replace("\"BAD\"", &value);
        let message = dump_line(line.as_bytes(), received()).unwrap().remove(0).message;
        assert_eq!((message.r#type, &*message.id, message.raw.is_some()), (MessageType::Unknown, "a", is_kept));
    }
}

#[test]
fn an_answer_past_a_limit_is_refused() {
    let read = |fields| chat_answer(&chat(fields), received()).map(|answer| answer.events.len());
    assert_eq!(read(json!({"actions": vec![said("a"); limit::ACTIONS]})), Ok(limit::ACTIONS));
    assert_eq!(read(json!({"actions": vec![json!({}); limit::ACTIONS + 1]})), Err(Unreadable("too many actions")));
    let offer = under("timedContinuationData.continuation", json!("t".repeat(limit::TOKEN + 1)));
    assert_eq!(read(json!({"continuations": [offer]})), Err(Unreadable("the continuation is too long")));
    let wordy = added("newRenderer", json!({"message": "a".repeat(250_000)}));
    assert_eq!(read(json!({"actions": vec![wordy; 60]})), Err(Unreadable("too much text")));
}
