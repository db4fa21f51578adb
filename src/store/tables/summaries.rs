//! Sums up a room's messages block by block, for figures that need no whole message.

use std::ops::RangeInclusive;

use super::{
    chunks::{Contents, Span, unless_damaged},
    snapshot::Snapshot,
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Filter, Segment, StoreError,
        block::{self, FULL_BYTES, FULL_ROWS, Selection, Source},
    },
};

/// How many messages one read looks at, so that others get their turn.
const MESSAGES_IN_STEP: u64 = 131_072;

#[derive(Debug)]
pub struct Summary<T> {
    pub cursors: RangeInclusive<Cursor>,
    /// `None` if these messages are lost to damage.
    pub value: Option<T>,
}

#[derive(Debug)]
pub struct Summaries<T> {
    /// Oldest first.
    pub blocks: Vec<Summary<T>>,
    /// The cursors that were asked for and not looked at.
    pub rest: RangeInclusive<Cursor>,
}

impl Snapshot<'_> {
    pub fn summarize<T>(
        &self,
        video: VideoId,
        cursors: &RangeInclusive<Cursor>,
        filter: &Filter,
        sum_up: &impl Fn(&Selection) -> Result<T, StoreError>,
    ) -> Result<Summaries<T>, StoreError> {
        let room = self.room(video)?;
        let first = (room.record.removed + 1).max(*cursors.start());
        let last = room.record.head.min(*cursors.end());
        let of_block = |held: RangeInclusive<Cursor>, block: &dyn Source| {
            let cursors = first.max(*held.start())..=last.min(*held.end());
            let row = |cursor: Cursor| cursor.saturating_sub(*held.start()) as usize;
            let within = row(*cursors.start())..row(cursors.end() + 1);
            let value = unless_damaged(|| sum_up(&Selection::new(block, *held.start(), within, filter)?))?;
            Ok::<_, StoreError>(Summary { cursors, value })
        };
        // The few records that are in no block yet are made into one, so that there is one way to count.
        let of_records = |records: Segment| {
            let Some(held) = records.cursors() else { return Ok(None) };
            match unless_damaged(|| block::encode(records.encoded().map(|(_, record)| record)))? {
                Some(block) => of_block(held, &&block[..]).map(Some),
                None => Ok(Some(Summary { cursors: held, value: None })),
            }
        };

        let chunks = self.chunks(video, &room);
        let mut blocks = Vec::new();
        let mut loose = Segment::default();
        let mut unread = chunks.from(first);
        let mut next = first;
        let mut seen = 0;
        while next <= last && seen < MESSAGES_IN_STEP && loose.len() < FULL_ROWS && loose.size() < FULL_BYTES {
            let Some(chunk) = unread.next().transpose()? else { break };
            if chunk.span.has_hole() || !matches!(chunk.contents, Contents::Records(_)) {
                blocks.extend(of_records(std::mem::take(&mut loose))?);
            }
            match chunk.contents {
                Contents::Records(records) => records.encoded().for_each(|(at, record)| loose.push(at, record)),
                Contents::Block(stored) => blocks.push(of_block(chunk.span.cursors(), &&stored)?),
                Contents::Lost => blocks.push(Summary { cursors: next..=chunk.span.last, value: None }),
            }
            next = chunk.span.last + 1;
            seen += chunk.span.count;
        }
        blocks.extend(of_records(loose)?);
        for Summary { cursors, .. } in blocks.iter().filter(|block| block.value.is_none()) {
            let span = Span { after: cursors.start() - 1, last: *cursors.end(), count: 1 };
            self.shared.report_damage(span.unreadable(video));
        }
        Ok(Summaries { blocks, rest: next..=last })
    }
}
