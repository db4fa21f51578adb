//! Makes a new store of all that can be read from a damaged one. Messages keep their cursors.

mod commits;
mod pages;
mod remains;
mod sweep;

use std::{fs::File, sync::Arc};

use serde::Serialize;

use self::remains::{Candidate, Remains, RoomRemains};
use super::{Disk, FileDisk, database, engine::Engine, maintenance::Maintenance};
use crate::{
    model::{Cursor, Message, Timestamp, VideoId},
    store::{
        Erasures, Figures, RowChange, Run, Screen, Screening, Sequence, StoreError,
        erasure::erased,
        restore::gap,
        tables::{runs::RUNS_IN_ENTRY, schema::CATALOG, state::State, stored_room::StoredRoom},
    },
};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Salvaged {
    pub rooms: u64,
    pub messages: u64,
    /// A `gap` stands under the last cursor of each.
    pub lost: Vec<Loss>,
    /// These have lost their title and state, and perhaps their last messages.
    pub rooms_without_record: Vec<VideoId>,
    /// These are as they were at some earlier time. They may have been deleted since, or had more messages.
    pub rooms_with_old_record: Vec<VideoId>,
    /// Otherwise whole rooms may be lost.
    pub has_all_rooms: bool,
    /// Otherwise some of the last changes may be lost, be they messages, rooms or deletions.
    pub has_all_commits: bool,
    /// Otherwise keys and follows may be lost, and a follow that had been removed may be back.
    pub has_all_keys_and_follows: bool,
    /// Otherwise someone who was erased may be back.
    pub has_all_erasures: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    pub video_id: VideoId,
    pub first: Cursor,
    pub last: Cursor,
}

/// Writes to an empty file, which then opens as a restored backup does. `progress` hears how many messages are saved.
pub fn salvage(from: Arc<dyn Disk>, to: File, mut progress: impl FnMut(u64)) -> Result<Salvaged, StoreError> {
    let remains = Remains::find(&*from)?;
    if remains.state.is_none() && remains.rooms.is_empty() && !remains.catalog_is_whole {
        return Err(StoreError::Foreign);
    }
    // Rooms are ordered by the serial numbers that they were made under.
    let newest_room = remains.rooms.values().filter_map(|room| Some(room.record.as_ref()?.1.record.serial)).max();
    let state = remains.state.unwrap_or_default();
    let state =
        State { serial: state.serial.max(newest_room.unwrap_or(0)), restore: state.restore, ..State::default() };
    let disk = FileDisk::unfinished(to)?;
    database::format_with(disk.clone(), state)?;

    let has_all_rows = remains.catalog_is_whole && remains.has_all_commits;
    let mut records = remains.rooms.values().filter_map(|room| Some(&room.record.as_ref()?.1.record));
    let has_erased = !remains.erasures.is_empty() || records.any(|record| record.erased_until.is_some());
    let mut salvage = Salvage {
        from: &*from,
        erasures: &remains.erasures,
        engine: Engine::open(disk)?,
        maintenance: Maintenance::default(),
        report: Salvaged {
            has_all_rooms: remains.has_all_rooms,
            has_all_commits: remains.has_all_commits,
            has_all_keys_and_follows: has_all_rows,
            has_all_erasures: has_all_rows || !has_erased,
            ..Salvaged::default()
        },
        progress: &mut progress,
    };
    salvage.engine.commit(|transaction| {
        remains
            .catalog
            .iter()
            .try_for_each(|((kind, name), row)| transaction.tables.put(&CATALOG, (kind, name), row))?;
        let list = (!remains.erasures.is_empty()).then(|| RowChange::put(Erasures::NAME, &remains.erasures));
        transaction.change_rows(list.as_slice())
    })?;
    for (video, room) in &remains.rooms {
        salvage.room(*video, room)?;
    }
    let mut sequence = remains.rooms.values().filter_map(|room| room.runs.keys().next_back()).fold(0, |a, b| a.max(*b));
    let mut rooms: Vec<_> = remains.rooms.iter().collect();
    rooms.sort_by_key(|(_, room)| room.record.as_ref().map(|(_, room)| room.record.serial));
    for (video, room) in rooms {
        sequence += 1;
        salvage.runs(*video, room, sequence)?;
    }
    salvage.engine.close_as_copy()?;
    Ok(salvage.report)
}

struct Salvage<'a> {
    from: &'a dyn Disk,
    erasures: &'a Erasures,
    engine: Engine,
    maintenance: Maintenance,
    report: Salvaged,
    progress: &'a mut dyn FnMut(u64),
}

/// How far a room has been saved.
struct Saved {
    cursor: Cursor,
    time: Option<Timestamp>,
}

