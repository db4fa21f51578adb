//! `/v1/rooms` and what lies under it.

use std::{str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    params::{MessageFilter, Paging, next_link},
    scope::{scope, visibility},
};
use crate::{
    archive::{self, Activity, AsOf, RoomInfo, RoomList},
    http::{
        answer::Json,
        call::{Call, uncancellable},
        query::{not_a_filter, parsed, repeated, repeats},
    },
    model::{ChannelRef, Error, Phrases, VideoId, parse_duration},
};

#[derive(Deserialize, JsonSchema)]
pub struct ListQuery {
    /// Only the rooms of this @handle, UC… id or link.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    channel: Option<ChannelRef>,
    /// Text in the title or the channel's name, whatever its case, width and accents. Repeat it for any of several.
    #[serde(default, deserialize_with = "repeated")]
    #[schemars(length(max = 50), inner(length(max = 500)), transform = repeats)]
    q: Vec<String>,
    /// List rooms that took place before this stored one.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    before: Option<VideoId>,
    /// Keeps rooms in the order of the first page. A `next` link has it.
    #[serde(default, rename = "asOf", deserialize_with = "parsed")]
    #[schemars(with = "Option<u64>", transform = not_a_filter)]
    as_of: Option<AsOf>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
pub struct RoomPage {
    rooms: Vec<RoomInfo>,
    /// How many rooms match, on all pages.
    total: usize,
    /// Rooms that may match, and are left out because their records are damaged.
    #[serde(rename = "damagedRooms", skip_serializing_if = "Vec::is_empty")]
    damaged_rooms: Vec<String>,
    /// The relative URL of the next page.
    next: Option<String>,
}

pub async fn list(call: Call<(), ListQuery>) -> Result<Json<RoomPage>, Error> {
    let Call { services, request, query, .. } = &call;
    let phrases = Phrases::new("q", query.q.iter().map(String::as_str))?;
    let scope = scope(&call, query.channel.as_ref()).await?;
    let list = archive::list_rooms(
        &services.store,
        &*services.recorder,
        scope,
        phrases,
        query.before,
        query.as_of,
        query.paging.limit(),
    );
    let RoomList { rooms, total, next, as_of } = list.await?;
    let next = next.map(|last| next_link(request, "before", last.as_str(), Some(as_of)));
    Ok(Json(RoomPage { rooms, total, damaged_rooms: services.store.damaged_rooms().await?, next }))
}

pub async fn show(call: Call<VideoId>) -> Result<Json<RoomInfo>, Error> {
    archive::room_info(&call.services.store, &*call.services.recorder, call.path, visibility(&call)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct ActivityQuery {
    /// A bucket's width, in whole seconds from 5s up. By default it is chosen to give at most 720.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("example" = "5m"), transform = not_a_filter)]
    bucket: Option<BucketWidth>,
    #[serde(flatten)]
    filter: MessageFilter,
}

/// A duration, or a bare number of seconds.
struct BucketWidth(Duration);

impl FromStr for BucketWidth {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let seconds = text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into()));
        let width = seconds.or_else(|_| parse_duration(text));
        width.map(Self).map_err(|why| Error::invalid(format!("In `bucket`, {why}.")))
    }
}

pub async fn activity(call: Call<VideoId, ActivityQuery>) -> Result<Json<Activity>, Error> {
    let width = call.query.bucket.as_ref().map(|BucketWidth(width)| *width);
    let filter = call.query.filter.to_filter()?;
    archive::activity(&call.services.store, call.path, visibility(&call), width, filter).await.map(Json)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeletedRoom {
    video_id: VideoId,
    removed: u64,
}

pub async fn delete(Call { services, path: video, .. }: Call<VideoId>) -> Result<Json<DeletedRoom>, Error> {
    let removed = uncancellable(async move { services.recorder.delete(video).await });
    Ok(Json(DeletedRoom { video_id: video, removed: removed.await? }))
}
