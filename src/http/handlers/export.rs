//! `/v1/rooms/{videoId}/export`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::params::MessageFilter;
use crate::{
    archive::{Export, Format, Shift, Timing},
    http::{
        answer::media_answer,
        call::Call,
        download,
        query::{not_a_filter, parsed},
    },
    model::{Cursor, Error, Position, Timestamp, VideoId},
};

#[derive(Deserialize, JsonSchema)]
pub struct ExportQuery {
    /// The kind of file.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String", extend("enum" = ["jsonl", "csv", "txt", "ass", "srt", "vtt"], "default" = "jsonl"), transform = not_a_filter)]
    format: Option<Format>,
    /// For subtitles: how much later to show the chat, or earlier if negative.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("examples" = ["-4s"]), transform = not_a_filter)]
    shift: Option<Shift>,
    /// For subtitles: when the video's first frame was live, in RFC 3339. It takes the place of `startedAt` and offsets.
    #[schemars(transform = not_a_filter)]
    start: Option<String>,
    /// After this cursor.
    #[serde(default, deserialize_with = "parsed")]
    after: Option<Position>,
    /// Before this cursor.
    #[serde(default, deserialize_with = "parsed")]
    before: Option<Position>,
    #[serde(flatten)]
    filter: MessageFilter,
}

media_answer!(ExportFile: "application/x-ndjson", "text/csv", "text/plain", "text/x-ssa", "application/x-subrip", "text/vtt");

pub async fn download(
    Call { services, path: video, query, .. }: Call<VideoId, ExportQuery>,
) -> Result<ExportFile, Error> {
    let format = query.format.unwrap_or(Format::JSONL);
    let timing = Timing { shift: query.shift, start: query.start.as_deref().map(parse_start).transpose()? };
    let first = query.after.map_or(0, |after| after.cursor.saturating_add(1));
    let last = query.before.map_or(Cursor::MAX, |before| before.cursor.saturating_sub(1));
    let filter = query.filter.to_filter()?;
    let export = Export::begin(services.store.clone(), video, first..=last, filter, format, timing).await?;
    let chunks = futures_util::stream::try_unfold(export, async |mut export| {
        Ok::<_, Error>(export.next().await?.map(|chunk| (chunk, export)))
    });
    Ok(ExportFile(download::response(&format!("{video}.{}", format.extension()), format.content_type(), chunks)))
}

fn parse_start(text: &str) -> Result<Timestamp, Error> {
    // An offset's `+` that was not escaped arrives as a space.
    let start = text.parse().or_else(|_| text.replace(' ', "+").parse());
    start.map_err(|_| Error::invalid("`start` takes a time with its zone, such as 2026-02-17T12:00:00Z."))
}
