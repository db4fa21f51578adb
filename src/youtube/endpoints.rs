//! Which route answers each request, and which parser reads it.

use std::sync::Arc;

use async_trait::async_trait;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{
    answer::{CataloguePage, ChatAnswer, Video},
    catalogue, channel,
    fault::Fault,
    parse,
    requester::{Requester, Surface},
    transport::{Route, YouTube},
    upstream::{ChatRequest, Upstream},
};
use crate::model::{Airtime, Catalogue, ChannelId, ChannelRef, Listed, Listing, Timestamp, VideoId};

const LIVE: &str = "live_chat/get_live_chat";
const REPLAY: &str = "live_chat/get_live_chat_replay";

#[async_trait]
impl Upstream for YouTube {
    async fn video(
        &self,
        requester: &Requester,
        video: VideoId,
        by: Surface,
        visitor: Option<&str>,
    ) -> Result<Video, Fault> {
        match by {
            Surface::Api => self.ask(requester, about_video("next", video), visitor, parse::next_answer).await,
            Surface::Page => {
                let page = Route::Page("watch".into(), vec![("v", video.to_string())]);
                self.ask(requester, page, visitor, parse::watch_page).await
            }
        }
    }

    async fn chat(
        &self,
        requester: &Requester,
        request: ChatRequest<'_>,
        visitor: Option<&str>,
    ) -> Result<ChatAnswer, Fault> {
        let route = match request {
            ChatRequest::Live(token) => Route::Api(LIVE, json!({ "continuation": token })),
            ChatRequest::Replay(token) => Route::Api(REPLAY, json!({ "continuation": token })),
            ChatRequest::ReplayStart(token) => {
                Route::Api(REPLAY, json!({ "continuation": token, "currentPlayerState": { "playerOffsetMs": "0" } }))
            }
            ChatRequest::ReplayPage(token) => {
                let token = percent_decode_str(token).decode_utf8_lossy().into_owned();
                Route::Page("live_chat_replay".into(), vec![("continuation", token)])
            }
            ChatRequest::PopoutPage(video) => {
                Route::Page("live_chat".into(), vec![("is_popout", "1".into()), ("v", video.to_string())])
            }
        };
        let read = match route {
            Route::Api(..) => parse::chat_answer,
            Route::Page(..) => parse::chat_page,
        };
        let is_signed_in = self.is_signed_in();
        let read = move |body: &[u8]| {
            let answer = read(body, Timestamp::now())?;
            Ok(if is_signed_in { parse::as_any_member_sees_it(answer, body) } else { answer })
        };
        self.ask(requester, route, visitor, read).await
    }

    async fn streams(
        &self,
        requester: &Requester,
        channel: &ChannelRef,
    ) -> Result<Option<(ChannelId, Listing)>, Fault> {
        channel::streams(self, requester, channel).await
    }

    async fn premieres(&self, requester: &Requester, channel: ChannelId) -> Result<Vec<Listed>, Fault> {
        channel::premieres(self, requester, channel).await
    }

    async fn airtime(&self, requester: &Requester, video: VideoId) -> Result<Airtime, Fault> {
        self.ask(requester, about_video("player", video), None, parse::player_answer).await
    }

    async fn catalogue(
        &self,
        requester: &Requester,
        of: &Catalogue,
        token: Option<&str>,
    ) -> Result<Option<CataloguePage>, Fault> {
        catalogue::page(self, requester, of, token).await
    }

    fn signed_in(&self) -> Option<Arc<dyn Upstream>> {
        Some(Arc::new(self.with_cookies()?))
    }
}

fn about_video(endpoint: &'static str, video: VideoId) -> Route {
    Route::Api(endpoint, json!({ "videoId": video, "contentCheckOk": true, "racyCheckOk": true }))
}
