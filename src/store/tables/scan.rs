//! A range scan of one room's messages, through a filter. A damaged chunk comes out as a `gap`.

use std::{ops::RangeInclusive, sync::Arc};

use super::{
    chunks::{Chunk, Chunks, Contents, Span, unless_damaged},
    readers::Readers,
    snapshot::Snapshot,
};
use crate::{
    model::{Cursor, Timestamp, VideoId},
    store::{
        Filter, Order, Record, Segment, StoreError,
        block::Reader,
        record::{self, JsonWriter},
        restore::gap,
    },
};

const USUAL_MESSAGE_BYTES: usize = 400;

/// A scan stops when it has reached any of these.
#[derive(Clone, Copy, Debug)]
pub struct ScanLimits {
    pub messages: usize,
    /// Of the records that were found.
    pub bytes: usize,
    /// Messages that were looked at.
    pub scanned: u64,
}

impl ScanLimits {
    pub fn is_spent(self) -> bool {
        self.messages == 0 || self.bytes == 0 || self.scanned == 0
    }

    /// What is left of them after a scan.
    pub fn less(self, found: &Found) -> Self {
        Self {
            messages: self.messages.saturating_sub(found.segment.len()),
            bytes: self.bytes.saturating_sub(found.segment.size()),
            scanned: self.scanned.saturating_sub(found.scanned),
        }
    }
}

#[derive(Debug)]
pub struct Found {
    pub segment: Segment,
    pub scanned: u64,
    /// The room's cursors that were asked for and not looked at.
    pub rest: RangeInclusive<Cursor>,
}

/// What a scan writes for each message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Record,
    Json,
}

struct Scan<'a> {
    video: VideoId,
    chunks: Chunks<'a>,
    shared: &'a Readers,
    order: Order,
    filter: &'a Filter,
    limits: ScanLimits,
    encoding: Encoding,
    found: Found,
}

impl Snapshot<'_> {
    pub fn scan(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        filter: &Filter,
        limits: ScanLimits,
        encoding: Encoding,
    ) -> Result<Found, StoreError> {
        let room = self.room(video)?;
        let rest = intersect(&cursors, &(room.record.removed + 1..=room.record.head));
        let mut found = Found { segment: Segment::of_messages(room.record.removed, []), scanned: 0, rest };
        if filter.takes_all() {
            found.segment.reserve(limits.messages.saturating_mul(USUAL_MESSAGE_BYTES).min(limits.bytes));
        }
        let chunks = self.chunks(video, &room);
        let mut scan = Scan { video, chunks, shared: self.shared, order, filter, limits, encoding, found };
        while !scan.found.rest.is_empty() && !scan.left().is_spent() {
            scan.next_chunk()?;
        }
        Ok(scan.found)
    }
}

impl Encoding {
    fn write(self, record: &[u8], json: &mut JsonWriter, out: &mut Vec<u8>) -> Result<(), StoreError> {
        match self {
            Self::Record => out.extend_from_slice(record),
            Self::Json => json.write_record(record, out)?,
        }
        Ok(())
    }
}

fn intersect(one: &RangeInclusive<Cursor>, other: &RangeInclusive<Cursor>) -> RangeInclusive<Cursor> {
    *one.start().max(other.start())..=*one.end().min(other.end())
}

