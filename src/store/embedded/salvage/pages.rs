//! Walks redb's trees by the file format in its design document, and goes on past whatever is damaged. redb itself
//! refuses a whole file for one bad page.

use std::{collections::HashSet, ops::Range};

use xxhash_rust::xxh3::xxh3_128;

use crate::store::embedded::{Disk, tables::PAGE};

const LEAF: u8 = 1;
const BRANCH: u8 = 2;
/// Pages of up to 64 MiB.
const LARGEST_ORDER: u64 = 14;

/// A page number and the checksum of that page.
#[derive(Clone, Copy)]
pub struct Link {
    page: u64,
    checksum: u128,
}

impl Link {
    fn read(bytes: &[u8], page_at: usize, checksum_at: usize) -> Option<Self> {
        let page = u64::from_le_bytes(array(bytes, page_at)?);
        Some(Self { page, checksum: u128::from_le_bytes(array(bytes, checksum_at)?) })
    }
}

fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn offset(bytes: &[u8], at: usize) -> Option<usize> {
    array(bytes, at).map(|offset| u32::from_le_bytes(offset) as usize)
}

fn count(page: &[u8]) -> Option<usize> {
    array(page, 2).map(|count| usize::from(u16::from_le_bytes(count)))
}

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

type Entries<'a> = Vec<(&'a [u8], &'a [u8])>;

/// The keys and values of a leaf whose values vary in length, and where they end.
pub fn leaf_entries(page: &[u8], key_len: Option<usize>) -> Option<(Entries<'_>, usize)> {
    let count = count(page).filter(|_| page[0] == LEAF)?;
    let value_ends = if key_len.is_some() { 4 } else { 4 + 4 * count };
    let mut start = value_ends + 4 * count;
    let mut take_until = |end: usize| page.get(std::mem::replace(&mut start, end)..end);

    let first_key = value_ends + 4 * count;
    let key_end =
        |index: usize| key_len.map(|len| first_key + len * (index + 1)).or_else(|| offset(page, 4 + 4 * index));
    let keys: Vec<_> = (0..count).map(|index| take_until(key_end(index)?)).collect::<Option<_>>()?;
    let values = (0..count).map(|index| take_until(offset(page, value_ends + 4 * index)?));
    let entries = keys.into_iter().zip(values).map(|(key, value)| Some((key, value?))).collect::<Option<_>>()?;
    Some((entries, start))
}

pub struct Leaf<'a> {
    pub place: Range<u64>,
    pub entries: Entries<'a>,
    /// Its checksum is the one that its parent has.
    pub is_sound: bool,
}

pub struct Trees<'a> {
    disk: &'a dyn Disk,
    file_len: u64,
    region_header_pages: u64,
    region_pages: u64,
    /// By name, each table's root, if it has one, and its number of entries.
    tables: Vec<(Vec<u8>, Option<Link>, u64)>,
}

impl<'a> Trees<'a> {
    /// From the newest commit whose list of tables is sound, or failing that from the newest.
    pub fn open(disk: &'a dyn Disk, file_len: u64) -> Option<Self> {
        let header = read(disk, 0..320);
        let region_header_pages = offset(&header, 16)? as u64;
        let region_pages = region_header_pages + offset(&header, 20)? as u64;
        let mut trees = Self { disk, file_len, region_header_pages, region_pages, tables: Vec::new() };

        let primary = usize::from(header[9] & 1);
        let mut commits = [primary, 1 - primary].map(|slot| {
            let mut tables = Vec::new();
            let mut is_sound = false;
            trees.walk(Link::read(&header, 72 + 128 * slot, 80 + 128 * slot), None, |leaf| {
                is_sound = leaf.is_sound;
                tables.extend(leaf.entries.into_iter().filter_map(|(name, definition)| {
                    let root = Link::read(definition, 10, 18).filter(|_| definition[9] != 0);
                    Some((name.to_vec(), root, u64::from_le_bytes(array(definition, 1)?)))
                }));
            });
            (!is_sound, tables)
        });
        commits.sort_by_key(|(is_damaged, tables)| (tables.is_empty(), *is_damaged));
        [(_, trees.tables), _] = commits;
        Some(trees)
    }

    /// Says whether every entry of the table was in a sound leaf.
    pub fn walk_table(&self, name: &str, key_len: Option<usize>, mut visit: impl FnMut(Leaf)) -> bool {
        let Some((_, root, len)) = self.tables.iter().find(|(known, ..)| known == name.as_bytes()) else {
            return false;
        };
        let mut sound = 0;
        self.walk(*root, key_len, |leaf| {
            sound += if leaf.is_sound { leaf.entries.len() as u64 } else { 0 };
            visit(leaf);
        });
        sound == *len
    }

    fn walk(&self, root: Option<Link>, key_len: Option<usize>, mut visit: impl FnMut(Leaf)) {
        let mut waiting = Vec::from_iter(root);
        // A damaged link may lead back up the tree.
        let mut branches = HashSet::new();
        while let Some(link) = waiting.pop() {
            let Some(place) = self.place_of(link.page) else { continue };
            let page = read(self.disk, place.clone());
            if page[0] == BRANCH && branches.insert(place.start) {
                let children = count(&page).map_or(0, |keys| keys + 1);
                let child = |index| Link::read(&page, 8 + 16 * children + 8 * index, 8 + 16 * index);
                waiting.extend((0..children).rev().filter_map(child));
            } else if let Some((entries, end)) = leaf_entries(&page, key_len) {
                let is_sound = page.get(..end).is_some_and(|used| xxh3_128(used) == link.checksum);
                visit(Leaf { place, entries, is_sound });
            }
        }
    }

    fn place_of(&self, page: u64) -> Option<Range<u64>> {
        let order = Some(page >> 59).filter(|order| *order <= LARGEST_ORDER)?;
        let region = page >> 20 & 0xF_FFFF;
        let index = page & 0xF_FFFF >> order;
        let first = 1 + region * self.region_pages + self.region_header_pages + (index << order);
        let start = first.checked_mul(PAGE as u64)?;
        Some(start..start.checked_add((PAGE as u64) << order)?).filter(|place| place.end <= self.file_len)
    }
}
