//! One room's account: what the fake said, against what viewers received. It uses none of the server's code.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub kind: String,
    pub id: String,
    pub text: String,
}

/// What one connection has received.
#[derive(Clone, Copy, Debug)]
pub struct ChatFetcher {
    /// The one type that it asked for, if it filters.
    pub only: Option<&'static str>,
    /// The cursor of its `init`.
    pub start: u64,
    pub cursor: u64,
    pub received: usize,
    pub saw_end: bool,
}

impl ChatFetcher {
    pub fn new(only: Option<&'static str>, start: u64) -> Self {
        Self { only, start, cursor: start, received: 0, saw_end: false }
    }

    fn wants(&self, kind: &str) -> bool {
        self.only.is_none_or(|only| kind == only || kind == "gap")
    }
}

#[derive(Default)]
pub struct Audit {
    pub said: Vec<Line>,
    /// The first message that anyone received under each cursor, and a hash of all its JSON.
    seen: BTreeMap<u64, (Line, u64)>,
    /// The cursors that a repair has added.
    recovered: BTreeSet<u64>,
    visits: Vec<ChatFetcher>,
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub problems: Vec<String>,
    pub stored: usize,
    pub gaps: usize,
    pub needless_gaps: usize,
    pub missing: usize,
}

impl Audit {
    pub fn has_begun(&self) -> bool {
        !self.seen.is_empty()
    }

    pub fn receive(&mut self, visit: &mut ChatFetcher, cursor: u64, message: &Value) -> Result<(), String> {
        let field = |name: &str| message[name].as_str().unwrap_or_default();
        if cursor <= visit.cursor || (visit.only.is_none() && cursor != visit.cursor + 1) {
            return Err(format!("cursor {cursor} came after {}", visit.cursor));
        }
        if !visit.wants(field("type")) {
            return Err(format!("cursor {cursor} got past the filter of {visit:?}"));
        }
        visit.cursor = cursor;
        visit.received += 1;

        let mut hasher = DefaultHasher::new();
        message.hash(&mut hasher);
        let line = || Line { kind: field("type").into(), id: field("id").into(), text: field("message").into() };
        if message["recovered"] == true {
            self.recovered.insert(cursor);
        }
        let (first, hash) = self.seen.entry(cursor).or_insert_with(|| (line(), hasher.finish()));
        if *hash == hasher.finish() { Ok(()) } else { Err(format!("cursor {cursor} was {first:?}, and is {message}")) }
    }

    /// A filter's holes can only be judged once the whole room is known.
    pub fn leave(&mut self, visit: ChatFetcher) {
        self.visits.push(visit);
    }

    pub fn verdict(&self) -> Verdict {
        let mut verdict = self.compare_with_said();
        if !self.visits.iter().any(|visit| visit.only.is_none() && visit.start == 0 && visit.saw_end) {
            verdict.problems.push("nobody could read it from start to end".into());
        }
        for visit in &self.visits {
            // A room can be repaired from its replay after a viewer has seen it end.
            let was_due = |cursor: &u64| *cursor <= visit.cursor || (visit.saw_end && !self.recovered.contains(cursor));
            let passed = self.seen.range(visit.start + 1..).filter(|(cursor, _)| was_due(cursor));
            let due = passed.filter(|(_, (line, _))| visit.wants(&line.kind)).count();
            if due != visit.received {
                verdict.problems.push(format!("{due} messages were due to {visit:?}"));
            }
        }
        verdict
    }

