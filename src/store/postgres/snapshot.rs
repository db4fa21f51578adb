//! The tables as of one commit. Each query is a round trip, so it reads ahead where the next read can be foreseen.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ops::{RangeBounds, RangeInclusive},
    sync::Arc,
};

use redb::Value;
use tokio_postgres::Row;

use super::{
    blocks::Blocks,
    key::{Key, KeyArrays},
    layout,
    link::Link,
    ranges::{Bounds, Pages, decode_bounds, in_order, owner},
    session::Session,
};
use crate::{
    model::Cursor,
    store::{
        Order, StoreError,
        backend::Step,
        block::ColumnSet,
        rows::encode_row,
        tables::{
            envelope::Envelope,
            schema::{ACTIVITY, BLOCKS, REMOVALS, ROOMS, RUNS, STATE, TAIL},
            state::State,
            table::{KeyBounds, Layout, Pairs, PieceKey, ReadTables, VideoKey},
        },
    },
};

const PAGES_OF_SMALL_ROWS: RangeInclusive<usize> = 256..=2048;

pub type Rows<'a> = Box<dyn Iterator<Item = Result<(Key, Vec<u8>), StoreError>> + 'a>;
/// By table and key, with `None` where there is no row.
pub type RowsByKey = BTreeMap<(u8, Key), Option<Vec<u8>>>;
type Loaded = Arc<[(Key, Vec<u8>)]>;

pub struct Snapshot {
    session: Session,
    single_rows: RefCell<RowsByKey>,
    blocks: RefCell<Blocks>,
    /// Of one room, as its entries are small and are asked for one by one.
    tail: RefCell<Option<(String, Loaded)>>,
}

impl Snapshot {
    pub fn begin(link: &Arc<Link>) -> Result<Self, StoreError> {
        Ok(Self {
            session: Session::open(link)?,
            single_rows: RefCell::default(),
            blocks: RefCell::default(),
            tail: RefCell::default(),
        })
    }

    pub fn state(&self) -> Result<State, StoreError> {
        self.session.state()
    }

    /// Says what the next read will go through.
    pub fn expect(&self, step: &Step) -> Result<(), StoreError> {
        self.blocks.borrow_mut().expect(step);
        let own = (ROOMS.id, Key::of_room(step.stretch.video.bytes(), 0));
        if self.single_rows.borrow().contains_key(&own) {
            return Ok(());
        }
        let next = step.next.iter().map(|stretch| Key::of_room(stretch.video.bytes(), 0));
        self.prefetch(ROOMS.layout, next.chain([own.1]).collect())
    }

    /// Whether the step goes on from what was read last.
    pub fn leads_to(&self, step: &Step) -> bool {
        self.blocks.borrow().leads_to(step)
    }

    /// Reads these rows in one round trip, for [`Self::row`] to find.
    pub fn prefetch(&self, table: Layout, keys: Vec<Key>) -> Result<(), StoreError> {
        if keys.is_empty() {
            return Ok(());
        }
        let asked: KeyArrays = keys.iter().collect();
        let found = self.session.query(&layout::select_asked(table), &asked.values())?;
        let mut rows = self.single_rows.borrow_mut();
        rows.extend(keys.into_iter().map(|key| ((table.id, key), None)));
        for row in &found {
            let (key, value) = read_entry(table, row)?;
            rows.insert((table.id, key), Some(value));
        }
        Ok(())
    }

    fn row(&self, table: Layout, key: Key) -> Result<Option<Vec<u8>>, StoreError> {
        let place = (table.id, key);
        if layout::has_rows(table) && !self.single_rows.borrow().contains_key(&place) {
            self.prefetch(table, vec![place.1.clone()])?;
        }
        Ok(self.single_rows.borrow().get(&place).cloned().flatten())
    }

