//! Finds all that is sound in a damaged store, without redb.
//!
//! Envelopes are looked for in the whole file, free pages too. An outdated chunk is as good as any, since only an
//! erasure changes a cursor's message, and all that is copied is screened for those. Of a room's records the newest
//! counts. Only the trees and the journal can show that no newer one has been destroyed, and so that a room was not
//! deleted or a key revoked.

use std::{collections::BTreeMap, ops::Range};

use redb::{TableHandle, Value};

use super::{
    commits::Commits,
    pages::{self, Trees},
    sweep::{self, OldLeaf},
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Erasures, FollowRow, KeyRow, OutputRow, Row, Run, Segment, Sequence, StoreError,
        embedded::{
            Disk,
            checksums::Damage,
            layout::{Entries, leaf_entries},
            tables::{Operation, operations},
            upgrade::DAMAGE_ROW,
        },
        rows::decode_row,
        runs::PackedRuns,
        tables::{
            chunks::Span,
            envelope::{Envelope, MAGIC},
            schema::{BLOCKS, CATALOG, OLD_ROWS, ROOMS, RUNS, STATE, TAIL},
            state::State,
            stored_room::StoredRoom,
            table::{CatalogKey, PieceKey, RoomKey, VideoKey},
        },
    },
};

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
    /// Otherwise a later record may have been destroyed.
    pub has_current_record: bool,
    /// Without a current record: what is found of its messages up to this cursor had been removed.
    pub removed: Cursor,
    /// By the cursor that they follow, their last, and their serial number.
    pub chunks: BTreeMap<(u64, u64, u64), Candidate>,
    pub runs: BTreeMap<Sequence, Run>,
}

type Catalog = BTreeMap<(String, String), Vec<u8>>;

#[derive(Default)]
pub struct Remains {
    pub state: Option<State>,
    pub rooms: BTreeMap<VideoId, RoomRemains>,
    pub catalog: Catalog,
    pub catalog_is_whole: bool,
    /// Every version of the list that is anywhere in the file or the journal, merged.
    pub erasures: Erasures,
    pub has_all_rooms: bool,
    pub has_all_commits: bool,
    has_all_old_rows: bool,
    /// What a server found in the pages of format 1, which may have been given new checksums since.
    noted_damage: Option<Damage>,
    /// The newest version of each row that is anywhere in the file, those that were deleted too.
    past_catalog: BTreeMap<(String, String), (u64, Vec<u8>)>,
}

fn catalog_key(key: &[u8]) -> (String, String) {
    let (kind, name) = CatalogKey::from_bytes(key);
    (kind.into(), name.into())
}

impl RoomRemains {
    pub fn head(&self) -> Cursor {
        let recorded = self.record.as_ref().map_or(0, |(_, room)| room.record.head);
        self.chunks.values().map(|chunk| chunk.span.last).fold(recorded, Cursor::max)
    }
}

impl Remains {
    pub fn find(disk: &dyn Disk) -> Result<Self, StoreError> {
        let mut remains = Self::default();
        let len = disk.len()?;
        let trees = Trees::open(disk, len);
        let checkpoint = trees.as_ref().and_then(|trees| remains.walk(trees));
        pages::scan(disk, len, |start, bytes, own| {
            for at in memchr::memmem::find_iter(bytes, &MAGIC).take_while(|at| *at < own) {
                if let Ok((envelope, len)) = Envelope::decode(&bytes[at..]) {
                    remains.add(envelope, || Place::File(start + at as u64..start + (at + len) as u64));
                }
            }
        });
        if !(remains.has_all_old_rows && remains.has_all_rooms && remains.catalog_is_whole) {
            sweep::old_leaves(disk, len, |leaf| remains.add_old_leaf(leaf));
        }
        let journal = disk.journal().read().unwrap_or_default();
        let trees_are_newest = trees.as_ref().is_some_and(|trees| trees.are_newest);
        remains.replay(&Commits::find(&journal, checkpoint, remains.state, trees_are_newest));

        if !remains.catalog_is_whole {
            // A key that was revoked must not come back, nor an output that was removed.
            let past = std::mem::take(&mut remains.past_catalog);
            for (key, (_, row)) in
                past.into_iter().filter(|((kind, _), _)| kind != KeyRow::KIND && kind != OutputRow::KIND)
            {
                remains.catalog.entry(key).or_insert(row);
            }
        }
        if let Some(trees) = trees.filter(|_| remains.has_all_commits && !remains.has_all_rooms) {
            remains.find_removed(&trees);
        }
        Ok(remains)
    }

