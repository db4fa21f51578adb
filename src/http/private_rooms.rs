//! Hides private rooms from callers without a token, on every route that names a room and reads the store.

use std::collections::HashSet;

use super::{request::Request, services::Services};
use crate::{
    model::{Error, VideoId},
    store::Log,
};

/// The rooms that a request names, in its path or its query.
pub fn named(request: &Request, in_path: Option<&str>) -> Vec<VideoId> {
    let in_query: Vec<_> = request.given_params().filter(|(name, _)| name == "videoId").map(|(_, list)| list).collect();
    // A link can have a comma in it, so a list is read both ways.
    let in_query = in_query.iter().flat_map(|list| list.split(',').chain([&**list]));
    let mut videos: Vec<VideoId> = in_path.into_iter().chain(in_query).filter_map(|text| text.parse().ok()).collect();
    let mut seen = HashSet::new();
    videos.retain(|video| seen.insert(*video));
    videos
}

/// A room that is not stored is refused here too, so that no answer of a handler can tell the two apart.
pub async fn refuse(services: &Services, videos: &[VideoId]) -> Result<(), Error> {
    for video in videos {
        let room = services.store.room(*video).await?;
        if room.deleted || room.private {
            return Err(Error::no_such_room(video));
        }
    }
    Ok(())
}
