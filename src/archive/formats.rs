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

/// Puts an apostrophe before whatever a spreadsheet could take for a formula: at the start, and after a semicolon,
/// where much of Europe starts a new cell. Line breaks are kept, as a quoted cell can hold them.
fn cell(text: &str) -> String {
    let mut cell = String::with_capacity(text.len() + 1);
    for (index, part) in text.split(';').enumerate() {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_wink = index > 0 && part.starts_with("-)");
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_wink;
        cell.extend([if index > 0 { ";" } else { "" }, if is_formula { "'" } else { "" }]);
        for (index, line) in part.split('\n').enumerate() {
            cell.extend([if index > 0 { "\n" } else { "" }, &text::inert(line)]);
        }
    }
    cell
}
