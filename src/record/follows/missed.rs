//! Finds the streams of a followed channel that began and ended between two checks of it, as during an outage.

use std::{collections::HashSet, mem, sync::Arc, time::Duration};

use crate::{
    model::{Catalogue, ChannelId, ChannelRef, Error, Listed, OnAir, Timestamp, VideoId},
    record::{
        scheduler::{Kind, Party},
        services::Services,
    },
    store::{Log, PastStreamsRow, RoomRecord, RowAction, RowChange, StoreError},
    youtube::{CatalogueVideo, Fault},
};

/// A page of the streams tab has 30 streams, or nearly so if it is not the last.
const FULL_PAGE: usize = 25;
/// The streams tab shows 30, and older ones come back into it when newer ones are hidden.
const MOST_REMEMBERED: usize = 500;
/// A stream's age may count from its start, and YouTube keeps none that is longer than this.
const LONGEST_STREAM: Duration = Duration::from_secs(12 * 3600);

/// One follow's past streams.
pub struct Missed {
    services: Arc<Services>,
    follow: String,
    /// As it is stored, once it has been read or written.
    row: Option<PastStreamsRow>,
}

impl Missed {
    pub fn new(services: Arc<Services>, follow: String) -> Self {
        Self { services, follow, row: None }
    }

    /// The streams that the store still lacks, each with when it was found.
    pub fn owed(&self) -> Vec<(VideoId, Timestamp)> {
        self.row.as_ref().map(|row| row.owed.clone()).unwrap_or_default()
    }

    /// Takes note of the streams that the channel lists as over. If a page fails, those before it are owed all the same.
    pub async fn update(&mut self, on_air: &OnAir, given_up: &[VideoId]) -> Result<(), Error> {
        let Some(mut over) = on_air.listing.over.clone() else { return Ok(()) };
        let log = &self.services.log;
        let now = self.services.now().wall;
        if self.row.is_none() {
            self.row = log.row(&self.follow).await?;
        }
        let is_full_page = over.len() + on_air.listing.streams.len() >= FULL_PAGE;
        let mut listed = Ok(());
        if let Some(before) = self.row.as_ref().filter(|_| is_full_page) {
            let on_first_page = over.len();
            listed = list_further(&self.services, on_air.id, &mut over, before).await;
            // With no known stream to go by, only their ages keep a whole back catalogue from being taken for missed.
            if !over.iter().any(|stream| before.seen.contains(&stream.video)) {
                let is_dated = |stream: &Listed| stream.over_for.is_some() && before.first_checked.is_some();
                let further = over.split_off(on_first_page);
                over.extend(further.into_iter().filter(is_dated));
            }
        }
        let later = |before| later_check(before, &over, self.services.has_cookies(), now);
        let mut row = self.row.as_ref().map_or_else(|| first_check(&over, now), later);
        // Nothing counts as seen until all pages are read, or the next check would stop at the first.
        if let Some(before) = self.row.as_ref().filter(|_| listed.is_err()) {
            row = PastStreamsRow { owed: row.owed, ..before.clone() };
        }
        for (video, found) in mem::take(&mut row.owed) {
            if !given_up.contains(&video) && is_unattended(&log.room(video).await?) {
                row.owed.push((video, found));
            }
        }
        if self.row.as_ref() != Some(&row) {
            log.change_rows(vec![RowChange::put(&self.follow, &row)]).await?;
        }
        self.row = Some(row);
        listed.map_err(|fault| {
            let message = format!("The channel's older streams cannot be listed, so missed ones must wait. {fault}");
            Error { message, ..fault.into() }
        })
    }
}

