//! Bounds on what is read. Each is far above what YouTube sends. Sizes are in bytes.

/// A larger input is unreadable, as is one past any of the next four.
pub const INPUT: usize = 16 << 20;
/// JSON values in one input. The index takes 20 bytes for each.
pub const VALUES: usize = 1 << 20;
pub const ACTIONS: usize = 20_000;
/// The text, parts and raw JSON of one answer's events.
pub const EVENT_TEXT: usize = 24 << 20;
pub const TOKEN: usize = 8 << 10;
/// A larger action becomes an `unknown` without its JSON.
pub const ACTION: usize = 256 << 10;
/// What is nested deeper is passed over.
pub const DEPTH: usize = 64;
/// Deeper JSON is not kept in an `unknown`. Common parsers stop at 64 levels, and our answers add a few.
pub const RAW_DEPTH: usize = 56;
/// A longer id or URL reads as absent.
pub const ID: usize = 256;
pub const URL: usize = 4 << 10;
/// A longer name, title or label is cut.
pub const LABEL: usize = 1 << 10;