impl Salvage<'_> {
    fn room(&mut self, video: VideoId, remains: &RoomRemains) -> Result<(), StoreError> {
        let old = remains.record.as_ref().map_or_else(StoredRoom::absent, |(_, room)| room.clone());
        let head = remains.head();
        let mut record = old.record.clone();
        if remains.removed > record.removed {
            record.removed = remains.removed;
            record.complete = false;
            if record.removed == head {
                record = record.tombstone();
            }
        }
        record.head = record.removed;
        record.deleted &= head == record.removed;
        record.totals = Figures::default();
        record.open_minute = None;
        if !record.deleted {
            self.report.rooms += 1;
            match remains.record {
                None => self.report.rooms_without_record.push(video),
                Some(_) if !remains.has_current_record => self.report.rooms_with_old_record.push(video),
                Some(_) => {}
            }
        }
        let mut saved = Saved { cursor: record.removed, time: None };
        let empty = StoredRoom { record, restore_floor: old.restore_floor, ..StoredRoom::absent() };
        self.engine.commit(|transaction| {
            transaction.edit_room(video, |_, room| {
                *room = empty;
                Ok(())
            })
        })?;

        let mut screen = Screen::new(self.erasures.clone(), video, None);
        let mut candidates = remains.chunks.values().peekable();
        while let Some(first) = candidates.peek() {
            // All that could come next, with or without a loss before them. The newest is the likeliest to be whole.
            let after = first.span.after.max(saved.cursor);
            let mut next: Vec<&Candidate> =
                std::iter::from_fn(|| candidates.next_if(|chunk| chunk.span.after <= after)).collect();
            next.sort_by_key(|chunk| std::cmp::Reverse(chunk.serial));
            for chunk in next {
                if chunk.span.last > saved.cursor
                    && let Ok(mut messages) = self.messages_of(video, chunk, saved.cursor)
                {
                    for (cursor, message) in &mut messages {
                        if screen.judge(message) != Screening::Keep {
                            *message = erased(message, *cursor);
                        }
                    }
                    let resumes_at = messages.first().map(|(_, message)| message.timestamp);
                    self.mark_loss(video, &mut saved, chunk.span.after, resumes_at)?;
                    self.report.messages += messages.len() as u64;
                    self.append(video, &mut saved, &messages, false)?;
                    (self.progress)(self.report.messages);
                }
            }
        }
        self.mark_loss(video, &mut saved, head, old.record.last_message_at)?;
        self.maintenance.finish_sealing(&mut self.engine)
    }

    /// Messages whose run is lost go to the next one that is not, or else to a new one with this number.
    fn runs(&mut self, video: VideoId, remains: &RoomRemains, sequence: Sequence) -> Result<(), StoreError> {
        let is_live = remains.record.as_ref().is_some_and(|(_, room)| !room.record.replay);
        let rest = Run { sequence, last: remains.head(), is_live, ..Run::default() };
        let mut runs = Vec::new();
        let mut after = 0;
        for run in remains.runs.values().chain([&rest]) {
            let last = run.last.clamp(after, rest.last);
            runs.push(Run { after, last, ..*run });
            after = last;
        }
        self.engine.commit(|transaction| {
            runs.chunks(RUNS_IN_ENTRY).try_for_each(|runs| transaction.tables.put_runs(video, runs))
        })?;
        self.engine.checkpoint_if_due()
    }

    fn messages_of(
        &self,
        video: VideoId,
        chunk: &Candidate,
        after: Cursor,
    ) -> Result<Vec<(Cursor, Message)>, StoreError> {
        let mut messages = Vec::new();
        for record in chunk.records(self.from, video)?.records() {
            let (cursor, record) = record?;
            if cursor > after {
                messages.push((cursor, record.message()?));
            }
        }
        Ok(messages)
    }

    /// If the room is not saved up to `last`, the rest is lost.
    fn mark_loss(
        &mut self,
        video: VideoId,
        saved: &mut Saved,
        last: Cursor,
        resumes_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        if last <= saved.cursor {
            return Ok(());
        }
        self.report.lost.push(Loss { video_id: video, first: saved.cursor + 1, last });
        let to = resumes_at.or(saved.time).unwrap_or_default();
        let gap = gap(format!("gap-damage-{last}"), saved.time.map_or(to, |from| from.min(to)), to);
        self.append(video, saved, &[(last, gap)], true)
    }

    fn append(
        &mut self,
        video: VideoId,
        saved: &mut Saved,
        messages: &[(Cursor, Message)],
        is_loss: bool,
    ) -> Result<(), StoreError> {
        let (room, ()) = self.engine.commit(|transaction| {
            transaction.edit_room(video, |transaction, room| {
                // Its replay may have what was lost.
                room.record.complete &= !is_loss;
                room.record.beyond_repair &= !is_loss;
                transaction.append_at(video, room, messages.iter().map(|(cursor, message)| (*cursor, message)))
            })
        })?;
        saved.cursor = room.record.head;
        saved.time = messages.last().map(|(_, message)| message.timestamp);
        self.maintenance.upkeep.note(video, &room);
        self.maintenance.step(&mut self.engine, false)
    }
}
