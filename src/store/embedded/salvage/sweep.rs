//! Finds the leaves of format 1 that no tree leads to any more. They have no envelopes, so a leaf is taken only if some
//! other page of the file has its checksum, and its table is told by what it holds.

use std::ops::Range;

use redb::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::pages;
use crate::{
    model::VideoId,
    store::{
        FollowRow, Record, RoomRecord, Row,
        embedded::{
            Disk,
            layout::{Entries, leaf_entries},
        },
        rows::{decode_row, encode_row},
        tables::{
            stored_room::StoredRoom,
            table::{CatalogKey, RoomKey, VideoKey},
            writing::PAGE,
        },
    },
};

/// It may be an outdated one, from a free page.
pub enum OldLeaf<'a> {
    Messages(Entries<'a>, Range<u64>),
    Rooms(Vec<(VideoId, StoredRoom)>),
    /// Names and rows.
    Follows(Vec<(&'a str, &'a [u8])>),
}

pub fn old_leaves(disk: &dyn Disk, file_len: u64, mut visit: impl FnMut(OldLeaf)) {
    // Half of each is proof enough, and takes half the memory.
    let mut checksums: Vec<u64> = Vec::new();
    pages::scan(disk, file_len, |_, bytes, own| {
        checksums.extend(bytes[..own].chunks(PAGE).flat_map(pages::checksums_in).map(|checksum| checksum as u64));
    });
    checksums.sort_unstable();

    pages::scan(disk, file_len, |start, bytes, own| {
        for at in (0..own).step_by(PAGE) {
            let page = &bytes[at..];
            let start = start + at as u64;
            let sound = |key_len| {
                let (entries, end) = leaf_entries(page, key_len)?;
                checksums.binary_search(&(xxh3_128(page.get(..end)?) as u64)).ok()?;
                Some((entries, start..start + end as u64))
            };
            let leaf = sound(RoomKey::fixed_width())
                .and_then(|(entries, place)| messages(entries, place))
                .or_else(|| rooms(&sound(VideoKey::fixed_width())?.0))
                .or_else(|| Some(follows(&sound(None)?.0)));
            leaf.into_iter().for_each(&mut visit);
        }
    });
}

fn messages(entries: Entries<'_>, place: Range<u64>) -> Option<OldLeaf<'_>> {
    let is_message = |stored| Record::read(stored).is_ok_and(|record| !record.id.is_empty() && record.flags().is_ok());
    entries.iter().all(|(_, stored)| is_message(stored)).then_some(OldLeaf::Messages(entries, place))
}

fn rooms<'a>(entries: &Entries<'a>) -> Option<OldLeaf<'a>> {
    let room = |&(key, stored): &(&[u8], &[u8])| {
        let video = VideoId::exact(key)?;
        let again = encode_row(&RoomRecord::decode_format_1(stored).ok()?);
        again.strip_prefix(stored).filter(|added| added.iter().all(|byte| *byte == 0))?;
        Some((video, StoredRoom::decode(video.bytes(), stored).ok()?))
    };
    entries.iter().map(room).collect::<Option<_>>().map(OldLeaf::Rooms)
}

fn follows<'a>(entries: &Entries<'a>) -> OldLeaf<'a> {
    let kind = CatalogKey::as_bytes(&(FollowRow::KIND, ""));
    let follow = |&(key, row): &(&'a [u8], &'a [u8])| {
        decode_row::<FollowRow>(row).ok()?;
        Some((str::from_utf8(key.strip_prefix(&kind[..])?).ok()?, row))
    };
    OldLeaf::Follows(entries.iter().filter_map(follow).collect())
}
