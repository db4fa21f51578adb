//! The number of the stored format.

/// Raised whenever a release may write something that the one before cannot read.
pub const FORMAT: u64 = 2;
