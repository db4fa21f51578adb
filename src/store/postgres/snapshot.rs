//! The tables as of one commit. Each query is a round trip, so it reads ahead where the next read can be foreseen.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, VecDeque},
    ops::{Bound, RangeBounds},
    rc::Rc,
    sync::atomic::Ordering::SeqCst,
};

use futures_util::{FutureExt, future::try_join3};
use tokio_postgres::{Row, types::ToSql};

use super::{
    connect::Pooled,
    key::{Key, KeyArrays, Part},
    layout,
    link::{Link, history_in_doubt, read_state},
};
use crate::store::{
    Order, StoreError,
    rows::encode_row,
    tables::{
        envelope::Envelope,
        schema::{BLOCKS, RUNS, STATE, State, TAIL},
        table::{KeyBounds, Layout, Pairs, PieceKey, ReadTables},
    },
};

/// Every query is by a table's key, and a plan that was made while the table was empty must not scan it. The timeout
/// leaves time to encode a block, or for a backup to wait for its disk.
const BEGIN: &str = "
    begin isolation level repeatable read read only;
    set local idle_in_transaction_session_timeout = '1min';
    set local lock_timeout = '3s';
    set local enable_seqscan = off;
    set local enable_bitmapscan = off;
    set local enable_hashjoin = off;
    set local enable_mergejoin = off";

/// Far more than any query needs, as a late answer costs the node all its connections.
const ANSWER_WITHIN_SECONDS: u32 = 10;
/// Each page of a range has this many times the rows of the one before.
const PAGE_GROWTH: usize = 8;
/// About 4 MB, if they are pieces of blocks.
const LARGEST_PAGE: usize = 256;

pub type Bounds = (Bound<Key>, Bound<Key>);
pub type Rows<'a> = Box<dyn Iterator<Item = Result<(Key, Vec<u8>), StoreError>> + 'a>;
/// By table and key, with `None` where there is no row.
pub type RowsByKey = BTreeMap<(u8, Key), Option<Vec<u8>>>;
type Loaded = Rc<[(Key, Vec<u8>)]>;

pub struct Snapshot<'a> {
    link: &'a Link,
    client: Pooled,
    /// `None` until its transaction has begun.
    state: Cell<Option<State>>,
    single_rows: RefCell<RowsByKey>,
    /// Of one block.
    pieces: RefCell<BTreeMap<Key, Vec<u8>>>,
    /// Of one room, as its entries are small and are asked for one by one.
    tail: RefCell<Option<(String, Loaded)>>,
}

impl<'a> Snapshot<'a> {
    /// Its transaction begins in the round trip of its first query.
    pub fn begin(link: &'a Link) -> Result<Self, StoreError> {
        Ok(Self {
            link,
            client: link.runtime.block_on(link.database.client())?,
            state: Cell::default(),
            single_rows: RefCell::default(),
            pieces: RefCell::default(),
            tail: RefCell::default(),
        })
    }

    pub fn state(&self) -> Result<State, StoreError> {
        match self.state.get() {
            Some(state) => Ok(state),
            None => Ok(self.begin_with(async { Ok(()) })?.0),
        }
    }