    /// What is stored is what was said, once and in order, with a `gap` in the very place of whatever is missing.
    fn compare_with_said(&self) -> Verdict {
        let places: HashMap<&str, usize> = self.said.iter().zip(0..).map(|(line, place)| (&*line.id, place)).collect();
        let mut is_stored = vec![false; self.said.len()];
        let mut verdict = Verdict { stored: self.seen.len(), ..Verdict::default() };
        let mut next = 0;
        let mut after_gap = false;
        for (&cursor, (line, _)) in &self.seen {
            if line.kind == "gap" {
                after_gap = true;
                verdict.gaps += 1;
                continue;
            }
            // The item of a deeply nested answer.
            if line.kind == "unknown" {
                continue;
            }
            let Some(&place) = places.get(&*line.id).filter(|place| self.said[**place] == *line) else {
                verdict.problems.push(format!("cursor {cursor} was never said: {line:?}"));
                continue;
            };
            if std::mem::replace(&mut is_stored[place], true) {
                verdict.problems.push(format!("cursor {cursor} repeats message {place}"));
            } else if place >= next {
                verdict.skip(place - next, after_gap, &format!("cursor {cursor}"));
                next = place + 1;
                after_gap = false;
            } else if (line.kind == "superchat" || self.recovered.contains(&cursor)) && verdict.missing > 0 {
                // Its ticker outlived the outage that hid it, or the replay has filled a gap.
                verdict.missing -= 1;
            } else {
                verdict.problems.push(format!("cursor {cursor} is message {place}, after message {}", next - 1));
            }
        }
        verdict.skip(self.said.len() - next, after_gap, "the end");
        verdict
    }
}

impl Verdict {
    fn skip(&mut self, count: usize, after_gap: bool, before: &str) {
        match (count, after_gap) {
            (0, _) => self.needless_gaps += usize::from(after_gap),
            (_, true) => self.missing += count,
            (_, false) => self.problems.push(format!("{count} messages are missing before {before}, with no gap")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A letter is a chat message, a digit a payment, and `_` a gap.
    fn line(id: char) -> Line {
        let kind = match id {
            '_' => "gap",
            '0'..='9' => "superchat",
            _ => "chat",
        };
        Line { kind: kind.into(), id: id.into(), text: "hi".into() }
    }

    fn message(id: char) -> Value {
        json!({"type": line(id).kind, "id": id, "message": "hi"})
    }

    fn read_whole(stored: &str) -> Audit {
        let mut audit = Audit { said: "ab1cd".chars().map(line).collect(), ..Audit::default() };
        let mut visit = ChatFetcher::new(None, 0);
        stored.chars().zip(1..).for_each(|(id, cursor)| audit.receive(&mut visit, cursor, &message(id)).unwrap());
        audit.leave(ChatFetcher { saw_end: true, ..visit });
        audit
    }

    #[test]
    fn only_a_loss_with_a_gap_in_its_place_passes() {
        for (stored, missing) in [("ab1cd", 0), ("ab_1cd", 0), ("a_d", 3), ("ab1_", 2), ("a_cd1", 1)] {
            let verdict = read_whole(stored).verdict();
            assert_eq!((verdict.problems, verdict.missing), (vec![], missing), "{stored}");
        }
        for (stored, problem) in [
            ("a1cd", "1 messages are missing before cursor 2"),
            ("ab1", "2 messages are missing before the end"),
            ("a_bcd", "1 messages are missing before cursor 4"),
            ("ab1_1cd", "cursor 5 repeats message 2"),
            ("_ba1cd", "cursor 3 is message 0"),
            ("ab1xcd", "cursor 4 was never said"),
        ] {
            let problems = read_whole(stored).verdict().problems;
            assert!(matches!(&problems[..], [only] if only.starts_with(problem)), "{stored}: {problems:?}");
        }
    }

    #[test]
    fn a_viewer_may_not_skip_repeat_or_differ() {
        let mut audit = read_whole("ab1cd");
        let mut receive =
            |only, cursor, id| audit.receive(&mut ChatFetcher::new(only, 1), cursor, &message(id)).is_ok();
        assert!(receive(None, 2, 'b') && receive(Some("superchat"), 3, '1'));
        assert!(!receive(None, 3, '1') && !receive(None, 1, 'a') && !receive(None, 2, 'c'));
        assert!(!receive(Some("superchat"), 2, 'b'));
    }

    #[test]
    fn a_filter_explains_only_its_own_holes_and_an_end_none() {
        for (only, cursor, id, saw_end, is_sound) in
            [("chat", 2, 'b', false, true), ("chat", 4, 'c', false, false), ("chat", 2, 'b', true, false)]
        {
            let mut audit = read_whole("ab1cd");
            let mut visit = ChatFetcher::new(Some(only), 1);
            audit.receive(&mut visit, cursor, &message(id)).unwrap();
            audit.leave(ChatFetcher { saw_end, ..visit });
            assert_eq!(audit.verdict().problems.is_empty(), is_sound, "{visit:?}");
        }
    }
}
