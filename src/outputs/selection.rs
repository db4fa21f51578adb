//! Which rooms, and which of their events, an output sends.

use std::{collections::HashSet, sync::OnceLock};

use parking_lot::Mutex;

use super::destination::Destination;
use crate::{
    demand::{Demand, OutputDemand},
    model::{ChannelId, ChannelRef, Error, Message, MessageType, Target, VideoId},
    store::{Filter, OutputRow, RoomRecord, RoomSummary},
};

pub const LIVE: &str = "live";
pub const ENDED: &str = "ended";

pub struct Selection {
    pub live: bool,
    pub ended: bool,
    /// Those that were asked for. The filter lets `gap` pass besides.
    types: Vec<MessageType>,
    pub filter: Filter,
    pub is_for_people: bool,
    videos: Vec<VideoId>,
    /// Each gets its id once YouTube has confirmed it.
    channels: Vec<(ChannelRef, OnceLock<ChannelId>)>,
    /// A viewer can open a stream of one of these before its follow finds it, and it is the owner's from its start.
    followed: Mutex<HashSet<ChannelId>>,
}

impl Selection {
    pub fn new(row: &OutputRow, destination: &Destination) -> Result<Self, Error> {
        let type_names: Vec<_> =
            row.events.iter().map(String::as_str).filter(|name| ![LIVE, ENDED].contains(name)).collect();
        let types: Vec<_> = type_names.iter().map(|name| message_type(name)).collect::<Result<_, _>>()?;
        let mut filter = Filter::new(row.author.as_deref(), row.q.iter().map(String::as_str))?.keeping_gaps();
        filter.roles = row.roles.join(",").parse()?;
        filter.types = type_names.join(",").parse()?;
        filter.recovered = Some(false);
        if types.is_empty() && filter.is_search() {
            return Err(Error::invalid(
                "`q`, `author` and `roles` filter messages, but `events` names no type of message.",
            ));
        }

        let mut videos = Vec::new();
        let mut channels = Vec::new();
        for target in &row.targets {
            match target.parse()? {
                Target::Video(video) => videos.push(video),
                Target::Channel(ChannelRef::Id(id)) => channels.push((ChannelRef::Id(id), id.into())),
                Target::Channel(channel) => channels.push((channel, OnceLock::new())),
            }
        }
        // A broker keeps whether a channel is live, whichever events it is sent.
        let wants = |name| matches!(destination, Destination::Mqtt(_)) || row.events.iter().any(|event| event == name);
        let is_for_people = destination.is_for_people();
        Ok(Self {
            live: wants(LIVE),
            ended: wants(ENDED),
            types,
            filter,
            is_for_people,
            videos,
            channels,
            followed: Mutex::default(),
        })
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let channels = self.channels.iter().map(|(channel, _)| Target::Channel(channel.clone()));
        self.videos.iter().copied().map(Target::Video).chain(channels)
    }

    pub fn videos(&self) -> &[VideoId] {
        &self.videos
    }

    pub async fn resolve_channels(&self, demand: &dyn Demand) -> Result<(), Error> {
        for (channel, id) in self.channels.iter().filter(|(_, id)| id.get().is_none()) {
            if let Some(known) = demand.known_channel(channel).await? {
                id.get_or_init(|| known);
            }
        }
        Ok(())
    }

    pub fn note_follows(&self, demand: &dyn OutputDemand) {
        if !self.has_targets() {
            *self.followed.lock() = demand.followed_channels().into_iter().map(|(id, _)| id).collect();
        }
    }

    pub fn has_targets(&self) -> bool {
        !self.videos.is_empty() || !self.channels.is_empty()
    }

    pub fn names_channel(&self, channel: ChannelId) -> bool {
        self.channels.iter().any(|(_, id)| id.get() == Some(&channel))
    }

    /// Topics are often public, so a private room goes only to an output that names it or its channel.
    pub fn takes_room(&self, room: &RoomSummary) -> bool {
        match self.has_targets() {
            true => self.videos.contains(&room.video) || room.channel_id.is_some_and(|id| self.names_channel(id)),
            false if room.private => false,
            false => room.ever_owners || room.channel_id.is_some_and(|id| self.followed.lock().contains(&id)),
        }
    }

    pub fn takes_record(&self, video: VideoId, room: &RoomRecord) -> bool {
        self.takes_room(&RoomSummary::of(video, room, 0..=0))
    }

    pub fn takes_messages(&self) -> bool {
        !self.types.is_empty()
    }

    pub fn takes_message(&self, message: &Message) -> bool {
        self.takes_messages() && self.filter.matches_message(message) && (!self.is_for_people || self.is_news(message))
    }

    /// A program needs every correction and every gap. A person wants a combo's total, and a poll's result.
    fn is_news(&self, message: &Message) -> bool {
        match message.r#type {
            MessageType::Gap => self.types.contains(&MessageType::Gap),
            _ if !message.replaces => true,
            MessageType::Jewels => message.gift_count() > 1,
            _ => message.poll.as_ref().is_some_and(|poll| poll.closed),
        }
    }
}

fn message_type(name: &str) -> Result<MessageType, Error> {
    // An erased message is never sent.
    let known = MessageType::NAMED.iter().filter(|(known, _)| *known != MessageType::Erased);
    known.clone().find(|(_, known)| *known == name).map(|(found, _)| *found).ok_or_else(|| {
        let known: Vec<_> = [LIVE, ENDED].into_iter().chain(known.map(|(_, name)| *name)).collect();
        Error::invalid(format!("{name:?} is not an event. `events` takes any of: {}.", known.join(", ")))
    })
}
