//! YouTube's answers to the world as it is at each moment, and a note of every request.

use std::{collections::BTreeMap, ops::Range, sync::Mutex, time::Duration};

use async_trait::async_trait;
use chatspool::{
    model::{Airtime, Catalogue, ChannelId, ChannelRef, Listed, Listing, Message, VideoId},
    youtube::{
        CataloguePage, CatalogueVideo, Chat, ChatAnswer, ChatRequest, Closed, Event, Fault, Next, Phase, Requester,
        Source, Surface, Upstream, Video,
    },
};

use crate::world::{Stream, Trouble, World, channel_id, now, timestamp, video_id};

const LATENCY: Duration = Duration::from_millis(120);
const REACH_SECONDS: f64 = 10.0;
const BACKLOG: usize = 75;
const REPLAY_PAGE: usize = 100;
const CATALOGUE_PAGE: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asked {
    Lookup(usize),
    Page(usize),
    Chat(usize),
    Replay(usize),
    Handle(usize),
    Channel(usize),
    Premieres(usize),
    Player(usize),
    Catalogue(usize),
}

pub struct YouTube {
    pub world: World,
    by_channel: BTreeMap<usize, Vec<usize>>,
    pub requests: Mutex<Vec<(f64, Asked)>>,
    /// When a 429 told the server to ask nothing.
    pub pauses: Mutex<Vec<Range<f64>>>,
}

impl YouTube {
    pub fn new(world: World) -> Self {
        let mut by_channel = BTreeMap::<usize, Vec<usize>>::new();
        for (number, stream) in world.streams.iter().enumerate() {
            by_channel.entry(stream.channel).or_default().push(number);
        }
        Self { world, by_channel, requests: Mutex::default(), pauses: Mutex::default() }
    }

    /// When this was asked.
    pub fn times(&self, wanted: Asked) -> Vec<f64> {
        let requests = self.requests.lock().unwrap();
        requests.iter().filter(|(_, asked)| *asked == wanted).map(|(time, _)| *time).collect()
    }

    async fn answer<T>(&self, requester: &Requester, asked: Asked, answer: impl FnOnce(f64) -> T) -> Result<T, Fault> {
        let surface = if matches!(asked, Asked::Page(_)) { Surface::Page } else { Surface::Api };
        let exchange = async {
            let time = now();
            self.requests.lock().unwrap().push((time, asked));
            let outcome = self.fault(asked, time).map_or_else(|| Ok(answer(time)), Err);
            tokio::time::sleep(LATENCY).await;
            outcome
        };
        requester.send(surface, exchange).await
    }

    fn fault(&self, asked: Asked, time: f64) -> Option<Fault> {
        let troubles = self.world.troubles.iter().filter(|(span, _)| span.contains(&time));
        troubles.into_iter().find_map(|(_, trouble)| match (*trouble, asked) {
            (Trouble::PagesTooManyRequests, Asked::Page(_)) => Some(Fault::RateLimited(Duration::from_secs(60))),
            (Trouble::TooManyRequests(seconds), asked) if !matches!(asked, Asked::Page(_)) => {
                let answered = time + LATENCY.as_secs_f64();
                self.pauses.lock().unwrap().push(answered + 0.01..answered + seconds as f64);
                Some(Fault::RateLimited(Duration::from_secs(seconds)))
            }
            (Trouble::Outage, _)
            | (Trouble::LookupsFail, Asked::Lookup(_))
            | (Trouble::ChannelsFail, Asked::Channel(_)) => Some(Fault::Failed("HTTP 503".into())),
            (Trouble::LaterPagesFail(400), Asked::Catalogue(_)) => Some(Fault::Refused(400)),
            (Trouble::LaterPagesFail(status), Asked::Catalogue(_)) => Some(Fault::Failed(format!("HTTP {status}"))),
            (Trouble::Panic, Asked::Chat(0)) => panic!("on purpose, in the first room"),
            _ => None,
        })
    }

