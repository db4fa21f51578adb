//! A room's messages and payments over time: from the figures kept for each minute where those will do, and otherwise
//! from its blocks.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::scope::{Visibility, visible_room};
use crate::{
    model::{Cursor, Error, MessageType, Timestamp, TypeSet, VideoId},
    store::{Figures, Filter, Log, Minute, Order, RoomRecord, Store, StoreError, block::Selection},
};

/// When no width is asked for, and when one is.
const USUAL_BUCKETS: usize = 720;
const MOST_BUCKETS: usize = 20_000;
const MINUTES_IN_STEP: usize = 5000;
const NARROWEST: Duration = Duration::from_secs(5);
/// In minutes. Each divides the next, so that buckets can be widened while they are summed.
const WIDTHS: [u64; 8] = [1, 5, 15, 60, 360, 1440, 10_080, 10_080 * 1024];
/// How many messages are asked when the video began.
const SAMPLED_FOR_START: usize = 25;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    video_id: VideoId,
    bucket_seconds: u64,
    /// Oldest first, without those that are empty.
    buckets: Vec<Bucket>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Bucket {
    start: Timestamp,
    /// Where it starts in the video, if that is known. It is 0 before the stream began.
    offset_ms: Option<u64>,
    messages: u64,
    payments: u64,
    /// Millionths, by ISO 4217 code.
    paid: BTreeMap<String, u64>,
    gaps: u64,
    /// Of its first message.
    cursor: Cursor,
}

struct Sum {
    figures: Figures,
    first: Cursor,
    /// When the video began, by the offset of one of these messages. It moves where a stream was interrupted.
    video_start: Option<u64>,
}

/// By their starts. All times are in milliseconds.
struct Sums {
    width: u64,
    may_widen: bool,
    by_start: BTreeMap<u64, Sum>,
}

pub async fn activity(
    store: &Store,
    video: VideoId,
    visibility: Visibility,
    width: Option<Duration>,
    filter: Filter,
) -> Result<Activity, Error> {
    if width.is_some_and(|width| width < NARROWEST || width.subsec_nanos() != 0) {
        return Err(Error::invalid("`bucket` must be a whole number of seconds from 5s up, such as 10s, 1m or 1h."));
    }
    let room = visible_room(store, video, visibility).await?;
    let asked = width.map(|width| width.as_secs().min(Timestamp::MAX.millis() / 1000) * 1000);
    let mut sums =
        Sums { width: asked.unwrap_or(Minute::MILLIS), may_widen: asked.is_none(), by_start: BTreeMap::new() };
    if sums.width.is_multiple_of(Minute::MILLIS) && !goes_by_content(&filter) {
        sums.read_minutes(store, video, &filter).await?;
    } else {
        sums.read_blocks(store, video, room.head, filter).await?;
    }

    let video_start = video_start(store, video, &room).await?;
    let bucket = |(start, sum): (u64, Sum)| Bucket {
        start: Timestamp::from_millis(start).unwrap_or(Timestamp::MAX),
        offset_ms: sum.video_start.or(video_start).map(|video_start| start.saturating_sub(video_start)),
        messages: sum.figures.messages,
        payments: sum.figures.payments,
        paid: sum.figures.paid,
        gaps: sum.figures.gaps,
        cursor: sum.first,
    };
    let buckets = sums.by_start.into_iter().map(bucket).collect();
    Ok(Activity { video_id: video, bucket_seconds: sums.width / 1000, buckets })
}

fn goes_by_content(filter: &Filter) -> bool {
    filter.is_search() || filter.types != TypeSet::ALL
}

impl Sums {
    async fn read_minutes(&mut self, store: &Store, video: VideoId, filter: &Filter) -> Result<(), Error> {
        let mut unread = filter.minutes();
        loop {
            let minutes = store.minutes(video, unread.clone(), MINUTES_IN_STEP).await?;
            let last_read = minutes.get(MINUTES_IN_STEP - 1).map(|(minute, _)| *minute);
            for (minute, counted) in minutes {
                let sum = Sum { figures: counted.figures, first: counted.first, video_start: None };
                self.add(minute.saturating_mul(Minute::MILLIS), sum)?;
            }
            match last_read.filter(|last_read| last_read < unread.end()) {
                Some(last_read) => unread = last_read + 1..=*unread.end(),
                None => return Ok(()),
            }
        }
    }

