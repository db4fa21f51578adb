//! Changes as data, so that every store applies them by the same rules.

use super::{
    Erasures, QuotaRow, RoomRecord, Row,
    rows::{decode_row, encode_row},
};
use crate::model::{ChannelId, Cursor, Ending, Message, Timestamp, VideoId};

/// Counts changes from 1, and leaps after a restore.
pub type Sequence = u64;

/// One change to a room. All of it is stored, or none.
#[derive(Debug)]
pub struct Change {
    pub video: VideoId,
    /// Otherwise a room that is absent or deleted stays so, and takes only the edits that need no room.
    pub makes_room: bool,
    /// Messages up to this cursor are removed first.
    pub remove_through: Cursor,
    /// Runs up to this number may be joined, as no room holds a message that is as old.
    pub collapse_runs_through: Sequence,
    /// The messages under these cursors, in rising order, become `erased`.
    pub erase: Vec<Cursor>,
    pub messages: Vec<Message>,
    /// Applied after the messages, in order.
    pub edits: Vec<Edit>,
    pub rows: Vec<RowChange>,
}

impl Change {
    pub fn appending(video: VideoId, messages: Vec<Message>, edits: Vec<Edit>) -> Self {
        Self {
            video,
            makes_room: true,
            remove_through: 0,
            collapse_runs_through: 0,
            erase: Vec::new(),
            messages,
            edits,
            rows: Vec::new(),
        }
    }

    pub fn editing(video: VideoId, edit: Edit) -> Self {
        Self { makes_room: false, ..Self::appending(video, Vec::new(), vec![edit]) }
    }

    pub fn removing(video: VideoId, through: Cursor) -> Self {
        Self { makes_room: false, remove_through: through, ..Self::appending(video, Vec::new(), Vec::new()) }
    }

    pub fn erasing(video: VideoId, cursors: Vec<Cursor>) -> Self {
        Self { makes_room: false, erase: cursors, ..Self::appending(video, Vec::new(), Vec::new()) }
    }

    /// Roughly the memory that it takes, and never zero.
    pub fn size(&self) -> usize {
        let size = |message: &Message| {
            2 * size_of::<Message>() + 2 * message.message.len() + message.raw.as_ref().map_or(0, |raw| raw.get().len())
        };
        size_of::<Self>() + self.messages.iter().map(size).sum::<usize>()
    }

    /// Applies the edits to a room that has taken the messages. `head_before` is its head before those.
    pub fn edit(&self, room: &mut RoomRecord, head_before: Cursor) {
        let has_room = !room.deleted;
        let edits = self.edits.iter().filter(|edit| has_room || edit.needs_no_room());
        edits.for_each(|edit| edit.apply(room, head_before));
        room.live_is_over |= room.was_live && room.ending == Some(Ending::Finished);
    }
}

/// What has happened to a room.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// What is `None` stays as it is.
    Described {
        title: Option<String>,
        channel: Option<String>,
        channel_id: Option<ChannelId>,
    },
    /// What is `None` stays as it is.
    Dated {
        started_at: Option<Timestamp>,
        ended_at: Option<Timestamp>,
    },
    MadePrivate,
    Followed,
    WantedByOwner,
    /// The stream is on air, and no waiting room any more.
    WentLive,
    /// One of the owner's streams is on air, though its chat is not being read.
    WentLiveUnread {
        title: Option<String>,
        channel: Option<String>,
        channel_id: Option<ChannelId>,
    },
    /// The stream is over. A chat that has finished says as much, but one that is switched off does not.
    WentOffAir,
    BeganLive {
        from_start: bool,
    },
    BeganReplay,
    /// Live chat was stored. See [`RoomRecord::token`].
    Polled {
        token: Option<String>,
    },
    /// An answer was large enough to have been cut, and nothing shows that it was not.
    MayHaveMissed,
    LiveEnded {
        ending: Ending,
        saw_the_end: bool,
    },
    /// A replay's page was stored.
    Paged {
        token: Option<String>,
        offset_ms: u64,
    },
    ReplayEnded {
        ending: Ending,
        is_whole: bool,
    },
    Repaired {
        is_whole: bool,
    },
    BeyondRepair,
    /// The room was made from a file, or a file was added to its replay.
    Imported,
    /// Leaves only what keeps its cursors from being used again. Its messages must be removed already.
    Deleted,
}

