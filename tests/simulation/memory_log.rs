//! A log that is kept in memory, and commits at once. It lets recording and streams run on a virtual clock.

use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use chatspool::{
    model::{Cursor, Message, VideoId},
    store::{
        Change, Committed, Directory, Entry, Figures, Health, Log, Order, Overview, Receipt, RoomRecord, RoomSummary,
        RowAction, RowChange, Run, Segment, Sequence, StoreError, Urgency, add_to_row,
    },
};
use tokio::sync::{mpsc, oneshot, watch};

#[derive(Default)]
pub struct MemoryLog {
    state: Mutex<State>,
    health: watch::Sender<Health>,
}

#[derive(Default)]
struct State {
    /// A room's message with the cursor `n` is at `n - 1`, removed or not.
    rooms: BTreeMap<VideoId, (RoomRecord, Vec<Message>)>,
    rows: BTreeMap<(&'static str, String), Vec<u8>>,
    feeds: Vec<mpsc::UnboundedSender<Arc<Committed>>>,
    row_changes: BTreeMap<&'static str, watch::Sender<()>>,
    commits: u64,
    hurried: u64,
    runs: BTreeMap<VideoId, Vec<Run>>,
    sequence: Sequence,
}

impl MemoryLog {
    /// How many writes would not have waited for a lazy commit on a real store.
    pub fn hurried(&self) -> u64 {
        self.state.lock().unwrap().hurried
    }

    /// Shows a room's record, and every message that it has ever held.
    pub fn inspect<T>(&self, video: VideoId, read: impl FnOnce(&RoomRecord, &[Message]) -> T) -> Option<T> {
        self.state.lock().unwrap().rooms.get(&video).map(|(record, messages)| read(record, messages))
    }
}

impl State {
    fn apply(&mut self, mut change: Change) -> RoomRecord {
        self.commits += 1;
        let (room, held) = self.rooms.entry(change.video).or_insert_with(|| (RoomRecord::absent(), Vec::new()));
        let before = room.clone();
        if change.makes_room && room.deleted {
            room.deleted = false;
            room.serial = self.commits;
        }
        while room.removed < change.remove_through.min(room.head) {
            let message = &held[room.removed as usize];
            room.totals.subtract(&Figures::of(message));
            room.removed_until = room.removed_until.max(Some(message.timestamp));
            room.removed += 1;
            room.complete = false;
        }
        let head_before = room.head;
        for message in &change.messages {
            room.head += 1;
            room.totals.add(&Figures::of(message));
            room.last_message_at = room.last_message_at.max(Some(message.timestamp));
        }
        change.edit(room, head_before);
        let run = Run::of(&change, &before, room, self.sequence + 1);
        self.sequence += u64::from(run.is_some());
        self.runs.entry(change.video).or_default().extend(run);
        for feed in &self.feeds {
            let messages = change.messages.clone();
            let committed = Committed { video: change.video, messages, room: room.clone(), run, is_rewritten: false };
            let _ = feed.send(Arc::new(committed));
        }
        held.append(&mut change.messages);
        let room = room.clone();
        self.change_rows(change.rows);
        room
    }

    fn change_rows(&mut self, changes: Vec<RowChange>) {
        for RowChange { kind, name, action } in changes {
            self.row_changes.entry(kind).or_default().send_replace(());
            let key = (kind, name);
            match action {
                RowAction::Put(row) => drop(self.rows.insert(key, row)),
                RowAction::Insert(row) => _ = self.rows.entry(key).or_insert(row),
                RowAction::Add(amount) => {
                    let sum = add_to_row(self.rows.get(&key).map(Vec::as_slice), amount).unwrap();
                    self.rows.insert(key, sum);
                }
                RowAction::MergeErasures(erasures) => {
                    let merged = erasures.merged_into(self.rows.get(&key).map(Vec::as_slice)).unwrap();
                    self.rows.insert(key, merged);
                }
                RowAction::Delete => drop(self.rows.remove(&key)),
                RowAction::DeleteEarlier => self.rows.retain(|other, _| other.0 != kind || *other >= key),
            }
        }
    }
}

#[async_trait]
impl Log for MemoryLog {
    fn epoch(&self) -> &str {
        "memory"
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }

