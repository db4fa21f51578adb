//! Reading one video's chat: finding it, getting onto all chat rather than Top chat, and asking for more.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    Chat, ChatAnswer, Closed, Fault, Next, Priority, Source, Video, View, YouTube, merge, parse,
    transport::{Asker, Route},
};
use crate::model::{Backoff, Timestamp, VideoId};

/// Shared by a lookup, its retries, its fallback and the first chat answer.
pub const LOOKUP_DEADLINE: Duration = Duration::from_secs(15);
const TRIES: u32 = 3;

pub struct Visit {
    youtube: YouTube,
    video: VideoId,
    asker: Asker,
    /// Which chat endpoint the tokens belong to.
    pub replay: bool,
    /// The pop-out page is a first answer already.
    from_popout: Option<ChatAnswer>,
    warned_of_top_chat: bool,
}

impl Visit {
    pub fn new(youtube: YouTube, video: VideoId) -> Self {
        let asker = Asker { priority: Priority::Lookup, deadline: None, visitor_data: None };
        Self { youtube, video, asker, replay: false, from_popout: None, warned_of_top_chat: false }
    }

    /// Starts the deadline, which `open` shares.
    pub async fn look_up(&mut self, priority: Priority) -> Result<Video, Fault> {
        self.asker.priority = priority;
        self.asker.deadline = Some(Instant::now() + LOOKUP_DEADLINE);
        self.from_popout = None;
        let fields = json!({ "videoId": self.video, "contentCheckOk": true, "racyCheckOk": true });
        let next = || self.youtube.ask(&self.asker, Route::Api("next", fields.clone()), parse::next_answer);
        let video = match retry(&self.asker, next).await {
            Err(fault) if !matches!(fault, Fault::RateLimited(_)) => self.look_up_by_page(fault).await,
            outcome => outcome,
        }?;
        self.asker.visitor_data = self.asker.visitor_data.take().or(video.visitor_data.clone());
        Ok(video)
    }

    /// For a video that had a chat. A hiccup of `next` looks just like a removed video, so the page must agree.
    pub async fn look_up_again(&mut self, priority: Priority) -> Result<Video, Fault> {
        let video = self.look_up(priority).await?;
        match video.chat {
            Chat::Closed(Closed::NotFound) => Ok(self.watch_page().await.unwrap_or(video)),
            _ => Ok(video),
        }
    }

    async fn watch_page(&self) -> Result<Video, Fault> {
        let page = Route::Page("watch".into(), vec![("v", self.video.to_string())]);
        self.youtube.ask(&self.asker, page, parse::watch_page).await
    }

    async fn look_up_by_page(&mut self, first_fault: Fault) -> Result<Video, Fault> {
        tracing::debug!(video = %self.video, fault = %first_fault, "the lookup failed; trying the pages");
        let watch_fault = match self.watch_page().await {
            Err(fault) if !matches!(fault, Fault::RateLimited(_)) => fault,
            outcome => return outcome,
        };
        // This page says that chat is off for every finished stream, so only a chat in it proves anything.
        let popout = Route::Page("live_chat".into(), vec![("is_popout", "1".into()), ("v", self.video.to_string())]);
        let answer = self.youtube.ask(&self.asker, popout, |page| parse::chat_page(page, Timestamp::now())).await;
        if let Ok(ChatAnswer { next: Next::Continue(poll) | Next::Reload(poll), view, visitor_data, .. }) = &answer {
            // The poller keeps this token to fetch backlogs with, which only the selector's can do.
            let token = if let Some(View::TopChat { all_chat: Some(reload) }) = view { reload } else { poll };
            let video = Video {
                chat: Chat::Live(token.clone()),
                id: None,
                title: None,
                channel: None,
                channel_id: None,
                starts_at: None,
                visitor_data: visitor_data.clone(),
            };
            self.from_popout = answer.ok();
            return Ok(video);
        }
        let block = [Some(&first_fault), Some(&watch_fault), answer.as_ref().err()].into_iter().flatten();
        Err(block.into_iter().find(|fault| fault.is_block()).unwrap_or(&first_fault).clone())
    }

    /// Sends the token of a lookup, within that lookup's deadline. A live chat answers with its backlog.
    pub async fn open(&mut self, token: &str) -> Result<ChatAnswer, Fault> {
        let first = match self.from_popout.take() {
            Some(answer) => answer,
            None => self.first_answer(token).await?,
        };
        let Some(View::TopChat { all_chat }) = &first.view else { return Ok(first) };
        let switched = match all_chat {
            Some(token) => match self.switch_view(token).await {
                Err(Fault::Refused(_)) => None,
                outcome => Some(outcome?),
            },
            None => None,
        };
        if switched.as_ref().is_none_or(|answer| matches!(answer.view, Some(View::TopChat { .. })))
            && !std::mem::replace(&mut self.warned_of_top_chat, true)
        {
            tracing::warn!(video = %self.video, "stuck on Top chat, which hides what YouTube rates as spam");
        }
        Ok(match switched {
            None => first,
            // Top chat's first page runs further ahead, and all of it is still to come.
            Some(answer) if self.replay => answer,
            Some(answer) => {
                let mut top = first.events;
                // Top chat has holes, so its reach into the past shows no continuity.
                top.iter_mut().filter(|event| event.source == Source::Item).for_each(|e| e.source = Source::Aside);
                ChatAnswer { events: merge(top, answer.events), ..answer }
            }
        })
    }

