//! `/v1/messages`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    params::{MessageFilter, Paging},
    scope::{scope, visibility},
};
use crate::{
    archive::{self, Rooms, Row, Seek},
    http::{call::Call, page_memory::ReservedJson, query::parsed},
    model::{ChannelRef, Error, Position, VideoId},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageQuery {
    /// The room. With neither this nor `channel`, all rooms are searched, which takes a token in the header.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("example" = "demoReplay1"))]
    video_id: Option<VideoId>,
    /// In place of `videoId`: every stored room of this @handle, UC… id or link.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    channel: Option<ChannelRef>,
    /// After this cursor; across rooms, `videoId:cursor`.
    #[serde(default, deserialize_with = "parsed")]
    after: Option<Position>,
    /// Before this cursor; across rooms, `videoId:cursor`.
    #[serde(default, deserialize_with = "parsed")]
    before: Option<Position>,
    #[serde(flatten)]
    paging: Paging,
    #[serde(flatten)]
    filter: MessageFilter,
}

#[derive(Serialize, JsonSchema)]
pub struct MessagePage {
    messages: Vec<Row>,
    /// The relative URL of the next page. A short or empty page can have one.
    next: Option<String>,
}

pub async fn page(call: Call<(), PageQuery>) -> Result<ReservedJson<MessagePage>, Error> {
    let Call { services, request, query, .. } = &call;
    let filter = query.filter.to_filter()?;
    let rooms = match (query.video_id, query.channel.as_ref()) {
        (Some(_), Some(_)) => return Err(Error::invalid("Give `videoId` or `channel`, not both.")),
        (Some(video), None) => Rooms::One(video, visibility(&call)),
        (None, channel) => Rooms::Many(scope(&call, channel).await?),
    };
    let limit = query.paging.limit();
    let memory = services.page_memory.reserve(limit);
    let seek = Seek { rooms, after: query.after, before: query.before, limit, bytes: memory.page_bytes };
    let page = archive::page(&services.store, seek, filter).await?;
    let direction = if seek.after.is_some() { "after" } else { "before" };
    let next = page.next.map(|position| request.url_with(direction, &position.to_string()));
    Ok(ReservedJson(MessagePage { messages: page.rows, next }, memory))
}
