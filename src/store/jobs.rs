//! The work that the writer does, and the proof that it is durable.

use tokio::sync::oneshot;

use super::{Change, Entry, RoomRecord, Stats, StoreError, Transaction};
use crate::model::{Cursor, Message, MessageType, VideoId};

pub trait Job: Send {
    /// May run more than once, as a transaction that fails is made again.
    fn apply(&mut self, transaction: &mut Transaction) -> Result<(), StoreError>;

    fn finish(self: Box<Self>, outcome: Result<(), StoreError>);

    /// Whether it stays queued while the disk fails.
    fn is_patient(&self) -> bool {
        false
    }

    /// The room that it was applied to, and that room's head before it.
    fn applied_after(&self) -> Option<(VideoId, Cursor)> {
        None
    }
}

type Edit = Box<dyn Fn(&mut RoomRecord, &mut Transaction) -> Result<(), StoreError> + Send>;

/// One change to a room. All of it is stored, or none.
pub struct Append {
    pub video: VideoId,
    pub messages: Vec<Message>,
    /// Messages up to this cursor are removed.
    remove_through: Cursor,
    /// Otherwise a room that has been deleted meanwhile stays so.
    makes_room: bool,
    /// Runs last, for what must be stored with the messages, such as the upstream position.
    pub edit: Edit,
}

impl Append {
    pub fn new(video: VideoId, messages: Vec<Message>, edit: impl Fn(&mut RoomRecord) + Send + 'static) -> Self {
        let edit = move |room: &mut RoomRecord, _: &mut Transaction| {
            edit(room);
            Ok(())
        };
        Self { video, messages, remove_through: 0, makes_room: true, edit: Box::new(edit) }
    }

    pub fn removing(video: VideoId, through: Cursor) -> Self {
        Self { remove_through: through, ..Self::amending(video, |_| {}) }
    }

    /// Changes the record of a room, if that is still there.
    pub fn amending(video: VideoId, edit: impl Fn(&mut RoomRecord) + Send + 'static) -> Self {
        let edit = move |room: &mut RoomRecord| {
            if !room.deleted {
                edit(room);
            }
        };
        Self { makes_room: false, ..Self::new(video, Vec::new(), edit) }
    }

    /// Roughly the memory that it takes, and never zero.
    pub fn size(&self) -> usize {
        let size = |message: &Message| {
            2 * size_of::<Message>() + 2 * message.message.len() + message.raw.as_ref().map_or(0, |raw| raw.get().len())
        };
        size_of::<Self>() + self.messages.iter().map(size).sum::<usize>()
    }

    /// Adds a change to other rows to the same transaction.
    pub fn with(self, also: impl Fn(&mut Transaction) -> Result<(), StoreError> + Send + 'static) -> Self {
        let edit = self.edit;
        Self {
            edit: Box::new(move |room, transaction| edit(room, transaction).and_then(|()| also(transaction))),
            ..self
        }
    }
}

impl From<Change> for Append {
    fn from(mut change: Change) -> Self {
        let messages = std::mem::take(&mut change.messages);
        let Change { video, remove_through, makes_room, .. } = change;
        let count = messages.len() as u64;
        let edit = move |room: &mut RoomRecord, transaction: &mut Transaction| {
            change.edit(room, room.head.saturating_sub(count));
            change.rows.iter().try_for_each(|row| transaction.change_row(row))
        };
        Self { video, messages, remove_through, makes_room, edit: Box::new(edit) }
    }
}

/// Messages that are on the disk. Only the writer can make one, and a room can publish nothing else.
pub struct Appended {
    messages: Vec<Message>,
    room: RoomRecord,
    pub(super) changes_directory: bool,
}

impl Appended {
    /// The last of them has the room's head as its cursor.
    pub fn into_parts(self) -> (Vec<Message>, RoomRecord) {
        (self.messages, self.room)
    }
}

pub struct AppendJob<Done> {
    append: Append,
    stats: Stats,
    done: Done,
    applied: Option<Applied>,
}

struct Applied {
    head_before: Cursor,
    changes_directory: bool,
    stored: Vec<bool>,
    room: RoomRecord,
}

impl<Done> AppendJob<Done> {
    pub fn new(append: Append, stats: Stats, done: Done) -> Self {
        Self { append, stats, done, applied: None }
    }
}

impl<Done: FnOnce(Result<Appended, StoreError>) + Send> Job for AppendJob<Done> {
    fn apply(&mut self, transaction: &mut Transaction) -> Result<(), StoreError> {
        let Append { video, messages, remove_through, makes_room, edit } = &self.append;
        let mut room = transaction.room(*video)?;
        let (head_before, entry_before) = (room.head, Entry::of(*video, &room));
        if *makes_room {
            transaction.revive(&mut room);
        }
        transaction.remove(*video, &mut room, *remove_through)?;
        let stored = transaction.append(*video, &mut room, messages)?;
        edit(&mut room, transaction)?;
        transaction.put_room(*video, &room)?;
        let changes_directory = entry_before != Entry::of(*video, &room);
        self.applied = Some(Applied { head_before, changes_directory, stored, room });
        Ok(())
    }

    fn finish(self: Box<Self>, outcome: Result<(), StoreError>) {
        let Self { append: Append { mut messages, .. }, stats, done, applied } = *self;
        done(outcome.and(applied.ok_or(StoreError::Closed)).map(
            |Applied { stored, room, changes_directory, .. }| {
                let mut stored = stored.into_iter();
                messages.retain(|_| stored.next() == Some(true));
                let count = |wanted| messages.iter().filter(|message| message.r#type == wanted).count() as u64;
                stats.messages.inc_by(messages.len() as u64);
                stats.unknown.inc_by(count(MessageType::Unknown));
                stats.gaps.inc_by(count(MessageType::Gap));
                Appended { messages, room, changes_directory }
            },
        ));
    }

    fn is_patient(&self) -> bool {
        true
    }

    fn applied_after(&self) -> Option<(VideoId, Cursor)> {
        self.applied.as_ref().map(|applied| (self.append.video, applied.head_before))
    }
}

pub struct EditJob<F, T> {
    edit: F,
    output: Option<T>,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<F, T> EditJob<F, T> {
    pub fn new(edit: F, reply: oneshot::Sender<Result<T, StoreError>>) -> Self {
        Self { edit, output: None, reply }
    }
}

impl<F: Fn(&mut Transaction) -> Result<T, StoreError> + Send, T: Send> Job for EditJob<F, T> {
    fn apply(&mut self, transaction: &mut Transaction) -> Result<(), StoreError> {
        self.output = Some((self.edit)(transaction)?);
        Ok(())
    }

    fn finish(self: Box<Self>, outcome: Result<(), StoreError>) {
        let _ = self.reply.send(outcome.and(self.output.ok_or(StoreError::Closed)));
    }
}
