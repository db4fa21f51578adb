//! Looks through a room for what an erasure may cover, about a block at a time.

use crate::{
    model::{Cursor, Message, MessageType, VideoId},
    store::{
        Record, Segment, StoreError,
        block::{FULL_BYTES, FULL_ROWS},
        tables::{
            chunks::{Chunk, Contents, unless_damaged},
            snapshot::Snapshot,
        },
    },
};

/// Says whether an author's id is that of someone who is being erased.
pub type IsErased = dyn Fn(&[u8]) -> bool + Send + Sync;

#[derive(Default)]
pub struct Step {
    /// All but the plain chat of other people.
    pub candidates: Vec<(Cursor, Message)>,
    /// The last cursor of a chunk. `None` once the head has been reached.
    pub stopped_at: Option<Cursor>,
    pub met_damage: bool,
}

/// It goes past the cache of blocks, which is for viewers.
pub fn step(snapshot: &Snapshot, video: VideoId, after: Cursor, is_erased: &IsErased) -> Result<Step, StoreError> {
    let room = snapshot.room(video)?;
    let mut step = Step::default();
    let mut rows = 0;
    let mut bytes = 0;
    for chunk in snapshot.chunks(video, &room).from(after + 1) {
        let chunk = chunk?;
        let span = chunk.span;
        let records = records_of(chunk, is_erased)?;
        if records.is_none() {
            snapshot.shared.report_damage(span.unreadable(video));
            step.met_damage = true;
        }
        let records = records.unwrap_or_default();
        for record in records.records() {
            let (cursor, record) = record?;
            if cursor > after && is_candidate(&record, is_erased) {
                step.candidates.push((cursor, record.message()?));
            }
        }
        rows += span.count;
        bytes += records.size();
        if rows >= FULL_ROWS as u64 / 2 || bytes >= FULL_BYTES / 2 {
            step.stopped_at = Some(span.last);
            break;
        }
    }
    Ok(step)
}

/// Of a block, only those that may be candidates, which its list of authors tells. `None` if the chunk is damaged.
fn records_of(chunk: Chunk, is_erased: &IsErased) -> Result<Option<Segment>, StoreError> {
    let Contents::Block(stored) = &chunk.contents else { return chunk.into_records() };
    unless_damaged(|| {
        let block = chunk.span.decode_block(stored)?;
        let mut records = Segment::default();
        for row in block.events_and_chat_of(is_erased) {
            records.push_with(chunk.span.cursors().start() + row as u64, |out| block.write_record(row, out));
        }
        Ok(records)
    })
}

fn is_candidate(record: &Record, is_erased: &IsErased) -> bool {
    match record.author_id {
        Some(id) if record.r#type == MessageType::Chat => is_erased(id.as_bytes()),
        _ => record.r#type != MessageType::Erased,
    }
}
