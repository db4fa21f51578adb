//! Stores a file in a room, as it arrives.

use super::context::Context;
use crate::{
    model::Error,
    record::{
        command::Upload,
        import::{ImportReport, Reader},
        room_dedup::RoomDedup,
    },
    store::{Change, Edit, Urgency},
};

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
    let mut is_last = false;
    while !is_last {
        while !reader.has_batch() && !is_last {
            let chunk = file.recv().await.unwrap_or_else(|| Err(Error::invalid("The file was cut short.")))?;
            is_last = chunk.is_none();
            reader.decode(&chunk.unwrap_or_default(), is_last);
        }
        let reading = tokio::task::spawn_blocking(move || (reader.read_lines(is_last), reader));
        let (messages, returned) = reading.await.map_err(|_| Error::invalid("The file could not be read."))?;
        reader = returned;
        let messages = messages?;
        // The batch before this one was being stored meanwhile.
        room.writer.flush().await?;
        if let Some(error) = room.pause_reason(true) {
            return Err(error);
        }
        expiring += messages.iter().filter(|message| Some(message.timestamp) < expired_before).count() as u64;
        if !messages.is_empty() {
            submitted += messages.len() as u64;
            // A half-read replay must not carry on: only a repair knows all that the file has added.
            let edits = [Edit::Followed].into_iter().chain((!is_live_recording).then_some(Edit::Imported));
            room.writer.submit(Change::appending(room.video, messages, edits.collect()), Urgency::Now);
        }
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
