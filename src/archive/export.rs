//! Exports a room in chunks. A first pass finds what was removed and where recovered messages lie; the second merges
//! those in by time.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    ops::{
        ControlFlow::{Break, Continue},
        RangeInclusive,
    },
    sync::Arc,
    time::Duration,
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Filter, Format, pages::Row, rooms::stored_room};
use crate::{
    model::{Cursor, Error, ErrorCode, Message, MessageType, Timestamp, VideoId},
    store::{Store, StoreError},
};

const SCANNED_IN_STEP: u64 = 25_000;
const STEP_BYTES: usize = 128 << 10;
/// Each repair or import adds one run of recovered messages. Beyond this many, the last takes in the rest.
const MOST_RUNS: usize = 16;
/// Time steps back a little within a run too.
const NEW_RUN_AFTER: Duration = Duration::from_secs(60);

pub struct Export {
    store: Store,
    video: VideoId,
    filter: Arc<Filter>,
    format: Format,
    removals: Removals,
    /// The messages that were stored as they came, then each run of recovered ones.
    runs: Vec<Run>,
    is_started: bool,
}

struct Run {
    recovered: bool,
    unread: RangeInclusive<Cursor>,
    rows: VecDeque<Row>,
}

/// By hash of id, so that its size is eight bytes for each removal, whatever the room's.
#[derive(Default)]
struct Removals {
    deleted: HashSet<u64>,
    /// Each author's last ban: its cursor, and the chat's time at that point.
    banned: HashMap<u64, (Cursor, Timestamp)>,
}

enum Landmark {
    Deleted(u64),
    Banned(u64, Cursor, Timestamp),
    /// Consecutive recovered messages, with the first and last time among them.
    Recovered(RangeInclusive<Cursor>, Timestamp, Timestamp),
}

impl Export {
    /// It holds the messages that are stored now.
    pub async fn begin(
        store: Store,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: Filter,
        format: Format,
    ) -> Result<Self, Error> {
        let room = stored_room(&store, video).await?;
        let filter = Arc::new(filter);
        let (wanted, narrowing) =
            ((room.removed + 1).max(*cursors.start())..=room.head.min(*cursors.end()), filter.clone());
        let wanted = store.read(move |snapshot| narrowing.narrow(snapshot, video, wanted.clone())).await?;
        let runs = vec![Run { recovered: false, unread: wanted.clone(), rows: VecDeque::new() }];
        let mut export = Self { store, video, filter, format, removals: Removals::default(), runs, is_started: false };
        if !wanted.is_empty() {
            export.survey(*wanted.start()..=room.head, *wanted.end()).await?;
        }
        Ok(export)
    }