    pub fn rows(&self, table: Layout, keys: Bounds, order: Order) -> Result<Rows<'_>, StoreError> {
        if let Some(video) = owner(&keys).filter(|_| table.id == TAIL.id) {
            let tail = self.tail_of(video)?;
            let places = (0..tail.len()).filter(|place| keys.contains(&tail[*place].0)).collect::<Vec<_>>();
            return Ok(in_order(places.into_iter().map(move |place| Ok(tail[place].clone())), order));
        }
        let pages = Pages::new(&self.session, table, "value", keys, order, page_lens(table));
        Ok(Box::new(pages.map(move |entry| {
            let (key, row) = entry?;
            let value = read_value(table, &key, &row)?;
            Ok((key, value))
        })))
    }

    /// Of the values, with the lowest key first. The database knows them without reading a value.
    pub fn lengths(&self, table: Layout, keys: Bounds) -> impl Iterator<Item = Result<(Key, usize), StoreError>> {
        Pages::new(&self.session, table, "length(value)", keys, Order::OldestFirst, PAGES_OF_SMALL_ROWS).map(|entry| {
            let (key, row) = entry?;
            Ok((key, row.try_get::<_, i32>("length")? as usize))
        })
    }

    fn tail_of(&self, video: &str) -> Result<Loaded, StoreError> {
        let mut tail = self.tail.borrow_mut();
        if let Some((_, entries)) = tail.as_ref().filter(|(loaded, _)| loaded == video) {
            return Ok(entries.clone());
        }
        let rows = self.session.query("select * from tail where video = $1 order by last_cursor", &[&video])?;
        let entries = rows.iter().map(|row| read_entry(TAIL.layout, row)).collect::<Result<_, _>>()?;
        Ok(tail.insert((video.to_owned(), entries)).1.clone())
    }
}

/// The rows in the first page of a range, and in the largest. That has about 4 MB, if they are pieces of blocks.
fn page_lens(table: Layout) -> RangeInclusive<usize> {
    match table.id {
        id if id == ACTIVITY.id || id == REMOVALS.id => PAGES_OF_SMALL_ROWS,
        // Most other ranges are asked only for their first entry.
        id if id == BLOCKS.id => 1..=256,
        _ => 4..=256,
    }
}

fn read_entry(table: Layout, row: &Row) -> Result<(Key, Vec<u8>), StoreError> {
    let key = Key::read(table.shape, row)?;
    let value = read_value(table, &key, row)?;
    Ok((key, value))
}

fn read_value(table: Layout, key: &Key, row: &Row) -> Result<Vec<u8>, StoreError> {
    let value = row.try_get("value")?;
    Ok(if table.id == RUNS.id { with_key(value, &key.encode(table.shape)?) } else { value })
}

/// A commit may have shifted a run's number after its envelope was made.
fn with_key(stored: Vec<u8>, key: &[u8]) -> Vec<u8> {
    match Envelope::decode(&stored) {
        Ok((envelope, _)) if envelope.key != key => Envelope { key, ..envelope }.encode(),
        _ => stored,
    }
}

pub fn encode_keys(table: Layout, rows: Rows) -> Pairs {
    Box::new(rows.map(move |row| row.and_then(|(key, value)| Ok((key.encode(table.shape)?, value)))))
}

impl ReadTables for Snapshot {
    fn get(&self, table: Layout, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        if table.id == STATE.id {
            let state = self.state()?;
            let value = &encode_row(&state);
            return Ok(Some(Envelope { table: table.id, serial: state.serial, key: &[], value }.encode()));
        }
        if table.id == BLOCKS.id {
            return self.blocks.borrow_mut().piece(&self.session, PieceKey::from_bytes(key));
        }
        self.row(table, Key::decode(table.shape, key))
    }

    fn range(&self, table: Layout, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError> {
        Ok(encode_keys(table, self.rows(table, decode_bounds(table, keys), order)?))
    }

    fn first_piece_ahead(&self, video: VideoKey, cursor: Cursor) -> Result<Option<(Cursor, Vec<u8>)>, StoreError> {
        self.blocks.borrow_mut().first_piece(&self.session, video, cursor)
    }

    fn read_pieces_ahead(&self, keys: &[PieceKey], columns: ColumnSet) -> Result<(), StoreError> {
        self.blocks.borrow_mut().ask_for(&self.session, keys, columns)
    }
}
