//! Looks through a room for what an erasure may cover, about a block at a time.

use crate::{
    model::{Cursor, Message, VideoId},
    store::{
        Erasures, StoreError,
        block::{FULL_BYTES, FULL_ROWS},
        tables::snapshot::Snapshot,
    },
};

#[derive(Default)]
pub struct Step {
    /// All but the plain chat of other people.
    pub candidates: Vec<(Cursor, Message)>,
    /// The last cursor of a chunk. `None` once the head has been reached.
    pub stopped_at: Option<Cursor>,
    pub met_damage: bool,
}

/// It goes past the cache of blocks, which is for viewers.
pub fn step(snapshot: &Snapshot, video: VideoId, after: Cursor, erasures: &Erasures) -> Result<Step, StoreError> {
    let room = snapshot.room(video)?;
    let mut step = Step::default();
    let mut rows = 0;
    let mut bytes = 0;
    for chunk in snapshot.chunks(video, &room).from(after + 1) {
        let chunk = chunk?;
        let span = chunk.span;
        let records = chunk.into_records()?;
        if records.is_none() {
            snapshot.shared.report_damage(span.unreadable(video));
            step.met_damage = true;
        }
        let records = records.unwrap_or_default();
        for record in records.records() {
            let (cursor, record) = record?;
            if cursor > after && erasures.may_cover(&record) {
                step.candidates.push((cursor, record.message()?));
            }
        }
        rows += records.len();
        bytes += records.size();
        if rows >= FULL_ROWS / 2 || bytes >= FULL_BYTES / 2 {
            step.stopped_at = Some(span.last);
            break;
        }
    }
    Ok(step)
}
