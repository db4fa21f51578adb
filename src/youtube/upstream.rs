//! What can be asked of YouTube. A simulation answers these with no HTTP and no JSON.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    answer::{CataloguePage, ChatAnswer, Video},
    fault::Fault,
    requester::{Requester, Surface},
};
use crate::model::{Airtime, Catalogue, ChannelId, ChannelRef, Listed, Listing, VideoId};

/// Each request goes through [`Requester::send`]. `visitor` is the `visitorData` to echo.
#[async_trait]
pub trait Upstream: Send + Sync + 'static {
    /// One request: `next`, or the watch page.
    async fn video(
        &self,
        requester: &Requester,
        video: VideoId,
        by: Surface,
        visitor: Option<&str>,
    ) -> Result<Video, Fault>;

    /// One request.
    async fn chat(
        &self,
        requester: &Requester,
        request: ChatRequest<'_>,
        visitor: Option<&str>,
    ) -> Result<ChatAnswer, Fault>;

    /// The channel's id and its streams, or `None` if there is no such channel.
    async fn streams(&self, requester: &Requester, channel: &ChannelRef)
    -> Result<Option<(ChannelId, Listing)>, Fault>;

    /// The channel's premieres that are running or still to come, which are not among its streams.
    async fn premieres(&self, requester: &Requester, channel: ChannelId) -> Result<Vec<Listed>, Fault>;

    /// One request for the player's data, which YouTube's bot check can empty.
    async fn airtime(&self, requester: &Requester, video: VideoId) -> Result<Airtime, Fault>;

    /// The first page, or the one that `token` names. `None` if there is no such channel or playlist.
    async fn catalogue(
        &self,
        requester: &Requester,
        of: &Catalogue,
        token: Option<&str>,
    ) -> Result<Option<CataloguePage>, Fault>;

    /// The same, with the owner's cookies on every request. `None` without `--cookies`.
    fn signed_in(&self) -> Option<Arc<dyn Upstream>> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ChatRequest<'a> {
    Live(&'a str),
    Replay(&'a str),
    /// A replay's seek token, followed to the start.
    ReplayStart(&'a str),
    ReplayPage(&'a str),
    PopoutPage(VideoId),
}
