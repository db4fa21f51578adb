//! The columns of a block, and what their entries mean.

/// Stored by number, so the list may only ever grow. A reader passes over a column that it does not know.
#[derive(Clone, Copy, Debug)]
pub(super) enum Column {
    /// The block's dictionary of authors.
    AuthorNames = 0,
    ChannelIds = 1,
    OtherAuthorIds = 2,
    AuthorIdForms = 3,
    ProfileLengths = 4,
    Profiles = 5,
    /// From here on there is an entry for each message, except in `Servers`, `WholeIds` and `Starts`.
    Authors = 6,
    Texts = 7,
    Kinds = 8,
    /// Each one less the one before, which for the first is in `Starts`.
    Times = 9,
    /// The same, of the offset less the time, which hardly changes.
    Offsets = 10,
    /// The message's time less its id's.
    IdTimes = 11,
    /// One more than the id's place in `Servers`, or 0 for an id in `WholeIds`.
    IdServers = 12,
    Servers = 13,
    WholeIds = 14,
    OtherFieldLengths = 15,
    OtherFields = 16,
    /// Where `Times` and `Offsets` count from. One large number among theirs would cost each four more parts.
    Starts = 17,
    /// An entry for each payment and each erased message.
    Tallies = 18,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnSet(u32);

impl ColumnSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    pub(super) fn of(columns: &[Column]) -> Self {
        Self(columns.iter().fold(0, |set, column| set | 1 << *column as u8))
    }

    pub(super) fn has(self, number: u8) -> bool {
        self.0.checked_shr(number.into()).is_some_and(|bits| bits & 1 == 1)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The bits of an entry of [`Column::Kinds`].
pub(super) mod kind {
    pub const TYPE: u8 = 0x1F;
    pub const HAS_OFFSET: u8 = 0x20;
    pub const REPLACES: u8 = 0x40;
    pub const RECOVERED: u8 = 0x80;
}

/// The entries of [`Column::AuthorIdForms`].
pub(super) mod author_id {
    pub const ABSENT: u8 = 0;
    pub const CHANNEL: u8 = 1;
    pub const OTHER: u8 = 2;
}

/// Ends each string of a column. UTF-8 never has it, so no search can match across two.
pub(super) const END: u8 = 0xFF;

/// Makes a difference of either sign a small number.
pub(super) fn zigzag(difference: u64) -> u64 {
    (difference << 1) ^ ((difference as i64 >> 63) as u64)
}

pub(super) fn unzigzag(number: u64) -> u64 {
    (number >> 1) ^ (number & 1).wrapping_neg()
}
