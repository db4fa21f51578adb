//! Finds the streams of a followed channel that began and ended between two checks of it, as during an outage.

use std::mem;

use crate::{
    model::VideoId,
    store::{PastStreamsRow, Store, StoreError},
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
) -> Result<Vec<VideoId>, StoreError> {
    let name = follow.clone();
    let read = store.read(move |snapshot| {
        let before = snapshot.row::<PastStreamsRow>(&name)?;
        let mut row = before.as_ref().map_or_else(|| first_check(&over), |before| later_check(before, &over));
        for video in mem::take(&mut row.owed) {
            // A stored room has a follower of its own, and a deleted one must stay deleted.
            if !given_up.contains(&video) && snapshot.room(video)?.is_none() {
                row.owed.push(video);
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

fn first_check(over: &[Listed]) -> PastStreamsRow {
    PastStreamsRow { seen: over.iter().map(|stream| stream.video).collect(), owed: Vec::new() }
}

fn later_check(before: &PastStreamsRow, over: &[Listed]) -> PastStreamsRow {
    let is_seen = |stream: &Listed| before.seen.contains(&stream.video);
    // The tab lists the newest first, so what comes after the last known stream is older than the follow.
    let recent = &over[..over.iter().rposition(is_seen).unwrap_or(over.len())];
    let missed = recent.iter().filter(|stream| !is_seen(stream) && !stream.members_only).map(|stream| stream.video);
    let listed = first_check(over).seen;
    let unlisted = before.seen.iter().filter(|video| !listed.contains(video));
    PastStreamsRow {
        seen: listed.iter().chain(unlisted).copied().take(MOST_REMEMBERED).collect(),
        owed: missed.chain(before.owed.iter().copied()).take(MOST_REMEMBERED).collect(),
    }
}
