//! Takes a poller's first steps one at a time, and says of each what came of it.

mod scrub;

use std::{collections::BTreeSet, sync::Arc, time::SystemTime};

use serde::Serialize;
use serde_json::{Value, json};

pub use self::scrub::Scrubber;
use super::{
    Chat, ChatAnswer, ChatFetcher, Fault, Next, Upstream, YouTube,
    requester::{Requester, Unpaced},
    transport::Exchange,
};
use crate::model::{ChannelRef, Error, MessageType, VideoId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Cause {
    #[serde(rename = "network")]
    Network,
    #[serde(rename = "block")]
    Block,
    #[serde(rename = "consent wall")]
    ConsentWall,
    #[serde(rename = "format change")]
    FormatChange,
    #[serde(rename = "YouTube error")]
    YouTubeError,
    /// YouTube works, and has no chat to give for what was asked.
    #[serde(rename = "no chat")]
    NoChat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    pub step: &'static str,
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub detail: String,
}

pub struct Diagnosis {
    youtube: YouTube,
    pub findings: Vec<Finding>,
    exchanges: Vec<(&'static str, Exchange)>,
}

impl Diagnosis {
    pub fn new(youtube: YouTube) -> Self {
        youtube.take_transcript();
        Self { youtube, findings: Vec::new(), exchanges: Vec::new() }
    }

    /// Looks up a video that does not exist, which meets any wall or block and needs no stream to be on air.
    pub async fn reach(&mut self) -> Option<()> {
        let outcome = ChatFetcher::new(Arc::new(self.youtube.clone()), VideoId::exact("chatspool00")?)
            .look_up(&requester())
            .await;
        let advice = "YouTube answers. To try a chat too, name a video or channel.";
        self.step("lookup", outcome, |_| Ok(advice.into())).map(drop)
    }

    pub async fn channel(&mut self, channel: &ChannelRef) -> Option<()> {
        let outcome = self.youtube.streams(&requester(), channel).await;
        let (_, listing) = self.step("channel", outcome, |found| match found {
            Some((id, listing)) => Ok(format!("{id}; streams live or to come: {}", listing.streams.len())),
            None => Err("YouTube has no such channel.".into()),
        })??;
        let stream = listing.streams.iter().min_by_key(|stream| (stream.members_only, !stream.live))?;
        self.video(stream.video).await
    }

    /// It stops at the first step that fails.
    pub async fn video(&mut self, video: VideoId) -> Option<()> {
        let mut fetcher = ChatFetcher::new(Arc::new(self.youtube.clone()), video);
        let found = self.step("lookup", fetcher.look_up(&requester()).await, |found| {
            let kind = match found.chat {
                Chat::Live(_) => "is live",
                Chat::Upcoming(_) => "has a waiting room",
                Chat::Replay(_) => "has a replay",
                Chat::Closed(closed) => return Err(Error::from(closed).message),
            };
            Ok(format!("{video} {kind}: {}", found.title.as_deref().unwrap_or("no title")))
        })?;
        fetcher.replay = matches!(found.chat, Chat::Replay(_));
        let (Chat::Live(token) | Chat::Upcoming(token) | Chat::Replay(token)) = &found.chat else { return None };

        let first = match fetcher.open(&requester(), token).await {
            Ok(ChatAnswer { next: Next::SeekOnly(seek), events, .. }) if events.is_empty() => {
                fetcher.seek_start(&requester(), &seek).await
            }
            Ok(ChatAnswer { next: Next::Nothing, events, .. }) if events.is_empty() => {
                Err(Fault::Changed("the chat that the lookup found is empty, and has no next token"))
            }
            outcome => outcome,
        };
        let view = if fetcher.was_stuck_on_top_chat() { "Top chat" } else { "all chat" };
        let first = self.step("chat view", first, |answer| Ok(format!("{view}; messages: {}", answer.events.len())))?;
        if fetcher.was_stuck_on_top_chat() {
            self.warn(Cause::FormatChange, "The switch to all chat failed, so what YouTube rates as spam is hidden.");
        }
        self.warn_of_unknown_items(&first);

        // A short replay is whole in its first page.
        let (Next::Continue(token) | Next::Reload(token)) = &first.next else { return Some(()) };
        let outcome = fetcher.fetch(&requester(), token).await;
        let polled = self.step("poll", outcome, |answer| Ok(format!("new messages: {}", answer.events.len())))?;
        if polled.next == Next::Nothing && !fetcher.replay {
            self.warn(Cause::FormatChange, "There is no next token. Unless the stream has just ended, try again.");
        }
        self.warn_of_unknown_items(&polled);
        Some(())
    }

    /// This machine's time and YouTube's at one moment, if YouTube has told it.
    pub fn clocks(&self) -> Option<(SystemTime, SystemTime)> {
        self.exchanges.iter().find_map(|(_, exchange)| exchange.clocks)
    }

    /// Every answer, fit to be shown to strangers. Nothing of a request is kept but its path.
    pub fn answers(&self, scrubber: &mut Scrubber) -> Vec<Value> {
        let describe = |(step, Exchange { path, status, body, fault, .. }): &(&str, Exchange)| {
            let body = scrubber.scrub(&String::from_utf8_lossy(body));
            json!({
                "step": step,
                "path": scrubber.scrub(path),
                "status": status,
                "fault": fault.as_ref().map(|fault| scrubber.scrub(&fault.to_string())),
                "body": serde_json::from_str(&body).unwrap_or(Value::String(body)),
            })
        };
        self.exchanges.iter().map(describe).collect()
    }

    /// `describe` says what was found, or why that is no chat.
    fn step<T>(
        &mut self,
        step: &'static str,
        outcome: Result<T, Fault>,
        describe: impl FnOnce(&T) -> Result<String, String>,
    ) -> Option<T> {
        let exchanges = self.youtube.take_transcript();
        let (cause, detail) = match outcome.as_ref().map(describe) {
            Ok(Ok(detail)) => (None, detail),
            Ok(Err(why)) => (Some(Cause::NoChat), why),
            Err(fault) => (Some(cause(fault, &exchanges)), fault.to_string()),
        };
        let verdict = if cause.is_some() { Verdict::Failed } else { Verdict::Ok };
        self.findings.push(Finding { step, verdict, cause, detail });
        let first_fault = exchanges.iter().find_map(|exchange| Some((&exchange.path, exchange.fault.as_ref()?)));
        if let Some((path, fault)) = first_fault.filter(|_| verdict == Verdict::Ok) {
            self.warn(self::cause(fault, &exchanges), &format!("It took a retry or a fallback. At {path}: {fault}"));
        }
        self.exchanges.extend(exchanges.into_iter().map(|exchange| (step, exchange)));
        outcome.ok().filter(|_| verdict == Verdict::Ok)
    }

    fn warn_of_unknown_items(&mut self, answer: &ChatAnswer) {
        let messages = answer.events.iter().map(|event| &event.message);
        let unknown = messages.filter(|message| message.r#type == MessageType::Unknown);
        let kinds: BTreeSet<_> = unknown.map(|message| message.kind.as_deref().unwrap_or("unnamed")).collect();
        if !kinds.is_empty() {
            let kinds = Vec::from_iter(kinds).join(", ");
            self.warn(Cause::FormatChange, &format!("These would be stored as `unknown`: {kinds}."));
        }
    }

    /// About the last step.
    fn warn(&mut self, cause: Cause, detail: &str) {
        let step = self.findings.last().map_or("", |finding| finding.step);
        self.findings.push(Finding { step, verdict: Verdict::Warning, cause: Some(cause), detail: detail.into() });
    }
}

fn requester() -> Requester {
    Requester::new(Unpaced).with_deadline()
}

fn cause(fault: &Fault, exchanges: &[Exchange]) -> Cause {
    let told = || exchanges.iter().filter(|exchange| exchange.fault.as_ref() == Some(fault));
    match fault {
        Fault::RateLimited(_) | Fault::Forbidden | Fault::Captcha | Fault::Refused(401 | 451) => Cause::Block,
        Fault::Consent => Cause::ConsentWall,
        Fault::AgeRestrictedChannel | Fault::SignedOut => Cause::NoChat,
        // A 407 comes from a proxy.
        Fault::Timeout | Fault::Busy | Fault::Refused(407) => Cause::Network,
        Fault::Changed(_) | Fault::Refused(_) => Cause::FormatChange,
        Fault::Failed(_) if told().any(|exchange| exchange.status >= Some(300)) => Cause::YouTubeError,
        // No request failed, so the fault is in what an answer said.
        Fault::Failed(_) if told().next().is_none() => Cause::FormatChange,
        // That includes an answer that began well and then broke off.
        Fault::Failed(_) => Cause::Network,
    }
}
