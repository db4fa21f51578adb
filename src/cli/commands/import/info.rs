//! yt-dlp's `.info.json`, which an export of many rooms writes too.

use std::{fs::File, io::Read, path::Path, time::Duration};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    archive::RoomInfo,
    cli::output,
    model::{Airtime, ChannelId, Timestamp, VideoId},
    record::{ImportOptions, unpack},
};

/// One has 1 MB or so, and far more with a video's comments.
const MOST_BYTES: u64 = 256 << 20;
const FOR_MEMBERS: &str = "subscriber_only";

#[derive(Deserialize, Serialize)]
struct InfoJson {
    id: String,
    title: Option<String>,
    /// `title` has the time of the download appended if the stream was live.
    fulltitle: Option<String>,
    channel: Option<String>,
    uploader: Option<String>,
    channel_id: Option<String>,
    /// When the broadcast began, or is to begin. `timestamp` is when the video was published.
    release_timestamp: Option<f64>,
    duration: Option<f64>,
    live_status: Option<String>,
    availability: Option<String>,
}

pub fn is_info(file_name: &str) -> bool {
    let name = file_name.to_ascii_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    name.ends_with(".info.json") || name == "info.json"
}

/// What [`read`] needs to describe the room again.
pub fn of_room(room: &RoomInfo) -> String {
    let duration = room.started_at.zip(room.ended_at).map(|(start, end)| end.since(start));
    let info = InfoJson {
        id: room.video_id.to_string(),
        title: room.title.clone(),
        fulltitle: None,
        channel: room.channel.clone(),
        uploader: None,
        channel_id: room.channel_id.clone(),
        release_timestamp: room.started_at.map(|start| start.millis() as f64 / 1000.0),
        duration: duration.map(|duration| duration.as_secs_f64()),
        live_status: None,
        availability: room.private.then(|| FOR_MEMBERS.into()),
    };
    output::as_json_line(&info)
}

pub fn read(path: &Path) -> anyhow::Result<(VideoId, ImportOptions)> {
    let mut bytes = Vec::new();
    unpack(File::open(path)?)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "it is larger than 256 MiB");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not UTF-8 text");
    let info: InfoJson = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))?;
    let video = VideoId::exact(&info.id).context("its `id` is no YouTube video's")?;

    let status = info.live_status.as_deref();
    let start = info.release_timestamp.filter(|seconds| *seconds > 0.0 && status != Some("is_upcoming"));
    let started_at = start.and_then(|seconds| Timestamp::from_millis(millis(seconds)));
    ensure!(start.is_some() == started_at.is_some(), "its `release_timestamp` is not a time in seconds");
    let duration = info.duration.filter(|_| status != Some("is_live"));
    let duration = duration.filter(|seconds| *seconds >= 0.0).map(|seconds| Duration::from_millis(millis(seconds)));
    let options = ImportOptions {
        title: info.fulltitle.or(info.title),
        channel: info.channel.or(info.uploader),
        channel_id: info.channel_id.and_then(ChannelId::exact),
        airtime: Airtime { started_at, ended_at: started_at.zip(duration).map(|(start, length)| start.after(length)) },
        private: info.availability.as_deref() == Some(FOR_MEMBERS),
        only_this_video: false,
    };
    Ok((video, options))
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}
