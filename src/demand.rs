//! How readers of the log say which chats they want, without knowing who records them.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{future::BoxFuture, stream::BoxStream};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{
    model::{ChannelId, ChannelRef, Error, ErrorCode, Message, OnAir, RoomState, Target, VideoId},
    store::{Log, RoomRecord, RowChange},
};

#[async_trait]
pub trait Demand: Send + Sync + 'static {
    /// Has the room recorded for a viewer. By the time that this succeeds, the room is stored, and its status is in
    /// the feed of statuses.
    async fn want(&self, video: VideoId, client: Arc<dyn Client>, repair: Repair) -> Result<Interest, Error>;

    /// As `want`, at once, if the room is being read for other viewers already.
    fn join(&self, video: VideoId, client: &Arc<dyn Client>, repair: Repair) -> Option<Interest>;

    /// Has all live chat stored as promptly as for a viewer. It starts no room, and keeps none going.
    fn await_all(&self) -> Interest;

    /// The status of each room that has viewers, whenever it changes. It follows the commits that it speaks of.
    fn statuses(&self) -> mpsc::UnboundedReceiver<(VideoId, RoomStatus)>;

    /// `None` for a room that nobody has wanted lately.
    fn activity(&self, video: VideoId) -> Option<RoomActivity>;

    /// The channel's id, if YouTube has ever confirmed it to this store.
    async fn known_channel(&self, channel: &ChannelRef) -> Result<Option<ChannelId>, Error>;

    async fn on_air(&self, channel: &ChannelRef, client: &dyn Client) -> Result<Arc<OnAir>, Error>;

    /// What is on now, and then again after each check.
    fn watch_channel(&self, channel: ChannelId, client: &dyn Client) -> ChannelChecks;

    fn check_interval(&self) -> Duration;

    /// Whether members-only chat can be read at all.
    fn has_cookies(&self) -> bool;
}

/// As [`Demand::want`], but to a client without a token a private room is a members-only video like any other. The
/// room can turn private later, which whoever reads it must see to.
pub async fn want_unless_private(
    log: &dyn Log,
    demand: &dyn Demand,
    video: VideoId,
    client: Arc<dyn Client>,
    repair: Repair,
) -> Result<Interest, Error> {
    if client.has_token() {
        return demand.want(video, client, repair).await;
    }
    if log.room(video).await?.private {
        return Err(Error::members_only());
    }
    let hide_sign_in = |error: Error| match error.code {
        ErrorCode::UpstreamSignedOut => Error::members_only(),
        _ => error,
    };
    demand.want(video, client, repair).await.map_err(hide_sign_in)
}

/// What outputs need of recording. They have no viewer, and are always the owner's.
#[async_trait]
pub trait OutputDemand: Demand {
    /// Refuses what YouTube says does not exist.
    async fn verify(&self, target: &Target) -> Result<(), Error>;

    /// Has these targets recorded as if followed, in place of those of the last call. Chat that `is_awaited` is
    /// stored as promptly as for a viewer.
    fn want_for_outputs(&self, targets: Vec<Target>, is_awaited: IsAwaited);

    /// Those that are followed or wanted for outputs, once YouTube has confirmed them, with their names.
    fn followed_channels(&self) -> Vec<(ChannelId, Option<String>)>;

    /// Those channels, confirmed or not, and each video that a follow records, waits for or sees on air.
    fn followed(&self) -> Vec<Target>;
}

/// Whether an output would send one of these messages of a room.
pub type IsAwaited = Box<dyn Fn(VideoId, &RoomRecord, &[Message]) -> bool + Send + Sync>;

pub type ChannelChecks = BoxStream<'static, Result<Arc<OnAir>, Error>>;

/// The room is wanted for as long as this lives.
pub type Interest = Box<dyn Send + Sync>;

/// Whether a viewer wants a room that has ended to be filled from its replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Repair {
    Wanted,
    Unwanted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub u64);

/// Who is asking, and what they may cause.
#[async_trait]
pub trait Client: Send + Sync {
    fn id(&self) -> ClientId;

    /// It has a token, or an exempt address.
    fn is_owner(&self) -> bool;

    /// Only then may it learn of a private room.
    fn has_token(&self) -> bool;

    /// Pays for asking YouTube about a channel that the store does not know.
    async fn pay_for_lookup(&self) -> Result<(), Error>;

    /// Pays for asking YouTube about a video that the store does not know, and reserves a new room.
    async fn reserve_room(&self) -> Result<Option<Box<dyn Reservation>>, Error>;

    /// Pays for this many messages of a replay. The rows are to be stored with them.
    async fn pay_for_replay(&self, messages: usize) -> Result<Vec<RowChange>, Error>;

    /// The name under which another node can charge it for a replay. `None` if it pays nothing.
    fn account(&self) -> Option<String> {
        None
    }
}

/// The quotas of clients who may be on another node.
#[async_trait]
pub trait Accounts: Send + Sync {
    /// As [`Client::pay_for_replay`].
    async fn pay_for_replay(&self, account: &str, messages: usize) -> Result<Vec<RowChange>, Error>;
}

/// A part of a client's quota. It is given back if it is dropped unconfirmed.
pub trait Reservation: Send {
    /// The rows are to be stored with the room.
    fn confirm(self: Box<Self>) -> Vec<RowChange>;

    /// As dropping it, but it waits until every node would know.
    fn give_back(self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoomStatus {
    pub state: RoomState,
    pub error: Option<Error>,
    /// Nothing more will be stored for now, so streams close: with the error if there is one.
    pub is_closed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct RoomActivity {
    pub status: RoomStatus,
    pub viewers: usize,
    pub messages_per_minute: usize,
}
