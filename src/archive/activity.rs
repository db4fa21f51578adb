//! A room's messages and payments over time, from the figures kept for each minute.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::rooms::stored_room;
use crate::{
    model::{Cursor, Error, Timestamp, VideoId},
    store::{Filter, Minute, Store},
};

/// When no width is asked for, and when one is.
const USUAL_BUCKETS: usize = 720;
const MOST_BUCKETS: usize = 20_000;
const MINUTES_IN_STEP: usize = 5000;
/// In minutes. Each divides the next, so that buckets can be widened while they are summed.
const WIDTHS: [u64; 8] = [1, 5, 15, 60, 360, 1440, 10_080, 10_080 * 1024];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    video_id: VideoId,
    bucket_seconds: u64,
    /// Oldest first, without those that are empty.
    buckets: Vec<Bucket>,
}

#[derive(Serialize, JsonSchema)]
struct Bucket {
    start: Timestamp,
    messages: u64,
    payments: u64,
    /// Millionths, by ISO 4217 code.
    paid: BTreeMap<String, u64>,
    gaps: u64,
    /// Of its first message.
    cursor: Cursor,
}

pub async fn activity(
    store: &Store,
    video: VideoId,
    width: Option<Duration>,
    filter: Filter,
) -> Result<Activity, Error> {
    if width.is_some_and(|width| width.is_zero() || width.as_millis() % 60_000 != 0) {
        return Err(Error::invalid("`bucket` must be a whole number of minutes, such as 1m, 15m or 1h."));
    }
    stored_room(store, video).await?;
    let asked = width.map(|width| width.as_secs() / 60);
    let mut width = asked.unwrap_or(1);
    let mut sums = BTreeMap::new();
    let mut unread = filter.minutes();
    while !unread.is_empty() && sums.len() <= MOST_BUCKETS {
        let minutes = store.minutes(video, unread.clone(), MINUTES_IN_STEP).await?;
        let last_read = minutes.get(MINUTES_IN_STEP - 1).map(|(minute, _)| *minute);
        for (minute, figures) in minutes {
            add(&mut sums, minute, width, figures);
            if let Some(wider) = WIDTHS.into_iter().find(|wider| *wider > width)
                && asked.is_none()
                && sums.len() > USUAL_BUCKETS
            {
                width = wider;
                for (minute, figures) in std::mem::take(&mut sums) {
                    add(&mut sums, minute, width, figures);
                }
            }
        }
        let Some(last_read) = last_read else { break };
        unread = last_read + 1..=*unread.end();
    }
    if sums.len() > MOST_BUCKETS {
        let message = format!("That makes over {MOST_BUCKETS} buckets. Widen `bucket`, or add `since` and `until`.");
        return Err(Error::invalid(message));
    }
    let bucket = |(minute, Minute { figures, first, .. }): (u64, Minute)| Bucket {
        start: Timestamp::from_millis(minute.saturating_mul(60_000)).unwrap_or(Timestamp::MAX),
        messages: figures.messages,
        payments: figures.payments,
        paid: figures.paid,
        gaps: figures.gaps,
        cursor: first,
    };
    Ok(Activity { video_id: video, bucket_seconds: width * 60, buckets: sums.into_iter().map(bucket).collect() })
}

fn add(sums: &mut BTreeMap<u64, Minute>, minute: u64, width: u64, figures: Minute) {
    sums.entry(minute - minute % width).and_modify(|sum| sum.add(&figures)).or_insert(figures);
}
