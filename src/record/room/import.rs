//! Stores a file in a room, as it arrives.

use super::context::Context;
use crate::{
    model::{Error, Message},
    record::{
        command::Upload,
        import::{ImportReport, Reader},
        room_dedup::RoomDedup,
    },
    store::{Change, Edit, Urgency, block::FULL_ROWS},
};

/// Of memory. Only very large messages get there before they fill a block.
const MOST_WAITING: usize = 12 << 20;

/// What was stored before an error stays, and importing again adds the rest.
pub async fn import(room: &Context, mut file: Upload) -> Result<ImportReport, Error> {
    room.writer.flush().await?;
    let before = room.writer.reload().await?;
    let is_live_recording = !before.deleted && !before.replay;
    let known = RoomDedup::load(&*room.services.log, room.video, &before, is_live_recording).await?;
    let mut reader = Box::new(Reader::new(known));

    let mut submitted = 0;
    let retain = room.services.settings.retain;
    let expired_before = retain.map(|retain| room.services.now().wall.before(retain));
    let mut expiring = 0;
    // A half-read replay must not carry on: only a repair knows all that the file has added.
    let edits: Vec<_> = [Edit::Followed].into_iter().chain((!is_live_recording).then_some(Edit::Imported)).collect();
    let mut waiting = Change::appending(room.video, Vec::new(), edits.clone());
    let mut is_last = false;
    while !is_last {
        let (batch, returned) = read_batch(&mut file, reader, &mut is_last).await?;
        reader = returned;
        let outcome = batch.map(|messages| {
            expiring += messages.iter().filter(|message| Some(message.timestamp) < expired_before).count() as u64;
            waiting.messages.extend(messages);
        });
        // A full block's worth is sealed as it is stored, which spares the disk most of its writes.
        let takes_all = is_last || outcome.is_err() || waiting.size() >= MOST_WAITING;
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

/// Also gives the reader back, which works on another thread.
async fn read_batch(
    file: &mut Upload,
    mut reader: Box<Reader>,
    is_last: &mut bool,
) -> Result<(Result<Vec<Message>, Error>, Box<Reader>), Error> {
    while !reader.has_batch() && !*is_last {
        let chunk = match file.recv().await.unwrap_or_else(|| Err(Error::invalid("The file was cut short."))) {
            Ok(chunk) => chunk,
            Err(error) => return Ok((Err(error), reader)),
        };
        *is_last = chunk.is_none();
        reader.decode(&chunk.unwrap_or_default(), *is_last);
    }
    let is_last = *is_last;
    let reading = tokio::task::spawn_blocking(move || (reader.read_lines(is_last), reader));
    reading.await.map_err(|_| Error::invalid("The file could not be read."))
}
