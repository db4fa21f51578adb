//! Stores a file in a room, as it arrives.

use std::io::{self, Read};

use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::context::Context;
use crate::{
    model::Error,
    record::{
        airtime::{Offsets, end_by_last_message},
        command::Upload,
        import::{ImportOptions, ImportReport, Reader, explain, unpack},
        room_dedup::RoomDedup,
    },
    store::{Change, Edit, Urgency, block::FULL_ROWS},
};

/// Of memory. Only very large messages get there before they fill a block.
const MOST_WAITING: usize = 12 << 20;

/// What was stored before an error stays, and importing again adds the rest.
pub async fn import(room: &Context, upload: Upload) -> Result<ImportReport, Error> {
    room.writer.flush().await?;
    let before = room.writer.reload().await?;
    let is_live_recording = !before.deleted && !before.replay;
    let known = RoomDedup::load(&*room.services.log, room.video, &before, is_live_recording).await?;
    let options = upload.options.clone();
    let file = blocking(|| unpack(Arriving { upload, chunk: Some(Bytes::new()) })).await?.map_err(explain)?;
    let mut reader = Box::new(Reader::new(file, known, options.only_this_video.then_some(room.video)));

    let mut submitted = 0;
    let retain = room.services.settings.retain;
    let expired_before = retain.map(|retain| room.services.now().wall.before(retain));
    let mut expiring = 0;
    // A half-read replay must not carry on: only a repair knows all that the file has added.
    let edits: Vec<_> = [Edit::Followed].into_iter().chain((!is_live_recording).then_some(Edit::Imported)).collect();
    let mut waiting = Change::appending(room.video, Vec::new(), edits.clone());
    while !reader.is_at_end {
        let (batch, returned) = blocking(move || (reader.next_batch(), reader)).await?;
        reader = returned;
        let outcome = batch.map(|mut messages| {
            messages.iter_mut().for_each(|message| message.private |= options.private);
            expiring += messages.iter().filter(|message| Some(message.timestamp) < expired_before).count() as u64;
            waiting.messages.extend(messages);
        });
        // A full block's worth is sealed as it is stored, which spares the disk most of its writes.
        let takes_all = reader.is_at_end || outcome.is_err() || waiting.size() >= MOST_WAITING;
        while waiting.messages.len() >= if takes_all { 1 } else { FULL_ROWS } {
            // The change before this one was being stored meanwhile.
            room.writer.flush().await?;
            if let Some(error) = room.pause_reason(true) {
                return Err(error);
            }
            let rest = waiting.messages.split_off(FULL_ROWS.min(waiting.messages.len()));
            let change = std::mem::replace(&mut waiting, Change::appending(room.video, rest, edits.clone()));
            submitted += change.messages.len() as u64;
            room.writer.submit(change, Urgency::Now);
        }
        outcome?;
    }
    room.writer.flush().await?;
    describe(room, &options, &reader.offsets).await?;
    // The store drops a payment that it holds, and after a restore the head leaps.
    let added = submitted.min(room.writer.record().head - before.head);
    tracing::info!(video = %room.video, added, "imported a file");
    let mut report = reader.into_report(added);
    if let Some(retain) = retain.filter(|_| expiring > 0) {
        let retain = humantime::format_duration(retain);
        let warning = format!(
            "{expiring} of the added messages are older than --retain ({retain}), and will be removed. \
             To keep them, raise or unset --retain, and import again."
        );
        tracing::warn!(video = %room.video, "{warning}");
        report.expiring = Some(expiring);
        report.warning = Some(warning);
    }
    Ok(report)
}

/// A file that adds no message may still tell what the room lacks.
async fn describe(room: &Context, options: &ImportOptions, offsets: &Offsets) -> Result<(), Error> {
    let stored = room.writer.record().clone();
    room.amend(offsets.start_for(&stored).into_iter().chain(options.edits_for(&stored)).collect(), Urgency::Now);
    room.writer.flush().await?;
    let stored = room.writer.record().clone();
    // A live capture, or a file for a stream that is still on, does not show the end.
    let shows_end = offsets.start().is_some() && stored.ending.is_some() && options.airtime.ended_at.is_none();
    room.amend(end_by_last_message(&stored).filter(|_| shows_end).into_iter().collect(), Urgency::Now);
    Ok(room.writer.flush().await?)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    spawn_blocking(work).await.map_err(|_| Error::invalid("The file could not be read."))
}

/// An upload, for a thread that may block.
struct Arriving {
    upload: Upload,
    /// What is left of the last one, or `None` at the end.
    chunk: Option<Bytes>,
}

impl Read for Arriving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.as_ref().is_some_and(Bytes::is_empty) {
            let next = self.upload.chunks.blocking_recv();
            self.chunk =
                next.unwrap_or_else(|| Err(Error::invalid("The file was cut short."))).map_err(io::Error::other)?;
        }
        let Some(chunk) = &mut self.chunk else { return Ok(0) };
        chunk.split_to(chunk.len().min(buffer.len())).as_ref().read(buffer)
    }
}
