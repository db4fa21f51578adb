//! Verifies redb's own checksums, which it does not do on a read, for the tables whose values have no envelope.
//!
//! It reads the last checkpoint, by the file format in redb's design document. A page's checksum covers those of its
//! children, so a subtree that has been verified is known again by its checksum, whatever was written between steps.

use std::{collections::HashSet, ops::RangeInclusive};

use bincode::{Decode, Encode};
use redb::{Key, StorageBackend, TableDefinition, TableHandle, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::{
    BRANCH, HEADER, LEAF, Link, Regions, branch_end, branch_key, children, key_count, leaf_entries, offset_at,
    primary_slot,
};
use crate::store::{
    StoreError,
    tables::table::{Layout, RoomKey},
};

/// A step ends at the first branch after this many bytes.
const STEP_BYTES: usize = 1 << 20;

pub type Keys = RangeInclusive<RoomKey>;
const ALL_KEYS: Keys = ([0; 11], 0)..=([u8::MAX; 11], u64::MAX);

fn overlap(one: &Keys, other: &Keys) -> bool {
    one.start() <= other.end() && other.start() <= one.end()
}

/// What a verification has found.
#[derive(Debug, Encode, Decode)]
pub struct Damage {
    pub what: String,
    /// The table and the keys of each damaged page that still reads as a leaf, and so may give altered rows.
    leaves: Vec<(String, Keys)>,
}

impl Damage {
    pub fn touches(&self, table: Layout, keys: &Keys) -> bool {
        self.leaves.iter().any(|(name, damaged)| name == table.name && overlap(damaged, keys))
    }
}

/// A table's name, and what it takes to find the end of its pages' contents.
pub struct Tree {
    name: String,
    key_len: Option<usize>,
    value_len: Option<usize>,
}

impl Tree {
    pub fn of<K: Key, V: Value>(table: TableDefinition<K, V>) -> Self {
        Self { name: table.name().into(), key_len: K::fixed_width(), value_len: V::fixed_width() }
    }

    pub fn with_room_keys(table: Layout) -> Self {
        Self { name: table.name.into(), key_len: RoomKey::fixed_width(), value_len: None }
    }

    fn has_room_keys(&self) -> bool {
        self.key_len == RoomKey::fixed_width()
    }

    /// In a table with other keys, every page counts as having all.
    fn keys_of_child(&self, branch: &[u8], keys: &Keys, child: usize) -> Keys {
        let key_len = self.key_len.filter(|_| self.has_room_keys());
        let key = |index| Some(RoomKey::from_bytes(branch_key(branch, key_len?, index)?));
        let first = child.checked_sub(1).and_then(key).map(|(video, number)| (video, number.saturating_add(1)));
        first.unwrap_or(*keys.start())..=key(child).unwrap_or(*keys.end())
    }

    fn is_sound(&self, page: &[u8], link: Link) -> bool {
        self.contents(page).is_some_and(|contents| xxh3_128(contents) == link.checksum)
    }

    fn describe_damage(&self) -> String {
        format!("pages of the table `{}` fail their checksums", self.name)
    }

    /// The part of a page that its checksum covers.
    fn contents<'p>(&self, page: &'p [u8]) -> Option<&'p [u8]> {
        let count = key_count(page)?;
        let last = 4 * count.checked_sub(1)?;
        let end = match (page[0], self.key_len, self.value_len) {
            (BRANCH, key_len, _) => branch_end(page, key_len)?,
            (LEAF, Some(key), Some(value)) => 4 + (key + value) * count,
            (LEAF, None, Some(value)) => offset_at(page, 4 + last)?.checked_add(value * count)?,
            (LEAF, Some(_), None) => offset_at(page, 4 + last)?,
            (LEAF, None, None) => offset_at(page, 4 + 4 * count + last)?,
            _ => return None,
        };
        page.get(..end)
    }
}

pub struct Verification {
    trees: Vec<Tree>,
    wanted: Keys,
    /// The checksums of the branches under which all has been verified.
    done: HashSet<u128>,
    pub damage: Option<Damage>,
}

