//! The state of a video and its chat, from `next` or a watch page.

use super::{
    date,
    json::{Document, Json},
    page,
    text::label,
    token,
};
use crate::{
    model::{Airtime, ChannelId, VideoId},
    youtube::{Chat, Closed, Phase, Unreadable, Video},
};

pub fn next_answer(body: &[u8]) -> Result<Video, Unreadable> {
    Watch::new(Document::whole(body)?.root(), None).video()
}

pub fn watch_page(html: &[u8]) -> Result<Video, Unreadable> {
    Watch::new(page::initial_data(html)?.root(), page::player_data(html).as_ref()).video()
}

pub fn player_answer(body: &[u8]) -> Result<Airtime, Unreadable> {
    Ok(Watch::new(Json::default(), Some(&Document::whole(body)?)).airtime())
}

/// What is known of a video. Only a page has the player's data, and YouTube's bot check can empty it.
pub struct Watch<'a> {
    root: Json<'a>,
    results: Json<'a>,
    info: Json<'a>,
    /// The panel beside the video, which repeats the title and date. Some answers have only that.
    description: Json<'a>,
    date: String,
    playability: Json<'a>,
    details: Json<'a>,
    broadcast: Json<'a>,
}

impl<'a> Watch<'a> {
    pub fn new(root: Json<'a>, player: Option<&'a Document>) -> Self {
        let player = player.map(Document::root).unwrap_or_default();
        let results = root.at("contents.twoColumnWatchNextResults.results.results.contents");
        let info = results.at("videoPrimaryInfoRenderer");
        let description = root.at("engagementPanels").find("videoDescriptionHeaderRenderer").next().unwrap_or_default();
        Self {
            root,
            results,
            info,
            description,
            date: label(info.at("dateText").or(description.at("publishDate"))).unwrap_or_default(),
            playability: player.at("playabilityStatus"),
            details: player.at("videoDetails"),
            broadcast: player.at("microformat.playerMicroformatRenderer.liveBroadcastDetails"),
        }
    }

    pub fn video(&self) -> Result<Video, Unreadable> {
        let chat = self.chat()?;
        let owner = self.results.at("videoSecondaryInfoRenderer.owner.videoOwnerRenderer");
        let channel_id = owner.at("navigationEndpoint.browseEndpoint.browseId").or(self.details.at("channelId"));
        let id = self.root.at("currentVideoEndpoint.watchEndpoint.videoId").or(self.details.at("videoId"));
        let scheduled = self.playability.find("scheduledStartTime").find_map(date::epoch_seconds);
        Ok(Video {
            phase: self.phase(),
            id: VideoId::exact(id.word()),
            title: label(self.info.at("title").or(self.description.at("title")))
                .or_else(|| label(self.details.at("title"))),
            channel: label(owner.at("title")).or_else(|| label(self.details.at("author"))),
            channel_id: ChannelId::exact(channel_id.word()).or_else(|| match &chat {
                Chat::Live(token) | Chat::Upcoming(token) | Chat::Replay(token) => token::channel(token),
                Chat::Closed(_) => None,
            }),
            starts_at: scheduled
                .or_else(|| self.broadcast.at("startTimestamp").str()?.parse().ok())
                .or_else(|| date::english(date::announced(&self.date).or(date::aired(&self.date))?)),
            airtime: self.airtime(),
            visitor_data: page::visitor_data(self.root),
            chat,
        })
    }

    /// Before a broadcast, its `startTimestamp` is only the time that was announced.
    fn airtime(&self) -> Airtime {
        let time = |key| self.broadcast.at(key).str()?.parse().ok();
        let ended_at = time("endTimestamp").filter(|_| !self.player_says_live());
        let has_begun = self.player_says_live() || ended_at.is_some();
        Airtime { started_at: time("startTimestamp").filter(|_| has_begun), ended_at }
    }

    fn chat(&self) -> Result<Chat, Unreadable> {
        let bar = self.root.at("contents.twoColumnWatchNextResults.conversationBar");
        // Should YouTube move the chat, that must not pass for a video without one.
        let chat = bar.find("liveChatRenderer").chain(self.root.find("liveChatRenderer")).next();
        let Some(chat) = chat else {
            return self.why_closed(bar).map(Chat::Closed).ok_or(Unreadable("neither a chat nor a reason for none"));
        };
        let token = chat.at("continuations").items().flat_map(Json::members).find_map(token::read);
        let token = token.ok_or(Unreadable("the chat has no token"))?;
        Ok(match self.phase() {
            _ if chat.at("isReplay").is_true() => Chat::Replay(token),
            Some(Phase::Upcoming) => Chat::Upcoming(token),
            _ => Chat::Live(token),
        })
    }