    /// `query` must be prepared already, so that it is sent right behind the transaction's start.
    fn begin_with<T>(
        &self,
        query: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<(State, T), StoreError> {
        let reached = self.link.reached.load(SeqCst);
        let ((), state, answer) = self.wait_for(async {
            let select = self.client.prepare_cached("select * from state").await?;
            try_join3(self.client.batch_execute(BEGIN), self.client.query_one(&select, &[]), query).await
        })?;
        let state = read_state(&state)?;
        if state.epoch != self.link.opened.epoch || state.serial < reached {
            return Err(history_in_doubt());
        }
        self.state.set(Some(state));
        Ok((state, answer))
    }

    fn wait_for<T>(&self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, StoreError> {
        let Link { runtime, database, .. } = self.link;
        Ok(runtime.block_on(database.disconnect_after(ANSWER_WITHIN_SECONDS, answer))??)
    }

    fn query(
        &self,
        table: Layout,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<(Key, Vec<u8>)>, StoreError> {
        let statement = self.wait_for(self.client.prepare_cached(sql))?;
        let query = self.client.query(&statement, values);
        let rows = if self.state.get().is_some() { self.wait_for(query)? } else { self.begin_with(query)?.1 };
        let read = |row: &Row| {
            let key = Key::read(table.shape, row)?;
            let value = row.try_get("value")?;
            let value = if table.id == RUNS.id { with_key(value, &key.encode(table.shape)?) } else { value };
            Ok((key, value))
        };
        rows.iter().map(read).collect()
    }

    /// Those of these rows that there are, in one round trip.
    fn fetch(&self, table: Layout, keys: &[Key]) -> Result<Vec<(Key, Vec<u8>)>, StoreError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "select {0}.* from unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[])
            as asked (owner, number, piece, name) join {0} on {1}",
            table.name,
            layout::matches_asked(table)
        );
        let asked: KeyArrays = keys.iter().collect();
        self.query(table, &sql, &[&asked.owners, &asked.numbers, &asked.pieces, &asked.names])
    }

    /// Reads these rows for [`Self::row`] to find.
    pub fn prefetch(&self, table: Layout, keys: Vec<Key>) -> Result<(), StoreError> {
        let found = self.fetch(table, &keys)?;
        let mut rows = self.single_rows.borrow_mut();
        rows.extend(keys.into_iter().map(|key| ((table.id, key), None)));
        rows.extend(found.into_iter().map(|(key, value)| ((table.id, key), Some(value))));
        Ok(())
    }

    pub fn row(&self, table: Layout, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        if table.id == STATE.id {
            let state = self.state()?;
            let value = &encode_row(&state);
            return Ok(Some(Envelope { table: table.id, serial: state.serial, key: &[], value }.encode()));
        }
        if table.id == BLOCKS.id {
            self.prefetch_pieces(vec![key.clone()])?;
            return Ok(self.pieces.borrow().get(key).cloned());
        }
        let place = (table.id, key.clone());
        if layout::has_rows(table) && !self.single_rows.borrow().contains_key(&place) {
            self.prefetch(table, vec![key.clone()])?;
        }
        Ok(self.single_rows.borrow().get(&place).cloned().flatten())
    }

    /// They must be of one block.
    fn prefetch_pieces(&self, mut keys: Vec<Key>) -> Result<(), StoreError> {
        let mut pieces = self.pieces.borrow_mut();
        keys.retain(|key| !pieces.contains_key(key));
        if let Some(first) = keys.first() {
            pieces.retain(|key, _| key.owner == first.owner && key.number == first.number);
            pieces.extend(self.fetch(BLOCKS.layout, &keys)?);
        }
        Ok(())
    }

    pub fn rows(&self, table: Layout, keys: Bounds, order: Order) -> Result<Rows<'_>, StoreError> {
        if !layout::has_rows(table) {
            return Ok(Box::new(std::iter::empty()));
        }
        if let Some(video) = owner(&keys).filter(|_| table.id == TAIL.id) {
            let tail = self.tail_of(video)?;
            let places = (0..tail.len()).filter(|place| keys.contains(&tail[*place].0)).collect::<Vec<_>>();
            return Ok(in_order(places.into_iter().map(move |place| Ok(tail[place].clone())), order));
        }
        // Most ranges are asked only for their first entry.
        let page_len = if table.id == BLOCKS.id { 1 } else { 4 };
        Ok(Box::new(Pages { snapshot: self, table, rest: Some(keys), order, page_len, page: VecDeque::new() }))
    }

    fn tail_of(&self, video: &str) -> Result<Loaded, StoreError> {
        let mut tail = self.tail.borrow_mut();
        if let Some((_, entries)) = tail.as_ref().filter(|(loaded, _)| loaded == video) {
            return Ok(entries.clone());
        }
        let entries = self.query(TAIL.layout, "select * from tail where video = $1 order by last_cursor", &[&video])?;
        Ok(tail.insert((video.to_owned(), entries.into())).1.clone())
    }

