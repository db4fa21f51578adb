//! A commit in the making: what has been written so far, over a snapshot, and what that depends on.

use std::{
    cell::RefCell,
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    ops::{Bound, RangeBounds, RangeInclusive},
};

use super::{
    key::Key,
    ranges::{Bounds, decode_bounds, in_order, owner},
    snapshot::{Rows, RowsByKey, Snapshot, encode_keys},
};
use crate::store::{
    Order, StoreError,
    block::ColumnSet,
    tables::{
        table::{KeyBounds, Layout, Pairs, PieceKey, ReadTables, Shape},
        writing::{Deleted, WriteTables},
    },
};

/// An entry of an index has at most 2,704 bytes.
const LONGEST_NAME: usize = 2048;

#[derive(Default)]
pub struct Edits {
    pub writes: RowsByKey,
    /// The rooms and the named rows that are changed.
    pub changed: BTreeSet<String>,
    /// Those that were read or changed. The commit is refused if another has changed one meanwhile.
    pub depends_on: RefCell<BTreeSet<String>>,
}

pub struct Draft<'a> {
    snapshot: &'a Snapshot,
    pub edits: Edits,
}

/// What commits conflict over: a whole room, or one named row.
fn subject(table: Layout, key: &Key) -> String {
    match table.shape {
        Shape::Catalog => format!("{}/{}", key.owner, key.name),
        _ => key.owner.clone(),
    }
}

impl<'a> Draft<'a> {
    pub fn over(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, edits: Edits::default() }
    }

    fn depend_on(&self, subject: String) {
        self.edits.depends_on.borrow_mut().insert(subject);
    }

    fn change(&mut self, subject: String) {
        self.depend_on(subject.clone());
        self.edits.changed.insert(subject);
    }

    fn write(&mut self, table: Layout, key: Key, value: Option<Vec<u8>>) {
        self.change(subject(table, &key));
        self.edits.writes.insert((table.id, key), value);
    }

    /// What the draft has written of a range that it reads, and so depends on.
    fn written_within(&self, table: Layout, keys: &Bounds) -> Vec<(&Key, &Option<Vec<u8>>)> {
        if let Some(video) = owner(keys).filter(|_| table.shape != Shape::Catalog) {
            self.depend_on(video.to_owned());
        }
        let first = match &keys.0 {
            Bound::Included(key) | Bound::Excluded(key) => key.clone(),
            Bound::Unbounded => Key::default(),
        };
        let below_end = (Bound::Unbounded, keys.1.clone());
        let written = self.edits.writes.range((table.id, first)..);
        let written = written.take_while(|((id, key), _)| *id == table.id && below_end.contains(key));
        written.map(|((_, key), value)| (key, value)).filter(|(key, _)| keys.contains(key)).collect()
    }

    fn rows(&self, table: Layout, keys: Bounds, order: Order) -> Result<Rows<'_>, StoreError> {
        let mut written = in_order(self.written_within(table, &keys).into_iter(), order).peekable();
        let mut stored = self.snapshot.rows(table, keys, order)?.peekable();

        Ok(Box::new(std::iter::from_fn(move || {
            loop {
                let next = match (written.peek(), stored.peek()) {
                    (None, _) | (_, Some(Err(_))) => return stored.next(),
                    (Some(_), None) => Ordering::Less,
                    (Some((new, _)), Some(Ok((old, _)))) if order == Order::OldestFirst => (*new).cmp(old),
                    (Some((new, _)), Some(Ok((old, _)))) => old.cmp(new),
                };
                match next {
                    Ordering::Greater => return stored.next(),
                    Ordering::Equal => drop(stored.next()),
                    Ordering::Less => {}
                }
                if let Some((key, Some(value))) = written.next() {
                    return Some(Ok((key.clone(), value.clone())));
                }
            }
        })))
    }
}

impl ReadTables for Draft<'_> {
    fn get(&self, table: Layout, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        let place = (table.id, Key::decode(table.shape, key));
        self.depend_on(subject(table, &place.1));
        match self.edits.writes.get(&place) {
            Some(written) => Ok(written.clone()),
            None => self.snapshot.get(table, key),
        }
    }

    fn range(&self, table: Layout, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError> {
        Ok(encode_keys(table, self.rows(table, decode_bounds(table, keys), order)?))
    }

    fn read_pieces_ahead(&self, keys: &[PieceKey], columns: ColumnSet) -> Result<(), StoreError> {
        self.snapshot.read_pieces_ahead(keys, columns)
    }
}

impl WriteTables for Draft<'_> {
    fn put(&mut self, table: Layout, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError> {
        let replaced = self.get(table, key)?;
        self.add(table, key, value)?;
        Ok(replaced.map(|value| value.len()))
    }

    fn add(&mut self, table: Layout, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError> {
        let key = Key::decode(table.shape, key);
        if key.name.len() > LONGEST_NAME {
            return Err(StoreError::NameTooLong(LONGEST_NAME));
        }
        self.write(table, key, Some(value.to_vec()));
        Ok(None)
    }

    fn delete(&mut self, table: Layout, keys: RangeInclusive<&[u8]>, deleted: Deleted) -> Result<(), StoreError> {
        self.delete_first(table, keys, usize::MAX, deleted).map(drop)
    }

    fn delete_first(
        &mut self,
        table: Layout,
        keys: RangeInclusive<&[u8]>,
        most: usize,
        deleted: Deleted,
    ) -> Result<bool, StoreError> {
        let (first, last) = keys.into_inner();
        let mut found = BTreeMap::new();
        let mut is_all = true;
        if first == last {
            found.extend(self.get(table, first)?.map(|value| (Key::decode(table.shape, first), value.len())));
        } else {
            let keys = decode_bounds(table, (Bound::Included(first), Bound::Included(last)));
            found = self.snapshot.lengths(table, keys.clone()).take(most).collect::<Result<_, _>>()?;
            is_all = found.len() < most;
            for (key, value) in self.written_within(table, &keys) {
                match value {
                    Some(value) => found.insert(key.clone(), value.len()),
                    None => found.remove(key),
                };
            }
        }
        for (key, value_len) in found {
            deleted(key.encode(table.shape)?.len(), value_len);
            self.write(table, key, None);
        }
        Ok(is_all)
    }

    fn take_turns_on(&mut self, subject: &'static str) {
        self.change(subject.into());
    }
}
