//! `/v1/rooms/{videoId}/import`.

use std::pin::pin;

use schemars::JsonSchema;
use serde::Deserialize;

use super::params::parse_time;
use crate::{
    http::{answer::Json, call::Call, extract::Upload, query::not_a_filter},
    model::{Airtime, ChannelId, Error, VideoId},
    record::{ImportOptions, ImportReport, LONGEST_LABEL},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportQuery {
    /// The video's title, for a room that has none.
    #[schemars(transform = not_a_filter)]
    title: Option<String>,
    /// Its channel's name, for a room that has none.
    #[schemars(transform = not_a_filter)]
    channel_name: Option<String>,
    /// Its channel's id, for a room that has none.
    #[schemars(transform = not_a_filter)]
    channel_id: Option<String>,
    /// When the broadcast began, in RFC 3339.
    #[schemars(transform = not_a_filter)]
    started_at: Option<String>,
    /// When it ended.
    #[schemars(transform = not_a_filter)]
    ended_at: Option<String>,
    /// The chat is for members only, so the room turns private.
    #[schemars(with = "Option<bool>", transform = not_a_filter)]
    private: Option<String>,
    /// Pass over the lines of an export that name another video, and list those videos as `otherVideos`.
    #[schemars(with = "Option<bool>", transform = not_a_filter)]
    only_this_video: Option<String>,
}

impl ImportQuery {
    fn into_options(self) -> Result<ImportOptions, Error> {
        let label = |name: &str, text: Option<String>| match text {
            Some(text) if text.len() > LONGEST_LABEL => {
                Err(Error::invalid(format!("`{name}` can be at most {LONGEST_LABEL} bytes.")))
            }
            text => Ok(text),
        };
        let time = |name, text: Option<String>| text.map(|text| parse_time(name, &text)).transpose();
        let channel_id =
            |id| ChannelId::exact(id).ok_or_else(|| Error::invalid("`channelId` takes a channel's UC… id."));
        let flag = |name: &str, text: Option<String>| {
            let flag = text.map_or(Ok(false), |text| text.parse::<bool>());
            flag.map_err(|_| Error::invalid(format!("`{name}` takes true or false.")))
        };
        Ok(ImportOptions {
            title: label("title", self.title)?,
            channel: label("channelName", self.channel_name)?,
            channel_id: self.channel_id.map(channel_id).transpose()?,
            airtime: Airtime {
                started_at: time("startedAt", self.started_at)?,
                ended_at: time("endedAt", self.ended_at)?,
            },
            private: flag("private", self.private)?,
            only_this_video: flag("onlyThisVideo", self.only_this_video)?,
        })
    }
}

pub async fn upload(
    Call { services, path: video, query, body, .. }: Call<VideoId, ImportQuery, Upload>,
) -> Result<Json<ImportReport>, Error> {
    let mut file = pin!(body.into_stream());
    let report = async { services.recorder.import(video, &mut file, query.into_options()?).await }.await;
    if report.is_err() {
        Upload::drain(file).await;
    }
    report.map(Json)
}