impl Edit {
    fn needs_no_room(&self) -> bool {
        matches!(self, Self::WentLiveUnread { .. } | Self::WentOffAir)
    }

    fn apply(&self, room: &mut RoomRecord, head_before: Cursor) {
        let is_untouched = room.removed_until.is_none();
        match self {
            Self::Described { title, channel, channel_id } => describe(room, title, channel, *channel_id),
            Self::Dated { started_at, ended_at } => {
                room.started_at = started_at.or(room.started_at);
                room.ended_at = ended_at.or(room.ended_at);
            }
            Self::MadePrivate => room.private = true,
            Self::Followed => {
                room.ever_followed = true;
                room.ever_owners = true;
            }
            Self::WantedByOwner => room.ever_owners = true,
            Self::WentLive => room.was_live |= room.ending.is_none(),
            Self::WentLiveUnread { title, channel, channel_id } => {
                describe(room, title, channel, *channel_id);
                room.ever_owners = true;
                room.was_live |= room.ending != Some(Ending::Finished);
            }
            Self::WentOffAir => room.live_is_over = room.was_live,
            Self::BeganLive { from_start } => {
                room.replay = false;
                room.unbroken = *from_start;
                room.token = None;
            }
            Self::BeganReplay => room.replay = true,
            Self::Polled { token } => {
                room.ending = None;
                room.complete = false;
                room.beyond_repair = false;
                // A token that is used again brings all its earlier batches again too.
                if token.is_some() && *token != room.token {
                    room.token.clone_from(token);
                    room.token_after = head_before;
                }
            }
            Self::MayHaveMissed => room.unbroken = false,
            Self::LiveEnded { ending, saw_the_end } => {
                room.ending = Some(*ending);
                room.complete = *saw_the_end && room.unbroken && room.totals.gaps == 0 && is_untouched;
            }
            Self::Paged { token, offset_ms } => {
                room.ending = None;
                room.token.clone_from(token);
                room.token_after = room.head;
                room.offset_ms = *offset_ms;
            }
            Self::ReplayEnded { ending, is_whole } => {
                room.ending = Some(*ending);
                room.complete = *is_whole && room.totals.gaps == 0 && is_untouched;
            }
            Self::Repaired { is_whole } => {
                room.ending = Some(Ending::Finished);
                room.unbroken = false;
                room.complete = *is_whole && is_untouched;
                room.beyond_repair = !room.complete;
            }
            Self::BeyondRepair => room.beyond_repair = true,
            Self::Imported => {
                room.replay = true;
                room.ending = Some(Ending::Finished);
            }
            Self::Deleted => *room = room.tombstone(),
        }
    }
}

fn describe(room: &mut RoomRecord, title: &Option<String>, channel: &Option<String>, channel_id: Option<ChannelId>) {
    room.title = title.clone().or(room.title.take());
    room.channel = channel.clone().or(room.channel.take());
    room.channel_id = channel_id.or(room.channel_id);
}

/// A change to one of the small named rows.
#[derive(Clone, Debug)]
pub struct RowChange {
    pub kind: &'static str,
    pub name: String,
    pub action: RowAction,
}

#[derive(Clone, Debug)]
pub enum RowAction {
    Put(Vec<u8>),
    /// Leaves a row of that name as it is, if there is one.
    Insert(Vec<u8>),
    /// Adds to a [`QuotaRow`].
    Add(u32),
    /// Adds to the [`Erasures`].
    MergeErasures(Erasures),
    Delete,
    /// Deletes the rows of the kind whose names sort before this one.
    DeleteEarlier,
}

impl RowChange {
    pub fn put<R: Row>(name: impl Into<String>, row: &R) -> Self {
        Self::new::<R>(name, RowAction::Put(encode_row(row)))
    }

    pub fn insert<R: Row>(name: impl Into<String>, row: &R) -> Self {
        Self::new::<R>(name, RowAction::Insert(encode_row(row)))
    }

    pub fn new<R: Row>(name: impl Into<String>, action: RowAction) -> Self {
        Self { kind: R::KIND, name: name.into(), action }
    }
}

/// The row that [`RowAction::Add`] leaves.
pub fn add_to_row(row: Option<&[u8]>, amount: u32) -> Result<Vec<u8>, super::StoreError> {
    let QuotaRow(used) = row.map(decode_row).transpose()?.unwrap_or_default();
    Ok(encode_row(&QuotaRow(used.saturating_add(amount))))
}
