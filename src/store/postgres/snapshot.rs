//! The tables as of one commit. Each query is a round trip, so it reads ahead where the next read can be foreseen.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    ops::{Bound, RangeBounds},
    rc::Rc,
    sync::atomic::Ordering::SeqCst,
};

use futures_util::{FutureExt, future::try_join};
use tokio_postgres::types::ToSql;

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
        table::{KeyBounds, Layout, Pairs, ReadTables},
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
const PIECES_READ_AHEAD: usize = 8;

pub type Bounds = (Bound<Key>, Bound<Key>);
pub type Rows<'a> = Box<dyn Iterator<Item = Result<(Key, Vec<u8>), StoreError>> + 'a>;
/// By table and key, with `None` where there is no row.
pub type RowsByKey = BTreeMap<(u8, Key), Option<Vec<u8>>>;
type Loaded = Rc<[(Key, Vec<u8>)]>;

pub struct Snapshot<'a> {
    link: &'a Link,
    client: Pooled,
    pub state: State,
    single_rows: RefCell<RowsByKey>,
    pieces: RefCell<BTreeMap<Key, Vec<u8>>>,
    /// Of one room, as its entries are small and are asked for one by one.
    tail: RefCell<Option<(String, Loaded)>>,
}

impl<'a> Snapshot<'a> {
    pub fn begin(link: &'a Link) -> Result<Self, StoreError> {
        let reached = link.reached.load(SeqCst);
        let mut snapshot = Self {
            link,
            client: link.runtime.block_on(link.database.client())?,
            state: State::default(),
            single_rows: RefCell::default(),
            pieces: RefCell::default(),
            tail: RefCell::default(),
        };
        let client = &snapshot.client;
        let (_, state) = snapshot.wait_for(async {
            let select = client.prepare_cached("select * from state").await?;
            try_join(client.batch_execute(BEGIN), client.query_one(&select, &[])).await
        })?;
        snapshot.state = read_state(&state)?;
        if snapshot.state.epoch != link.opened.epoch || snapshot.state.serial < reached {
            return Err(history_in_doubt());
        }
        Ok(snapshot)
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
        let query = async { self.client.query(&self.client.prepare_cached(sql).await?, values).await };
        let read = |row: &tokio_postgres::Row| {
            let key = Key::read(table.shape, row)?;
            let value = row.try_get("value")?;
            let value = if table.id == RUNS.id { with_key(value, &key.encode(table.shape)?) } else { value };
            Ok((key, value))
        };
        self.wait_for(query)?.iter().map(read).collect()
    }

    /// Reads these rows in one round trip, for [`Self::row`] to find.
    pub fn prefetch(&self, table: Layout, keys: Vec<Key>) -> Result<(), StoreError> {
        if keys.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "select {0}.* from unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[])
            as asked (owner, number, piece, name) join {0} on {1}",
            table.name,
            layout::matches_asked(table)
        );
        let asked: KeyArrays = keys.iter().collect();
        let found = self.query(table, &sql, &[&asked.owners, &asked.numbers, &asked.pieces, &asked.names])?;
        let mut rows = self.single_rows.borrow_mut();
        rows.extend(keys.into_iter().map(|key| ((table.id, key), None)));
        rows.extend(found.into_iter().map(|(key, value)| ((table.id, key), Some(value))));
        Ok(())
    }

    pub fn row(&self, table: Layout, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        if table.id == STATE.id {
            let value = &encode_row(&self.state);
            return Ok(Some(Envelope { table: table.id, serial: self.state.serial, key: &[], value }.encode()));
        }
        if table.id == BLOCKS.id {
            return self.piece(key);
        }
        let place = (table.id, key.clone());
        if layout::has_rows(table) && !self.single_rows.borrow().contains_key(&place) {
            self.prefetch(table, vec![key.clone()])?;
        }
        Ok(self.single_rows.borrow().get(&place).cloned().flatten())
    }

    fn piece(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        if !self.pieces.borrow().contains_key(key) {
            let rest = (Bound::Included(key.clone()), Bound::Included(Key { piece: i64::MAX, ..key.clone() }));
            let pieces = self.page(BLOCKS.layout, &rest, Order::OldestFirst, PIECES_READ_AHEAD)?;
            self.pieces.replace(pieces.into_iter().collect());
        }
        Ok(self.pieces.borrow().get(key).cloned())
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
