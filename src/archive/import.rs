//! Imports a yt-dlp `live_chat.json` or our own JSON Lines, as it arrives.

use std::{pin::pin, sync::Arc};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};

use crate::{
    model::{Ending, Error, VideoId},
    record::{ImportReport, RoomDedup, import::Reader},
    relay::{Hub, Room, pause_reason},
    store::{Append, Urgency},
};

pub struct Import {
    hub: Hub,
    room: Arc<Room>,
}

impl Import {
    pub async fn begin(hub: &Hub, video: VideoId) -> Result<Self, Error> {
        let room = hub.room(video).await?;
        if hub.is_polling(video) && room.demand().is_any() {
            return Err(Error::invalid(format!(
                "{video} is being recorded. Import when it has ended, or nobody watches or follows it."
            )));
        }
        Ok(Self { hub: hub.clone(), room })
    }

    /// What was stored before an error stays, and importing again adds the rest.
    pub async fn run(self, file: impl Stream<Item = Result<Bytes, Error>>) -> Result<ImportReport, Error> {
        let (room, mut file) = (&self.room, pin!(file));
        let _turn = self.hub.take_over(room).await?;
        let before = room.feed().record.clone();
        let is_new = before.deleted;
        let room_dedup = RoomDedup::load(room.store(), room.video(), &before, !is_new && !before.replay).await?;
        let mut reader = Box::new(Reader::new(room_dedup));

        let mut is_last = false;
        while !is_last {
            while !reader.has_batch() && !is_last {
                let chunk = file.try_next().await?;
                is_last = chunk.is_none();
                reader.decode(&chunk.unwrap_or_default(), is_last);
            }
            let reading = tokio::task::spawn_blocking(move || (reader.read_lines(is_last), reader));
            let messages;
            (messages, reader) = reading.await.map_err(|_| Error::invalid("The file could not be read."))?;
            let messages = messages?;
            // The batch before this one was being stored meanwhile.
            room.flush().await?;
            if let Some(error) = pause_reason(&room.store().health().borrow(), true) {
                return Err(error);
            }
            if !messages.is_empty() {
                let append = Append::new(room.video(), messages, move |record| {
                    record.ever_followed = true;
                    // A half-read replay must not carry on: only a repair knows all that the file has added.
                    if is_new || record.replay {
                        (record.replay, record.ending) = (true, Some(Ending::Finished));
                    }
                });
                room.append(append, Urgency::Now);
            }
        }
        room.flush().await?;
        let added = room.feed().record.head - before.head;
        tracing::info!(video = %room.video(), added, "imported a file");
        Ok(reader.into_report(added))
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        let (hub, room) = (self.hub.clone(), self.room.clone());
        // A client that hung up may have left a batch on its way to the disk.
        tokio::spawn(async move {
            room.settle().await;
            hub.refresh(&room);
        });
        self.hub.refresh(&self.room);
    }
}
