//! How a catalogue's progress is shown. It is read from the store alone, so any server of a cluster can show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Catalogue, Error, MissingReason, Timestamp, VideoId},
    store::{CatalogueRow, Log, ProgressRow, StoreError, VideoProgress},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CatalogueState {
    Listing,
    Reading,
    Done,
    // It cannot be listed, and `error` says why.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CatalogueProgress {
    pub state: CatalogueState,
    pub since: Option<Timestamp>,
    /// How many videos there are, as far as they have been listed.
    pub total: u64,
    pub complete: u64,
    /// How many have no complete chat to be had.
    pub missing: u64,
    /// Of the videos that are complete or being read.
    pub messages: u64,
    /// The videos that are being read.
    pub reading: Vec<VideoId>,
    pub error: Option<Error>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Catalogue")]
pub struct CatalogueInfo {
    pub target: Catalogue,
    /// The channel's or the playlist's.
    pub title: Option<String>,
    #[serde(flatten)]
    pub progress: CatalogueProgress,
    pub missing_videos: Vec<MissingVideo>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MissingVideo {
    pub video_id: VideoId,
    pub reason: MissingReason,
}

pub async fn read(
    log: &dyn Log,
    name: &str,
    target: Catalogue,
    request: CatalogueRow,
) -> Result<CatalogueInfo, StoreError> {
    let row = log.row::<ProgressRow>(name).await?.filter(|row| row.request == request).unwrap_or_default();
    let state = match &row.error {
        Some(error) if !row.is_listed && !error.code.is_retryable() => CatalogueState::Failed,
        _ if !row.is_listed => CatalogueState::Listing,
        _ if row.videos.iter().any(|(_, state)| state.is_unfinished()) => CatalogueState::Reading,
        _ => CatalogueState::Done,
    };
    // A disk that fails cannot store that it does.
    let fault = log.health().borrow().fault.clone();
    let fault = fault.filter(|_| matches!(state, CatalogueState::Listing | CatalogueState::Reading));
    let mut progress = CatalogueProgress {
        state,
        since: request.since,
        total: 0,
        complete: 0,
        missing: 0,
        messages: row.messages,
        reading: Vec::new(),
        error: fault.map(Error::from).or(row.error),
    };
    let mut missing_videos = Vec::new();
    for (video, state) in row.videos {
        progress.total += u64::from(state != VideoProgress::Older);
        match state {
            VideoProgress::Complete => progress.complete += 1,
            VideoProgress::Missing(reason) => missing_videos.push(MissingVideo { video_id: video, reason }),
            VideoProgress::Reading => {
                progress.reading.push(video);
                progress.messages += log.room(video).await.map_or(0, |room| room.totals.messages);
            }
            VideoProgress::Undated | VideoProgress::Pending | VideoProgress::Older => {}
        }
    }
    progress.missing = missing_videos.len() as u64;
    Ok(CatalogueInfo { target, title: row.title, progress, missing_videos })
}
