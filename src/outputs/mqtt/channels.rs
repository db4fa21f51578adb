//! Which channels an output shows, and which of their streams are live.
//!
//! Events change that in their order. A survey adds what no event tells: a stream that was live before the output was
//! made, a channel that has not streamed yet, and a stream or a channel that nobody records any more.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    model::{ChannelId, Error, RoomState, Target, VideoId},
    outputs::{
        context::Context,
        event::{Event, Kind},
        selection::Selection,
        settings::Output,
    },
    store::{ChannelRow, OutputChannelsRow, RoomRecord, RowChange},
};

/// Long enough for a restart, so that a stream does not seem to end and begin again.
const UNRECORDED_FOR: Duration = Duration::from_secs(120);

pub async fn load(context: &Context, output: &Output) -> Result<Vec<ChannelRow>, Error> {
    let stored = context.log.row::<OutputChannelsRow>(&output.name).await?;
    Ok(stored.filter(|row| row.output == output.row.id).map(|row| row.channels).unwrap_or_default())
}

/// They change only as streams begin and end, so this can have a commit of its own.
pub async fn save(context: &Context, output: &Output, channels: Vec<ChannelRow>) {
    let row = OutputChannelsRow { output: output.row.id, channels };
    // A disk that fails has said so itself, and the next start's survey mends the row.
    let _ = context.log.change_rows(vec![RowChange::put(&output.name, &row)]).await;
}

pub fn apply(channels: &mut Vec<ChannelRow>, event: &Event) {
    let Some(channel) = of_room(channels, &event.room) else { return };
    match event.kind {
        Kind::Live => set_live(channel, event.video, &event.room),
        Kind::Ended => channel.live.retain(|(video, _)| *video != event.video),
        Kind::Message(..) | Kind::Missed(..) => {}
    }
}

#[derive(Default)]
pub struct Survey {
    unrecorded_since: HashMap<VideoId, Instant>,
    unwatched_since: HashMap<ChannelId, Instant>,
}

impl Survey {
    pub async fn run(
        &mut self,
        context: &Context,
        selection: &Selection,
        channels: &mut Vec<ChannelRow>,
    ) -> Result<(), Error> {
        let Context { log, demand, merged, .. } = context;
        let mut named = Vec::new();
        for video in selection.videos() {
            named.extend(of_room(channels, &log.room(*video).await?).map(|channel| channel.id));
        }
        let is_shown = |id| !selection.has_targets() || selection.names_channel(id) || named.contains(&id);
        channels.retain(|channel| is_shown(channel.id));
        let mut watched: HashSet<_> = named.iter().copied().collect();
        for (id, name) in demand.followed_channels() {
            watched.insert(id);
            // Home Assistant names entities for good when it first sees them, so a channel waits for its name.
            if name.is_some() && is_shown(id) {
                find_or_add(channels, id, name);
            }
        }

        let state = |video| demand.activity(video).unwrap_or_default().status.state;
        let is_recorded = |video| !matches!(state(video), RoomState::Idle | RoomState::Ended);
        let followed = demand.followed();
        let mut unrecorded_since = HashMap::new();
        for channel in channels.iter_mut() {
            for (video, _) in channel.live.clone() {
                let room = log.room(video).await?;
                let since = self.unrecorded_since.get(&video).copied().unwrap_or_else(Instant::now);
                if !is_recorded(video) && !followed.contains(&Target::Video(video)) {
                    unrecorded_since.insert(video, since);
                }
                if room.live_is_over
                    || since.elapsed() >= UNRECORDED_FOR
                    || !(room.deleted || selection.takes_record(video, &room))
                {
                    channel.live.retain(|(other, _)| *other != video);
                }
            }
        }
        self.unrecorded_since = unrecorded_since;

        let rooms = merged.rooms(|room| selection.takes_room(room)).await?;
        watched.extend(rooms.iter().filter(|room| is_recorded(room.video)).filter_map(|room| room.channel_id));
        for video in rooms.into_iter().map(|room| room.video).filter(|video| state(*video) == RoomState::Live) {
            let room = log.room(video).await?;
            if room.was_live
                && !room.live_is_over
                && let Some(channel) = of_room(channels, &room)
            {
                set_live(channel, video, &room);
            }
        }
        add_unread_streams(context, selection, &followed, channels).await?;

        let now = Instant::now();
        // YouTube may not have confirmed a followed channel since the start, as in an outage or with many follows.
        if self.unwatched_since.values().any(|since| now - *since >= UNRECORDED_FOR) {
            for target in &followed {
                if let Target::Channel(channel) = target {
                    watched.extend(demand.known_channel(channel).await?);
                }
            }
        }
        self.drop_unwatched(channels, now, |id| watched.contains(&id) || selection.names_channel(id));
        Ok(())
    }

    /// Nothing checks such a channel, so it would say for ever that it is not live.
    fn drop_unwatched(&mut self, channels: &mut Vec<ChannelRow>, now: Instant, is_watched: impl Fn(ChannelId) -> bool) {
        let earlier = std::mem::take(&mut self.unwatched_since);
        channels.retain(|channel| {
            if is_watched(channel.id) || !channel.live.is_empty() {
                return true;
            }
            let since = earlier.get(&channel.id).copied().unwrap_or(now);
            self.unwatched_since.insert(channel.id, since);
            now - since < UNRECORDED_FOR
        });
    }
}

async fn add_unread_streams(
    context: &Context,
    selection: &Selection,
    followed: &[Target],
    channels: &mut Vec<ChannelRow>,
) -> Result<(), Error> {
    for target in followed {
        let Target::Video(video) = *target else { continue };
        let room = context.log.room(video).await?;
        if room.is_on_air_unread()
            && selection.takes_record(video, &room)
            && let Some(channel) = of_room(channels, &room)
        {
            set_live(channel, video, &room);
        }
    }
    Ok(())
}

fn of_room<'a>(channels: &'a mut Vec<ChannelRow>, room: &RoomRecord) -> Option<&'a mut ChannelRow> {
    Some(find_or_add(channels, room.channel_id?, room.channel.clone()))
}

fn find_or_add(channels: &mut Vec<ChannelRow>, id: ChannelId, name: Option<String>) -> &mut ChannelRow {
    let place = channels.iter().position(|channel| channel.id == id).unwrap_or_else(|| {
        channels.push(ChannelRow { id, name: name.unwrap_or_else(|| id.to_string()), live: Vec::new() });
        channels.len() - 1
    });
    &mut channels[place]
}

fn set_live(channel: &mut ChannelRow, video: VideoId, room: &RoomRecord) {
    match channel.live.iter_mut().find(|(other, _)| *other == video) {
        Some((_, title)) => title.clone_from(&room.title),
        None => channel.live.push((video, room.title.clone())),
    }
}
