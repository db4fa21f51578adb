//! `/v1/rooms` and what lies under it.

use std::{pin::pin, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Paging, TimeFilter};
use crate::{
    archive::{self, Activity, RoomInfo},
    http::{
        answer::Json,
        call::{Call, uncancellable},
        extract::Upload,
        query::{NoQuery, not_a_filter, parsed},
    },
    model::{Error, VideoId, parse_duration},
    record::ImportReport,
    store::Filter,
};

#[derive(Deserialize, JsonSchema)]
pub struct ListQuery {
    /// List rooms that were made before this stored one.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    before: Option<VideoId>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
pub struct RoomPage {
    rooms: Vec<RoomInfo>,
    /// The relative URL of the next page.
    next: Option<String>,
}

pub async fn list(Call { services, request, query, .. }: Call<(), ListQuery>) -> Result<Json<RoomPage>, Error> {
    let (rooms, has_more) =
        archive::list_rooms(&services.store, &*services.recorder, query.before, query.paging.limit()).await?;
    let next = rooms.last().filter(|_| has_more).map(|last| request.url_with("before", last.video_id.as_str()));
    Ok(Json(RoomPage { rooms, next }))
}

pub async fn show(Call { services, path: video, .. }: Call<VideoId>) -> Result<Json<RoomInfo>, Error> {
    archive::room_info(&services.store, &*services.recorder, video).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct ActivityQuery {
    /// A bucket's width in whole minutes. By default it is chosen to give at most 720.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("example" = "5m"), transform = not_a_filter)]
    bucket: Option<BucketWidth>,
    #[serde(flatten)]
    times: TimeFilter,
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

pub async fn activity(
    Call { services, path: video, query, .. }: Call<VideoId, ActivityQuery>,
) -> Result<Json<Activity>, Error> {
    let width = query.bucket.map(|BucketWidth(width)| width);
    let filter = query.times.apply_to(Filter::default())?;
    archive::activity(&services.store, video, width, filter).await.map(Json)
}

pub async fn import(
    Call { services, path: video, body, .. }: Call<VideoId, NoQuery, Upload>,
) -> Result<Json<ImportReport>, Error> {
    let mut file = pin!(body.into_stream());
    let report = services.recorder.import(video, &mut file).await;
    if report.is_err() {
        Upload::drain(file).await;
    }
    report.map(Json)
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
