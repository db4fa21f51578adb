//! Verifies every invariant of a store, without changing it.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;

use super::{Disk, engine::Engine};
use crate::{
    model::{Cursor, Message, VideoId},
    store::{
        CatalogueRow, Erasures, Figures, FollowRow, HandleRow, KeyRow, Minute, OutputChannelsRow, OutputProgressRow,
        OutputRow, PastStreamsRow, ProgressRow, QuotaRow, Removal, RemovalFinder, RevokedKeyRow, Row, StoreError,
        UpgradedRow,
        record::type_code,
        rows::decode_row,
        tables::{
            contain::contain,
            schema::{ACTIVITY, BLOCKS, CATALOG, LINGERING, OLD_ROWS, PURGES, REMOVALS, TAIL},
            snapshot::Snapshot,
            stored_room::StoredRoom,
            table::{Layout, Shaped, Table, VideoKey},
            writing::cost,
        },
    },
};

/// More would help nobody.
const MOST_PROBLEMS: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub rooms: u64,
    pub messages: u64,
    pub problems: Vec<String>,
}

/// Says whether a server could open it.
pub fn try_opening(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    Engine::open(disk).map(discard)
}

/// redb commits as it closes, which may trip over damage once more. None of that reaches the disk.
fn discard(engine: Engine) {
    let _ = engine.snapshots().close();
}

/// `progress` hears how many messages have been checked, and how many there are.
pub fn check(disk: Arc<dyn Disk>, mut progress: impl FnMut(u64, u64)) -> Result<Report, StoreError> {
    let engine = Engine::open(disk)?;
    let mut report = Report::default();
    let contents = engine.snapshots().read(|snapshot| {
        Checker { snapshot, report: &mut report, progress: &mut progress, total: 0, found: Entries::default() }.run()
    });
    report.note("", contents)?;
    let pages = engine.has_sound_pages();
    discard(engine);
    if report.note("the file's pages are damaged: ", pages)? == Some(false) {
        report.require(false, || "the file's pages or their checksums are damaged".into());
    }
    Ok(report)
}

