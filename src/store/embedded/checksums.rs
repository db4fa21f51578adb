//! Verifies redb's own checksums, which it does not do on a read, for the tables whose values have no envelope.
//!
//! It reads the last checkpoint, by the file format in redb's design document. A page's checksum covers those of its
//! children, so a subtree that was found sound is known again by its checksum, whatever was written between steps.

use std::{collections::HashSet, ops::Range};

use redb::{Key, StorageBackend, TableDefinition, TableHandle, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::pointers::{BRANCH, HEADER, LEAF, ROOT_IN_DEFINITION, bytes_at, count, target};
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
        let count = count(page);
        let last = 4 * count.checked_sub(1)?;
        let end = match (page[0], self.key_len, self.value_len) {
            (BRANCH, Some(key), _) => 8 + 24 * (count + 1) + key * count,
            (BRANCH, None, _) => offset(page, 8 + 24 * (count + 1) + last)?,
            (LEAF, Some(key), Some(value)) => 4 + (key + value) * count,
            (LEAF, None, Some(value)) => offset(page, 4 + last)?.checked_add(value * count)?,
            (LEAF, Some(_), None) => offset(page, 4 + last)?,
            (LEAF, None, None) => offset(page, 4 + 4 * count + last)?,
            _ => return None,
        };
        page.get(..end)
    }
}

/// Where a page is, unless its pointer makes no sense, and its checksum.
struct Link {
    place: Option<Range<u64>>,
    checksum: u128,
}

impl Link {
    fn read(bytes: &[u8], page_at: usize, checksum_at: usize) -> Option<Self> {
        Some(Self { place: target(bytes, page_at), checksum: u128::from_le_bytes(bytes_at(bytes, checksum_at)?) })
    }
}

fn offset(bytes: &[u8], at: usize) -> Option<usize> {
    bytes_at(bytes, at).map(|offset| u32::from_le_bytes(offset) as usize)
}

fn children(branch: &[u8]) -> impl Iterator<Item = Link> {
    let children = count(branch) + 1;
    (0..children).filter_map(move |index| Link::read(branch, 8 + 16 * children + 8 * index, 8 + 16 * index))
}

/// The definition of a table, if this leaf of the list of tables has it.
fn definition<'p>(leaf: &'p [u8], name: &str) -> Option<&'p [u8]> {
    let count = count(leaf);
    // The keys, and then the values.
    let item = |index: usize| {
        let start = if index == 0 { 4 + 8 * count } else { offset(leaf, 4 * index)? };
        leaf.get(start..offset(leaf, 4 + 4 * index)?)
    };
    item(count + (0..count).find(|index| item(*index) == Some(name.as_bytes()))?)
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
        let slot = 128 * usize::from(self.header[9] & 1);
        let mut waiting = Vec::from_iter(Link::read(&self.header, 72 + slot, 80 + slot));
        while let Some(link) = waiting.pop() {
            let page = self.read(&list, &link)?;
            if page[0] == BRANCH {
                waiting.extend(children(&page));
            } else if let Some(definition) = definition(&page, &tree.name) {
                let root = Link::read(definition, ROOT_IN_DEFINITION, ROOT_IN_DEFINITION + 8);
                return Ok(root.filter(|_| definition[ROOT_IN_DEFINITION - 1] != 0));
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
        let place = link.place.as_ref().filter(|place| place.end <= self.file_len).ok_or_else(|| tree.damaged())?;
        let mut page = vec![0; (place.end - place.start) as usize];
        self.file.read(place.start, &mut page)?;
        let is_sound = tree.contents(&page).is_some_and(|contents| xxh3_128(contents) == link.checksum);
        if is_sound { Ok(page) } else { Err(tree.damaged()) }
    }
}
