//! The tables of a store. `docs/store-format.md` describes the format.

use super::table::{CatalogKey, Layout, LingeringKey, PieceKey, RoomKey, Table, VideoKey};
use crate::{
    model::{Message, VideoId},
    store::record::type_code,
};

pub const STATE: Table<()> = Table::new(0, "state", &[]);
pub const ROOMS: Table<VideoKey> = Table::of_format_1(1, "rooms", &["video"]);
/// Keys, quotas, follows and channel names.
pub const CATALOG: Table<CatalogKey> = Table::of_format_1(2, "catalog", &["kind", "name"]);
/// The records of each commit that are not sealed yet.
pub const TAIL: Table<RoomKey> = Table::new(3, "tail", &["video", "last_cursor"]);
pub const BLOCKS: Table<PieceKey> = Table::new(4, "blocks", &["video", "last_cursor", "piece"]);
/// The records of format 1, one to a row and with no envelope, until they are sealed.
pub const OLD_ROWS: Table<RoomKey> = Table::of_format_1(5, "messages", &["video", "cursor"]);
/// The cursors of the few messages that YouTube repeats for hours: payments and banners.
pub const LINGERING: Table<LingeringKey, u64> = Table::of_format_1(6, "lingering", &["video", "type", "id"]);
/// The figures of each minute since 1970.
pub const ACTIVITY: Table<RoomKey> = Table::of_format_1(7, "activity", &["video", "minute"]);
/// What each `delete` and `ban` names.
pub const REMOVALS: Table<RoomKey> = Table::new(8, "removals", &["video", "cursor"]);
/// For a deleted room, the cursor up to which its messages are still to be taken out of the tables.
pub const PURGES: Table<VideoKey> = Table::new(9, "purges", &["video"]);
/// Where each change to a room stands in the order of all.
pub const RUNS: Table<RoomKey> = Table::new(10, "runs", &["video", "sequence"]);

/// Each at the place that is its id.
pub const ALL: &[Layout] = &[
    STATE.layout,
    ROOMS.layout,
    CATALOG.layout,
    TAIL.layout,
    BLOCKS.layout,
    OLD_ROWS.layout,
    LINGERING.layout,
    ACTIVITY.layout,
    REMOVALS.layout,
    PURGES.layout,
    RUNS.layout,
];

const _: () = {
    let mut place = 0;
    while place < ALL.len() {
        assert!(ALL[place].id as usize == place);
        place += 1;
    }
};

/// What a row of format 1 takes beside its record.
pub const OLD_ROW_OVERHEAD: u64 = 32;

pub fn lingering_key(video: VideoId, message: &Message) -> (VideoKey, u8, &str) {
    (video.bytes(), type_code(message.r#type), &message.id)
}
