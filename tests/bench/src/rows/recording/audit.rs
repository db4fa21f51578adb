//! Compares what rooms hold with what was said in them.

use anyhow::{Context, Result};
use serde_json::Value;

use super::speaker::Speaker;
use crate::subjects::chatspool::Api;

#[derive(Default)]
pub struct Audit {
    pub stored: usize,
    pub gaps: usize,
    /// Not recorded live, though an earlier message was.
    pub lost: usize,
    /// Those of `lost` that no `gap` stands for, of which a later message was recorded.
    pub lost_without_gap: usize,
    /// Those of `lost` that came after the last message that was recorded.
    pub lost_at_end: usize,
    /// Said, and neither recorded nor recovered.
    pub missing: usize,
    /// Stored twice, or out of order.
    pub misplaced: usize,
}

impl Audit {
    /// The sums over these rooms.
    pub async fn of(api: &Api, speakers: impl IntoIterator<Item = &Speaker>) -> Result<Self> {
        let mut audit = Self::default();
        for speaker in speakers {
            audit.add(&read(api, speaker.id()).await?, speaker.said());
        }
        Ok(audit)
    }

    fn add(&mut self, entries: &[Entry], said: usize) {
        let mut is_stored = vec![false; said];
        let mut next = None;
        let mut is_after_gap = false;
        for entry in entries {
            let Entry::Message { number, is_recovered } = *entry else {
                self.gaps += 1;
                is_after_gap = true;
                continue;
            };
            self.stored += 1;
            let is_repeat = std::mem::replace(&mut is_stored[number], true);
            let is_late = !is_recovered && next.is_some_and(|next| number < next);
            self.misplaced += usize::from(is_repeat || is_late);
            if is_recovered || is_late {
                continue;
            }
            let hole = number - next.unwrap_or(number);
            self.lost += hole;
            self.lost_without_gap += if is_after_gap { 0 } else { hole };
            next = Some(number + 1);
            is_after_gap = false;
        }
        let at_end = said - next.unwrap_or(0);
        self.lost += at_end;
        self.lost_at_end += at_end;
        self.missing += is_stored.iter().filter(|is_stored| !**is_stored).count();
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Message { number: usize, is_recovered: bool },
    Gap,
}

async fn read(api: &Api, video: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let keep = |message: &Value| entry(message).map(|entry| entries.push(entry));
    api.for_each_message(&format!("videoId={video}&after=0"), keep).await?;
    Ok(entries)
}

fn entry(message: &Value) -> Result<Entry> {
    if message["type"] == "gap" {
        return Ok(Entry::Gap);
    }
    let number = message["message"].as_str().and_then(|text| text.parse().ok());
    let number = number.with_context(|| format!("nobody said {message}"))?;
    Ok(Entry::Message { number, is_recovered: message["recovered"] == true })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_repeats_and_late_messages_are_all_counted() {
        let live = |number| Entry::Message { number, is_recovered: false };
        let recovered = Entry::Message { number: 3, is_recovered: true };
        let mut audit = Audit::default();
        audit.add(&[live(1), live(2), Entry::Gap, live(5), live(7), live(7), live(4), recovered], 10);
        assert_eq!([audit.lost, audit.lost_without_gap, audit.lost_at_end], [5, 1, 2]);
        assert_eq!([audit.gaps, audit.misplaced, audit.missing], [1, 2, 4]);
    }
}
