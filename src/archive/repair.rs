//! Fills what a late start or an outage missed, from the stream's replay.

use std::sync::Arc;

use crate::{
    model::{Ending, Error},
    record::RoomDedup,
    relay::{Hub, Recorder, ReplayReader, Room},
    youtube::Visit,
};

/// Reads the whole replay, and appends what the room lacks. A repair that is cut short starts over and adds the rest.
pub async fn repair(hub: Hub, room: Arc<Room>) -> Result<(), Error> {
    let _turn = room.take_turn().await;
    if room.feed().record.deleted {
        return Ok(());
    }
    let (video, head) = (room.video(), room.feed().record.head);
    tracing::info!(%video, "reading the replay for what was missed");
    let record = room.feed().record.clone();
    let mut room_dedup = RoomDedup::load(room.store(), video, &record, true).await?;
    let mut recorder = Recorder::new(room.clone(), *hub.settings());
    let mut reader = ReplayReader::new(Visit::new(hub.youtube().clone(), video), None, 0);
    while let Some(events) = reader.next_page(&mut recorder).await? {
        let mut messages = recorder.dedup.admit(events);
        room_dedup.retain_new(&mut messages)?;
        if !messages.is_empty() {
            recorder.store(messages, |_| {});
        }
    }

    // Nothing is called complete on the strength of a batch that the store has not taken.
    room.settle().await;
    recorder.wait_for_disk().await?;
    let (is_whole, is_final) = (reader.reached_the_end(), reader.ending() == Ending::Finished);
    recorder.store(Vec::new(), move |record| {
        if is_final {
            record.complete = is_whole && record.removed_until.is_none();
            (record.ending, record.beyond_repair) = (Some(Ending::Finished), !record.complete);
        }
    });
    room.settle().await;
    let record = &room.feed().record;
    tracing::info!(%video, recovered = record.head - head, complete = record.complete, "the repair is done");
    Ok(())
}
