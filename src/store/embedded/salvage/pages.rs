//! Walks redb's trees by the file format in its design document, and goes on past whatever is damaged. redb itself
//! refuses a whole file for one bad page.

use std::{collections::HashSet, ops::Range};

use redb::TableHandle;
use xxhash_rust::xxh3::xxh3_128;

use crate::store::{
    embedded::{
        Disk,
        layout::{
            BRANCH, Entries, HEADER, LEAF, Link, Regions, branch_end, bytes_at, children, key_count, leaf_entries,
            primary_slot,
        },
        tables::META,
    },
    tables::writing::PAGE,
};

const LARGEST_PAGE: u64 = 64 << 20;
/// A branch has a checksum and a page number for each.
const MOST_CHILDREN: usize = PAGE / 24;
const SCANNED_AT_ONCE: u64 = 16 << 20;
/// More than the largest envelope or leaf, which holds one message.
const OVERLAP: u64 = 4 << 20;

/// What cannot be read, as on a card with bad sectors, comes back as zeros.
pub fn read(disk: &dyn Disk, range: Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    if disk.read(range.start, &mut bytes).is_err() {
        for (page, at) in bytes.chunks_mut(PAGE).zip(range.step_by(PAGE)) {
            if disk.read(at, page).is_err() {
                page.fill(0);
            }
        }
    }
    bytes
}

/// Reads the whole file in overlapping parts. `visit` gets where each starts, its bytes, and how many of those are
/// not in the next.
pub fn scan(disk: &dyn Disk, file_len: u64, mut visit: impl FnMut(u64, &[u8], usize)) {
    for start in (0..file_len).step_by(SCANNED_AT_ONCE as usize) {
        let bytes = read(disk, start..file_len.min(start + SCANNED_AT_ONCE + OVERLAP));
        visit(start, &bytes, bytes.len().min(SCANNED_AT_ONCE as usize));
    }
}

/// All that may be a checksum of another page in this one, be it a branch or a list of tables. A branch's type or
/// count may be what is damaged.
pub fn checksums_in(page: &[u8]) -> Vec<u128> {
    if let Some((entries, _)) = leaf_entries(page, None) {
        return entries.into_iter().filter_map(|(_, definition)| Some(Link::to_root(definition)?.checksum)).collect();
    }
    let has_count_of_branch = key_count(page).is_some_and(|keys| (1..MOST_CHILDREN).contains(&keys));
    let children = if page[0] == BRANCH || (page[0] != LEAF && has_count_of_branch) { MOST_CHILDREN } else { 0 };
    (0..children).filter_map(|index| bytes_at(page, 8 + 16 * index)).map(u128::from_le_bytes).collect()
}

pub struct Leaf<'a> {
    pub place: Range<u64>,
    pub entries: Entries<'a>,
    /// Its checksum is the one that its parent has.
    pub is_sound: bool,
    /// So is that of every page above it, which shows that it is neither an old leaf nor another table's.
    pub is_current: bool,
}

pub struct Trees<'a> {
    disk: &'a dyn Disk,
    file_len: u64,
    regions: Regions,
    /// By name, each table's root, if it has one, and its number of entries.
    tables: Vec<(Vec<u8>, Option<Link>, u64)>,
    /// Otherwise the header knows of a later commit than the one that these are of.
    pub are_newest: bool,
}

impl<'a> Trees<'a> {
    /// From the newest commit whose list of tables is sound, or failing that from the newest.
    pub fn open(disk: &'a dyn Disk, file_len: u64) -> Option<Self> {
        let header = read(disk, 0..HEADER as u64);
        let regions = Regions::of(&header)?;
        let mut trees = Self { disk, file_len, regions, tables: Vec::new(), are_newest: false };

        let primary = primary_slot(&header);
        let root = |slot: usize| Link::to_table_list(&header, slot);
        let id = |slot: usize| bytes_at(&header, 168 + 128 * slot).map(u64::from_le_bytes);
        let newest = if id(1 - primary) > id(primary) { 1 - primary } else { primary };
        let mut commits = [primary, 1 - primary].map(|slot| {
            let mut tables = Vec::new();
            let mut is_sound = false;
            trees.walk(root(slot), None, |leaf| {
                is_sound = leaf.is_sound;
                tables.extend(leaf.entries.into_iter().filter_map(|(name, definition)| {
                    Some((name.to_vec(), Link::to_root(definition), u64::from_le_bytes(bytes_at(definition, 1)?)))
                }));
            });
            (!is_sound, tables, slot)
        });
        commits.sort_by_key(|(is_damaged, tables, _)| (tables.is_empty(), *is_damaged));
        let [(_, tables, slot), _] = commits;
        // A wiped header leads to the first page, whatever that holds.
        let is_list = tables.iter().any(|(name, ..)| name == META.name().as_bytes());
        trees.are_newest = is_list && root(slot) == root(newest) && root(slot) == root(primary);
        trees.tables = tables;
        Some(trees)
    }

    /// Says whether every entry of the table was in a current leaf.
    pub fn walk_table(&self, name: &str, key_len: Option<usize>, mut visit: impl FnMut(Leaf)) -> bool {
        let Some((_, root, len)) = self.tables.iter().find(|(known, ..)| known == name.as_bytes()) else {
            return false;
        };
        let mut current = 0;
        self.walk(*root, key_len, |leaf| {
            current += if leaf.is_current { leaf.entries.len() as u64 } else { 0 };
            visit(leaf);
        });
        current == *len
    }

    fn walk(&self, root: Option<Link>, key_len: Option<usize>, mut visit: impl FnMut(Leaf)) {
        let mut waiting = Vec::from_iter(root.map(|root| (root, true)));
        // A damaged link may lead back up the tree.
        let mut branches = HashSet::new();
        while let Some((link, is_current)) = waiting.pop() {
            let Some(place) = self.place_of(link.pointer) else { continue };
            let page = read(self.disk, place.clone());
            let is_sound_to = |end| page.get(..end).is_some_and(|used| xxh3_128(used) == link.checksum);
            if page[0] == BRANCH && branches.insert(place.start) {
                let is_current = is_current && branch_end(&page, key_len).is_some_and(is_sound_to);
                waiting.extend(children(&page).rev().map(|child| (child, is_current)));
            } else if let Some((entries, end)) = leaf_entries(&page, key_len) {
                let is_sound = is_sound_to(end);
                visit(Leaf { place, entries, is_sound, is_current: is_current && is_sound });
            }
        }
    }

    fn place_of(&self, pointer: u64) -> Option<Range<u64>> {
        let place = self.regions.locate(pointer)?;
        (place.end <= self.file_len && place.end - place.start <= LARGEST_PAGE).then_some(place)
    }
}
