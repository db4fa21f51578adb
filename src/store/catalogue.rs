//! The rows of a back catalogue. Requests write one and its task the other, so neither undoes the other's change.

use bincode::{
    Decode, Encode,
    de::Decoder,
    enc::Encoder,
    error::{DecodeError, EncodeError},
    impl_borrow_decode,
};

use super::rows::{Row, stored_as, stored_by_place};
use crate::model::{Error, MissingReason, Timestamp, VideoId, to_json};

/// What was asked for. Named `follow CHANNEL` or `fetch CATALOGUE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct CatalogueRow {
    pub asked_at: Timestamp,
    pub since: Option<Timestamp>,
}

impl Row for CatalogueRow {
    const KIND: &str = "catalogue";
}

/// How far it has come, under the same name. It counts only while `request` is the stored one.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct ProgressRow {
    pub request: CatalogueRow,
    pub title: Option<String>,
    /// All pages have been read.
    pub is_listed: bool,
    pub videos: Vec<(VideoId, VideoProgress)>,
    /// Of the videos that are complete.
    pub messages: u64,
    pub error: Option<Error>,
    /// How often the missing videos have been tried again, and when they are next.
    pub retries: u32,
    pub retry_at: Option<Timestamp>,
}

impl Row for ProgressRow {
    const KIND: &str = "catalogue progress";
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum VideoProgress {
    /// The list does not show whether it is older than `since`.
    Undated,
    Pending,
    Reading,
    Complete,
    Missing(MissingReason),
    /// It is older than `since` after all.
    Older,
}

impl VideoProgress {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Undated | Self::Pending | Self::Reading)
    }
}

stored_by_place!(MissingReason, {
    use MissingReason::*;
    [ReplayOff, NoReplayYet, MembersOnly, AgeRestricted, NotAStream, Unavailable, NotFinished, Deleted, Partial, Failed]
});
// As in the API, whose codes keep their names.
stored_as!(Error, Vec<u8>, |error| to_json(error), |json| serde_json::from_slice(&json).ok());
