//! The formats of an export.

use std::{io::Write, str::FromStr};

use super::{pages::Row, text};
use crate::model::{Error, write_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Jsonl,
    Csv,
    Txt,
}

/// The byte-order mark is what makes Excel read UTF-8.
const CSV_HEADER: &str = "\u{feff}cursor,timestamp,offsetMs,type,author,authorId,roles,message,amount,value,currency,\
                          details,deleted,recovered,id\r\n";

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = [Self::Jsonl, Self::Csv, Self::Txt]
            .into_iter()
            .find(|format| format.extension().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::invalid("`format` is one of jsonl, csv and txt."))
    }
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
            Self::Txt => "txt",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Jsonl => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Txt => "text/plain; charset=utf-8",
        }
    }

    pub(super) fn header(self) -> &'static [u8] {
        if self == Self::Csv { CSV_HEADER.as_bytes() } else { b"" }
    }

    pub(super) fn write(self, rows: impl Iterator<Item = Row>, out: &mut Vec<u8>) {
        match self {
            Self::Jsonl => rows.for_each(|row| {
                write_json(out, &row);
                out.push(b'\n');
            }),
            Self::Txt => rows.for_each(|Row { message, deleted, .. }| {
                let deleted = if deleted { "[deleted] " } else { "" };
                writeln!(out, "{} {deleted}{}", message.timestamp, text::line(&message))
                    .expect("a Vec takes every write");
            }),
            Self::Csv => {
                let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
                rows.for_each(|row| write_csv(&mut csv, &row).expect("a Vec takes every write"));
            }
        }
    }
}

fn write_csv(csv: &mut csv::Writer<&mut Vec<u8>>, Row { cursor, message, deleted, .. }: &Row) -> csv::Result<()> {
    let amount = message.amount.as_deref();
    let roles: Vec<String> = message.roles.iter().map(|role| format!("{role:?}").to_lowercase()).collect();
    csv.serialize((
        cursor,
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
        deleted,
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
