//! `/v1/rooms` and what lies under it.

use std::{pin::pin, time::Duration};

use futures_util::StreamExt;
use serde_json::json;

use super::{Call, messages, to_the_end};
use crate::{
    archive::{self, Export, Format, Import, Position, Target},
    http::{
        download,
        reply::{self, Response},
    },
    model::{Cursor, Error, VideoId, parse_duration},
};

pub async fn list(Call { services, request, .. }: Call) -> Result<Response, Error> {
    let (before, limit) = (request.parsed("before")?, messages::limit(&request)?);
    let (rooms, has_more) = archive::list_rooms(&services.hub, before, limit).await?;
    let next = rooms.last().filter(|_| has_more).map(|last| request.url_with("before", last.video_id.as_str()));
    Ok(reply::ok(&json!({ "rooms": rooms, "next": next })))
}

pub async fn show(Call { services, segment, .. }: Call) -> Result<Response, Error> {
    Ok(reply::ok(&archive::room_info(&services.hub, segment.parse()?).await?))
}

pub async fn activity(Call { services, request, segment, .. }: Call) -> Result<Response, Error> {
    let width = |text: &str| {
        text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into())).or_else(|_| parse_duration(text))
    };
    let width = request.param("bucket").map(|text| width(&text)).transpose();
    let width = width.map_err(|why| Error::invalid(format!("In `bucket`, {why}.")))?;
    Ok(reply::ok(&archive::activity(services.hub.store(), segment.parse()?, width, messages::filter(&request)?).await?))
}

pub async fn export(Call { services, request, segment, .. }: Call) -> Result<Response, Error> {
    let (video, format): (VideoId, Format) = (segment.parse()?, request.parsed("format")?.unwrap_or_default());
    let first = request.parsed("after")?.map_or(0, |after: Position| after.cursor.saturating_add(1));
    let last = request.parsed("before")?.map_or(Cursor::MAX, |before: Position| before.cursor.saturating_sub(1));
    let export =
        Export::begin(services.hub.store().clone(), video, first..=last, messages::filter(&request)?, format).await?;
    let chunks = futures_util::stream::try_unfold(export, async |mut export| {
        Ok::<_, Error>(export.next().await?.map(|chunk| (chunk, export)))
    });
    Ok(download::answer(&format!("{video}.{}", format.extension()), format.content_type(), chunks))
}

pub async fn import(Call { services, segment, body, .. }: Call) -> Result<Response, Error> {
    let mut file = pin!(body.into_stream());
    let report = async { Import::begin(&services.hub, segment.parse()?).await?.run(&mut file).await }.await;
    if report.is_err() {
        // A client that is cut off while it sends sees a broken pipe, and never the reason.
        let _ = tokio::time::timeout(Duration::from_secs(10), file.count()).await;
    }
    Ok(reply::ok(&report?))
}

pub async fn delete(Call { services, segment, .. }: Call) -> Result<Response, Error> {
    let video = segment.parse()?;
    let removed = to_the_end(async move {
        archive::room_info(&services.hub, video).await?;
        // Or its follower would fetch it all again.
        services.follows.remove(&Target::Video(video)).await?;
        archive::delete(&services.hub, video).await
    });
    Ok(reply::ok(&json!({ "videoId": video, "removed": removed.await? })))
}
