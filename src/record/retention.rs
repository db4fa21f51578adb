//! `--retain` and `--max-store-size`. Both work in small commits, oldest message first, beside live recording.

use std::{
    ops::{
        Bound,
        ControlFlow::{Break, Continue},
    },
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{
    model::{Cursor, Error, Timestamp, VideoId},
    store::{Change, Log, Record, RoomRecord, Store},
};

const REMOVED_IN_STEP: u64 = 10_000;
/// A wall clock that leaps ahead would expire everything. It is believed once it has stayed there this long.
const LEAP_BELIEVED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub retain: Option<Duration>,
    pub max_store_size: Option<u64>,
    pub poll_interval: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub rooms: u64,
    pub messages: u64,
    /// What `--max-store-size` is held against.
    pub footprint: u64,
}

pub async fn usage(store: &Store) -> Result<Usage, Error> {
    let sum = store.read(|snapshot| {
        let mut usage = Usage::default();
        snapshot.rooms(Bound::Unbounded, |_, room| {
            usage.rooms += u64::from(!room.deleted);
            usage.messages += room.totals.messages;
            usage.footprint += room.footprint();
            Ok(Continue(()))
        })?;
        Ok(usage)
    });
    Ok(sum.await?)
}

/// Applies `--retain` and `--max-store-size` for ever.
pub async fn keep_within_limits(store: Store, settings: Settings) {
    if settings.retain.is_none() && settings.max_store_size.is_none() {
        return;
    }
    let tick = settings.poll_interval;
    let (mut clock, mut next_expiry, mut sized_at) = (SteadyClock::new(), Instant::now(), None);
    loop {
        let mut outcome = Ok(());
        if let Some(retain) = settings.retain.filter(|_| Instant::now() >= next_expiry) {
            next_expiry = Instant::now() + (retain / 20).min(Duration::from_secs(3600));
            outcome = expire(&store, clock.now(Timestamp::now()).before(retain)).await;
        }
        let stored = Some(store.stats().messages.get());
        if let Some(most) = settings.max_store_size.filter(|_| sized_at != stored) {
            outcome = outcome.and(evict(&store, most).await.map(|()| sized_at = stored));
        }
        if let Err(error) = outcome {
            tracing::warn!("cannot remove old messages just now: {error}");
            sleep(tick * 60).await;
        }
        sleep(tick * 5).await;
    }
}

async fn expire(store: &Store, cutoff: Timestamp) -> Result<(), Error> {
    for entry in store.directory().await?.iter().filter(|entry| !entry.deleted) {
        let expired = move |has_passed_newer: &mut bool, record: &Record| match record.timestamp < cutoff {
            true if record.r#type.is_timed() || !*has_passed_newer => Verdict::Remove,
            false if record.r#type.is_timed() => Verdict::Stop,
            // Its time is that of its receipt, which must not keep older messages behind it.
            _ => {
                *has_passed_newer = true;
                Verdict::Pass
            }
        };
        let mut removed = 0;
        while let count @ 1.. = remove_oldest(store, entry.video, false, expired).await? {
            removed += count;
        }
        if removed > 0 {
            tracing::info!(video = %entry.video, removed, "removed messages older than --retain");
        }
    }
    Ok(())
}

/// Rooms that were never followed go first, so that strangers cannot push out the owner's archive; then the oldest.
async fn evict(store: &Store, most: u64) -> Result<(), Error> {
    let used = usage(store).await?.footprint;
    if used <= most {
        return Ok(());
    }
    let rooms = store.read(|snapshot| {
        let mut rooms = Vec::new();
        snapshot.rooms(Bound::Unbounded, |video, room| {
            rooms.extend((room.footprint() > 0).then(|| (room.ever_followed, room.serial, video, room.footprint())));
            Ok(Continue(()))
        })?;
        rooms.sort_unstable();
        Ok(rooms)
    });
    // A little more than is needed, or every new message would cost a removal.
    let (mut excess, slack) = (used - most + most / 20, most / 20);
    for (ever_followed, _, video, footprint) in rooms.await? {
        if excess == 0 || (ever_followed && excess <= slack) {
            break;
        }
        let keep = footprint.saturating_sub(excess);
        let fits = |left: &mut u64, record: &Record| match *left {
            0 => Verdict::Stop,
            _ => {
                *left = left.saturating_sub(RoomRecord::footprint_of(record.len as u64, 1));
                Verdict::Remove
            }
        };
        let mut removed = 0;
        loop {
            let over = store.room(video).await?.footprint().saturating_sub(keep);
            match remove_oldest(store, video, over, fits).await? {
                0 => break,
                count => removed += count,
            }
        }
        excess = excess.saturating_sub(footprint);
        tracing::info!(%video, removed, "removed messages to stay within --max-store-size");
    }
    Ok(())
}

enum Verdict {
    /// It goes, and all before it.
    Remove,
    Pass,
    Stop,
}

/// Removes one step's worth of a room's oldest messages, as `judge` decides, and says how many.
async fn remove_oldest<State: Copy + Send + Sync + 'static>(
    store: &Store,
    video: VideoId,
    state: State,
    judge: impl Fn(&mut State, &Record) -> Verdict + Send + Sync + 'static,
) -> Result<u64, Error> {
    let find = store.read(move |snapshot| {
        let (mut state, mut seen, mut found) = (state, 0, None);
        snapshot.scan(video, 0..=Cursor::MAX, |cursor, record| {
            seen += 1;
            match judge(&mut state, &record) {
                Verdict::Remove => found = Some((cursor, seen)),
                Verdict::Pass => {}
                Verdict::Stop => return Ok(Break(())),
            }
            Ok(if seen < REMOVED_IN_STEP { Continue(()) } else { Break(()) })
        })?;
        Ok(found)
    });
    let Some((through, count)) = find.await? else { return Ok(0) };
    <dyn Log>::commit(store, Change::removing(video, through)).await?;
    Ok(count)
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
