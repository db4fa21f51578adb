//! Exports a room in chunks.

use std::ops::RangeInclusive;

use super::{
    formats::Format,
    listing::Listing,
    scope::{Visibility, visible_room},
    subtitles::{Subtitles, Timeline, Timing},
};
use crate::{
    model::{Cursor, Error, VideoId},
    store::{Filter, Store},
};

pub struct Export(Kind);

enum Kind {
    Listing(Listing),
    Subtitles(Box<Subtitles>),
}

impl Export {
    /// It holds the messages that are stored now.
    pub async fn begin(
        store: Store,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: Filter,
        format: Format,
        timing: Timing,
    ) -> Result<Self, Error> {
        timing.check(format)?;
        let room = visible_room(&store, video, Visibility::All).await?;
        let wanted = (room.removed + 1).max(*cursors.start())..=room.head.min(*cursors.end());
        let wanted = store.narrow(video, wanted, &filter).await?;
        Ok(Self(match format {
            Format::Listing(format) => {
                Kind::Listing(Listing::begin(store, video, room.started_at, wanted, filter, format).await?)
            }
            Format::Subtitles(format) => {
                let timeline = Timeline::begin(store, video, &room, wanted, filter, timing).await?;
                Kind::Subtitles(Subtitles::new(timeline, format).into())
            }
        }))
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        match &mut self.0 {
            Kind::Listing(listing) => listing.next().await,
            Kind::Subtitles(subtitles) => subtitles.next().await,
        }
    }
}
