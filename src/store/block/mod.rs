//! A block: a run of one room's messages, stored by column. `docs/store-format.md` describes the layout.
//!
//! A block has no checksum of its own: whatever stores it must verify what it hands back.

mod columns;
mod decode;
mod encode;
mod ids;
mod layout;
mod select;
mod selection;
mod tallies;
#[cfg(test)]
mod tests;

pub use self::{
    columns::{Reader, Source},
    decode::Block,
    encode::encode,
    layout::ColumnSet,
    selection::{AuthorKey, Selection, Spellings},
};

/// Larger blocks are hardly smaller, and a page takes longer to read from them.
pub const FULL_ROWS: usize = 8192;
/// Of records. Only a room of very large messages gets there.
pub const FULL_BYTES: usize = 4 << 20;
