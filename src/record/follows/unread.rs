//! Marks the start and the end of a channel's streams whose chat is not being read.

use crate::{
    model::{Error, Listed, OnAir, VideoId},
    record::{
        scheduler::{Kind, Party},
        services::Services,
    },
    store::{Change, Edit},
    youtube::ChatFetcher,
};

/// For a stream that is listed as live. A room that can be read marks its own start, with its first chat.
pub async fn mark_start(services: &Services, on_air: &OnAir, stream: &Listed) -> Result<(), Error> {
    let is_unread = (stream.members_only && !services.has_cookies())
        || services.registry.report(stream.video).is_some_and(|report| report.follow_error.is_some());
    if is_unread && !services.log.room(stream.video).await?.was_live {
        let channel = on_air.listing.channel.clone();
        let edit = Edit::WentLiveUnread { title: stream.title.clone(), channel, channel_id: Some(on_air.id) };
        services.log.commit(Change::editing(stream.video, edit)).await?;
    }
    Ok(())
}

/// For a stream that is no longer listed as live. Says `false` if it is on air all the same.
pub async fn mark_end(services: &Services, on_air: &OnAir, video: VideoId) -> Result<bool, Error> {
    if !services.log.room(video).await?.is_on_air_unread() {
        return Ok(true);
    }
    // It may be hidden, or the check may have shown only one of several streams.
    if on_air.listing.over.iter().flatten().all(|stream| stream.video != video) {
        let requester = services.requester(Kind::Lookup, Party::Owner, false);
        if ChatFetcher::new(services.upstream.clone(), video).look_up_again(&requester).await?.is_on_air() {
            return Ok(false);
        }
    }
    services.log.commit(Change::editing(video, Edit::WentOffAir)).await?;
    Ok(true)
}