    /// Gives the state of the checkpoint that the trees are of.
    fn walk(&mut self, trees: &Trees) -> Option<State> {
        self.catalog_is_whole = trees.walk_table(CATALOG.definition.name(), None, |leaf| {
            for (key, stored) in leaf.entries.into_iter().filter(|_| leaf.is_current) {
                let row = Envelope::decode(stored).map_or(stored, |(row, _)| row.value);
                self.catalog.insert(catalog_key(key), row.into());
            }
        });
        let note = self.catalog.remove(&(DAMAGE_ROW.0.into(), DAMAGE_ROW.1.into()));
        self.noted_damage = note.and_then(|note| decode_row(&note).ok());
        self.has_all_rooms = trees.walk_table(ROOMS.definition.name(), VideoKey::fixed_width(), |leaf| {
            for (key, stored) in leaf.entries {
                match Envelope::decode(stored) {
                    Ok((row, _)) if row.table == ROOMS.id => self.add_current_room(row),
                    _ if leaf.is_current => {
                        if let Some(room) = self.add_room(key, 0, StoredRoom::decode(VideoKey::from_bytes(key), stored))
                        {
                            room.has_current_record = true;
                        }
                    }
                    _ => {}
                }
            }
        });
        self.has_all_old_rows = trees.walk_table(OLD_ROWS.definition.name(), RoomKey::fixed_width(), |leaf| {
            if leaf.is_current {
                self.add_old_rows(&leaf.entries, leaf.place);
            }
        });
        let mut state = None;
        trees.walk_table(STATE.definition.name(), Some(0), |leaf| {
            state = leaf.entries.first().and_then(|(_, stored)| decode_row(STATE.verify(&(), stored).ok()?.value).ok());
        });
        state
    }

    fn replay(&mut self, commits: &Commits) {
        self.has_all_commits = commits.are_whole();
        for commit in &commits.found {
            if commit.follows_loss {
                self.forget_keys();
            }
            for (table, operation) in operations(&commit.frame.operations().unwrap_or_default()).flatten() {
                match operation {
                    Operation::Put { value, .. } => {
                        let Ok((envelope, _)) = Envelope::decode(value) else { continue };
                        self.add(envelope, || Place::Journal(value.into()));
                        if table == CATALOG.id && commit.is_new {
                            self.catalog.insert(catalog_key(envelope.key), envelope.value.into());
                        } else if table == ROOMS.id && commit.is_new {
                            self.add_current_room(envelope);
                        }
                    }
                    Operation::Delete { first, last } if table == CATALOG.id && commit.is_new => {
                        let deleted = catalog_key(first)..=catalog_key(last);
                        self.catalog.retain(|key, _| !deleted.contains(key));
                        self.past_catalog.retain(|key, _| !deleted.contains(key));
                    }
                    Operation::Delete { .. } => {}
                }
            }
        }
        if !commits.has_last {
            self.forget_keys();
        }
    }

    /// A commit that is lost may have revoked any of them.
    fn forget_keys(&mut self) {
        self.catalog.retain(|(kind, _), _| kind != KeyRow::KIND);
    }

