//! Lists a catalogue's videos, page by page.

use std::{collections::HashSet, time::Duration};

use crate::{
    model::{Catalogue, Error, ErrorCode, MissingReason, Timestamp, VideoId},
    record::{
        scheduler::{Kind, Party},
        services::Services,
    },
    store::{ProgressRow, VideoProgress},
    youtube::CatalogueVideo,
};

/// A playlist holds 5,000, and YouTube lists 20,000 of a channel's uploads.
const MOST_VIDEOS: usize = 100_000;
const DAY: Duration = Duration::from_secs(86_400);

/// It is not stored: tokens expire, and listing again costs one request for 30 streams.
#[derive(Default)]
pub struct Listing {
    token: Option<String>,
    /// Pages overlap when a stream is added meanwhile, and a playlist can hold a video twice.
    seen: HashSet<VideoId>,
    /// Since the first page. A page that brings none of its own leads round in a circle.
    seen_in_pass: HashSet<VideoId>,
}

impl Listing {
    /// Adds the next page's videos to `progress`.
    pub async fn read_page(
        &mut self,
        services: &Services,
        catalogue: &Catalogue,
        progress: &mut ProgressRow,
    ) -> Result<(), Error> {
        let requester = services.requester(Kind::ReplayPage, Party::Owner, false);
        let page = services.upstream.catalogue(&requester, catalogue, self.token.as_deref()).await;
        if page.as_ref().is_err_and(|fault| fault.is_refusal()) {
            self.token = None;
            self.seen_in_pass.clear();
        }
        let page = page?.ok_or_else(|| not_found(catalogue))?;

        let now = services.now().wall;
        let seen_before = self.seen_in_pass.len();
        let mut has_reached_older = false;
        for listed in page.videos {
            let state = state_of(listed, progress.request.since, now);
            has_reached_older = state == VideoProgress::Older;
            self.seen_in_pass.insert(listed.video);
            // A channel's coming streams are no part of its past.
            let is_past = listed.is_over || matches!(catalogue, Catalogue::Playlist(_));
            if is_past && self.seen.insert(listed.video) && !has_reached_older {
                progress.videos.push((listed.video, state));
            }
        }
        if self.seen_in_pass.len().max(self.seen.len()) > MOST_VIDEOS {
            let message = format!("{catalogue} has over {MOST_VIDEOS} streams. Give a later date to begin from.");
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        // Only a channel's streams are listed by age.
        let is_last =
            (has_reached_older && matches!(catalogue, Catalogue::Channel(_))) || self.seen_in_pass.len() == seen_before;
        self.token = page.next.filter(|_| !is_last);
        progress.title = page.title.or(progress.title.take());
        progress.is_listed = self.token.is_none();
        Ok(())
    }
}

/// YouTube rounds an age down, so "1 year ago" can mean almost two, and it may count from the stream's end.
fn state_of(listed: CatalogueVideo, since: Option<Timestamp>, now: Timestamp) -> VideoProgress {
    match (since, listed.age) {
        _ if !listed.is_over => VideoProgress::Missing(MissingReason::NotFinished),
        (None, _) => VideoProgress::Pending,
        (Some(since), Some(age)) if is_older(now.before(age), since) => VideoProgress::Older,
        (Some(since), Some(age)) if now.before(age.saturating_mul(3)).before(DAY) >= since => VideoProgress::Pending,
        (Some(_), _) => VideoProgress::Undated,
    }
}

/// By days in UTC, which is all that a lookup tells.
pub fn is_older(started: Timestamp, since: Timestamp) -> bool {
    let day = |time: Timestamp| u128::from(time.millis()) / DAY.as_millis();
    day(started) < day(since)
}

fn not_found(catalogue: &Catalogue) -> Error {
    match catalogue {
        Catalogue::Channel(channel) => Error::no_such_channel(channel),
        Catalogue::Playlist(id) => {
            Error::new(ErrorCode::NotFound, format!("YouTube has no playlist {id}, or it is private. Check the link."))
        }
    }
}
