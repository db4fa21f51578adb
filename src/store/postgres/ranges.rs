//! The rows between two keys, a page at a time.

use std::{
    collections::VecDeque,
    ops::{Bound, RangeInclusive},
};

use tokio_postgres::{Row, types::ToSql};

use super::{
    key::{Key, Part},
    layout,
    session::Session,
};
use crate::store::{
    Order, StoreError,
    tables::table::{KeyBounds, Layout},
};

/// Each page of a range has this many times the rows of the one before.
const PAGE_GROWTH: usize = 8;

pub type Bounds = (Bound<Key>, Bound<Key>);

pub fn decode_bounds(table: Layout, (first, last): KeyBounds) -> Bounds {
    let decode = |key| Key::decode(table.shape, key);
    (first.map(decode), last.map(decode))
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

pub struct Pages<'a> {
    session: &'a Session,
    table: Layout,
    /// What is selected beside the key.
    column: &'static str,
    /// `None` once the last page has been read.
    rest: Option<Bounds>,
    order: Order,
    page_len: usize,
    largest_page: usize,
    page: VecDeque<(Key, Row)>,
}

impl<'a> Pages<'a> {
    pub fn new(
        session: &'a Session,
        table: Layout,
        column: &'static str,
        keys: Bounds,
        order: Order,
        page_lens: RangeInclusive<usize>,
    ) -> Self {
        let rest = layout::has_rows(table).then_some(keys);
        let (page_len, largest_page) = page_lens.into_inner();
        Self { session, table, column, rest, order, page_len, largest_page, page: VecDeque::new() }
    }

    fn read_page(&mut self) -> Result<(), StoreError> {
        let Some(keys) = self.rest.take() else { return Ok(()) };
        let with_key = |row| Ok::<_, StoreError>((Key::read(self.table.shape, &row)?, row));
        self.page = self.query(&keys)?.into_iter().map(with_key).collect::<Result<_, _>>()?;
        let (first, last) = keys;
        self.rest = self.page.get(self.page_len - 1).map(|(end, _)| match self.order {
            Order::OldestFirst => (Bound::Excluded(end.clone()), last),
            Order::NewestFirst => (first, Bound::Excluded(end.clone())),
        });
        self.page_len = self.largest_page.min(self.page_len * PAGE_GROWTH);
        Ok(())
    }

    fn query(&self, keys: &Bounds) -> Result<Vec<Row>, StoreError> {
        let mut columns: Vec<(&str, Part)> = layout::columns(self.table).collect();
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
        let direction = if self.order == Order::OldestFirst { "" } else { " desc" };
        let sorted = names.join(&format!("{direction}, ")) + direction;
        let sql = format!(
            "select {}, {} from {} where {} order by {sorted} limit {}",
            self.table.columns.join(", "),
            self.column,
            self.table.name,
            conditions.join(" and "),
            self.page_len
        );
        self.session.query(&sql, &values)
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<(Key, Row), StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.page.is_empty()
            && let Err(error) = self.read_page()
        {
            return Some(Err(error));
        }
        self.page.pop_front().map(Ok)
    }
}
