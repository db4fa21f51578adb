//! What the store knows of a room beside its messages.

use bincode::{Decode, Encode};

use super::{
    Figures, Minute, Moves, StoreError,
    rows::{decode_row, encode_row},
};
use crate::model::{ChannelId, Coverage, Cursor, Ending, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct RoomRecord {
    pub head: Cursor,
    /// Messages up to this cursor are gone.
    pub removed: Cursor,
    /// `head` outlives a deletion, so that no cursor is ever used twice.
    pub deleted: bool,
    /// The commit that made the room. It orders rooms without trusting the clock.
    pub serial: u64,
    pub title: Option<String>,
    pub channel: Option<String>,
    pub channel_id: Option<ChannelId>,
    /// Read from a finished stream's replay.
    pub replay: bool,
    pub ending: Option<Ending>,
    /// For a replay, the next page. For a live chat, the token that fetched the last batch: its answer overlaps
    /// what is stored if it still reaches back that far, which shows that nothing was missed.
    pub token: Option<String>,
    /// The head before that batch.
    pub token_after: Cursor,
    /// Once any message is removed: YouTube's time on the newest timed one. A backlog must not bring older ones back.
    pub removed_until: Option<Timestamp>,
    /// How far into the video its replay has been read.
    pub offset_ms: u64,
    /// Recorded live from the chat's first message, with no answer that could have been cut.
    pub unbroken: bool,
    /// Ended, and known to hold the whole chat.
    pub complete: bool,
    pub ever_followed: bool,
    /// No replay will fill what is missing, so there is no point in asking again.
    pub beyond_repair: bool,
    pub last_message_at: Option<Timestamp>,
    pub totals: Figures,
    /// The part of the disk that the room's messages take.
    pub bytes: u64,
    /// Not yet added to the activity table, which would otherwise cost each room one more page per commit.
    pub(super) open_minute: Option<(u64, Minute)>,
    // Format 1 ends here. A field that is added must have a default that is encoded as zeros.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// Read with the owner's cookies. Only a caller with a token may learn of it.
    pub private: bool,
    /// It has been followed, named by an output, or opened by the owner.
    pub ever_owners: bool,
    /// Its stream has been seen on air, and has ended since. Neither is ever unset, so each is announced once. A video
    /// whose chat cannot be read has these and its names, but no room.
    pub was_live: bool,
    pub live_is_over: bool,
    /// Of the first timed message that it stored. It is set once, so that the room keeps its place among the others.
    pub first_message_at: Option<Timestamp>,
    /// Up to this time it may have an `erased` message for any that an erasure covers.
    pub erased_until: Option<Timestamp>,
    /// Counts the changes to messages that were stored already.
    pub rewrites: u64,
    pub moves: Moves,
}

impl RoomRecord {
    pub(super) fn decode_format_1(row: &[u8]) -> Result<Self, StoreError> {
        const EMPTY_IN_FORMAT_1: usize = 25;
        decode_row(&[row, &encode_row(&Self::default())[EMPTY_IN_FORMAT_1..]].concat())
    }

    /// Of a video that the store knows nothing of.
    pub fn absent() -> Self {
        Self { deleted: true, ..Self::default() }
    }

    /// Whether it is `deleted` only in that it has never been made.
    pub fn was_never_made(&self) -> bool {
        self.deleted && self.serial == 0 && self.head == 0
    }

    pub fn was_deleted(&self) -> bool {
        self.deleted && !self.was_never_made()
    }

    /// Whether its stream counts as on air with no chat that would tell of the end.
    pub fn is_on_air_unread(&self) -> bool {
        self.was_live && !self.live_is_over && (self.deleted || self.ending.is_some())
    }

    /// Whether no replay could add anything to it.
    pub fn is_settled(&self) -> bool {
        self.ending.is_some() && (self.complete || self.beyond_repair || self.removed_until.is_some())
    }

    /// Whether it counts as ended only because it came from a file. The stream may still be on.
    pub fn is_only_imported(&self) -> bool {
        self.replay && self.token.is_none() && !self.complete && !self.beyond_repair
    }

    /// When the chat took place, as well as that is known. One that is empty and has not ended is still to come.
    pub fn took_place(&self) -> Timestamp {
        let known = self.started_at.or(self.first_message_at).or(self.last_message_at).or(self.ended_at);
        known.unwrap_or(if self.ending.is_some() { Timestamp::default() } else { Timestamp::MAX })
    }

    pub fn coverage(&self) -> Coverage {
        match self.complete {
            false => Coverage::Partial,
            true if self.unbroken && !self.replay && self.totals.gaps == 0 => Coverage::Live,
            true => Coverage::Replay,
        }
    }

    /// What is left once all messages are removed and the room is deleted.
    pub fn tombstone(&self) -> Self {
        // A page of rooms may still continue from this one.
        let first_message_at =
            Some(self.took_place()).filter(|time| (1..Timestamp::MAX.millis()).contains(&time.millis()));
        let Self { head, removed, serial, was_live, live_is_over, moves, .. } = *self;
        // By these, an output that is behind knows that it has missed the room.
        let channel_id = self.channel_id.filter(|_| !self.private);
        let ever_owners = self.ever_owners && !self.private;
        Self {
            head,
            removed,
            serial,
            was_live,
            live_is_over,
            first_message_at,
            channel_id,
            ever_owners,
            moves,
            ..Self::absent()
        }
    }
}
