//! Reading one video's chat: finding it, getting onto all chat rather than Top chat, and asking for more.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    answer::{Chat, ChatAnswer, Closed, Next, Source, Video, View},
    fault::Fault,
    merge::merge,
    parse,
    requester::{Requester, Surface},
    sign_in::SignIn,
    upstream::{ChatRequest, Upstream},
};
use crate::model::VideoId;

/// While no page can be had to confirm it, `next` must say for this long that a video is gone.
const GONE_AFTER: Duration = Duration::from_secs(10 * 60);
/// After this, the pop-out page's chat is too old to stand for a backlog.
const POPOUT_LASTS: Duration = Duration::from_secs(5);

pub struct ChatFetcher {
    upstream: Arc<dyn Upstream>,
    video: VideoId,
    sign_in: Arc<SignIn>,
    visitor_data: Option<String>,
    /// Which chat endpoint the tokens belong to.
    pub replay: bool,
    /// The pop-out page is a first answer already.
    from_popout: Option<(Instant, ChatAnswer)>,
    not_found_since: Option<Instant>,
    warned_of_top_chat: bool,
}

impl ChatFetcher {
    /// It never uses the owner's cookies.
    pub fn new(upstream: Arc<dyn Upstream>, video: VideoId) -> Self {
        Self {
            upstream,
            video,
            sign_in: Arc::new(SignIn::never()),
            visitor_data: None,
            replay: false,
            from_popout: None,
            not_found_since: None,
            warned_of_top_chat: false,
        }
    }

    pub fn with_sign_in(self, sign_in: Arc<SignIn>) -> Self {
        Self { sign_in, ..self }
    }

    /// A copy for a lookup that runs beside the polls.
    pub fn fork(&self) -> Self {
        Self {
            upstream: self.upstream.clone(),
            sign_in: self.sign_in.clone(),
            visitor_data: self.visitor_data.clone(),
            from_popout: None,
            ..*self
        }
    }

    pub async fn look_up(&mut self, requester: &Requester) -> Result<Video, Fault> {
        self.from_popout = None;
        let video = match requester.retry(|| self.describe(requester, Surface::Api)).await {
            Err(fault) if fault.has_fallback() => self.look_up_by_page(requester, fault).await,
            outcome => outcome,
        }?;
        self.visitor_data = self.visitor_data.take().or(video.visitor_data.clone());
        Ok(video)
    }

    /// For a video that had a chat. A hiccup of `next` looks just like a removed video, so the page must agree.
    pub async fn look_up_again(&mut self, requester: &Requester) -> Result<Video, Fault> {
        let video = self.look_up(requester).await?;
        if video.chat != Chat::Closed(Closed::NotFound) {
            self.not_found_since = None;
            return Ok(video);
        }
        let since = *self.not_found_since.get_or_insert_with(Instant::now);
        match self.describe(requester, Surface::Page).await {
            Err(_) if since.elapsed() >= GONE_AFTER => Ok(video),
            Err(_) => Err(Fault::Failed("it says that the video is gone, and no page confirms that".into())),
            Ok(video) => {
                self.not_found_since = None;
                Ok(video)
            }
        }
    }

    /// Always without cookies first, so that they are used only for as long as YouTube demands them.
    async fn describe(&self, requester: &Requester, by: Surface) -> Result<Video, Fault> {
        let video = self.upstream.video(requester, self.video, by, self.visitor_data.as_deref()).await?;
        let is_members_only = video.chat == Chat::Closed(Closed::MembersOnly);
        match self.upstream.signed_in() {
            Some(member) if self.sign_in.looked_up(is_members_only) => {
                // Visitor data would tie the account to the anonymous requests.
                Ok(Video { visitor_data: None, ..member.video(requester, self.video, by, None).await? })
            }
            _ => Ok(video),
        }
    }

