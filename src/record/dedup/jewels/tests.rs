use std::collections::BTreeMap;

use super::*;
use crate::{record::dedup::Dedup, youtube::Source};

/// `a` is an item with that id, `a+` one that reads "comboed", and `a:3` the card of `a` with that count.
fn event(word: &str) -> Event {
    let (id, combo) = word.split_once(':').unwrap_or((word.trim_end_matches('+'), ""));
    let count = combo.parse().ok();
    let (words, name, jewels) = match count {
        Some(_) => ("Sent a gift", "Image of a rose", None),
        None if word.ends_with('+') => ("comboed x2 Rose for 20 Jewels", "Rose", None),
        None => ("sent Rose for 10 Jewels", "Rose", Some(10)),
    };
    let message = Message {
        r#type: MessageType::Jewels,
        id: id.into(),
        author: "@ann".into(),
        author_id: count.map(|_| "ann".into()),
        message: words.into(),
        gift: Some(Gift { count, name: Some(name.into()), jewels, ..Gift::default() }.into()),
        ..Message::default()
    };
    Event { message, source: if count.is_some() { Source::Aside } else { Source::Item } }
}

fn store(words: &[&str], answer_size: usize, restarts: bool) -> Vec<Message> {
    let mut dedup = Dedup::default();
    let mut stored = Vec::new();
    for answer in words.chunks(answer_size) {
        if restarts {
            dedup = Dedup::default();
            stored.iter().for_each(|message| dedup.remember(message));
        }
        stored.extend(dedup.admit(answer.iter().map(|word| event(word)).collect()));
    }
    stored
}

fn after_replacements(stored: &[Message]) -> Vec<&Message> {
    let mut latest = BTreeMap::new();
    for message in stored {
        assert_eq!(latest.insert(&message.id, message).is_some(), message.replaces, "{message:?}");
    }
    latest.into_values().collect()
}

fn total(stored: &[Message]) -> u32 {
    after_replacements(stored).into_iter().map(Message::gift_count).sum()
}

#[test]
fn gifts_add_up_in_every_form_however_the_answers_fall() {
    for (script, gifts) in [
        ("a:1 a:2 a:7 a:2", 7),
        ("a a:1 a:2 a:7 a", 7),
        ("a b c a+", 3),
        ("a b+ c+", 3),
        ("a a:1 b a:2 c a:3 a+", 3),
        ("a:1 a a:2 b a:3 c", 3),
        ("a a:1 b b:2 c c:3", 3),
        ("a:1 a b:2 b c:3 c", 3),
        ("a:3 b:5", 8),
        ("a a:1 a:4 b b:1 b:2", 6),
        ("a a:1 b b:1 b:2", 3),
        ("a:3 b:1 c:1 c:2", 6),
        ("a:1 a a:3 b:1 b b:2 c:1 c", 6),
        ("a a:1 b a:2 c c:1 d c:2 c:5", 7),
    ] {
        let words: Vec<&str> = script.split(' ').collect();
        for size in 1..=words.len() {
            assert_eq!(total(&store(&words, size, false)), gifts, "{script} in answers of {size}");
            assert_eq!(total(&store(&words, size, true)), gifts, "{script} in answers of {size}, with restarts");
        }
    }
}

#[test]
fn an_item_and_its_card_are_one_gift_with_all_that_either_knows() {
    for (words, size) in [(["a", "a:1"], 1), (["a:1", "a"], 1), (["a", "a:1"], 2), (["a:1", "a"], 2)] {
        let stored = store(&words, size, false);
        assert_eq!(stored.len(), 2 / size);
        let expected = Message { author_id: Some("ann".into()), replaces: size == 1, ..event("a").message };
        assert_eq!(stored.last(), Some(&expected));
    }
}

#[test]
fn the_gifts_of_a_combo_have_the_price_of_its_first() {
    let stored = store(&["a", "b+", "a+"], 1, false);
    let prices: Vec<_> = stored.iter().map(|message| message.gift.as_ref().unwrap().jewels).collect();
    assert_eq!(prices, [Some(10), Some(10)]);
}

#[test]
fn a_combo_that_is_longer_than_the_memory_counts_once() {
    let gifts = MOST_REMEMBERED + 50;
    let script: Vec<String> = (1..=gifts).flat_map(|n| [format!("g{n}"), format!("g{n}:{n}")]).collect();
    let words: Vec<&str> = script.iter().map(String::as_str).collect();
    for size in [2, words.len()] {
        assert_eq!(total(&store(&words, size, false)), gifts as u32);
    }
}
