//! Publishes an output's events, and keeps its retained topics true.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::{
    channels::{self, Survey},
    connection::{Connection, Publish},
    discovery,
    topics::{OFFLINE, ONLINE, Topics},
};
use crate::{
    outputs::{
        context::Context,
        destination::Broker,
        event::{Event, link},
        failure::Failure,
        progress::Progress,
        settings::Output,
        sink::{Sent, Sink},
    },
    store::{ChannelRow, OutputRow},
};

/// Surveys are close together at first, while channels are being checked and rooms taken up.
const FIRST_SURVEY_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_SURVEY_PAUSE: Duration = Duration::from_secs(10);

pub struct Mqtt {
    context: Context,
    output: Arc<Output>,
    broker: Broker,
    /// As they are stored, once they have been read.
    channels: Option<Vec<ChannelRow>>,
    session: Option<Session>,
    /// Why the last session ended, until that has been reported.
    loss: Option<Failure>,
    survey: Survey,
    survey_pause: Duration,
    next_survey: Instant,
}

struct Session {
    connection: Connection,
    /// A broker may have lost its retained messages while it was away, so each session publishes them all.
    shown: Option<Vec<ChannelRow>>,
    payloads: HashMap<String, String>,
}

impl Mqtt {
    pub fn new(context: Context, output: Arc<Output>, broker: Broker) -> Self {
        Self {
            context,
            output,
            broker,
            channels: None,
            session: None,
            loss: None,
            survey: Survey::default(),
            survey_pause: FIRST_SURVEY_PAUSE,
            next_survey: Instant::now(),
        }
    }

    async fn channels(&mut self) -> Result<Vec<ChannelRow>, Failure> {
        match &self.channels {
            Some(channels) => Ok(channels.clone()),
            None => Ok(self.channels.insert(channels::load(&self.context, &self.output).await?).clone()),
        }
    }

    /// Makes the retained topics say this, and connects first if need be.
    async fn show(&mut self, channels: &[ChannelRow]) -> Result<&mut Session, Failure> {
        // Reporting it brings a back-off, or a broker that drops every client would be called in a tight loop.
        self.loss.take().map_or(Ok(()), Err)?;
        if self.channels.as_deref() != Some(channels) {
            channels::save(&self.context, &self.output, channels.into()).await;
            self.channels = Some(channels.into());
        }
        let topics = Topics(&self.broker.prefix);
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                let will = Some((topics.status(), OFFLINE));
                let connection = Connection::open(&self.broker, self.output.row.id, will).await?;
                Session { connection, shown: None, payloads: HashMap::new() }
            }
        };
        if session.shown.as_deref() != Some(channels) {
            let wanted = channels.iter().flat_map(|channel| retained(topics, channel, &self.output.row.events));
            let published = std::mem::take(&mut session.payloads);
            let mut changed = Vec::new();
            for (topic, payload) in wanted.chain([(topics.status(), ONLINE.into())]) {
                session.payloads.insert(topic.clone(), payload.clone());
                if published.get(&topic) != Some(&payload) {
                    changed.push(Publish { topic, payload, is_retained: true });
                }
            }
            session.connection.publish(changed).await.map_err(|(_, failure)| failure)?;
            session.shown = Some(channels.into());
        }
        Ok(self.session.insert(session))
    }

    /// It comes before they are forgotten, so that neither a crash nor an outage leaves a device behind.
    async fn clear_dropped(&self, before: &[ChannelRow], after: &[ChannelRow]) -> Result<(), Failure> {
        let is_dropped = |channel: &&ChannelRow| after.iter().all(|kept| kept.id != channel.id);
        let cleared: Vec<_> = clearing(Topics(&self.broker.prefix), before.iter().filter(is_dropped)).collect();
        if cleared.is_empty() { Ok(()) } else { publish_once(&self.broker, cleared).await }
    }

    async fn publish_of(&self, event: &Event) -> Result<Publish, Failure> {
        let mut payload = match event.message() {
            Some(message) => json!(message),
            None => event.room_json(&self.context).await?,
        };
        // Home Assistant's name for it.
        payload["event_type"] = event.name().into();
        let topics = Topics(&self.broker.prefix);
        let topic = match event.room.channel_id {
            Some(channel) => topics.events(channel, event.name()),
            None => topics.events(event.video, event.name()),
        };
        Ok(Publish { topic, payload: payload.to_string(), is_retained: false })
    }
}

