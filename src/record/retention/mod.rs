//! `--retain` and `--max-store-size`. Both work in small commits, oldest message first, beside live recording.

mod eviction;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::eviction::evict;
use crate::{
    cluster::{Coordinator, Turn, Work},
    model::{Cursor, Timestamp, VideoId},
    store::{Change, Log, Order, Store, StoreError},
};

const REMOVED_IN_STEP: u64 = 10_000;
/// Most rooms have nothing to expire, which their first few messages show.
const READ_FIRST: usize = 16;
/// A wall clock that leaps ahead would expire everything. It is believed once it has stayed there this long.
const LEAP_BELIEVED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub retain: Option<Duration>,
    pub max_store_size: Option<u64>,
    pub poll_interval: Duration,
}

/// Applies `--retain` and `--max-store-size` until `stop`, on one node at a time.
pub async fn run_in_turn(coordinator: Arc<dyn Coordinator>, store: Store, settings: Settings, stop: CancellationToken) {
    if settings.retain.is_none() && settings.max_store_size.is_none() {
        return;
    }
    let run =
        |turn: Turn| turn.stop.run_until_cancelled_owned(keep_within_limits(store.clone(), settings)).map(drop).boxed();
    coordinator.run(Work::singleton("retention"), &stop, &run).await;
}

pub async fn keep_within_limits(store: Store, settings: Settings) {
    // A removal could hide damage in rows of format 1 that is not found yet. The store itself reports what it finds.
    let _ = store.verify().await;
    let tick = settings.poll_interval;
    let mut clock = SteadyClock::new();
    let mut next_expiry = Instant::now();
    let mut next_collapse = Instant::now() + tick * 600;
    let mut sized_at = None;
    loop {
        let mut outcome = Ok(());
        if let Some(retain) = settings.retain.filter(|_| Instant::now() >= next_expiry) {
            next_expiry = Instant::now() + (retain / 20).min(Duration::from_secs(3600));
            outcome = expire(&store, clock.now(Timestamp::now()).before(retain)).await;
        }
        let stored = Some(store.stats().messages_of_all_nodes.get());
        if let Some(most) = settings.max_store_size.filter(|_| sized_at != stored) {
            outcome = outcome.and(evict(&store, most).await.map(|()| sized_at = stored));
        }
        if Instant::now() >= next_collapse {
            next_collapse = Instant::now() + tick * 3600;
            outcome = outcome.and(collapse_runs(&store).await);
        }
        if let Err(error) = outcome {
            tracing::warn!("cannot remove old messages just now: {error}");
            sleep(tick * 60).await;
        }
        sleep(tick * 5).await;
    }
}

async fn expire(log: &dyn Log, cutoff: Timestamp) -> Result<(), StoreError> {
    for video in log.directory().await?.iter().filter(|entry| !entry.deleted).map(|entry| entry.video) {
        let removed = unless_damaged(video, expire_room(log, video, cutoff).await)?;
        if removed > 0 {
            tracing::info!(%video, removed, "removed messages older than --retain");
        }
    }
    Ok(())
}

/// Says how many messages it removed.
async fn expire_room(log: &dyn Log, video: VideoId, cutoff: Timestamp) -> Result<u64, StoreError> {
    let mut removed = 0;
    while let Some((through, count)) = find_expired(log, video, cutoff).await? {
        log.commit(Change::removing(video, through)).await?;
        removed += count;
    }
    Ok(removed)
}

/// One damaged room must not keep the messages of the others.
fn unless_damaged(video: VideoId, removed: Result<u64, StoreError>) -> Result<u64, StoreError> {
    match removed {
        Err(StoreError::Damaged(what)) => {
            tracing::warn!(%video, "cannot remove old messages from a damaged room: {what}");
            Ok(0)
        }
        removed => removed,
    }
}

/// The last of one step's worth of a room's expired messages, and how many those are.
async fn find_expired(log: &dyn Log, video: VideoId, cutoff: Timestamp) -> Result<Option<(Cursor, u64)>, StoreError> {
    let mut expired = None;
    let mut has_passed_newer = false;
    let mut seen = 0;
    let mut next = 0;
    while seen < REMOVED_IN_STEP {
        let most = if seen == 0 { READ_FIRST } else { (REMOVED_IN_STEP - seen) as usize };
        let segment = log.segment(video, next..=Cursor::MAX, Order::OldestFirst, most).await?;
        if segment.is_empty() {
            break;
        }
        for record in segment.records() {
            let (cursor, record) = record?;
            seen += 1;
            next = cursor + 1;
            match record.timestamp < cutoff {
                true if record.r#type.is_timed() || !has_passed_newer => expired = Some((cursor, seen)),
                false if record.r#type.is_timed() => return Ok(expired),
                // Its time is that of its receipt, which must not keep older messages behind it.
                _ => has_passed_newer = true,
            }
        }
    }
    Ok(expired)
}

/// The order of removed messages matters only while some room holds a message that was stored before them.
pub async fn collapse_runs(log: &dyn Log) -> Result<(), StoreError> {
    /// A room keeps its start, its end and its last run.
    const RUNS_LEFT: usize = 3;

    let overview = log.overview().await?;
    let mut through = overview.last_sequence;
    for summary in &overview.rooms {
        let room = log.room(summary.video).await?;
        if room.removed < room.head {
            let oldest = log.run_of(summary.video, room.removed + 1).await?;
            through = through.min(oldest.map_or(through, |run| run.sequence - 1));
        }
    }
    for room in overview.rooms.iter().filter(|room| *room.sequences.start() < through.min(*room.sequences.end())) {
        let first = log.runs(room.video, 0, RUNS_LEFT + 1).await?;
        if first.get(RUNS_LEFT).is_some_and(|run| run.sequence <= through) {
            log.commit(Change { collapse_runs_through: through, ..Change::removing(room.video, 0) }).await?;
        }
    }
    Ok(())
}

/// The wall clock, but for its leaps ahead.
struct SteadyClock {
    agreed: (Instant, Timestamp),
}

impl SteadyClock {
    fn new() -> Self {
        Self { agreed: (Instant::now(), Timestamp::now()) }
    }

    fn now(&mut self, wall: Timestamp) -> Timestamp {
        let (at, then) = self.agreed;
        let leap = wall.since(then).saturating_sub(at.elapsed());
        if leap > Duration::from_secs(60) && at.elapsed() < LEAP_BELIEVED_AFTER {
            return wall.before(leap);
        }
        self.agreed = (Instant::now(), wall);
        wall
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_leap_of_the_clock_expires_nothing_until_it_has_lasted_a_day() {
        let mut clock = SteadyClock::new();
        let start = clock.agreed.1.millis();
        let after_hours = |hours: u64| Timestamp::from_millis(start + hours * 3_600_000).unwrap();
        tokio::time::advance(Duration::from_secs(3600)).await;
        assert_eq!(clock.now(after_hours(10_000)), after_hours(1));
        tokio::time::advance(Duration::from_secs(23 * 3600)).await;
        assert_eq!(clock.now(after_hours(10_023)), after_hours(10_023));
    }
}
