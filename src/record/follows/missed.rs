//! Finds the streams of a followed channel that began and ended between two checks of it, as during an outage.

use std::{collections::HashSet, mem, sync::Arc, time::Duration};

use crate::{
    model::{Listed, Timestamp, VideoId},
    store::{Log, PastStreamsRow, RoomRecord, RowAction, RowChange, StoreError},
};

/// The streams tab shows 30, and older ones come back into it when newer ones are hidden.
const MOST_REMEMBERED: usize = 500;
/// A stream's age may count from its start, and YouTube keeps none that is longer than this.
const LONGEST_STREAM: Duration = Duration::from_secs(12 * 3600);

/// One follow's past streams.
pub struct Missed {
    log: Arc<dyn Log>,
    follow: String,
    has_cookies: bool,
    /// As it is stored, once it has been read or written.
    row: Option<PastStreamsRow>,
}

impl Missed {
    pub fn new(log: Arc<dyn Log>, follow: String, has_cookies: bool) -> Self {
        Self { log, follow, has_cookies, row: None }
    }

    /// Takes note of the streams that the channel lists as `over`, and gives those that the store is still owed.
    pub async fn update(
        &mut self,
        over: &[Listed],
        given_up: &[VideoId],
        now: Timestamp,
    ) -> Result<Vec<(VideoId, Timestamp)>, StoreError> {
        if self.row.is_none() {
            self.row = self.log.row(&self.follow).await?;
        }
        let later = |before| later_check(before, over, self.has_cookies, now);
        let mut row = self.row.as_ref().map_or_else(|| first_check(over, now), later);
        for (video, found) in mem::take(&mut row.owed) {
            if !given_up.contains(&video) && is_unattended(&self.log.room(video).await?) {
                row.owed.push((video, found));
            }
        }
        if self.row.as_ref() != Some(&row) {
            self.log.change_rows(vec![RowChange::put(&self.follow, &row)]).await?;
        }
        Ok(self.row.insert(row).owed.clone())
    }
}

/// A room that a follow has reached is wanted already, and a deleted one must stay deleted.
fn is_unattended(room: &RoomRecord) -> bool {
    *room == RoomRecord::absent() || (!room.ever_followed && !room.deleted && !room.is_settled())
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
    // The first check may have known none, as when the tab was empty by mistake or its streams were private.
    let followed_for = before.first_checked.map(|first| now.since(first));
    let is_older =
        |stream: &Listed| stream.over_for.zip(followed_for).is_some_and(|(age, span)| age > span + LONGEST_STREAM);
    let is_readable = |stream: &Listed| has_cookies || !stream.members_only;
    let missed = recent.iter().filter(|stream| !is_seen(stream) && !is_older(stream) && is_readable(stream));
    let missed = missed.map(|stream| (stream.video, now));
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