    async fn read_blocks(&mut self, store: &Store, video: VideoId, head: Cursor, filter: Filter) -> Result<(), Error> {
        // A gap that only passes is no match.
        let counts_gaps = !goes_by_content(&filter);
        let mut unread = store.narrow(video, 1..=head, &filter).await?;
        let filter = Arc::new(filter.keeping_gaps());
        while !unread.is_empty() {
            let width = self.width;
            let sum_up = move |selection: &Selection| sums_of(selection, width, counts_gaps);
            let read = store.summarize(video, unread, filter.clone(), sum_up).await?;
            unread = read.rest;
            for block in read.blocks {
                match (block.value, self.by_start.last_entry()) {
                    (Some(sums), _) => sums.into_iter().try_for_each(|(start, sum)| self.add(start, sum))?,
                    (None, Some(mut before_damage)) => before_damage.get_mut().figures.gaps += 1,
                    (None, None) => {}
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, time: u64, sum: Sum) -> Result<(), Error> {
        self.merge(time, sum);
        if self.may_widen
            && self.by_start.len() > USUAL_BUCKETS
            && let Some(wider) =
                WIDTHS.map(|minutes| minutes * Minute::MILLIS).into_iter().find(|wider| *wider > self.width)
        {
            self.width = wider;
            for (start, sum) in std::mem::take(&mut self.by_start) {
                self.merge(start, sum);
            }
        }
        if self.by_start.len() > MOST_BUCKETS {
            let message =
                format!("That makes over {MOST_BUCKETS} buckets. Widen `bucket`, or add `since` and `until`.");
            return Err(Error::invalid(message));
        }
        Ok(())
    }

    fn merge(&mut self, time: u64, other: Sum) {
        let merge = |sum: &mut Sum| {
            sum.figures.add(&other.figures);
            sum.first = sum.first.min(other.first);
            sum.video_start = sum.video_start.or(other.video_start);
        };
        self.by_start.entry(time - time % self.width).and_modify(merge).or_insert(other);
    }
}

fn sums_of(selection: &Selection, width: u64, counts_gaps: bool) -> Result<BTreeMap<u64, Sum>, StoreError> {
    let mut sums = BTreeMap::new();
    if selection.rows().is_empty() {
        return Ok(sums);
    }
    let times = selection.times()?;
    let offsets = selection.offsets(&times)?;
    let mut tallies = selection.tallies()?.into_iter().peekable();
    for &row in selection.rows() {
        let empty = || Sum { figures: Figures::default(), first: selection.cursor(row), video_start: None };
        let sum = sums.entry(times[row] - times[row] % width).or_insert_with(empty);
        let message_type = selection.message_type(row);
        sum.figures.gaps += u64::from(message_type == MessageType::Gap);
        sum.figures.messages += u64::from(message_type != MessageType::Gap || counts_gaps);
        sum.video_start = sum.video_start.or_else(|| video_start_by(message_type, times[row], offsets[row]));
        if let Some((_, tally)) = tallies.next_if(|(its_row, _)| *its_row == row) {
            sum.figures.add_tally(&tally);
        }
    }
    Ok(sums)
}

/// All that was said before the stream began has the offset 0, which tells nothing.
fn video_start_by(message_type: MessageType, time: u64, offset: Option<u64>) -> Option<u64> {
    time.checked_sub(offset.filter(|offset| *offset > 0 && message_type.is_timed())?)
}

/// YouTube's own offsets come first, as they fit the video better than the stream's official start does.
async fn video_start(store: &Store, video: VideoId, room: &RoomRecord) -> Result<Option<u64>, StoreError> {
    let newest = store.segment(video, 1..=room.head, Order::NewestFirst, SAMPLED_FOR_START).await?;
    let mut starts = Vec::new();
    for record in newest.records() {
        let message = record?.1.message()?;
        starts.extend(video_start_by(message.r#type, message.timestamp.millis(), message.offset_ms));
    }
    starts.sort_unstable();
    Ok(starts.get(starts.len() / 2).copied().or(room.started_at.map(Timestamp::millis)))
}
