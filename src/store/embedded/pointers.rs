//! Guards against damaged page pointers. redb follows one unverified: it first allocates what the pointer says, up to
//! 4 GiB, and refuses all further work if the read then fails.

use std::ops::Range;

use super::{
    Disk,
    layout::{BRANCH, HEADER, LEAF, ROOT_IN_DEFINITION, Regions, bytes_at, key_count, offset_at, primary_slot},
};
use crate::store::StoreError;

/// redb reports a pointer of this order as corruption, and neither allocates nor reads.
const INVALID: u64 = 31 << 59;

const ORDINARY_TABLE: u8 = 3;

/// If the page is a branch, replaces each pointer that cannot be right. Then only what lay behind it is lost.
pub fn invalidate_impossible(page: &mut [u8], file_len: u64) {
    if page.first() != Some(&BRANCH) {
        return;
    }
    let children = key_count(page).unwrap_or(0) + 1;
    for at in (8 + 16 * children..).step_by(8).take(children) {
        if target(page, at).is_none_or(|place| place.end > file_len)
            && let Some(pointer) = page.get_mut(at..at + 8)
        {
            pointer.copy_from_slice(&INVALID.to_le_bytes());
        }
    }
}

/// The pointers that are in no branch: the header's to the two lists of tables, and theirs to each table.
pub fn verify_roots(disk: &dyn Disk) -> Result<(), StoreError> {
    let file_len = disk.len()?;
    let read = |place: Range<u64>| {
        let mut bytes = Vec::new();
        if place.end <= file_len {
            bytes.resize((place.end - place.start) as usize, 0);
            disk.read(place.start, &mut bytes)?;
        }
        Ok::<_, StoreError>(bytes)
    };
    let damaged = || StoreError::damaged("the pointer to a table makes no sense");

    let header = read(0..HEADER as u64)?;
    if !header.starts_with(b"redb") {
        return Ok(());
    }
    let commit = &header[64 + 128 * primary_slot(&header)..];
    for (is_present, at) in [(commit[1], 8), (commit[2], 40)] {
        if is_present != 0 {
            let list = read(target(commit, at).ok_or_else(damaged)?)?;
            if table_roots(&list).any(|at| target(&list, at).is_none()) {
                return Err(damaged());
            }
        }
    }
    Ok(())
}

/// The positions of the pointers in a list of tables. Ours fit one leaf.
fn table_roots(list: &[u8]) -> impl Iterator<Item = usize> {
    let tables = if list.first() == Some(&LEAF) { key_count(list).unwrap_or(0) } else { 0 };
    // A leaf lists where each key ends and then where each value ends, so a value starts at the end before its own.
    (tables..2 * tables).filter_map(|end| {
        let start = offset_at(list, 4 * end)?;
        let definition: [u8; ROOT_IN_DEFINITION + 8] = bytes_at(list, start)?;
        let has_root = definition[0] == ORDINARY_TABLE && definition[ROOT_IN_DEFINITION - 1] == 1;
        has_root.then_some(start + ROOT_IN_DEFINITION)
    })
}

fn target(page: &[u8], pointer_at: usize) -> Option<Range<u64>> {
    Regions::DEFAULT.locate(u64::from_le_bytes(bytes_at(page, pointer_at)?))
}