    /// A removal follows what it removes, so this looks on to the head, past `last_wanted`.
    async fn survey(&mut self, cursors: RangeInclusive<Cursor>, last_wanted: Cursor) -> Result<(), StoreError> {
        let (video, head) = (self.video, *cursors.end());
        let (mut chat_time, mut run_time) = (Timestamp::default(), Timestamp::MAX);
        for first in cursors.step_by(SCANNED_IN_STEP as usize) {
            let step = self.store.read(move |snapshot| {
                let (mut landmarks, mut time) = (Vec::new(), chat_time);
                snapshot.scan(video, first..=head.min(first + SCANNED_IN_STEP - 1), |cursor, record| {
                    if record.r#type.is_timed() {
                        time = record.timestamp;
                    } else if matches!(record.r#type, MessageType::Delete | MessageType::Ban) {
                        let Message { target_id, target_author_id, .. } = record.message()?;
                        landmarks.extend(target_id.map(|id| Landmark::Deleted(hash(&id))));
                        landmarks.extend(target_author_id.map(|id| Landmark::Banned(hash(&id), cursor, time)));
                    }
                    if cursor <= last_wanted && record.flags()?.recovered {
                        match landmarks.last_mut() {
                            Some(Landmark::Recovered(run, _, last)) if last.since(time) < NEW_RUN_AFTER => {
                                (*run, *last) = (*run.start()..=cursor, time);
                            }
                            _ => landmarks.push(Landmark::Recovered(cursor..=cursor, time, time)),
                        }
                    }
                    Ok(Continue(()))
                })?;
                Ok((landmarks, time))
            });
            let landmarks;
            (landmarks, chat_time) = step.await?;
            for landmark in landmarks {
                match landmark {
                    Landmark::Deleted(id) => drop(self.removals.deleted.insert(id)),
                    Landmark::Banned(author, cursor, time) => drop(self.removals.banned.insert(author, (cursor, time))),
                    Landmark::Recovered(cursors, first, last) => {
                        let goes_on = run_time.since(first) < NEW_RUN_AFTER || self.runs.len() > MOST_RUNS;
                        match self.runs.last_mut().filter(|run| run.recovered && goes_on) {
                            Some(run) => run.unread = *run.unread.start()..=*cursors.end(),
                            None => self.runs.push(Run { recovered: true, unread: cursors, rows: VecDeque::new() }),
                        }
                        run_time = last;
                    }
                }
            }
        }
        Ok(())
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut chunk = if self.is_started { Vec::new() } else { self.format.header().to_vec() };
        self.is_started = true;
        while chunk.is_empty() {
            for index in 0..self.runs.len() {
                while self.runs[index].needs_reading() {
                    self.read(index).await?;
                }
            }
            self.runs.retain(|run| !run.rows.is_empty());
            if self.runs.is_empty() {
                return Ok(None);
            }
            chunk.reserve(2 * STEP_BYTES);
            self.format.write(std::iter::from_fn(|| take_earliest(&mut self.runs, &self.removals)), &mut chunk);
        }
        Ok(Some(chunk))
    }

    async fn read(&mut self, index: usize) -> Result<(), Error> {
        let (video, filter, Run { recovered, unread, .. }) = (self.video, self.filter.clone(), &self.runs[index]);
        let (recovered, first, last) = (*recovered, *unread.start(), *unread.end());
        let step = self.store.read(move |snapshot| {
            let (mut rows, mut bytes, mut next) = (VecDeque::new(), 0, first);
            snapshot.scan(video, first..=last.min(first + SCANNED_IN_STEP), |cursor, record| {
                if cursor != next || bytes >= STEP_BYTES {
                    return Ok(Break(()));
                }
                next += 1;
                if filter.matches(&record)
                    && let message = record.message()?
                    && message.recovered == recovered
                {
                    rows.push_back(Row { video_id: video, cursor, message, deleted: false });
                    bytes += record.len;
                }
                Ok(Continue(()))
            })?;
            Ok((rows, next))
        });
        let (rows, next) = step.await?;
        if next == first {
            return Err(Error::new(
                ErrorCode::NotFound,
                "Messages were removed while they were exported. Export again.",
            ));
        }
        self.runs[index] = Run { recovered, unread: next..=last, rows };
        Ok(())
    }
}

impl Run {
    fn needs_reading(&self) -> bool {
        self.rows.is_empty() && !self.unread.is_empty()
    }
}

/// `None` when a run must be read further before it is known what comes next.
fn take_earliest(runs: &mut [Run], removals: &Removals) -> Option<Row> {
    if runs.iter().any(Run::needs_reading) {
        return None;
    }
    // What has no time of its own stays right behind what it followed.
    let time = |run: &Run| run.rows.front().map(|row| row.message.r#type.is_timed().then_some(row.message.timestamp));
    let mut row = runs.iter_mut().filter(|run| !run.rows.is_empty()).min_by_key(|run| time(run))?.rows.pop_front()?;
    row.deleted = removals.removed(&row);
    Some(row)
}

impl Removals {
    fn removed(&self, Row { cursor, message, .. }: &Row) -> bool {
        let ban = message.author_id.as_deref().and_then(|author| self.banned.get(&hash(author)));
        self.deleted.contains(&hash(&message.id))
            || ban.is_some_and(|(at, time)| if message.recovered { message.timestamp <= *time } else { cursor < at })
    }
}

fn hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}
