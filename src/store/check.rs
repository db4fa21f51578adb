//! Verifies every invariant of a store, without changing it.

use std::{
    collections::BTreeMap,
    ops::{Bound, ControlFlow::Continue},
    sync::Arc,
};

use redb::{ReadableDatabase, ReadableTable, ReadableTableMetadata};
use serde::Serialize;

use super::{
    Disk, Figures, FollowRow, HandleRow, KeyRow, Minute, PastStreamsRow, QuotaRow, RoomRecord, Snapshot, StoreError,
    engine::{Engine, Session, contain},
    record::type_code,
    schema::{ACTIVITY, LINGERING, MESSAGES},
};
use crate::model::{Cursor, VideoId};

/// More would help nobody.
const MOST_PROBLEMS: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub rooms: u64,
    pub messages: u64,
    pub problems: Vec<String>,
    #[serde(skip)]
    lingering: u64,
}

/// Says whether a server could open it.
pub fn try_opening(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    Engine::open(disk)?.read(Snapshot::epoch).map(drop)
}

/// `progress` hears how many messages have been checked, and how many there are.
pub fn check(disk: Arc<dyn Disk>, mut progress: impl FnMut(u64, u64)) -> Result<Report, StoreError> {
    let mut session = Session::open(disk)?;
    contain(|| {
        let mut report = Report::default();
        let intact = session.database.check_integrity()?;
        report.require(intact, || "the file's pages or their checksums are damaged".into());

        let snapshot = Snapshot::new(session.database.begin_read()?, Arc::default());
        snapshot.epoch()?;
        snapshot.rows::<KeyRow>()?;
        snapshot.rows::<QuotaRow>()?;
        snapshot.rows::<FollowRow>()?;
        snapshot.rows::<PastStreamsRow>()?;
        snapshot.rows::<HandleRow>()?;

        let messages = snapshot.transaction.open_table(MESSAGES)?.len()?;
        let serial = snapshot.serial()?;
        snapshot.rooms(Bound::Unbounded, |video, room| {
            report.rooms += u64::from(!room.deleted);
            report.require(room.serial <= serial, || format!("{video}: made by a commit that has not happened"));
            if let Err(error) = report.check_room(&snapshot, video, &room, &mut |done| progress(done, messages)) {
                report.require(false, || format!("{video}: {error}"));
            }
            Ok(Continue(()))
        })?;

        let strays = messages.saturating_sub(report.messages);
        report.require(strays == 0, || format!("{strays} messages are unreadable or belong to no room"));
        let indexed = snapshot.transaction.open_table(LINGERING)?.len()?;
        report
            .require(indexed == report.lingering, || "the index of payments names messages that are not there".into());
        for entry in snapshot.transaction.open_table(ACTIVITY)?.iter()? {
            let room = VideoId::exact(entry?.0.value().0).map(|video| snapshot.room(video)).transpose()?.flatten();
            report.require(room.is_some(), || "activity figures belong to no room".into());
        }
        Ok(report)
    })
}

impl Report {
    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds && self.problems.len() < MOST_PROBLEMS {
            self.problems.push(problem());
        }
    }

    fn check_room(
        &mut self,
        snapshot: &Snapshot,
        video: VideoId,
        room: &RoomRecord,
        progress: &mut impl FnMut(u64),
    ) -> Result<(), StoreError> {
        let lingering = snapshot.transaction.open_table(LINGERING)?;
        let mut recorded = BTreeMap::<u64, Minute>::new();
        snapshot.activity(video, 0..=u64::MAX, |minute, part| {
            recorded.entry(minute).and_modify(|sum| sum.add(&part)).or_insert(part);
        })?;

        let (mut last, mut bytes, mut totals) = (room.removed, 0, Figures::default());
        let mut counted = BTreeMap::<u64, Figures>::new();
        snapshot.scan(video, 0..=Cursor::MAX, |cursor, record| {
            let message = record.message()?;
            self.require(cursor == last + 1, || format!("{video}: cursor {cursor} follows {last}"));
            self.require(!message.id.is_empty(), || format!("{video}: message {cursor} has no id"));
            if message.lingers() {
                let indexed = lingering.get((video.bytes(), type_code(message.r#type), record.id))?;
                let once = indexed.is_some_and(|at| at.value() == cursor);
                self.require(once, || format!("{video}: message {cursor} is stored twice, or is not indexed"));
                self.lingering += 1;
            }
            let minute = Minute::of(message.timestamp);
            let placed = recorded.get(&minute).is_some_and(|span| (span.first..=span.last).contains(&cursor));
            self.require(placed, || format!("{video}: message {cursor} is missing from its minute"));
            counted.entry(minute).or_default().add(&Figures::of(&message));
            totals.add(&Figures::of(&message));
            (last, bytes) = (cursor, bytes + record.len as u64);
            self.messages += 1;
            progress(self.messages);
            Ok(Continue(()))
        })?;

        let minutes_agree = recorded.iter().map(|(minute, sum)| (minute, &sum.figures)).eq(&counted);
        self.require(last == room.head, || format!("{video}: the head is {}, the last cursor {last}", room.head));
        self.require(totals == room.totals && bytes == room.bytes, || format!("{video}: its totals are wrong"));
        self.require(minutes_agree, || format!("{video}: its activity figures are wrong"));
        self.require(!room.deleted || room.removed == room.head, || format!("{video}: deleted, yet has messages"));
        self.require(!room.complete || room.ending.is_some(), || format!("{video}: complete, yet has not ended"));
        Ok(())
    }
}
