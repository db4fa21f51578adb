//! Finds the streams of a followed channel that began and ended between two checks of it, as during an outage.

use std::{collections::HashSet, mem};

use super::follower::is_settled;
use crate::{
    model::{Timestamp, VideoId},
    store::{PastStreamsRow, RoomRecord, Store, StoreError},
    youtube::Listed,
};

/// The streams tab shows 30, and older ones come back into it when newer ones are hidden.
const MOST_REMEMBERED: usize = 500;

/// Takes note of the streams that a channel lists as `over`, and gives those that the store is still owed.
pub async fn missed_streams(
    store: &Store,
    follow: String,
    over: Vec<Listed>,
    given_up: Vec<VideoId>,
) -> Result<Vec<(VideoId, Timestamp)>, StoreError> {
    let name = follow.clone();
    let read = store.read(move |snapshot| {
        let before = snapshot.row::<PastStreamsRow>(&name)?;
        let mut row =
            before.as_ref().map_or_else(|| first_check(&over), |before| later_check(before, &over, Timestamp::now()));
        // A room that a follow has reached has a follower of its own, and a deleted one must stay deleted.
        let is_unattended = |room: RoomRecord| !room.ever_followed && !room.deleted && !is_settled(&room);
        for (video, found) in mem::take(&mut row.owed) {
            if !given_up.contains(&video) && snapshot.room(video)?.is_none_or(is_unattended) {
                row.owed.push((video, found));
            }
        }
        Ok((before.as_ref() != Some(&row), row))
    });
    let (is_changed, row) = read.await?;
    let owed = row.owed.clone();
    if is_changed {
        store.write(move |store| store.put(&follow, &row)).await?;
    }
    Ok(owed)
}

/// Drops what is kept of channels that were taken out of `--follow`, so that a later follow begins afresh.
pub async fn forget_all_but(store: &Store, follows: HashSet<String>) -> Result<(), StoreError> {
    let mut rows = store.read(|snapshot| snapshot.rows::<PastStreamsRow>()).await?;
    rows.retain(|(name, _)| !follows.contains(name));
    if !rows.is_empty() {
        // A disk that takes no writes must not keep the server from starting.
        let _ = store
            .write(move |store| rows.iter().try_for_each(|(name, _)| store.delete::<PastStreamsRow>(name).map(drop)))
            .await;
    }
    Ok(())
}

/// What is over when a follow begins is not owed.
pub fn first_check(over: &[Listed]) -> PastStreamsRow {
    PastStreamsRow { seen: over.iter().map(|stream| stream.video).collect(), owed: Vec::new() }
}

fn later_check(before: &PastStreamsRow, over: &[Listed], now: Timestamp) -> PastStreamsRow {
    let is_seen = |stream: &Listed| before.seen.contains(&stream.video);
    // The tab lists the newest first, so what comes after the last known stream is older than the follow.
    let recent = &over[..over.iter().rposition(is_seen).unwrap_or(over.len())];
    let missed =
        recent.iter().filter(|stream| !is_seen(stream) && !stream.members_only).map(|stream| (stream.video, now));
    let listed = first_check(over).seen;
    let unlisted = before.seen.iter().filter(|video| !listed.contains(video));
    PastStreamsRow {
        seen: listed.iter().chain(unlisted).copied().take(MOST_REMEMBERED).collect(),
        owed: missed.chain(before.owed.iter().copied()).take(MOST_REMEMBERED).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_stream_keeps_the_time_when_it_was_found_so_that_restarts_do_not_prolong_its_wait() {
        let video = VideoId::exact("aaaaaaaaaaa").unwrap();
        let over = [Listed { video, title: None, live: false, members_only: false, starts_at: None }];
        let [found, later] = [1, 2].map(|millis| Timestamp::from_millis(millis).unwrap());
        let row = later_check(&first_check(&[]), &over, found);
        assert_eq!(later_check(&row, &over, later).owed, [(video, found)]);
    }
}