    /// While the trees of messages are whole, a message that is only in a free page is one that was removed.
    fn find_removed(&mut self, trees: &Trees) {
        let mut held_after = BTreeMap::<VideoKey, Cursor>::new();
        let mut hold = |video, after: Cursor| {
            let least = held_after.entry(video).or_insert(after);
            *least = after.min(*least);
        };
        let mut is_whole = trees.walk_table(OLD_ROWS.definition.name(), RoomKey::fixed_width(), |leaf| {
            for (video, cursor) in leaf.entries.iter().map(|(key, _)| RoomKey::from_bytes(key)) {
                hold(video, cursor.saturating_sub(1));
            }
        });
        let tables = [
            (TAIL.definition.name().to_owned(), RoomKey::fixed_width()),
            (BLOCKS.definition.name().to_owned(), PieceKey::fixed_width()),
        ];
        // Format 1 has neither these nor a state.
        for (name, key_len) in tables.into_iter().filter(|_| self.state.is_some()) {
            is_whole &= trees.walk_table(&name, key_len, |leaf| {
                for (key, stored) in leaf.entries {
                    let span = Envelope::decode(stored).and_then(|(chunk, _)| Span::split_from(chunk.value));
                    hold(key.first_chunk().copied().unwrap_or_default(), span.map_or(0, |(span, _)| span.after));
                }
            });
        }
        for (video, room) in self.rooms.iter_mut().filter(|(_, room)| is_whole && !room.has_current_record) {
            room.removed = held_after.get(&video.bytes()).copied().unwrap_or_else(|| room.head());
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
            if CatalogKey::from_bytes(key).0 == Erasures::KIND {
                self.erasures.merge(&Erasures::decode(Some(value)).unwrap_or_default());
            }
            let newest = self.past_catalog.entry(catalog_key(key)).or_default();
            if serial >= newest.0 {
                *newest = (serial, value.into());
            }
        } else if table == RUNS.id {
            self.add_runs(RoomKey::from_bytes(key), value);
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

    fn add_room(&mut self, key: &[u8], serial: u64, room: Result<StoredRoom, StoreError>) -> Option<&mut RoomRemains> {
        let room = room.ok()?;
        let remains = self.rooms.entry(VideoId::exact(key)?).or_default();
        // Format 1 has no serial numbers, but these tell its later records from earlier ones.
        let age = |serial, StoredRoom { record, .. }: &StoredRoom| {
            (serial, record.serial, record.head, record.removed, record.deleted, record.ending.is_some())
        };
        if remains.record.as_ref().is_none_or(|(known_serial, known)| age(serial, &room) >= age(*known_serial, known)) {
            remains.record = Some((serial, room));
        }
        Some(remains)
    }

    fn add_runs(&mut self, (video, sequence): RoomKey, packed: &[u8]) {
        let runs = decode_row::<PackedRuns>(packed).and_then(|packed| packed.unpack(sequence));
        if let Some((video, runs)) = VideoId::exact(video).zip(runs.ok()) {
            self.rooms.entry(video).or_default().runs.extend(runs.into_iter().map(|run| (run.sequence, run)));
        }
    }

    fn add_current_room(&mut self, row: Envelope) {
        if let Some(room) = self.add_room(row.key, row.serial, decode_row(row.value)) {
            room.has_current_record = true;
        }
    }

    fn add_old_leaf(&mut self, leaf: OldLeaf) {
        match leaf {
            OldLeaf::Messages(entries, place) if !self.has_all_old_rows => self.add_old_rows(&entries, place),
            OldLeaf::Messages(..) => {}
            OldLeaf::Rooms(rooms) => {
                for (video, room) in rooms {
                    if !self.has_all_rooms && !self.rooms.get(&video).is_some_and(|known| known.has_current_record) {
                        self.add_room(&video.bytes(), 0, Ok(room));
                    }
                }
            }
            OldLeaf::Follows(follows) => {
                for (name, row) in follows {
                    self.past_catalog.entry((FollowRow::KIND.into(), name.into())).or_insert((0, row.into()));
                }
            }
        }
    }

    /// One that is known already stays as it is.
    fn add_chunk(&mut self, video: VideoKey, span: Span, serial: u64, location: Location) -> Option<&mut Location> {
        let chunks = &mut self.rooms.entry(VideoId::exact(video)?).or_default().chunks;
        Some(
            &mut chunks.entry((span.after, span.last, serial)).or_insert(Candidate { span, serial, location }).location,
        )
    }

    fn add_old_rows(&mut self, entries: &Entries, place: Range<u64>) {
        let mut keys: Vec<RoomKey> = entries.iter().map(|(key, _)| RoomKey::from_bytes(key)).collect();
        if let Some(damage) = &self.noted_damage {
            keys.retain(|key| !damage.touches(OLD_ROWS.layout, &(*key..=*key)));
        }
        for run in keys.chunk_by(|one, next| one.0 == next.0 && one.1 + 1 == next.1) {
            let (video, first) = run[0];
            let after = first.saturating_sub(1);
            let span = Span { after, last: after + run.len() as u64, count: run.len() as u64 };
            self.add_chunk(video, span, 0, Location::OldRows(place.clone()));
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
                for (key, record) in leaf_entries(&page, RoomKey::fixed_width()).unwrap_or_default().0 {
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