    fn describe(&self, number: usize, by: Surface, time: f64) -> Video {
        let stream = &self.world.streams[number];
        let reload = format!("reload {number}");
        let chat = match () {
            () if time < stream.opens => Chat::Closed(Closed::NotFound),
            () if by == Surface::Api && self.world.has(Trouble::NotFound, time) => Chat::Closed(Closed::NotFound),
            () if self.world.has(Trouble::ChatsOff, time) => Chat::Closed(Closed::Disabled),
            () if time < stream.on_air.start || self.world.has(Trouble::LookupsLag, time) => Chat::Upcoming(reload),
            () if time < stream.on_air.end => Chat::Live(reload),
            () => match stream.replay_from {
                Some(from) if time >= from => Chat::Replay(format!("page {number} 0")),
                Some(_) => Chat::Closed(Closed::Processing),
                None => Chat::Closed(Closed::NoReplay),
            },
        };
        let phase = match () {
            () if time < stream.on_air.start => Phase::Upcoming,
            () if time < stream.on_air.end => Phase::Live,
            () => Phase::Over,
        };
        Video {
            chat,
            phase: Some(phase),
            id: Some(video_id(number)),
            title: None,
            channel: None,
            channel_id: Some(channel_id(stream.channel)),
            starts_at: stream.starts_at(),
            airtime: Airtime::default(),
            visitor_data: None,
        }
    }

    /// A polling token has the number of messages that it has passed, and the second at which its chain began.
    fn live(&self, number: usize, position: Option<(usize, usize)>, time: f64) -> ChatAnswer {
        let stream = &self.world.streams[number];
        let end = stream.said_by(time);
        let (after, began) = position.unwrap_or((end, time as usize));
        let is_deaf = stream.deaf_at.is_some_and(|deaf_at| (began as f64) < deaf_at.floor() && deaf_at <= time);
        let shown = match position {
            _ if self.world.has(Trouble::ChatsOff, time) => return ChatAnswer::default(),
            _ if is_deaf || (stream.never_says_over && time >= stream.on_air.end && after == end) => 0..0,
            _ if time >= stream.on_air.end && after == end => return ChatAnswer::default(),
            None => end.saturating_sub(BACKLOG)..end,
            Some(_) => after.max(stream.said_by(time - REACH_SECONDS)).max(end.saturating_sub(self.world.reach))..end,
        };
        let next = Next::Continue(format!("poll {number} {end} {began}"));
        ChatAnswer { events: events(stream, shown, false), next, ..ChatAnswer::default() }
    }

    /// A replay lacks the waiting room.
    fn replay(&self, number: usize, after: usize) -> ChatAnswer {
        let stream = &self.world.streams[number];
        let start = after.max(stream.said_by(stream.on_air.start));
        let end = (start + REPLAY_PAGE).min(stream.said.len());
        let token = format!("page {number} {end}");
        let next = if start == end { Next::SeekOnly(token) } else { Next::Continue(token) };
        ChatAnswer { events: events(stream, start..end, true), next, ..ChatAnswer::default() }
    }

    fn listing(&self, channel: usize, time: f64) -> Listing {
        let mut streams = Vec::new();
        let mut over = Vec::new();
        for &number in self.by_channel.get(&channel).into_iter().flatten().rev() {
            let stream @ Stream { opens, on_air, .. } = &self.world.streams[number];
            let listed = || Listed {
                video: video_id(number),
                live: on_air.contains(&time),
                starts_at: stream.starts_at(),
                title: None,
                members_only: false,
                over_for: None,
            };
            if time >= on_air.end {
                over.push(listed());
            } else if (*opens..stream.listed_until).contains(&time) {
                streams.push(listed());
            }
        }
        Listing { streams, over: Some(over), ..Listing::default() }
    }
}

fn events(stream: &Stream, indexes: Range<usize>, is_replay: bool) -> Vec<Event> {
    let event = |index: usize| {
        let time = stream.said[index];
        let offset_ms = is_replay.then_some(((time - stream.on_air.start) * 1000.0) as u64);
        let id = index.to_string();
        let message = Message { message: id.clone(), id, timestamp: timestamp(time), offset_ms, ..Message::default() };
        Event { message, source: Source::Item }
    };
    indexes.map(event).collect()
}