    fn commits(&self) -> mpsc::UnboundedReceiver<Arc<Committed>> {
        let (feed, commits) = mpsc::unbounded_channel();
        self.state.lock().unwrap().feeds.push(feed);
        commits
    }

    fn row_changes(&self, kind: &'static str) -> watch::Receiver<()> {
        self.state.lock().unwrap().row_changes.entry(kind).or_default().subscribe()
    }

    fn submit(&self, change: Change, urgency: Urgency) -> Receipt {
        self.state.lock().unwrap().hurried += u64::from(urgency != Urgency::Lazy);
        let (reply, receipt) = oneshot::channel();
        let _ = reply.send(Ok(self.state.lock().unwrap().apply(change)));
        receipt
    }

    fn hurry(&self) {}

    async fn delete_room(&self, video: VideoId) -> Result<(), StoreError> {
        let edits = vec![chatspool::store::Edit::Deleted];
        self.state.lock().unwrap().apply(Change { edits, ..Change::removing(video, Cursor::MAX) });
        Ok(())
    }

    async fn change_rows(&self, changes: Vec<RowChange>) -> Result<(), StoreError> {
        self.state.lock().unwrap().hurried += 1;
        self.state.lock().unwrap().change_rows(changes);
        Ok(())
    }

    fn defer_row(&self, change: RowChange) {
        self.state.lock().unwrap().change_rows(vec![change]);
    }

    async fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError> {
        Ok(self.inspect(video, |record, _| record.clone()).unwrap_or_else(RoomRecord::absent))
    }

    async fn directory(&self) -> Result<Directory, StoreError> {
        let state = self.state.lock().unwrap();
        let mut entries: Vec<_> = state.rooms.iter().map(|(video, (record, _))| Entry::of(*video, record)).collect();
        entries.sort_unstable();
        Ok(entries.into())
    }

    async fn overview(&self) -> Result<Overview, StoreError> {
        let state = self.state.lock().unwrap();
        let summary = |(video, runs): (&VideoId, &Vec<Run>)| {
            Some(RoomSummary::of(*video, &state.rooms[video].0, runs.first()?.sequence..=runs.last()?.sequence))
        };
        let rooms = state.runs.iter().filter_map(summary).collect();
        Ok(Overview { last_sequence: state.sequence, restored_at: 0, rooms })
    }

    async fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        let state = self.state.lock().unwrap();
        let runs = state.runs.get(&video).map_or(&[][..], Vec::as_slice);
        Ok(runs[runs.partition_point(|run| run.sequence < from)..].iter().take(most).copied().collect())
    }

    async fn run_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Run>, StoreError> {
        let state = self.state.lock().unwrap();
        Ok(state.runs.get(&video).and_then(|runs| runs.get(runs.partition_point(|run| run.last < cursor))).copied())
    }

    async fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        let read = |room: &RoomRecord, messages: &[Message]| {
            let held = (room.removed + 1).max(*cursors.start())..=room.head.min(*cursors.end());
            let held = held.map(|cursor| (cursor, &messages[cursor as usize - 1]));
            match order {
                Order::OldestFirst => Segment::of_messages(room.removed, held.take(most)),
                Order::NewestFirst => Segment::of_messages(room.removed, held.rev().take(most)),
            }
        };
        Ok(self.inspect(video, read).unwrap_or_default())
    }

    async fn encoded_row(&self, kind: &'static str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.state.lock().unwrap().rows.get(&(kind, name.to_owned())).cloned())
    }

    async fn encoded_rows(&self, kind: &'static str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let state = self.state.lock().unwrap();
        Ok(state.rows.iter().filter(|(key, _)| key.0 == kind).map(|(key, row)| (key.1.clone(), row.clone())).collect())
    }
}
