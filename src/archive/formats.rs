//! The formats of an export.

use std::{io::Write, str::FromStr};

use super::{line::Line, text};
use crate::{
    model::{Error, Message},
    store::{JsonWriter, StoreError},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Listing(ListingFormat),
    Subtitles(SubtitleFormat),
}

/// Holds every message, one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListingFormat {
    Jsonl,
    Csv,
    Txt,
}

/// Holds what a viewer saw, at its time in the video.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubtitleFormat {
    Ass,
    Srt,
    Vtt,
}

/// The byte-order mark is what makes Excel read UTF-8.
const CSV_HEADER: &str = "\u{feff}cursor,timestamp,offsetMs,type,author,authorId,roles,message,amount,value,currency,\
                          details,deleted,recovered,id\r\n";

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|format| format.extension().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::invalid("`format` is one of jsonl, csv, txt, ass, srt and vtt."))
    }
}

impl Format {
    pub const JSONL: Self = Self::Listing(ListingFormat::Jsonl);
    pub const TXT: Self = Self::Listing(ListingFormat::Txt);
    pub const ALL: [Self; 6] = [
        Self::JSONL,
        Self::Listing(ListingFormat::Csv),
        Self::TXT,
        Self::Subtitles(SubtitleFormat::Ass),
        Self::Subtitles(SubtitleFormat::Srt),
        Self::Subtitles(SubtitleFormat::Vtt),
    ];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Listing(ListingFormat::Jsonl) => "jsonl",
            Self::Listing(ListingFormat::Csv) => "csv",
            Self::Listing(ListingFormat::Txt) => "txt",
            Self::Subtitles(SubtitleFormat::Ass) => "ass",
            Self::Subtitles(SubtitleFormat::Srt) => "srt",
            Self::Subtitles(SubtitleFormat::Vtt) => "vtt",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Listing(ListingFormat::Jsonl) => "application/x-ndjson",
            Self::Listing(ListingFormat::Csv) => "text/csv; charset=utf-8",
            Self::Listing(ListingFormat::Txt) => "text/plain; charset=utf-8",
            Self::Subtitles(SubtitleFormat::Ass) => "text/x-ssa; charset=utf-8",
            Self::Subtitles(SubtitleFormat::Srt) => "application/x-subrip; charset=utf-8",
            Self::Subtitles(SubtitleFormat::Vtt) => "text/vtt; charset=utf-8",
        }
    }
}

impl ListingFormat {
    pub(super) fn header(self) -> &'static [u8] {
        if self == Self::Csv { CSV_HEADER.as_bytes() } else { b"" }
    }

    pub(super) fn write<'a>(
        self,
        mut lines: impl Iterator<Item = Result<Line<'a>, StoreError>>,
        out: &mut Vec<u8>,
    ) -> Result<(), StoreError> {
        let mut message = Message::default();
        match self {
            Self::Jsonl => {
                let mut json = JsonWriter::default();
                lines.try_for_each(|line| line?.write_json(&mut json, out).map(|()| out.push(b'\n')))
            }
            Self::Txt => lines.try_for_each(|line| {
                let line = line?;
                line.read_into(&mut message)?;
                let deleted = if line.deleted { "[deleted] " } else { "" };
                writeln!(out, "{} {deleted}{}", message.timestamp, text::line(&message))
                    .expect("a Vec takes every write");
                Ok(())
            }),
            Self::Csv => {
                let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
                lines.try_for_each(|line| {
                    let line = line?;
                    line.read_into(&mut message)?;
                    write_csv(&mut csv, &line, &message).expect("a Vec takes every write");
                    Ok(())
                })
            }
        }
    }
}

fn write_csv(csv: &mut csv::Writer<&mut Vec<u8>>, line: &Line, message: &Message) -> csv::Result<()> {
    let amount = message.amount.as_deref();
    let roles: Vec<String> = message.roles.iter().map(|role| format!("{role:?}").to_lowercase()).collect();
    csv.serialize((
        line.cursor,
        message.timestamp,
        message.offset_ms,
        message.r#type,
        cell(&message.author),
        message.author_id.as_deref().map(cell),
        roles.join(" "),
        cell(&message.message),
        amount.map(|amount| cell(&amount.text)),
        amount.and_then(|amount| amount.micros).map(|micros| micros as f64 / 1e6),
        amount.and_then(|amount| amount.currency.as_deref()).map(cell),
        text::label(message).as_deref().and_then(|label| label.split_once(' ')).map(|(_, details)| cell(details)),
        line.deleted,
        message.recovered,
        cell(&message.id),
    ))
}

/// Puts an apostrophe before whatever a spreadsheet could take for a formula. That is at the start, and after a
/// semicolon or a line break: where much of Europe splits at semicolons, the quotes around a cell count for nothing.
fn cell(text: &str) -> String {
    let mut cell = String::with_capacity(text.len() + 1);
    for part in text.split_inclusive([';', '\n']) {
        let (line, line_break) = part.strip_suffix('\n').map_or((part, ""), |line| (line, "\n"));
        let start = line.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_wink = cell.ends_with(';') && line.starts_with("-)");
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_wink {
            cell.push('\'');
        }
        cell.extend([&text::inert(line), line_break]);
    }
    cell
}
