//! The times of events for which YouTube gives none.

use super::*;

/// When the video began, in seconds.
const START: u64 = 1_750_000_000;

fn said(second: u64) -> Value {
    added(
        "liveChatTextMessageRenderer",
        json!({"id": "m", "timestampUsec": ((START + second) * 1_000_000).to_string()}),
    )
}

fn gift(id: &str) -> Value {
    added("giftMessageViewModel", json!({"id": id}))
}

fn removal() -> Value {
    under("removeChatItemAction.targetItemId", json!("m"))
}

fn seconds(events: &[Event]) -> Vec<u64> {
    events.iter().map(|event| event.message.timestamp.millis() / 1000 - START).collect()
}

fn read_file(lines: &[Value]) -> Vec<Event> {
    let mut dump = Dump::new(received());
    let events: Vec<Event> = lines.iter().flat_map(|line| dump.read_line(&bytes(line)).unwrap()).collect();
    [events, dump.flush()].concat()
}

#[test]
fn in_a_replay_an_event_has_the_time_of_its_position() {
    let actions = [(5, gift("a")), (60, said(60)), (61, gift("b")), (600, removal()), (601, said(601))];
    let actions = actions.map(|(second, action)| replayed(second * 1000, action));
    let page = chat_answer(&chat(json!({"actions": actions})), received()).unwrap();
    assert_eq!(seconds(&page.events), [5, 60, 61, 600, 601]);
    assert_eq!(read_file(&actions), page.events);
}

#[test]
fn in_a_live_capture_it_has_the_time_of_the_chat_and_in_a_live_answer_that_of_receipt() {
    let old_payment = ticker("t", json!({"liveChatPaidMessageRenderer": {"timestampUsec": START * 1_000_000}}));
    let actions = [gift("a"), said(60), old_payment, removal()];
    assert_eq!(seconds(&read_file(&actions)), [60, 60, 0, 60]);
    let answer = chat_answer(&chat(json!({"actions": actions})), received()).unwrap();
    assert_eq!([0, 3].map(|index| answer.events[index].message.timestamp), [received(); 2]);
}

#[test]
fn the_time_in_an_id_comes_first() {
    let id = "ChwKGkNJZW0yOTdwX1kwREZYSXUxZ0FkZ1BVdGRn";
    let copy = json!({"liveChatSponsorshipsGiftPurchaseAnnouncementRenderer": {}});
    for action in [gift(id), ticker(id, copy)] {
        let answer = chat_answer(&chat(json!({"actions": [said(0), action]})), received()).unwrap();
        assert_eq!(answer.events[1].message.timestamp.to_string(), "2025-06-19T15:43:36.555Z");
    }
}
