//! A catalogue's task. It starts from the stored progress, and stores it as it goes.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::sleep};

use super::{listing::Listing, video};
use crate::{
    model::{Backoff, Catalogue, MissingReason, VideoId},
    record::rooms::Rooms,
    store::{CatalogueRow, ProgressRow, RoomRecord, RowChange, VideoProgress},
};

/// Among all catalogues. It fills the default budget, and leaves places for the replays that other follows are owed.
pub const VIDEOS_AT_ONCE: usize = 4;
/// In `--follow-interval`s. The wait doubles, so that by default the last retry comes after ten days.
const FIRST_RETRY: u32 = 60;
const RETRIES: u32 = 8;
/// The row is written whole, so a long one is written less often.
const VIDEOS_SAVED_EACH_POLL: usize = 2000;

pub struct Run {
    pub rooms: Rooms,
    pub permits: Arc<Semaphore>,
    pub name: String,
    pub catalogue: Catalogue,
    pub request: CatalogueRow,
    /// Whether videos whose chat may still appear are tried again later.
    pub retries: bool,
}

impl Run {
    pub async fn run(&self) {
        let mut progress = self.load().await;
        if !progress.is_listed && !self.list(&mut progress).await {
            return;
        }
        loop {
            if let Some(retry_at) = progress.retry_at.take() {
                sleep(retry_at.since(self.rooms.services.now().wall).min(self.retry_wait(RETRIES))).await;
                progress.retries = progress.retries.saturating_add(1);
                for (_, state) in progress.videos.iter_mut().filter(|(_, state)| is_transient(*state)) {
                    *state = VideoProgress::Pending;
                }
            }
            if !progress.videos.iter().any(|(_, state)| state.is_unfinished()) {
                return;
            }
            progress = self.read_all(progress).await;
            progress.retry_at = self.is_retry_due(&progress).then(|| {
                let wait = self.retry_wait(progress.retries);
                self.rooms.services.now().wall.after(wait)
            });
            self.save(&progress).await;
            let complete = progress.videos.iter().filter(|(_, state)| *state == VideoProgress::Complete).count();
            tracing::info!(catalogue = %self.catalogue, complete, "the back catalogue has been read");
        }
    }

    /// A row that cannot be read is begun afresh, which costs only the listing.
    async fn load(&self) -> ProgressRow {
        let stored = self.rooms.services.log.row::<ProgressRow>(&self.name).await.ok().flatten();
        let stored = stored.filter(|stored| stored.request == self.request && stored.is_listed);
        stored.unwrap_or_else(|| ProgressRow { request: self.request, ..ProgressRow::default() })
    }

    /// It waits out a disk that fails, as the rooms do.
    async fn save(&self, progress: &ProgressRow) {
        let services = &self.rooms.services;
        while services.log.change_rows(vec![RowChange::put(&self.name, progress)]).await.is_err() {
            sleep(services.settings.poll_interval * 5).await;
        }
    }

    /// Says `false` if it never can be listed.
    async fn list(&self, progress: &mut ProgressRow) -> bool {
        let services = &self.rooms.services;
        let mut listing = Listing::default();
        let mut backoff = Backoff::new(services.settings.poll_interval, services.settings.follow_interval * 15);
        let mut saved_at = None;
        while !progress.is_listed {
            let error = listing.read_page(services, &self.catalogue, progress).await.err();
            let now = services.now().steady;
            let is_due = saved_at.is_none_or(|saved_at| now - saved_at >= self.save_interval(progress));
            if is_due || progress.is_listed || error != progress.error {
                progress.error = error;
                self.save(progress).await;
                saved_at = Some(now);
            }
            let Some(error) = &progress.error else { continue };
            if backoff.failures() == 0 {
                tracing::warn!(catalogue = %self.catalogue, "cannot list the back catalogue: {error}");
            }
            if !error.code.is_retryable() {
                return false;
            }
            sleep(backoff.fail()).await;
        }
        true
    }

    async fn read_all(&self, mut progress: ProgressRow) -> ProgressRow {
        let mut saved = progress.clone();
        let interval = self.save_interval(&progress);
        // What is complete is counted first, so that a download that is taken up again shows where it stands.
        let mut unfinished = Vec::new();
        for index in 0..progress.videos.len() {
            let (video, state) = progress.videos[index];
            if !state.is_unfinished() {
                continue;
            }
            let room = self.room(video).await;
            match video::settled(&room).filter(|_| state != VideoProgress::Undated) {
                Some(outcome) => conclude(&mut progress, index, outcome, &room),
                None => unfinished.push(index),
            }
        }

        let progress = Mutex::new(progress);
        let read = stream::iter(unfinished).for_each_concurrent(VIDEOS_AT_ONCE, |index| self.read(&progress, index));
        let keep_saved = async {
            loop {
                let mut current = progress.lock().clone();
                let reading = current.videos.iter().filter(|(_, state)| *state == VideoProgress::Reading);
                current.error =
                    reading.filter_map(|(video, _)| self.rooms.services.registry.report(*video)?.follow_error).next();
                if current != saved {
                    self.save(&current).await;
                    saved = current;
                }
                sleep(interval).await;
            }
        };
        tokio::select! { biased; () = read => {}, () = keep_saved => {} }
        ProgressRow { error: None, ..progress.into_inner() }
    }

    async fn read(&self, progress: &Mutex<ProgressRow>, index: usize) {
        let _permit = self.permits.acquire().await;
        let (video, state) = progress.lock().videos[index];
        let room = self.room(video).await;
        if let Some(since) = self.request.since.filter(|_| state == VideoProgress::Undated)
            && video::began_before(&self.rooms.services, video, &room, since).await
        {
            return conclude(&mut progress.lock(), index, VideoProgress::Older, &room);
        }
        progress.lock().videos[index].1 = VideoProgress::Reading;
        let (outcome, room) = match video::settled(&room) {
            Some(outcome) => (outcome, room),
            None => video::read(&self.rooms, video, room).await,
        };
        conclude(&mut progress.lock(), index, outcome, &room);
    }

    /// If the record cannot be read, the room's own task says so.
    async fn room(&self, video: VideoId) -> RoomRecord {
        self.rooms.services.log.room(video).await.unwrap_or_else(|_| RoomRecord::absent())
    }

    /// A fault of YouTube's is never taken for the last word.
    fn is_retry_due(&self, progress: &ProgressRow) -> bool {
        let is_due = |state| match progress.retries < RETRIES {
            true => is_transient(state),
            false => state == VideoProgress::Missing(MissingReason::Failed),
        };
        self.retries && progress.videos.iter().any(|(_, state)| is_due(*state))
    }

    fn retry_wait(&self, retries: u32) -> Duration {
        self.rooms.services.settings.follow_interval * (FIRST_RETRY << retries.min(RETRIES - 1))
    }

    fn save_interval(&self, progress: &ProgressRow) -> Duration {
        self.rooms.services.settings.poll_interval * (1 + progress.videos.len() / VIDEOS_SAVED_EACH_POLL) as u32
    }
}

fn conclude(progress: &mut ProgressRow, index: usize, outcome: VideoProgress, room: &RoomRecord) {
    progress.videos[index].1 = outcome;
    if outcome == VideoProgress::Complete {
        progress.messages += room.totals.messages;
    }
}

fn is_transient(state: VideoProgress) -> bool {
    matches!(state, VideoProgress::Missing(reason) if reason.is_transient())
}
