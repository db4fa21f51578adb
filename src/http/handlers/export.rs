//! `/v1/rooms/{videoId}/export`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::params::MessageFilter;
use crate::{
    archive::{Export, Format},
    http::{
        answer::media_answer,
        call::Call,
        download,
        query::{not_a_filter, parsed},
    },
    model::{Cursor, Error, Position, VideoId},
};

#[derive(Deserialize, JsonSchema)]
pub struct ExportQuery {
    /// The kind of file.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String", extend("enum" = ["jsonl", "csv", "txt"], "default" = "jsonl"), transform = not_a_filter)]
    format: Option<Format>,
    /// After this cursor.
    #[serde(default, deserialize_with = "parsed")]
    after: Option<Position>,
    /// Before this cursor.
    #[serde(default, deserialize_with = "parsed")]
    before: Option<Position>,
    #[serde(flatten)]
    filter: MessageFilter,
}

media_answer!(ExportFile: "application/x-ndjson", "text/csv", "text/plain");

pub async fn download(
    Call { services, path: video, query, .. }: Call<VideoId, ExportQuery>,
) -> Result<ExportFile, Error> {
    let format = query.format.unwrap_or_default();
    let first = query.after.map_or(0, |after| after.cursor.saturating_add(1));
    let last = query.before.map_or(Cursor::MAX, |before| before.cursor.saturating_sub(1));
    let filter = query.filter.to_filter()?;
    let export = Export::begin(services.store.clone(), video, first..=last, filter, format).await?;
    let chunks = futures_util::stream::try_unfold(export, async |mut export| {
        Ok::<_, Error>(export.next().await?.map(|chunk| (chunk, export)))
    });
    Ok(ExportFile(download::response(&format!("{video}.{}", format.extension()), format.content_type(), chunks)))
}