#[async_trait]
impl Sink for Mqtt {
    async fn send(&mut self, events: &[Event], _: &mut Progress) -> Result<Sent, Failure> {
        let mut channels = self.channels().await?;
        let mut publishes = Vec::new();
        for event in events {
            channels::apply(&mut channels, event);
            if event.message().is_some() || self.output.row.events.iter().any(|name| name == event.name()) {
                publishes.push(self.publish_of(event).await?);
            }
        }
        let session = self.show(&channels).await?;
        let Err((acknowledged, failure)) = session.connection.publish(publishes).await else {
            return Ok(Sent::Events(events.len()));
        };
        self.session = None;
        if acknowledged == 0 {
            return Err(failure);
        }
        self.loss = Some(failure);
        Ok(Sent::Events(acknowledged))
    }

    async fn caught_up(&mut self) -> Result<(), Failure> {
        let mut channels = self.channels().await?;
        if self.next_survey <= Instant::now() {
            let before = channels.clone();
            self.survey.run(&self.context, &self.output.selection, &mut channels).await?;
            self.clear_dropped(&before, &channels).await?;
            self.next_survey = Instant::now() + self.survey_pause;
            self.survey_pause = (self.survey_pause * 2).min(LONGEST_SURVEY_PAUSE);
        }
        self.show(&channels).await.map(drop)
    }

    async fn needs_attention(&mut self) {
        let Some(session) = &mut self.session else { return };
        tokio::select! {
            () = sleep_until(self.next_survey) => {}
            loss = session.connection.lost() => {
                self.loss = Some(loss);
                self.session = None;
            }
        }
    }

    async fn test(&mut self) -> Result<(), Failure> {
        let payload = json!({ "name": self.output.name }).to_string();
        let topic = Topics(&self.broker.prefix).test();
        publish_once(&self.broker, vec![Publish { topic, payload, is_retained: false }]).await
    }

    async fn close(&mut self) {
        let Some(Session { mut connection, .. }) = self.session.take() else { return };
        // Another node may have removed or moved the output, and cleared its topics already.
        let stored = self.context.log.row::<OutputRow>(&self.output.name).await;
        let is_gone = stored.is_ok_and(|row| row.is_none_or(|row| row.url != self.output.row.url));
        let topic = Topics(&self.broker.prefix).status();
        let status = if is_gone { clear(topic) } else { Publish { topic, payload: OFFLINE.into(), is_retained: true } };
        if connection.publish(vec![status]).await.is_ok() {
            connection.close().await;
        }
    }
}

/// Whether a change of settings would leave devices or entities behind that nothing keeps true any more.
pub fn leaves_topics(old: &OutputRow, new: &OutputRow) -> bool {
    let loses = |old: &[String], new: &[String]| old.iter().any(|item| !new.contains(item));
    let loses_targets = !new.targets.is_empty() && (old.targets.is_empty() || loses(&old.targets, &new.targets));
    old.url != new.url || loses(&old.events, &new.events) || loses_targets
}

/// Clears an output's retained topics, which also removes its devices from Home Assistant.
pub async fn withdraw(context: &Context, output: &Output, broker: &Broker) -> Result<(), Failure> {
    let channels = channels::load(context, output).await?;
    let topics = Topics(&broker.prefix);
    publish_once(broker, clearing(topics, channels.iter()).chain([clear(topics.status())]).collect()).await
}

fn clearing<'a>(topics: Topics, channels: impl Iterator<Item = &'a ChannelRow>) -> impl Iterator<Item = Publish> {
    channels.flat_map(move |channel| retained(topics, channel, &[])).map(|(topic, _)| clear(topic))
}

fn clear(topic: String) -> Publish {
    Publish { topic, payload: String::new(), is_retained: true }
}

/// On a connection of its own, which has no will and does not displace the output's.
async fn publish_once(broker: &Broker, publishes: Vec<Publish>) -> Result<(), Failure> {
    let mut connection = Connection::open(broker, fastrand::u64(..), None).await?;
    connection.publish(publishes).await.map_err(|(_, failure)| failure)?;
    connection.close().await;
    Ok(())
}

/// Each topic of a channel, with its payload. `live` is last, so that what it triggers finds the rest up to date.
fn retained(topics: Topics, channel: &ChannelRow, events: &[String]) -> [(String, String); 3] {
    [
        (topics.discovery(channel.id), discovery::config(topics, channel, events).to_string()),
        (topics.state(channel.id), state(channel).to_string()),
        (topics.live(channel.id), if channel.live.is_empty() { "OFF" } else { "ON" }.into()),
    ]
}

/// Of several streams, it shows the one that began last.
fn state(ChannelRow { id, name, live }: &ChannelRow) -> Value {
    let video = live.last().map(|(video, _)| *video);
    let title = live.last().and_then(|(_, title)| title.as_ref());
    json!({ "channelId": id, "channel": name, "live": video.is_some(), "videoId": video, "title": title, "url": video.map(link) })
}