    /// Each reason needs evidence of its own: a wrong one would end a recording.
    fn why_closed(&self, bar: Json) -> Option<Closed> {
        if self.is_members_only() {
            return Some(Closed::MembersOnly);
        }
        let reason = label(self.playability.at("reason")).unwrap_or_default();
        let is_age_gated = reason.contains("confirm your age") || reason.contains("age-restricted");
        if is_age_gated || self.playability.at("desktopLegacyAgeGateReason").exists() {
            return Some(Closed::AgeRestricted);
        }
        if bar.exists() {
            let notice = label(bar.at("conversationBarRenderer.availabilityMessage.messageRenderer.text"))?;
            let is_over = self.phase().map_or(notice.contains("replay"), |phase| phase == Phase::Over);
            return Some(if is_over { Closed::NoReplay } else { Closed::Disabled });
        }
        if !self.info.is_object() && !self.description.is_object() {
            let is_private = self.playability.at("messages").exists() || reason.to_lowercase().contains("private");
            let player_agrees = !self.playability.exists() || self.playability.at("status").is("ERROR") || is_private;
            let shows_promo = self.results.at("itemSectionRenderer.contents.backgroundPromoRenderer").exists();
            let is_gone = (shows_promo && self.phase().is_none()) || (page::is_bare(self.root) && player_agrees);
            return is_gone.then_some(Closed::NotFound);
        }
        match self.phase() {
            // A stream that runs with its chat off says so. The count of viewers can lag behind the end.
            _ if self.is_dated_as_over() && !self.player_says_live() => Some(Closed::Processing),
            Some(Phase::Upcoming | Phase::Live) => Some(Closed::Disabled),
            Some(Phase::Over) => Some(Closed::Processing),
            None => {
                let was_never_live = self.details.is_object() && !self.broadcast.exists();
                (was_never_live || date::english(&self.date).is_some()).then_some(Closed::OrdinaryUpload)
            }
        }
    }

    pub fn is_members_only(&self) -> bool {
        has_members_badge(self.info) || self.playability.at("errorScreen.playerLegacyDesktopYpcOfferRenderer").exists()
    }

    /// Nothing for a video that shows no sign of a broadcast.
    pub fn phase(&self) -> Option<Phase> {
        let count = self.info.at("viewCount.videoViewCountRenderer");
        if self.details.at("isUpcoming").is_true() {
            Some(Phase::Upcoming)
        } else if self.player_says_live() {
            Some(Phase::Live)
        } else if self.details.at("isPostLiveDvr").is_true() || self.broadcast.at("endTimestamp").exists() {
            Some(Phase::Over)
        } else if self.date_starts(["Started streaming", "Premiere in progress"]) {
            Some(Phase::Live)
        } else if date::announced(&self.date).is_some()
            || label(count.at("viewCount")).is_some_and(|count| count.contains("waiting"))
            || (self.playability.at("status").is("LIVE_STREAM_OFFLINE") && !self.is_dated_as_over())
        {
            Some(Phase::Upcoming)
        } else if count.at("isLive").is_true() {
            // The page refreshes its figures every few seconds during a broadcast, and every few minutes before it.
            // It does so for a fresh upload too, so this alone is no sign of a broadcast.
            let refresh = self.info.at("updatedMetadataEndpoint.updatedMetadataEndpoint.initialDelayMs");
            let is_waiting = refresh.number::<u64>().is_some_and(|ms| ms >= 60_000) && !self.is_dated_as_over();
            Some(if is_waiting { Phase::Upcoming } else { Phase::Live })
        } else {
            (self.details.at("isLiveContent").is_true() || self.is_dated_as_over()).then_some(Phase::Over)
        }
    }

    fn player_says_live(&self) -> bool {
        self.details.at("isLive").is_true() || self.broadcast.at("isLiveNow").is_true()
    }

    fn is_dated_as_over(&self) -> bool {
        self.date_starts(["Streamed", "Premiered"])
    }

    fn date_starts(&self, words: [&str; 2]) -> bool {
        words.iter().any(|words| self.date.starts_with(words))
    }
}

pub fn has_members_badge(video: Json) -> bool {
    video.at("badges").find("style").any(|style| style.is("BADGE_STYLE_TYPE_MEMBERS_ONLY"))
}
