//! `/v1/messages`.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    params::{MessageFilter, Paging, next_link},
    scope::{scope, visibility},
};
use crate::{
    archive::{self, AsOf, Rooms, Row, Seek},
    http::{
        call::Call,
        page_memory::ReservedJson,
        query::{not_a_filter, parsed},
    },
    model::{ChannelRef, Error, Position, VideoId},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageQuery {
    /// The room. Without it, all rooms or those of `channel` are searched, which takes a token in the header.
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
    /// With `time`, a room is read by its timestamps, so that recovered messages stand where they were said.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "PageOrder", transform = not_a_filter)]
    order: Option<PageOrder>,
    /// Across rooms, keeps them in the order of the first page. A `next` link has it.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<u64>", transform = not_a_filter)]
    as_of: Option<AsOf>,
    #[serde(flatten)]
    paging: Paging,
    #[serde(flatten)]
    filter: MessageFilter,
}

#[derive(Clone, Copy, JsonSchema)]
#[schemars(rename_all = "lowercase", inline)]
enum PageOrder {
    Cursor,
    Time,
}

impl FromStr for PageOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "cursor" => Ok(Self::Cursor),
            "time" => Ok(Self::Time),
            _ => Err(Error::invalid("`order` takes cursor or time.")),
        }
    }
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
    let seek =
        Seek { rooms, after: query.after, before: query.before, as_of: query.as_of, limit, bytes: memory.page_bytes };
    let page = match query.order {
        Some(PageOrder::Time) => archive::page_by_time(&services.store, seek, filter).await?,
        Some(PageOrder::Cursor) | None => archive::page(&services.store, seek, filter).await?,
    };
    let direction = if seek.after.is_some() { "after" } else { "before" };
    let next = page.next.map(|position| next_link(request, direction, &position.to_string(), page.as_of));
    Ok(ReservedJson(MessagePage { messages: page.rows, next }, memory))
}
