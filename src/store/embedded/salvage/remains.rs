//! Finds all that is sound in a damaged store, without redb.
//!
//! Envelopes are looked for in the whole file, free pages too. An outdated chunk is as good as any, since a cursor
//! never changes its message, and of a room's records the newest counts. The trees are needed only for what format 1
//! wrote, and to tell which keys have been revoked.

use std::{collections::BTreeMap, ops::Range};

use redb::{TableHandle, Value};

use super::pages::{self, Leaf, Trees};
use crate::{
    model::VideoId,
    store::{
        KeyRow, Row, Segment, StoreError,
        embedded::{
            Disk,
            chunks::Span,
            envelope::{Envelope, MAGIC},
            journal,
            schema::{
                BLOCKS, CATALOG, CatalogKey, OLD_ROWS, PieceKey, ROOMS, RoomKey, STATE, State, StoredRoom, TAIL,
                VideoKey,
            },
            tables::{Operation, operations},
        },
        rows::decode_row,
    },
};

const SCANNED_AT_ONCE: u64 = 16 << 20;
/// More than the largest envelope, which holds one message.
const OVERLAP: u64 = 4 << 20;

/// Where an envelope is.
enum Place {
    File(Range<u64>),
    Journal(Vec<u8>),
}

enum Location {
    Tail(Place),
    /// By their numbers.
    Pieces(BTreeMap<u16, Place>),
    OldRows(Range<u64>),
}

pub struct Candidate {
    pub span: Span,
    pub serial: u64,
    location: Location,
}

#[derive(Default)]
pub struct RoomRemains {
    /// With the serial number of the commit that wrote it.
    pub record: Option<(u64, StoredRoom)>,
    /// By the cursor that they follow, their last, and their serial number.
    pub chunks: BTreeMap<(u64, u64, u64), Candidate>,
}

type Catalog = BTreeMap<(String, String), Vec<u8>>;

#[derive(Default)]
pub struct Remains {
    pub state: Option<State>,
    pub rooms: BTreeMap<VideoId, RoomRemains>,
    pub catalog: Catalog,
    pub catalog_is_whole: bool,
    /// The newest version of each row that is anywhere in the file, those that were deleted too.
    past_catalog: BTreeMap<(String, String), (u64, Vec<u8>)>,
}

fn catalog_key(key: &[u8]) -> (String, String) {
    let (kind, name) = CatalogKey::from_bytes(key);
    (kind.into(), name.into())
}

impl Remains {
    pub fn find(disk: &dyn Disk) -> Result<Self, StoreError> {
        let mut remains = Self::default();
        let len = disk.len()?;
        let checkpoint = Trees::open(disk, len).and_then(|trees| remains.walk(&trees));
        for start in (0..len).step_by(SCANNED_AT_ONCE as usize) {
            let bytes = pages::read(disk, start..len.min(start + SCANNED_AT_ONCE + OVERLAP));
            for at in memchr::memmem::find_iter(&bytes, &MAGIC).take_while(|at| (*at as u64) < SCANNED_AT_ONCE) {
                if let Ok((envelope, len)) = Envelope::decode(&bytes[at..]) {
                    remains.add(envelope, || Place::File(start + at as u64..start + (at + len) as u64));
                }
            }
        }
        if let Some(id) = remains.state.and_then(|state| state.journal) {
            remains.replay(&disk.journal().read().unwrap_or_default(), id, checkpoint);
        }
        if !remains.catalog_is_whole {
            // A key that was revoked must not come back.
            let past = std::mem::take(&mut remains.past_catalog);
            for (key, (_, row)) in past.into_iter().filter(|((kind, _), _)| kind != KeyRow::KIND) {
                remains.catalog.entry(key).or_insert(row);
            }
        }
        Ok(remains)
    }

    /// Gives the serial number of the checkpoint that the trees are of.
    fn walk(&mut self, trees: &Trees) -> Option<u64> {
        self.catalog_is_whole = trees.walk_table(CATALOG.definition.name(), None, |leaf| {
            for (key, stored) in leaf.entries {
                match Envelope::decode(stored) {
                    Ok((row, _)) if row.table == CATALOG.id => {
                        self.catalog.insert(catalog_key(row.key), row.value.into())
                    }
                    _ if leaf.is_sound => self.catalog.insert(catalog_key(key), stored.into()),
                    _ => None,
                };
            }
        });
        trees.walk_table(ROOMS.definition.name(), VideoKey::fixed_width(), |leaf| {
            for (key, stored) in leaf.entries.into_iter().filter(|_| leaf.is_sound) {
                self.add_room(key, 0, StoredRoom::decode(VideoKey::from_bytes(key), stored));
            }
        });
        trees.walk_table(OLD_ROWS.definition.name(), RoomKey::fixed_width(), |leaf| self.add_old_rows(&leaf));
        let mut serial = None;
        trees.walk_table(STATE.definition.name(), Some(0), |leaf| {
            let state = leaf.entries.first().and_then(|(_, stored)| STATE.decode::<State>(&(), stored).ok());
            serial = state.map(|state| state.serial);
        });
        serial
    }

