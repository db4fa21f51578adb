use super::*;
use crate::model::Choice;

/// `a1` is item `a1` by author `a`; `a1=x` replaces it; `!a` bans; `?7` is a poll with seven votes; `?.` closes it.
fn events(script: &str) -> Vec<Event> {
    let event = |word: &str| {
        let (mark, rest) = word.split_at(1);
        let mut message = Message::default();
        let source = match mark {
            "!" => {
                message.r#type = MessageType::Ban;
                message.target_author_id = Some(rest.into());
                Source::Aside
            }
            "?" => {
                let ratio = (rest != "0").then_some(1.0);
                let choices = if rest == "." { vec![] } else { vec![Choice { ratio, ..Choice::default() }] };
                let poll =
                    Poll { id: "p".into(), votes: rest.parse().ok(), closed: rest == ".", choices, question: None };
                message.r#type = MessageType::Poll;
                message.poll = Some(poll.into());
                Source::Aside
            }
            _ => {
                let (id, text) = word.split_once('=').unwrap_or((word, ""));
                message = Message { id: id.into(), message: text.into(), author_id: Some(mark.into()), ..message };
                message.r#type = if mark == "$" { MessageType::Superchat } else { MessageType::Chat };
                if text.is_empty() { Source::Item } else { Source::Replacement }
            }
        };
        Event { message, source }
    };
    script.split_whitespace().map(event).collect()
}

fn spell(message: &Message) -> String {
    match (&message.target_author_id, &message.poll) {
        (Some(author), _) => format!("!{author}"),
        (_, Some(poll)) => format!("?{}{}", poll.votes.unwrap_or(0), if poll.closed { "." } else { "" }),
        _ if message.replaces => format!("{}={}", message.id, message.message),
        _ => message.id.clone(),
    }
}

/// The same must be stored whether or not the server restarts between answers.
fn assert_stored(answers: &[&str], expected: &str) {
    for restarts in [false, true] {
        let mut dedup = Dedup::default();
        let mut stored = Vec::<Message>::new();
        for answer in answers {
            if restarts {
                dedup = Dedup::default();
                stored.iter().for_each(|message| dedup.remember(message));
            }
            stored.extend(dedup.admit(events(answer)));
        }
        assert_eq!(stored.iter().map(spell).collect::<Vec<_>>().join(" "), expected, "restarts: {restarts}");
        let ids: Vec<_> = stored.iter().filter(|message| !message.replaces).map(|message| &message.id).collect();
        assert_eq!(ids.len(), ids.iter().collect::<std::collections::HashSet<_>>().len());
    }
}

#[test]
fn a_backlog_adds_only_what_is_new() {
    assert_stored(&["a1 b1", "a1 b1 c1 c1"], "a1 b1 c1");
}

#[test]
fn a_ban_is_new_only_after_its_author_wrote_again() {
    assert_stored(&["a1 !a", "!a", "a2", "!a a2", "!a", "b1 !a"], "a1 !a a2 !a b1");
}

#[test]
fn a_replacement_is_stored_when_it_changes_something_and_is_no_payment() {
    assert_stored(&["a1 $1 b1=x", "a1=y a1=z $1=y", "a1=y a1=z b1=x b1"], "a1 $1 b1 a1=y a1=z");
}

#[test]
fn a_poll_is_stored_when_its_figures_change_and_closes_with_its_last_ones() {
    assert_stored(&["a1 ?0 ?0 ?5", "a1 ?0 ?5 ?9", "?. ?9 ?."], "a1 ?0 ?5 ?9 ?9.");
}

#[test]
fn memory_is_bounded_yet_holds_the_whole_of_the_last_answer() {
    let mut dedup = Dedup::default();
    for round in 0..10 {
        let answer: String = (0..2 * MEMORY).map(|n| format!("a{round}-{n} ")).collect();
        assert_eq!(dedup.admit(events(&answer)).len(), 2 * MEMORY);
        assert_eq!(dedup.admit(events(&answer)).len(), 0);
        assert!(dedup.recent.len() + dedup.older.len() <= 4 * MEMORY);
    }
}

#[test]
fn a_backlog_that_joins_nothing_does_not_open_a_poll_again() {
    assert_stored(&["a1 ?0 ?5 ?9", "b1 ?0 ?5 ?9", "c1 ?0 ?12"], "a1 ?0 ?5 ?9 b1 c1 ?12");
}

#[test]
fn a_replay_page_without_any_time_goes_by_the_page_before() {
    let at = |seconds: u64| Timestamp::from_millis(seconds * 1000).unwrap();
    let page = |script, offset: u64, time| {
        let mut events = events(script);
        events[0].message.offset_ms = Some(offset * 1000);
        events[0].message.timestamp = at(time);
        events
    };
    let mut dedup = Dedup::default();
    dedup.admit(page("a1", 60, 1060));
    assert_eq!(dedup.admit(page("!a", 90, 999_999))[0].timestamp, at(1090));
}

#[test]
fn a_gap_begins_at_the_last_message_of_any_kind_that_has_a_time() {
    let mut dedup = Dedup::default();
    let paid = Timestamp::from_millis(1000).unwrap();
    dedup.remember(&Message { r#type: MessageType::Superchat, timestamp: paid, ..Message::default() });
    assert_eq!(dedup.gap(&[], Timestamp::now()).unwrap().timestamp, paid);
}

#[test]
fn short_ids_of_different_types_are_not_taken_for_each_other() {
    let keys = (0..17).flat_map(|kind| (0..100).map(move |number| key(kind, &format!("r{number}"))));
    assert_eq!(keys.collect::<std::collections::HashSet<_>>().len(), 1700);
}