impl Scan<'_> {
    fn left(&self) -> ScanLimits {
        self.limits.less(&self.found)
    }

    fn is_forward(&self) -> bool {
        self.order == Order::OldestFirst
    }

    /// The first and the last of these cursors, in the order of the scan.
    fn ends(&self, cursors: &RangeInclusive<Cursor>) -> (Cursor, Cursor) {
        if self.is_forward() { (*cursors.start(), *cursors.end()) } else { (*cursors.end(), *cursors.start()) }
    }

    /// Takes the cursors up to this one out of the rest.
    fn pass(&mut self, cursor: Cursor) {
        let rest = &self.found.rest;
        self.found.rest = if self.is_forward() { cursor + 1..=*rest.end() } else { *rest.start()..=cursor - 1 };
    }

    fn next_chunk(&mut self) -> Result<(), StoreError> {
        let Chunk { span, contents } = self.chunks.at(self.ends(&self.found.rest).0, self.order)?;
        let covered = intersect(&self.found.rest, &(span.after + 1..=span.last));
        let held = intersect(&covered, &span.cursors());
        let (start, _) = self.ends(&held);
        let reach = self.left().scanned - 1;
        let wanted = intersect(&held, &(start.saturating_sub(reach)..=start.saturating_add(reach)));

        let first = *span.cursors().start();
        let encoding = self.encoding;
        let mut json = JsonWriter::default();
        let reached = match contents {
            Contents::Lost => None,
            _ if held.is_empty() => Some(self.ends(&covered).1),
            Contents::Records(records) => {
                let records: Vec<_> = records.encoded().map(|(_, record)| record).collect();
                let mut rows = Vec::new();
                for row in wanted.clone().map(|cursor| (cursor - first) as usize) {
                    if self.filter.takes_all() || self.filter.matches(&Record::read(records[row])?)? {
                        rows.push(row);
                    }
                }
                Some(self.take(first, &wanted, rows, |row, out| encoding.write(records[row], &mut json, out))?)
            }
            Contents::Block(stored) => unless_damaged(|| {
                let within = (wanted.start() - first) as usize..(wanted.end() - first) as usize + 1;
                let rows = Reader::open(&stored)?.select(within, self.filter)?;
                if rows.is_empty() {
                    return self.take(first, &wanted, rows, |_, _| Ok(()));
                }
                let key = (stored.video, stored.last, stored.serial);
                let block = match self.shared.blocks.get(&key) {
                    Some(block) => block,
                    None => {
                        let block = Arc::new(span.decode_block(&stored)?);
                        self.shared.blocks.insert(key, block.clone(), block.size());
                        block
                    }
                };
                self.take(first, &wanted, rows, |row, out| {
                    match encoding {
                        Encoding::Record => block.write_record(row, out),
                        Encoding::Json => block.write_json(row, &mut json, out)?,
                    }
                    Ok(())
                })
            })?,
        };
        match reached {
            Some(cursor) => self.pass(cursor),
            None => {
                let (_, end) = self.ends(&covered);
                self.mark_loss(span, end)?;
                self.pass(end);
            }
        }
        Ok(())
    }

    /// Takes rows of a chunk until the limits are reached, and gives the last cursor that it has dealt with.
    fn take(
        &mut self,
        first_of_chunk: Cursor,
        wanted: &RangeInclusive<Cursor>,
        mut rows: Vec<usize>,
        mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<(), StoreError>,
    ) -> Result<Cursor, StoreError> {
        if !self.is_forward() {
            rows.reverse();
        }
        let (start, mut reached) = self.ends(wanted);
        for row in rows {
            let cursor = first_of_chunk + row as u64;
            self.found.segment.try_push_with(cursor, |out| write(row, out))?;
            if self.left().is_spent() {
                reached = cursor;
                break;
            }
        }
        self.found.scanned += start.abs_diff(reached) + 1;
        Ok(reached)
    }

    /// No filter hides the gap, as nobody can tell whether what was lost would have matched.
    fn mark_loss(&mut self, span: Span, at: Cursor) -> Result<(), StoreError> {
        self.shared.report_damage(span.unreadable(self.video));
        if self.filter.recovered == Some(true) {
            return Ok(());
        }
        let before = self.time_at(span.after)?;
        let to = self.time_at(span.last + 1)?.or(self.chunks.room.record.last_message_at).unwrap_or_default();
        let message = gap(format!("gap-damage-{}", span.last), before.map_or(to, |before| before.min(to)), to);
        let mut record = Vec::new();
        record::encode(&message, &mut record);
        self.found.segment.try_push_with(at, |out| self.encoding.write(&record, &mut JsonWriter::default(), out))
    }

    fn time_at(&self, cursor: Cursor) -> Result<Option<Timestamp>, StoreError> {
        let room = &self.chunks.room.record;
        if cursor <= room.removed || cursor > room.head {
            return Ok(None);
        }
        let records = self.chunks.at(cursor, Order::OldestFirst)?.into_records()?.unwrap_or_default();
        Ok(records.records().flatten().find(|(at, _)| *at >= cursor).map(|(_, record)| record.timestamp))
    }
}