    fn replay(&mut self, journal: &[u8], id: u64, checkpoint: Option<u64>) {
        for frame in journal::frames(journal, id) {
            let is_new = checkpoint.is_none_or(|checkpoint| frame.serial > checkpoint);
            for (table, operation) in operations(&frame.operations().unwrap_or_default()).flatten() {
                match operation {
                    Operation::Put { value, .. } => {
                        let Ok((envelope, _)) = Envelope::decode(value) else { continue };
                        self.add(envelope, || Place::Journal(value.into()));
                        if table == CATALOG.id && is_new && checkpoint.is_some() {
                            self.catalog.insert(catalog_key(envelope.key), envelope.value.into());
                        }
                    }
                    Operation::Delete { first, last } if table == CATALOG.id && is_new => {
                        let deleted = catalog_key(first)..=catalog_key(last);
                        self.catalog.retain(|key, _| !deleted.contains(key));
                    }
                    Operation::Delete { .. } => {}
                }
            }
        }
    }

    fn add(&mut self, envelope: Envelope, place: impl FnOnce() -> Place) {
        let Envelope { table, serial, key, value } = envelope;
        if table == STATE.id {
            let states = self.state.into_iter().chain(decode_row(value).ok());
            self.state = states.max_by_key(|state| state.serial);
        } else if table == ROOMS.id {
            self.add_room(key, serial, decode_row(value));
        } else if table == CATALOG.id {
            let newest = self.past_catalog.entry(catalog_key(key)).or_default();
            if serial >= newest.0 {
                *newest = (serial, value.into());
            }
        } else if let Ok((span, _)) = Span::split_from(value) {
            if table == TAIL.id {
                self.add_chunk(RoomKey::from_bytes(key).0, span, serial, Location::Tail(place()));
            } else if table == BLOCKS.id {
                let (video, _, number) = PieceKey::from_bytes(key);
                if let Some(Location::Pieces(pieces)) =
                    self.add_chunk(video, span, serial, Location::Pieces(BTreeMap::new()))
                {
                    pieces.insert(number, place());
                }
            }
        }
    }

    fn add_room(&mut self, key: &[u8], serial: u64, room: Result<StoredRoom, StoreError>) {
        let (Some(video), Ok(room)) = (VideoId::exact(key), room) else { return };
        let newest = &mut self.rooms.entry(video).or_default().record;
        if newest.as_ref().is_none_or(|(newest, _)| serial >= *newest) {
            *newest = Some((serial, room));
        }
    }

    /// One that is known already stays as it is.
    fn add_chunk(&mut self, video: VideoKey, span: Span, serial: u64, location: Location) -> Option<&mut Location> {
        let chunks = &mut self.rooms.entry(VideoId::exact(video)?).or_default().chunks;
        Some(
            &mut chunks.entry((span.after, span.last, serial)).or_insert(Candidate { span, serial, location }).location,
        )
    }

    fn add_old_rows(&mut self, leaf: &Leaf) {
        let keys: Vec<RoomKey> =
            leaf.entries.iter().filter(|_| leaf.is_sound).map(|(key, _)| RoomKey::from_bytes(key)).collect();
        for run in keys.chunk_by(|one, next| one.0 == next.0 && one.1 + 1 == next.1) {
            let (video, first) = run[0];
            let after = first.saturating_sub(1);
            let span = Span { after, last: after + run.len() as u64, count: run.len() as u64 };
            self.add_chunk(video, span, 0, Location::OldRows(leaf.place.clone()));
        }
    }
}

impl Candidate {
    /// Oldest first. It fails if a piece is missing.
    pub fn records(&self, disk: &dyn Disk, video: VideoId) -> Result<Segment, StoreError> {
        let contents = |place: &Place| {
            let stored = match place {
                Place::File(range) => pages::read(disk, range.clone()),
                Place::Journal(stored) => stored.clone(),
            };
            Ok::<_, StoreError>(Span::split_from(Envelope::decode(&stored)?.0.value)?.1.to_vec())
        };
        match &self.location {
            Location::Tail(place) => self.span.tail_records(&contents(place)?),
            Location::Pieces(pieces) => {
                let unbroken = pieces.iter().zip(0..).take_while(|((number, _), expected)| *number == expected);
                let block = unbroken.map(|((_, place), _)| contents(place)).collect::<Result<Vec<_>, _>>()?.concat();
                self.span.block_records(&block[..])
            }
            Location::OldRows(place) => {
                let page = pages::read(disk, place.clone());
                let mut records = Segment::default();
                for (key, record) in pages::leaf_entries(&page, RoomKey::fixed_width()).unwrap_or_default().0 {
                    let (room, cursor) = RoomKey::from_bytes(key);
                    if room == video.bytes() && self.span.cursors().contains(&cursor) {
                        records.push(cursor, record);
                    }
                }
                Ok(records)
            }
        }
    }
}