impl Report {
    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds && self.problems.len() < MOST_PROBLEMS {
            self.problems.push(problem());
        }
    }

    /// Damage is a finding, and so is any error that follows it, since redb may give up after damage. Any other error
    /// ends the check.
    fn note<T>(&mut self, place: &str, outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        match outcome {
            Err(error) if matches!(error, StoreError::Damaged(_)) || !self.problems.is_empty() => {
                self.require(false, || format!("{place}{}", error.cause()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

/// Of the tables, those that rooms account for.
#[derive(Default)]
struct Entries {
    chunks: u64,
    lingering: u64,
    minutes: u64,
    removals: u64,
}

/// What a room's messages add up to.
#[derive(Default)]
struct Tally {
    totals: Figures,
    minutes: BTreeMap<u64, Figures>,
    removals: u64,
}

struct Checker<'a> {
    snapshot: &'a Snapshot<'a>,
    report: &'a mut Report,
    progress: &'a mut dyn FnMut(u64, u64),
    total: u64,
    found: Entries,
}

impl Checker<'_> {
    fn run(mut self) -> Result<(), StoreError> {
        let snapshot = self.snapshot;
        self.rows::<KeyRow>()?;
        self.rows::<RevokedKeyRow>()?;
        self.rows::<QuotaRow>()?;
        self.rows::<FollowRow>()?;
        self.rows::<PastStreamsRow>()?;
        self.rows::<HandleRow>()?;
        self.rows::<CatalogueRow>()?;
        self.rows::<ProgressRow>()?;
        self.rows::<UpgradedRow>()?;
        self.rows::<Erasures>()?;
        self.rows::<OutputRow>()?;
        self.rows::<OutputChannelsRow>()?;
        self.rows::<OutputProgressRow>()?;

        self.report.note("", snapshot.earlier_verdict())?;

        let mut videos = Vec::new();
        snapshot.visit_rooms(|room| match room {
            Ok((video, room)) => {
                self.total += room.record.totals.messages;
                videos.push(video);
            }
            Err(error) => self.report.require(false, || error.cause()),
        })?;
        for video in videos {
            let checked = contain(|| self.room(video));
            self.report.note(&format!("{video}: "), checked)?;
        }

        // Whatever could not be read has entries that nothing accounted for.
        if self.report.problems.is_empty() {
            let len = |table: Layout| Ok::<_, StoreError>(snapshot.tables.recorded_len(table)?.unwrap_or(0));
            let chunks = len(OLD_ROWS.layout)? + len(BLOCKS.layout)? + len(TAIL.layout)?;
            let tables = [
                (self.found.chunks, chunks, "some messages belong to no room"),
                (self.found.lingering, len(LINGERING.layout)?, "the index of payments has too many"),
                (self.found.minutes, len(ACTIVITY.layout)?, "activity figures belong to no room"),
                (self.found.removals, len(REMOVALS.layout)?, "the index of removals has too many"),
            ];
            for (found, stored, problem) in tables {
                self.report.require(found == stored, || problem.into());
            }
        }
        Ok(())
    }

    fn rows<R: Row>(&mut self) -> Result<(), StoreError> {
        let read = contain(|| {
            self.snapshot.encoded_rows(R::KIND)?.iter().try_for_each(|(_, row)| decode_row::<R>(row).map(drop))
        });
        self.report.note(&format!("{} rows of the {}: ", R::KIND, CATALOG.definition), read).map(drop)
    }

    fn room(&mut self, video: VideoId) -> Result<(), StoreError> {
        let room = self.snapshot.room(video)?;
        let record = &room.record;
        self.report.rooms += u64::from(!record.deleted);
        let recorded: BTreeMap<u64, Minute> =
            self.snapshot.minutes(video, 0..=u64::MAX, usize::MAX)?.into_iter().collect();
        let Some(tally) = self.messages(video, &room, &recorded)? else { return Ok(()) };

        let key = video.bytes();
        let bytes = self.chunks_between(key, record.removed + 1, record.head)?;
        if let Some(through) = PURGES.get(self.snapshot.tables, key)? {
            self.chunks_between(key, 0, through)?;
            if record.deleted {
                let tables = self.snapshot.tables;
                self.found.lingering += LINGERING.range(tables, (key, 0, "")..=(key, u8::MAX, ""))?.count() as u64;
                self.found.removals += REMOVALS.range(tables, (key, 0)..=(key, Cursor::MAX))?.count() as u64;
            }
        }
        self.found.minutes += ACTIVITY.range(self.snapshot.tables, (key, 0)..=(key, u64::MAX))?.count() as u64;
        self.found.removals += tally.removals;

        let minutes_agree = recorded.iter().map(|(minute, sum)| (minute, &sum.figures)).eq(&tally.minutes);
        let invariants = [
            (record.serial <= self.snapshot.state()?.serial, "made by a commit that has not happened"),
            (tally.totals == record.totals && bytes == record.bytes, "its totals are wrong"),
            (tally.removals == room.removals, "its count of removals is wrong"),
            (minutes_agree, "its activity figures are wrong"),
            (!record.deleted || record.removed == record.head, "deleted, yet has messages"),
            (!record.complete || record.ending.is_some(), "complete, yet has not ended"),
        ];
        for (holds, problem) in invariants {
            self.report.require(holds, || format!("{video}: {problem}"));
        }
        Ok(())
    }

    /// `None` if some could not be read.
    fn messages(
        &mut self,
        video: VideoId,
        room: &StoredRoom,
        minutes: &BTreeMap<u64, Minute>,
    ) -> Result<Option<Tally>, StoreError> {
        let tables = self.snapshot.tables;
        let mut tally = Tally::default();
        let mut is_whole = true;
        let mut message = Message::default();
        for chunk in self.snapshot.chunks(video, room).from(0) {
            let chunk = chunk?;
            let span = chunk.span;
            let records = chunk.into_records()?;
            is_whole &= records.is_some();
            self.report.require(records.is_some(), || span.unreadable(video));
            for record in records.unwrap_or_default().records() {
                let (cursor, record) = record?;
                record.read_into(&mut message)?;
                let mut require = |holds: bool, problem: &str| {
                    self.report.require(holds, || format!("{video}: message {cursor} {problem}"));
                };
                require(!message.id.is_empty(), "has no id");
                if message.lingers() {
                    let indexed = LINGERING.stored(tables, (video.bytes(), type_code(message.r#type), record.id))?;
                    require(indexed.is_some_and(|at| at == cursor.to_le_bytes()), "is stored twice, or is not indexed");
                    self.found.lingering += 1;
                }
                if cursor > room.last_old_row && RemovalFinder::default().in_message(&message).is_some() {
                    let indexed: Option<Removal> = REMOVALS.get(tables, (video.bytes(), cursor))?;
                    require(indexed.is_some(), "is missing from the index of removals");
                    tally.removals += 1;
                }
                let minute = Minute::of(message.timestamp);
                let is_placed = minutes.get(&minute).is_some_and(|span| (span.first..=span.last).contains(&cursor));
                require(is_placed, "is missing from its minute");
                tally.minutes.entry(minute).or_default().add(&Figures::of(&message));
                tally.totals.add(&Figures::of(&message));
                self.report.messages += 1;
            }
            (self.progress)(self.report.messages, self.total);
        }
        Ok(is_whole.then_some(tally))
    }

    /// Counts their entries, and gives what they take of the file.
    fn chunks_between(&mut self, video: VideoKey, first: Cursor, last: Cursor) -> Result<u64, StoreError> {
        if first > last {
            return Ok(0);
        }
        Ok(self.entries(&OLD_ROWS, (video, first), (video, last))?
            + self.entries(&BLOCKS, (video, first, 0), (video, last, u16::MAX))?
            + self.entries(&TAIL, (video, first), (video, last))?)
    }

    fn entries<'k, K: Shaped>(
        &mut self,
        table: &Table<K>,
        first: K::SelfType<'k>,
        last: K::SelfType<'k>,
    ) -> Result<u64, StoreError> {
        let mut bytes = 0;
        for entry in table.range(self.snapshot.tables, first..=last)? {
            let entry = entry?;
            bytes += cost(table.id, entry.key_len(), entry.bytes.len());
            self.found.chunks += 1;
        }
        Ok(bytes)
    }
}