fn number_in(name: &str) -> usize {
    name.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().unwrap()
}

#[async_trait]
impl Upstream for YouTube {
    async fn video(&self, requester: &Requester, video: VideoId, by: Surface, _: Option<&str>) -> Result<Video, Fault> {
        let number = number_in(video.as_str());
        let asked = if by == Surface::Api { Asked::Lookup(number) } else { Asked::Page(number) };
        self.answer(requester, asked, |time| self.describe(number, by, time)).await
    }

    async fn chat(
        &self,
        requester: &Requester,
        request: ChatRequest<'_>,
        _: Option<&str>,
    ) -> Result<ChatAnswer, Fault> {
        let (ChatRequest::Live(token) | ChatRequest::Replay(token) | ChatRequest::ReplayStart(token)) = request else {
            return Err(Fault::Refused(404));
        };
        let numbers: Vec<usize> = token.split(' ').skip(1).map(|number| number.parse().unwrap()).collect();
        match (request, &numbers[..]) {
            (ChatRequest::Live(_), &[number]) => {
                self.answer(requester, Asked::Chat(number), |time| self.live(number, None, time)).await
            }
            (ChatRequest::Live(_), &[number, after, began]) => {
                self.answer(requester, Asked::Chat(number), |time| self.live(number, Some((after, began)), time)).await
            }
            (ChatRequest::Replay(_) | ChatRequest::ReplayStart(_), &[number, after]) => {
                self.answer(requester, Asked::Replay(number), |_| self.replay(number, after)).await
            }
            _ => panic!("{token:?} was sent to the wrong endpoint"),
        }
    }

    async fn streams(
        &self,
        requester: &Requester,
        channel: &ChannelRef,
    ) -> Result<Option<(ChannelId, Listing)>, Fault> {
        let number = match channel {
            ChannelRef::Id(id) => number_in(id.as_str()),
            ChannelRef::Name(name) => {
                self.answer(requester, Asked::Handle(number_in(name)), |_| number_in(name)).await?
            }
        };
        let mut listing = self.answer(requester, Asked::Channel(number), |time| self.listing(number, time)).await?;
        listing.over.iter_mut().for_each(|over| over.truncate(CATALOGUE_PAGE));
        Ok(Some((channel_id(number), listing)))
    }

    async fn premieres(&self, requester: &Requester, channel: ChannelId) -> Result<Vec<Listed>, Fault> {
        self.answer(requester, Asked::Premieres(number_in(channel.as_str())), |_| Vec::new()).await
    }

    async fn airtime(&self, requester: &Requester, video: VideoId) -> Result<Airtime, Fault> {
        let number = number_in(video.as_str());
        let on_air = &self.world.streams[number].on_air;
        let answer = |time| {
            let known =
                |moment| (moment <= time && !self.world.has(Trouble::BotCheck, time)).then(|| timestamp(moment));
            Airtime { started_at: known(on_air.start), ended_at: known(on_air.end) }
        };
        self.answer(requester, Asked::Player(number), answer).await
    }

    async fn catalogue(
        &self,
        requester: &Requester,
        of: &Catalogue,
        token: Option<&str>,
    ) -> Result<Option<CataloguePage>, Fault> {
        let channel = number_in(&of.to_string());
        let start = token.map_or(0, number_in);
        let answer = |time| {
            let over = self.listing(channel, time).over.unwrap_or_default();
            let item = |listed: &Listed| CatalogueVideo { video: listed.video, is_over: true, age: None };
            let videos = over.iter().skip(start).take(CATALOGUE_PAGE).map(item).collect();
            let next = Some(start + CATALOGUE_PAGE).filter(|next| *next < over.len());
            Some(CataloguePage { title: None, videos, next: next.map(|next| next.to_string()) })
        };
        self.answer(requester, Asked::Catalogue(channel), answer).await
    }
}
