//! Verifies redb's own checksums, which it does not do on a read, for the tables whose values have no envelope.
//!
//! It reads the last checkpoint, by the file format in redb's design document. A page's checksum covers those of its
//! children, so a subtree that was found sound is known again by its checksum, whatever was written between steps.

use std::collections::HashSet;

use redb::{Key, StorageBackend, TableDefinition, TableHandle, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::{
    BRANCH, HEADER, LEAF, Link, Regions, branch_end, children, key_count, leaf_entries, offset_at, primary_slot,
};
use crate::store::StoreError;

/// A step ends at the first branch after this many bytes.
const STEP_BYTES: usize = 1 << 20;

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

    fn damaged(&self) -> StoreError {
        StoreError::damaged(format!("pages of the table `{}` fail their checksums", self.name))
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
    /// The checksums of the branches under which all is sound.
    sound: HashSet<u128>,
}

impl Verification {
    pub fn of(trees: Vec<Tree>) -> Self {
        Self { trees, sound: HashSet::new() }
    }

    /// Says whether it has finished. No checkpoint may be written during a step.
    pub fn step(&mut self, file: &dyn StorageBackend) -> Result<bool, StoreError> {
        let mut header = [0; HEADER];
        file.read(0, &mut header)?;
        let mut step = Step { file, file_len: file.len()?, header, sound: &mut self.sound, bytes: 0 };
        while let Some(tree) = self.trees.last() {
            if let Some(root) = step.root_of(tree)?
                && !step.verify(tree, root)?
            {
                return Ok(false);
            }
            self.trees.pop();
        }
        Ok(true)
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
    sound: &'a mut HashSet<u128>,
    /// Of the leaves that were read.
    bytes: usize,
}

impl Step<'_> {
    /// `None` for a table that is empty.
    fn root_of(&self, tree: &Tree) -> Result<Option<Link>, StoreError> {
        let list = Tree { name: "tables".into(), key_len: None, value_len: None };
        let mut waiting = Vec::from_iter(Link::to_table_list(&self.header, primary_slot(&self.header)));
        while let Some(link) = waiting.pop() {
            let page = self.read(&list, &link)?;
            if page[0] == BRANCH {
                waiting.extend(children(&page));
            } else if let Some(definition) = definition(&page, &tree.name) {
                return Ok(Link::to_root(definition));
            }
        }
        Ok(None)
    }

    /// Says whether it got through all that is under the link.
    fn verify(&mut self, tree: &Tree, link: Link) -> Result<bool, StoreError> {
        if self.sound.contains(&link.checksum) {
            return Ok(true);
        }
        let page = self.read(tree, &link)?;
        if page[0] == LEAF {
            self.bytes += page.len();
            return Ok(true);
        }
        if self.bytes >= STEP_BYTES {
            return Ok(false);
        }
        for child in children(&page) {
            if !self.verify(tree, child)? {
                return Ok(false);
            }
        }
        self.sound.insert(link.checksum);
        Ok(true)
    }

    /// Gives only a sound page.
    fn read(&self, tree: &Tree, link: &Link) -> Result<Vec<u8>, StoreError> {
        let place = Regions::DEFAULT.locate(link.pointer);
        let place = place.filter(|place| place.end <= self.file_len).ok_or_else(|| tree.damaged())?;
        let mut page = vec![0; (place.end - place.start) as usize];
        self.file.read(place.start, &mut page)?;
        let is_sound = tree.contents(&page).is_some_and(|contents| xxh3_128(contents) == link.checksum);
        if is_sound { Ok(page) } else { Err(tree.damaged()) }
    }
}

/// The definition of a table, if this leaf of the list of tables has it.
fn definition<'p>(leaf: &'p [u8], name: &str) -> Option<&'p [u8]> {
    let (entries, _) = leaf_entries(leaf, None)?;
    entries.into_iter().find(|(key, _)| *key == name.as_bytes()).map(|(_, definition)| definition)
}