    async fn look_up_by_page(&mut self, requester: &Requester, first_fault: Fault) -> Result<Video, Fault> {
        tracing::debug!(video = %self.video, fault = %first_fault, "the lookup failed; trying the pages");
        let watch_fault = match self.describe(requester, Surface::Page).await {
            Ok(video) => return Ok(video),
            Err(fault) if !fault.has_fallback() => return Err(first_fault),
            Err(fault) => fault,
        };
        // This page says that chat is off for every finished stream, so only a chat in it proves anything.
        let answer = self.ask(requester, ChatRequest::PopoutPage(self.video)).await;
        if let Ok(ChatAnswer { next: Next::Continue(poll) | Next::Reload(poll), view, visitor_data, .. }) = &answer {
            // The poller keeps this token to fetch backlogs with, which only the selector's can do.
            let token = if let Some(View::TopChat { all_chat: Some(reload) }) = view { reload } else { poll };
            let video = Video {
                chat: Chat::Live(token.clone()),
                phase: None,
                id: None,
                title: None,
                channel: None,
                channel_id: None,
                starts_at: None,
                airtime: Default::default(),
                visitor_data: visitor_data.clone(),
            };
            self.from_popout = answer.ok().map(|answer| (Instant::now(), answer));
            return Ok(video);
        }
        let block = [Some(&first_fault), Some(&watch_fault), answer.as_ref().err()].into_iter().flatten();
        Err(block.into_iter().find(|fault| fault.is_block()).unwrap_or(&first_fault).clone())
    }

    /// Sends a reload token. A live chat answers with its backlog.
    pub async fn open(&mut self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        let first = match self.from_popout.take().filter(|(at, _)| at.elapsed() < POPOUT_LASTS) {
            Some((_, answer)) => answer,
            None => self.first_answer(requester, token).await?,
        };
        let Some(View::TopChat { all_chat }) = &first.view else { return Ok(first) };
        let switched = match all_chat {
            Some(token) => match self.switch_view(requester, token).await {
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

    async fn first_answer(&self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        let rewritten = parse::all_chat_token(token).filter(|rewritten| rewritten != token);
        let mut outcome = requester.retry(|| self.chat(requester, rewritten.as_deref().unwrap_or(token))).await;
        if rewritten.is_some() && matches!(outcome, Err(Fault::Refused(_))) {
            outcome = requester.retry(|| self.chat(requester, token)).await;
        }
        self.or_replay_page(requester, token, outcome).await
    }

    /// An empty answer is a fault here: to go on without it would keep the room on Top chat for good.
    async fn switch_view(&self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        let ask = || async {
            let answer = self.chat(requester, token).await?;
            let is_empty = answer.next == Next::Nothing && answer.events.is_empty();
            if is_empty { Err(Fault::Failed("its view of all chat gives nothing".into())) } else { Ok(answer) }
        };
        self.or_replay_page(requester, token, requester.retry(ask).await).await
    }

    /// A replay's page accepts reload tokens that the API does not.
    async fn or_replay_page(
        &self,
        requester: &Requester,
        token: &str,
        outcome: Result<ChatAnswer, Fault>,
    ) -> Result<ChatAnswer, Fault> {
        match outcome {
            Err(fault) if self.replay && fault.has_fallback() => {
                let answer = self.ask(requester, ChatRequest::ReplayPage(token)).await;
                answer.ok().filter(|answer| answer.next != Next::Nothing).ok_or(fault)
            }
            outcome => outcome,
        }
    }

    /// Whether `open` has ever failed to get onto all chat.
    pub(super) fn was_stuck_on_top_chat(&self) -> bool {
        self.warned_of_top_chat
    }

    /// One poll or replay page. It is sent once: the caller decides what a failure means.
    pub async fn fetch(&mut self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        let mut answer = self.chat(requester, token).await?;
        self.visitor_data = self.visitor_data.take().or(answer.visitor_data.take());
        Ok(answer)
    }

    /// Follows a replay's seek token to its start.
    pub async fn seek_start(&self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        requester.retry(|| self.ask(requester, ChatRequest::ReplayStart(token))).await
    }

    async fn chat(&self, requester: &Requester, token: &str) -> Result<ChatAnswer, Fault> {
        self.ask(requester, if self.replay { ChatRequest::Replay(token) } else { ChatRequest::Live(token) }).await
    }

    async fn ask(&self, requester: &Requester, request: ChatRequest<'_>) -> Result<ChatAnswer, Fault> {
        let Some(member) = self.sign_in.is_on().then(|| self.upstream.signed_in()).flatten() else {
            return self.upstream.chat(requester, request, self.visitor_data.as_deref()).await;
        };
        let answer = member.chat(requester, request, None).await?;
        // An account that is no member is told that there is no chat.
        if answer.next != Next::Nothing || !answer.events.is_empty() {
            self.sign_in.note_chat_read();
        }
        Ok(ChatAnswer { visitor_data: None, ..answer })
    }
}