impl Verification {
    pub fn of(trees: Vec<Tree>) -> Self {
        Self { trees, wanted: ALL_KEYS, done: HashSet::new(), damage: None }
    }

    /// Only the pages that have these keys, and those above them.
    pub fn within(self, wanted: Keys) -> Self {
        Self { wanted, ..self }
    }

    /// Says whether it has finished. It fails for damage only then. No checkpoint may be written during a step.
    pub fn step(&mut self, file: &dyn StorageBackend) -> Result<bool, StoreError> {
        let mut header = [0; HEADER];
        file.read(0, &mut header)?;
        let Self { trees, wanted, done, damage } = self;
        let mut step = Step { file, file_len: file.len()?, header, wanted, done, damage, bytes: 0 };
        while let Some(tree) = trees.last() {
            if let Some(root) = step.root_of(tree)?
                && !step.verify(tree, root, ALL_KEYS)?
            {
                return Ok(false);
            }
            trees.pop();
        }
        damage.as_ref().map_or(Ok(true), |damage| Err(StoreError::damaged(&damage.what)))
    }

    pub fn finish(mut self, file: &dyn StorageBackend) -> Result<(), StoreError> {
        while !self.step(file)? {}
        Ok(())
    }
}

struct Step<'a> {
    file: &'a dyn StorageBackend,
    file_len: u64,
    header: [u8; HEADER],
    wanted: &'a Keys,
    done: &'a mut HashSet<u128>,
    damage: &'a mut Option<Damage>,
    /// Of the leaves that were read.
    bytes: usize,
}

impl Step<'_> {
    /// `None` for a table that is empty.
    fn root_of(&self, tree: &Tree) -> Result<Option<Link>, StoreError> {
        let list = Tree { name: "tables".into(), key_len: None, value_len: None };
        let mut waiting = Vec::from_iter(Link::to_table_list(&self.header, primary_slot(&self.header)));
        while let Some(link) = waiting.pop() {
            let page = self.read(link)?;
            if !list.is_sound(&page, link) {
                return Err(StoreError::Damaged(list.describe_damage()));
            }
            if page[0] == BRANCH {
                waiting.extend(children(&page));
            } else if let Some(definition) = definition(&page, &tree.name) {
                return Ok(Link::to_root(definition));
            }
        }
        Ok(None)
    }

    /// Says whether it got through all that is under the link.
    fn verify(&mut self, tree: &Tree, link: Link, keys: Keys) -> Result<bool, StoreError> {
        if !overlap(&keys, self.wanted) || self.done.contains(&link.checksum) {
            return Ok(true);
        }
        let page = self.read(link)?;
        if !tree.is_sound(&page, link) {
            let damage = self.damage.get_or_insert_with(|| Damage { what: tree.describe_damage(), leaves: Vec::new() });
            if tree.has_room_keys() && leaf_entries(&page, tree.key_len).is_some() {
                damage.leaves.push((tree.name.clone(), keys));
            }
            self.bytes += page.len();
            return Ok(true);
        }
        if page[0] == LEAF {
            self.bytes += page.len();
            return Ok(true);
        }
        if self.bytes >= STEP_BYTES {
            return Ok(false);
        }
        for (index, child) in children(&page).enumerate() {
            if !self.verify(tree, child, tree.keys_of_child(&page, &keys, index))? {
                return Ok(false);
            }
        }
        self.done.insert(link.checksum);
        Ok(true)
    }

    /// Empty if the link leads out of the file.
    fn read(&self, link: Link) -> Result<Vec<u8>, StoreError> {
        let place = Regions::DEFAULT.locate(link.pointer).filter(|place| place.end <= self.file_len);
        let Some(place) = place else { return Ok(Vec::new()) };
        let mut page = vec![0; (place.end - place.start) as usize];
        self.file.read(place.start, &mut page)?;
        Ok(page)
    }
}

/// The definition of a table, if this leaf of the list of tables has it.
fn definition<'p>(leaf: &'p [u8], name: &str) -> Option<&'p [u8]> {
    let (entries, _) = leaf_entries(leaf, None)?;
    entries.into_iter().find(|(key, _)| *key == name.as_bytes()).map(|(_, definition)| definition)
}