/// After a long outage, the first page does not reach back to the last check. This adds later pages until one does.
async fn list_further(
    services: &Services,
    channel: ChannelId,
    over: &mut Vec<Listed>,
    before: &PastStreamsRow,
) -> Result<(), Fault> {
    let now = services.now().wall;
    let is_far_enough = |stream: &Listed| before.seen.contains(&stream.video) || is_older(stream, before, now);
    let catalogue = Catalogue::Channel(ChannelRef::Id(channel));
    let mut token = None;
    for _ in 0..MOST_REMEMBERED / FULL_PAGE {
        if over.is_empty() || over.iter().any(is_far_enough) {
            break;
        }
        let requester = services.requester(Kind::ReplayPage, Party::Owner, false);
        let Some(page) = services.upstream.catalogue(&requester, &catalogue, token.as_deref()).await? else { break };
        for CatalogueVideo { video, is_over, age } in page.videos {
            if is_over && over.iter().all(|stream| stream.video != video) {
                over.push(Listed {
                    video,
                    title: None,
                    live: false,
                    members_only: false,
                    over_for: age,
                    starts_at: None,
                });
            }
        }
        token = page.next;
        if token.is_none() {
            break;
        }
    }
    Ok(())
}

/// Whether it was over before the follow began.
fn is_older(stream: &Listed, row: &PastStreamsRow, now: Timestamp) -> bool {
    stream.over_for.zip(row.first_checked).is_some_and(|(age, first)| age > now.since(first) + LONGEST_STREAM)
}

/// A room that a follow has reached is wanted already, and a deleted one must stay deleted.
fn is_unattended(room: &RoomRecord) -> bool {
    room.was_never_made() || (!room.ever_followed && !room.deleted && !room.is_settled())
}

/// Drops what is kept of channels that were taken out of `--follow`, so that a later follow begins afresh.
pub async fn forget_all_but(log: &dyn Log, follows: HashSet<String>) -> Result<(), StoreError> {
    let gone = log.rows::<PastStreamsRow>().await?.into_iter().filter(|(name, _)| !follows.contains(name));
    let changes: Vec<_> = gone.map(|(name, _)| RowChange::new::<PastStreamsRow>(name, RowAction::Delete)).collect();
    if !changes.is_empty() {
        // A disk that takes no writes must not keep the server from starting.
        let _ = log.change_rows(changes).await;
    }
    Ok(())
}

/// What is over when a follow begins is not owed.
pub fn first_check(over: &[Listed], now: Timestamp) -> PastStreamsRow {
    PastStreamsRow {
        seen: over.iter().map(|stream| stream.video).collect(),
        owed: Vec::new(),
        first_checked: Some(now),
    }
}

fn later_check(before: &PastStreamsRow, over: &[Listed], has_cookies: bool, now: Timestamp) -> PastStreamsRow {
    let is_seen = |stream: &Listed| before.seen.contains(&stream.video);
    // The tab lists the newest first, so what comes after the last known stream is older than the follow.
    let recent = &over[..over.iter().rposition(is_seen).unwrap_or(over.len())];
    let is_readable = |stream: &Listed| has_cookies || !stream.members_only;
    // The first check may have known none, as when the tab was empty by mistake or its streams were private.
    let missed =
        recent.iter().filter(|stream| !is_seen(stream) && !is_older(stream, before, now) && is_readable(stream));
    let is_owed = |stream: &Listed| before.owed.iter().any(|(video, _)| *video == stream.video);
    let missed = missed.filter(|stream| !is_owed(stream)).map(|stream| (stream.video, now));
    let listed = first_check(over, now).seen;
    let unlisted = before.seen.iter().filter(|video| !listed.contains(video));
    PastStreamsRow {
        seen: listed.iter().chain(unlisted).copied().take(MOST_REMEMBERED).collect(),
        owed: missed.chain(before.owed.iter().copied()).take(MOST_REMEMBERED).collect(),
        first_checked: before.first_checked.or(Some(now)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_stream_keeps_the_time_when_it_was_found_so_that_restarts_do_not_prolong_its_wait() {
        let video = VideoId::exact("aaaaaaaaaaa").unwrap();
        let over = [Listed { video, title: None, live: false, members_only: false, over_for: None, starts_at: None }];
        let [found, later] = [1, 2].map(|millis| Timestamp::from_millis(millis).unwrap());
        let row = later_check(&first_check(&[], found), &over, false, found);
        assert_eq!(later_check(&row, &over, false, later).owed, [(video, found)]);
    }
}
