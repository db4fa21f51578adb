//! Knows all of a room's messages by hash, and lets through only what it lacks. Imports and repairs go through it.

use foldhash::{HashMap, HashSet, HashSetExt};

use crate::{
    model::{Error, ErrorCode, Message, MessageType, Timestamp, VideoId, hash},
    store::{Log, Record, RoomRecord},
};

/// Each takes 10 to 20 bytes, and twice that when filling. The busiest recorded streams have a few million.
const MOST_MESSAGES: usize = 25_000_000;

pub struct RoomDedup {
    ids: HashSet<u64>,
    /// When a live recording is filled from another source, in which ids may differ.
    filling: Option<Likenesses>,
}

#[derive(Default)]
struct Likenesses {
    /// By author, time and text.
    timed: HashSet<u64>,
    /// What has no time can only be counted.
    untimed: HashMap<u64, u32>,
    removed_until: Option<Timestamp>,
}

impl RoomDedup {
    /// Nothing else may append to the room meanwhile.
    pub async fn load(log: &dyn Log, video: VideoId, record: &RoomRecord, is_filling: bool) -> Result<Self, Error> {
        let held =
            usize::try_from(record.totals.messages).ok().filter(|held| *held <= MOST_MESSAGES).ok_or_else(too_large)?;
        let filling = is_filling.then(|| Likenesses { removed_until: record.removed_until, ..Likenesses::default() });
        let mut room_dedup = Self { ids: HashSet::with_capacity(held), filling };
        let remember = |stored: Record| {
            room_dedup.ids.insert(id_key(stored.r#type, stored.id, stored.flags()?.replaces.then_some(stored.text)));
            if let Some(known) = &mut room_dedup.filling {
                let author = stored.author_id.unwrap_or(stored.author);
                let likeness = likeness(stored.r#type, author, stored.timestamp, stored.text);
                match stored.r#type.is_timed() {
                    true => drop(known.timed.insert(likeness)),
                    false => *known.untimed.entry(likeness).or_default() += 1,
                }
            }
            Ok(())
        };
        log.for_each(video, record.removed + 1..=record.head, remember).await?;
        Ok(room_dedup)
    }

    /// Keeps the messages that the room lacks. Those that fill a live recording are marked `recovered`.
    pub fn retain_new(&mut self, messages: &mut Vec<Message>) -> Result<(), Error> {
        if self.ids.len() + messages.len() > MOST_MESSAGES {
            return Err(too_large());
        }
        messages.retain_mut(|message| {
            let id = id_key(message.r#type, &message.id, message.replaces.then_some(&message.message));
            let is_new = match &mut self.filling {
                None => true,
                Some(known) => {
                    message.recovered = true;
                    !known.holds(message) && has_its_target(&self.ids, message)
                }
            };
            is_new && self.ids.insert(id)
        });
        Ok(())
    }
}

impl Likenesses {
    fn holds(&mut self, message: &Message) -> bool {
        let author = message.author_id.as_deref().unwrap_or(&message.author);
        let likeness = likeness(message.r#type, author, message.timestamp, &message.message);
        match message.r#type {
            // These say how things stood at one moment. Appended later they would be wrong, and they have no id.
            MessageType::Ban | MessageType::Poll | MessageType::Gap => true,
            MessageType::Delete | MessageType::Unpin => false,
            timed if timed.is_timed() => {
                self.timed.contains(&likeness) || Some(message.timestamp) <= self.removed_until
            }
            _ => self.untimed.get_mut(&likeness).filter(|count| **count > 0).map(|count| *count -= 1).is_some(),
        }
    }
}

/// A removal that names an id of the other source would be stored twice, and remove nothing.
fn has_its_target(ids: &HashSet<u64>, message: &Message) -> bool {
    let is_removal = matches!(message.r#type, MessageType::Delete | MessageType::Unpin);
    let is_stored =
        |id| MessageType::NAMED.iter().any(|(message_type, _)| ids.contains(&id_key(*message_type, id, None)));
    !is_removal || message.target_id.as_deref().is_some_and(is_stored)
}

/// A replacement shares its id, and differs by its text.
fn id_key(message_type: MessageType, id: &str, replacement: Option<&str>) -> u64 {
    hash((message_type, id, replacement))
}

fn likeness(message_type: MessageType, author: &str, time: Timestamp, text: &str) -> u64 {
    hash((message_type, author, message_type.is_timed().then_some(time), text))
}

fn too_large() -> Error {
    Error::new(ErrorCode::TooLarge, format!("Import and repair work on rooms of up to {MOST_MESSAGES} messages."))
}
