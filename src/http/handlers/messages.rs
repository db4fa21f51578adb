//! `/v1/messages`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{MessageFilter, Paging};
use crate::{
    archive::{self, Row, Seek},
    http::{call::Call, page_memory::ReservedJson, query::parsed},
    model::{Error, Position, VideoId},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageQuery {
    /// The room. Without it, all rooms are searched, which takes a token in the header.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("example" = "demoReplay1"))]
    video_id: Option<VideoId>,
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

pub async fn page(
    Call { services, request, query, .. }: Call<(), PageQuery>,
) -> Result<ReservedJson<MessagePage>, Error> {
    let limit = query.paging.limit();
    let memory = services.page_memory.reserve(limit);
    let seek =
        Seek { video: query.video_id, after: query.after, before: query.before, limit, bytes: memory.page_bytes };
    let page = archive::page(&services.store, seek, query.filter.to_filter()?).await?;
    let direction = if seek.after.is_some() { "after" } else { "before" };
    let next = page.next.map(|position| request.url_with(direction, &position.to_string()));
    Ok(ReservedJson(MessagePage { messages: page.rows, next }, memory))
}