    fn page(&self, table: Layout, keys: &Bounds, order: Order, len: usize) -> Result<Vec<(Key, Vec<u8>)>, StoreError> {
        let mut columns: Vec<(&str, Part)> = layout::columns(table).collect();
        let mut values: Vec<&(dyn ToSql + Sync)> = Vec::new();
        let mut conditions = vec!["true".to_owned()];
        // An index stops at the end of a range only if the columns before it are held equal.
        let owner = owner(keys).filter(|_| columns.len() > 1);
        if let Some(owner) = &owner {
            values.push(owner);
            conditions.push(format!("{} = $1", columns.remove(0).0));
        }
        let names = columns.iter().map(|(name, _)| *name).collect::<Vec<_>>();
        for (bound, operator) in [(&keys.0, ">"), (&keys.1, "<")] {
            let (key, or_equal) = match bound {
                Bound::Included(key) => (key, "="),
                Bound::Excluded(key) => (key, ""),
                Bound::Unbounded => continue,
            };
            let places: Vec<_> = (1..=columns.len()).map(|place| format!("${}", values.len() + place)).collect();
            values.extend(columns.iter().map(|(_, part)| key.part(*part)));
            conditions.push(format!("({}) {operator}{or_equal} ({})", names.join(", "), places.join(", ")));
        }
        let direction = if order == Order::OldestFirst { "" } else { " desc" };
        let sorted = names.join(&format!("{direction}, ")) + direction;
        let sql =
            format!("select * from {} where {} order by {sorted} limit {len}", table.name, conditions.join(" and "));
        self.query(table, &sql, &values)
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        // The first poll sends it, and whoever uses the connection next is queued behind it.
        let _ = self.client.batch_execute("rollback").now_or_never();
    }
}

/// A commit may have shifted a run's number after its envelope was made.
fn with_key(stored: Vec<u8>, key: &[u8]) -> Vec<u8> {
    match Envelope::decode(&stored) {
        Ok((envelope, _)) if envelope.key != key => Envelope { key, ..envelope }.encode(),
        _ => stored,
    }
}

/// The video or kind that all keys within these bounds have.
pub fn owner(keys: &Bounds) -> Option<&str> {
    use Bound::{Excluded, Included};
    match keys {
        (Included(first) | Excluded(first), Included(last) | Excluded(last)) if first.owner == last.owner => {
            Some(&first.owner)
        }
        _ => None,
    }
}

pub fn in_order<'a, T>(
    ascending: impl DoubleEndedIterator<Item = T> + 'a,
    order: Order,
) -> Box<dyn Iterator<Item = T> + 'a> {
    match order {
        Order::OldestFirst => Box::new(ascending),
        Order::NewestFirst => Box::new(ascending.rev()),
    }
}

pub fn decode_bounds(table: Layout, (first, last): KeyBounds) -> Bounds {
    let decode = |key| Key::decode(table.shape, key);
    (first.map(decode), last.map(decode))
}

pub fn encode_keys(table: Layout, rows: Rows) -> Pairs {
    Box::new(rows.map(move |row| row.and_then(|(key, value)| Ok((key.encode(table.shape)?, value)))))
}

impl ReadTables for Snapshot<'_> {
    fn get(&self, table: Layout, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.row(table, &Key::decode(table.shape, key))
    }

    fn range(&self, table: Layout, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError> {
        Ok(encode_keys(table, self.rows(table, decode_bounds(table, keys), order)?))
    }

    fn read_pieces_ahead(&self, keys: &[PieceKey]) -> Result<(), StoreError> {
        let key = |(video, last, piece): &PieceKey| Key { piece: (*piece).into(), ..Key::of_room(*video, *last) };
        self.prefetch_pieces(keys.iter().map(key).collect())
    }
}

struct Pages<'a> {
    snapshot: &'a Snapshot<'a>,
    table: Layout,
    /// `None` once the last page has been read.
    rest: Option<Bounds>,
    order: Order,
    page_len: usize,
    page: VecDeque<(Key, Vec<u8>)>,
}

impl Pages<'_> {
    fn read_page(&mut self) -> Result<(), StoreError> {
        let Some((first, last)) = self.rest.take() else { return Ok(()) };
        self.page = self.snapshot.page(self.table, &(first.clone(), last.clone()), self.order, self.page_len)?.into();
        self.rest = self.page.get(self.page_len - 1).map(|(end, _)| match self.order {
            Order::OldestFirst => (Bound::Excluded(end.clone()), last),
            Order::NewestFirst => (first, Bound::Excluded(end.clone())),
        });
        self.page_len = LARGEST_PAGE.min(self.page_len * PAGE_GROWTH);
        Ok(())
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<(Key, Vec<u8>), StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.page.is_empty()
            && let Err(error) = self.read_page()
        {
            return Some(Err(error));
        }
        self.page.pop_front().map(Ok)
    }
}
