//! Tells whether YouTube has cut an answer short. Nothing in an answer says so, and only its size and times can.

use std::{ops::RangeInclusive, time::Duration};

use crate::{
    model::{MessageType, Timestamp},
    youtube::Event,
};

/// YouTube cuts at 150 to 200 actions, some of which are no events. Twice that many show that it has stopped doing so.
const CUT_SIZES: RangeInclusive<usize> = 130..=400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    No,
    /// It is large enough, though nothing else points that way.
    Possibly,
    /// Its times do not join those before it.
    Probably,
    /// It has the very size of the largest answer, which was cut.
    AsBefore,
}

#[derive(Default)]
pub struct Sizes {
    largest: usize,
    largest_was_cut: bool,
}

impl Sizes {
    /// `last` is the time of the chat message before the answer.
    pub fn judge(&mut self, events: &[Event], last: Option<Timestamp>) -> Cut {
        let size = events.len();
        if size > self.largest {
            *self = Self { largest: size, largest_was_cut: false };
        }
        let is_largest = size == self.largest;
        match size {
            _ if size < *CUT_SIZES.start() => Cut::No,
            _ if size > *CUT_SIZES.end() => Cut::Possibly,
            _ if is_largest && self.largest_was_cut => Cut::AsBefore,
            // A larger answer has come, so it takes more to believe that this one met a limit.
            _ if joins(events, last, if is_largest { 2 } else { 4 }) => Cut::Possibly,
            _ => Cut::Probably,
        }
    }

    /// The size at which this chat's answers are cut, once that has been seen.
    pub fn limit(&self) -> Option<usize> {
        self.largest_was_cut.then_some(self.largest)
    }

    pub fn note_cut(&mut self, size: usize) {
        self.largest_was_cut |= size == self.largest;
    }
}

/// Whether the pause before the answer is at most `tolerance` times the longest within it.
fn joins(events: &[Event], last: Option<Timestamp>, tolerance: u32) -> bool {
    let chat = events.iter().filter(|event| event.message.r#type == MessageType::Chat);
    let mut times = chat.map(|event| event.message.timestamp);
    let (Some(last), Some(first)) = (last, times.next()) else { return false };
    let mut latest = first;
    let mut longest = Duration::from_millis(1);
    for time in times {
        longest = longest.max(time.since(latest));
        latest = latest.max(time);
    }
    first.since(last) <= longest * tolerance
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::Message, youtube::Source};

    /// Judges messages that are 10 ms apart, after `missed` such messages.
    fn judge(sizes: &mut Sizes, missed: u64, count: u64) -> Cut {
        let at = |nth: u64| Timestamp::from_millis(nth * 10).unwrap();
        let event = |nth| Event { message: Message { timestamp: at(nth), ..Message::default() }, source: Source::Item };
        sizes.judge(&(missed + 1..=missed + count).map(event).collect::<Vec<_>>(), Some(at(0)))
    }

    #[test]
    fn only_a_large_answer_whose_times_do_not_join_counts_as_cut() {
        for (missed, count, cut) in [(500, 129, Cut::No), (0, 150, Cut::Possibly), (2, 150, Cut::Probably)] {
            assert_eq!(judge(&mut Sizes::default(), missed, count), cut, "{count} after {missed}");
        }
    }

    #[test]
    fn once_the_limit_is_known_even_one_missed_message_is_noticed_until_a_larger_answer_comes() {
        let mut sizes = Sizes::default();
        judge(&mut sizes, 40, 150);
        sizes.note_cut(150);
        assert_eq!([judge(&mut sizes, 1, 150), judge(&mut sizes, 0, 149)], [Cut::AsBefore, Cut::Possibly]);
        assert_eq!([judge(&mut sizes, 0, 160), judge(&mut sizes, 0, 150)], [Cut::Possibly; 2]);
    }
}
