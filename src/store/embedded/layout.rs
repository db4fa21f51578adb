//! The layout of redb's header and pages, as its design document gives it. Any of their bytes may be damaged.

use std::ops::Range;

use crate::store::tables::writing::PAGE;

pub const LEAF: u8 = 1;
pub const BRANCH: u8 = 2;
pub const HEADER: usize = 320;
/// A table's definition starts with its kind and length, then says whether it has a root, and then points to that.
pub const ROOT_IN_DEFINITION: usize = 10;
/// 128 MiB, which is far above any value that a store writes.
const LARGEST_ORDER: u64 = 15;

pub fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

pub fn offset_at(bytes: &[u8], at: usize) -> Option<usize> {
    bytes_at(bytes, at).map(|offset| u32::from_le_bytes(offset) as usize)
}

pub fn key_count(page: &[u8]) -> Option<usize> {
    bytes_at(page, 2).map(|count| u16::from_le_bytes(count).into())
}

/// Which of the header's two commits is in force.
pub fn primary_slot(header: &[u8]) -> usize {
    usize::from(header[9] & 1)
}

/// How the file is divided, in pages.
#[derive(Clone, Copy)]
pub struct Regions {
    length: u64,
    header_length: u64,
}

impl Regions {
    /// Those of every file that a store makes.
    pub const DEFAULT: Self = Self { length: 1 << 20, header_length: 0 };

    pub fn of(header: &[u8]) -> Option<Self> {
        let header_length = offset_at(header, 16)? as u64;
        Some(Self { length: header_length + offset_at(header, 20)? as u64, header_length })
    }

    /// Where in the file a pointer leads, or `None` if to a page that is too large.
    pub fn locate(self, pointer: u64) -> Option<Range<u64>> {
        let order = Some(pointer >> 59).filter(|order| *order <= LARGEST_ORDER)?;
        let region = (pointer >> 20) & 0xF_FFFF;
        let first = 1 + region * self.length + self.header_length + ((pointer << order) & 0xF_FFFF);
        let start = first.checked_mul(PAGE as u64)?;
        Some(start..start.checked_add((PAGE as u64) << order)?)
    }
}

/// A pointer to a page, and the checksum of that page.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    pub pointer: u64,
    pub checksum: u128,
}

impl Link {
    pub fn to_table_list(header: &[u8], slot: usize) -> Option<Self> {
        Self::read(header, 72 + 128 * slot, 80 + 128 * slot)
    }

    /// `None` for a table that is empty.
    pub fn to_root(definition: &[u8]) -> Option<Self> {
        let root = Self::read(definition, ROOT_IN_DEFINITION, ROOT_IN_DEFINITION + 8);
        root.filter(|_| definition[ROOT_IN_DEFINITION - 1] != 0)
    }

    fn read(bytes: &[u8], pointer_at: usize, checksum_at: usize) -> Option<Self> {
        let pointer = u64::from_le_bytes(bytes_at(bytes, pointer_at)?);
        Some(Self { pointer, checksum: u128::from_le_bytes(bytes_at(bytes, checksum_at)?) })
    }
}

pub fn children(branch: &[u8]) -> impl DoubleEndedIterator<Item = Link> {
    let count = key_count(branch).map_or(0, |keys| keys + 1);
    (0..count).filter_map(move |index| Link::read(branch, 8 + 16 * count + 8 * index, 8 + 16 * index))
}

fn links_end(keys: usize) -> usize {
    8 + 24 * (keys + 1)
}

/// Of a branch whose keys have one length. No key under the child of that index is higher, and all under the next are.
pub fn branch_key(page: &[u8], key_len: usize, index: usize) -> Option<&[u8]> {
    let start = links_end(key_count(page).filter(|keys| index < *keys)?) + key_len * index;
    page.get(start..start + key_len)
}

/// Where the last key of a branch ends.
pub fn branch_end(page: &[u8], key_len: Option<usize>) -> Option<usize> {
    let keys = key_count(page)?;
    let links_end = links_end(keys);
    key_len.map(|len| links_end + len * keys).or_else(|| offset_at(page, links_end + 4 * keys.checked_sub(1)?))
}

pub type Entries<'a> = Vec<(&'a [u8], &'a [u8])>;

/// The keys and values of a leaf whose values vary in length, and where they end.
pub fn leaf_entries(page: &[u8], key_len: Option<usize>) -> Option<(Entries<'_>, usize)> {
    let count = key_count(page).filter(|_| page[0] == LEAF)?;
    let value_ends = if key_len.is_some() { 4 } else { 4 + 4 * count };
    let mut start = value_ends + 4 * count;
    let mut take_until = |end: usize| page.get(std::mem::replace(&mut start, end)..end);

    let first_key = value_ends + 4 * count;
    let key_end =
        |index: usize| key_len.map(|len| first_key + len * (index + 1)).or_else(|| offset_at(page, 4 + 4 * index));
    let keys: Vec<_> = (0..count).map(|index| take_until(key_end(index)?)).collect::<Option<_>>()?;
    let values = (0..count).map(|index| take_until(offset_at(page, value_ends + 4 * index)?));
    let entries = keys.into_iter().zip(values).map(|(key, value)| Some((key, value?))).collect::<Option<_>>()?;
    Some((entries, start))
}