    /// Sends a reload token that came from somewhere other than a lookup just now.
    pub async fn reopen(&mut self, token: &str, priority: Priority) -> Result<ChatAnswer, Fault> {
        (self.asker.priority, self.asker.deadline, self.from_popout) = (priority, None, None);
        self.open(token).await
    }

    async fn first_answer(&self, token: &str) -> Result<ChatAnswer, Fault> {
        let rewritten = parse::all_chat_token(token).filter(|rewritten| rewritten != token);
        let mut outcome = self.insist(rewritten.as_deref().unwrap_or(token)).await;
        if rewritten.is_some() && matches!(outcome, Err(Fault::Refused(_))) {
            outcome = self.insist(token).await;
        }
        self.or_replay_page(token, outcome).await
    }

    /// An empty answer is a fault here: to go on without it would keep the room on Top chat for good.
    async fn switch_view(&self, token: &str) -> Result<ChatAnswer, Fault> {
        let ask = || async {
            let answer = self.chat(token, None).await?;
            let is_empty = answer.next == Next::Nothing && answer.events.is_empty();
            if is_empty { Err(Fault::Failed("its view of all chat gives nothing".into())) } else { Ok(answer) }
        };
        self.or_replay_page(token, retry(&self.asker, ask).await).await
    }

    /// A replay's page accepts reload tokens that the API does not.
    async fn or_replay_page(&self, token: &str, outcome: Result<ChatAnswer, Fault>) -> Result<ChatAnswer, Fault> {
        match outcome {
            Err(fault) if self.replay && !matches!(fault, Fault::RateLimited(_)) => {
                let token = percent_decode_str(token).decode_utf8_lossy().into_owned();
                let page = Route::Page("live_chat_replay".into(), vec![("continuation", token)]);
                let answer = self.youtube.ask(&self.asker, page, |page| parse::chat_page(page, Timestamp::now())).await;
                answer.ok().filter(|answer| answer.next != Next::Nothing).ok_or(fault)
            }
            outcome => outcome,
        }
    }

    /// Whether `open` has ever failed to get onto all chat.
    pub(super) fn was_stuck_on_top_chat(&self) -> bool {
        self.warned_of_top_chat
    }

    /// One poll or replay page. It is sent once: the poller decides what a failure means.
    pub async fn fetch(&mut self, token: &str, priority: Priority) -> Result<ChatAnswer, Fault> {
        (self.asker.priority, self.asker.deadline) = (priority, None);
        let mut answer = self.chat(token, None).await?;
        self.asker.visitor_data = self.asker.visitor_data.take().or(answer.visitor_data.take());
        Ok(answer)
    }

    /// Follows a replay's seek token to its start.
    pub async fn seek_start(&self, token: &str) -> Result<ChatAnswer, Fault> {
        retry(&self.asker, || self.chat(token, Some(0))).await
    }

    async fn insist(&self, token: &str) -> Result<ChatAnswer, Fault> {
        retry(&self.asker, || self.chat(token, None)).await
    }

    async fn chat(&self, token: &str, offset_ms: Option<u64>) -> Result<ChatAnswer, Fault> {
        let endpoint = if self.replay { "live_chat/get_live_chat_replay" } else { "live_chat/get_live_chat" };
        let mut fields = json!({ "continuation": token });
        if let Some(offset) = offset_ms {
            fields["currentPlayerState"] = json!({ "playerOffsetMs": offset.to_string() });
        }
        self.youtube
            .ask(&self.asker, Route::Api(endpoint, fields), |body| parse::chat_answer(body, Timestamp::now()))
            .await
    }
}

/// Repeats a request a few times through faults that pass quickly, as far as the deadline allows.
pub(super) async fn retry<T, F: Future<Output = Result<T, Fault>>>(
    asker: &Asker,
    ask: impl Fn() -> F,
) -> Result<T, Fault> {
    let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
    loop {
        let outcome = ask().await;
        let Err(fault) = &outcome else { return outcome };
        let wait = if let Fault::RateLimited(pause) = fault { *pause } else { Duration::ZERO }.max(backoff.fail());
        let in_time = asker.deadline.is_some_and(|deadline| Instant::now() + wait < deadline);
        if !fault.is_passing() || !in_time || backoff.failures() == TRIES {
            return outcome;
        }
        sleep(wait).await;
    }
}
