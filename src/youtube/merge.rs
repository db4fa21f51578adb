//! Joins two answers that cover some of the same stretch of a chat.

use std::collections::HashMap;

use super::{Event, Source};

/// Puts `earlier`, which was fetched first, around `later` so that chat order holds whichever reaches further back.
/// What they share is kept as `later` has it.
pub fn merge(earlier: Vec<Event>, later: Vec<Event>) -> Vec<Event> {
    let items = later.iter().enumerate().filter(|(_, event)| event.source == Source::Item);
    let places: HashMap<&str, usize> = items.map(|(place, event)| (event.message.id.as_str(), place)).collect();
    let place =
        |event: &Event| places.get(event.message.id.as_str()).filter(|_| event.source != Source::Replacement).copied();
    let shared: Vec<Option<usize>> = earlier.iter().map(place).collect();

    let mut merged = Vec::with_capacity(earlier.len() + later.len());
    let mut later = later.into_iter();
    let mut taken = 0;
    for (event, place) in earlier.into_iter().zip(shared) {
        match place {
            None => merged.push(event),
            Some(place) => {
                merged.extend(later.by_ref().take((place + 1).saturating_sub(taken)));
                taken = taken.max(place + 1);
            }
        }
    }
    merged.extend(later);
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Message;

    #[test]
    fn chat_order_holds_whichever_answer_reaches_further_back() {
        let events = |ids: &str| -> Vec<Event> {
            let item =
                |id: char| Event { message: Message { id: id.into(), ..Message::default() }, source: Source::Item };
            ids.chars().map(item).collect()
        };
        for (earlier, later, merged) in [
            ("abcd", "cdef", "abcdef"),
            ("de", "abcdef", "abcdef"),
            ("ace", "bcdef", "abcdef"),
            ("cXd", "abcde", "abcXde"),
            ("ab", "ef", "abef"),
            ("", "ab", "ab"),
        ] {
            assert_eq!(merge(events(earlier), events(later)), events(merged), "{earlier} + {later}");
        }
    }
}
