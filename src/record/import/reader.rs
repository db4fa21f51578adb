//! Reads a yt-dlp `live_chat.json` or our own JSON Lines, as it arrives.

use std::{borrow::Cow, mem};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exported;
use crate::{
    model::{Error, Message, Timestamp},
    record::{dedup::Dedup, room_dedup::RoomDedup},
    youtube::parse::Dump,
};

/// A real line has 1 to 10 KB.
const LONGEST_LINE: usize = 1 << 20;
/// Read and committed together.
const BATCH_BYTES: usize = LONGEST_LINE + 1;
const NAMED_LINES: usize = 100;
/// A file that has this many lines and no chat yet is of another kind.
const LINES_TO_RECOGNISE: u64 = 100;
/// Stands for bytes that are no text. JSON cannot hold it, so its line is refused rather than misread.
const NOT_TEXT: char = '\0';

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ImportReport {
    pub added: u64,
    /// Messages that the room already had.
    pub skipped: u64,
    /// Lines that could not be read. `errors` names the first hundred.
    pub unreadable: u64,
    pub errors: Vec<BadLine>,
    /// Added messages that `--retain` is about to remove. Absent if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiring: Option<u64>,
    /// The same in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BadLine {
    pub line: u64,
    pub message: String,
}

pub struct Reader {
    decoder: Decoder,
    /// Decoded and not yet read.
    text: String,
    /// The start of the current line was dropped.
    is_overlong: bool,
    lines: u64,
    good_lines: u64,
    messages: u64,
    /// What the first line that could not be read looked like.
    looks_like: &'static str,
    /// A line was meant to be one of our messages, and has a wrong field.
    first_wrong_field: Option<String>,
    /// Which of the two kinds the last good line was.
    is_our_own: bool,
    dump: Dump,
    dedup: Dedup,
    room_dedup: RoomDedup,
    report: ImportReport,
}

impl Reader {
    pub fn new(room_dedup: RoomDedup) -> Self {
        Self {
            decoder: UTF_8.new_decoder(),
            text: String::new(),
            is_overlong: false,
            lines: 0,
            good_lines: 0,
            messages: 0,
            looks_like: "empty",
            first_wrong_field: None,
            is_our_own: false,
            dump: Dump::new(Timestamp::now()),
            dedup: Dedup::default(),
            room_dedup,
            report: ImportReport::default(),
        }
    }

    /// Whether enough is decoded for one commit.
    pub fn has_batch(&self) -> bool {
        self.text.len() >= BATCH_BYTES
    }

    /// `added` is how many messages the store took.
    pub fn into_report(self, added: u64) -> ImportReport {
        ImportReport { added, skipped: self.messages.saturating_sub(added), ..self.report }
    }

    pub fn decode(&mut self, mut bytes: &[u8], is_last: bool) {
        loop {
            self.text.reserve(bytes.len() + 16);
            let (outcome, read) = self.decoder.decode_to_string_without_replacement(bytes, &mut self.text, is_last);
            bytes = &bytes[read..];
            match outcome {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => self.text.push(NOT_TEXT),
            }
        }
    }

    /// The new messages of every whole line.
    pub fn read_lines(&mut self, is_last: bool) -> Result<Vec<Message>, Error> {
        let mut text = mem::take(&mut self.text);
        let whole = if is_last { text.len() } else { text.rfind('\n').map_or(0, |end| end + 1) };
        let mut messages = Vec::new();
        for line in text[..whole].split_inclusive('\n').chain((is_last && whole == 0).then_some("")) {
            self.lines += 1;
            let outcome = match mem::take(&mut self.is_overlong) || line.len() > LONGEST_LINE {
                true => Err("it is longer than 1 MiB".into()),
                // Files that were joined with `cat` have marks in the middle too.
                false => self.read_line(line.trim().trim_start_matches('\u{feff}'), &mut messages),
            };
            if let Err(why) = outcome {
                self.refuse(line, &why);
            }
            if self.good_lines == 0 && self.report.unreadable >= LINES_TO_RECOGNISE {
                break;
            }
        }
        if self.good_lines == 0 && (is_last || self.report.unreadable >= LINES_TO_RECOGNISE) {
            return Err(self.no_chat());
        }
        if is_last {
            messages.extend(self.dedup.admit(self.dump.flush()));
        }
        text.drain(..whole);
        if text.len() > LONGEST_LINE {
            if self.report.unreadable == 0 && !self.is_overlong {
                self.looks_like = kind_of_file(&text);
            }
            text.clear();
            self.is_overlong = true;
        }
        self.text = text;
        self.messages += messages.len() as u64;
        self.room_dedup.retain_new(&mut messages)?;
        Ok(messages)
    }

    fn read_line(&mut self, line: &str, messages: &mut Vec<Message>) -> Result<(), Cow<'static, str>> {
        if line.is_empty() {
            return Ok(());
        }
        if memchr::memchr(NOT_TEXT as u8, line.as_bytes()).is_some() {
            return Err("it is not UTF-8 text".into());
        }
        let is_read = [self.is_our_own, !self.is_our_own].into_iter().any(|our_own| {
            self.is_our_own = our_own;
            if our_own {
                return exported::exact(line).map(|message| messages.push(message)).is_some();
            }
            self.dump.read_line(line.as_bytes()).map(|events| messages.extend(self.dedup.admit(events))).is_ok()
        });
        if !is_read {
            messages.push(self.read_edited(line)?);
        }
        self.good_lines += 1;
        Ok(())
    }

    /// A line that is not just as yt-dlp or we write it.
    fn read_edited(&mut self, line: &str) -> Result<Message, Cow<'static, str>> {
        match serde_json::from_str::<Value>(line) {
            Ok(json) if exported::resembles(&json) => exported::lenient(json).map_err(|why| {
                self.first_wrong_field.get_or_insert_with(|| format!("Line {} cannot be read: {why}.", self.lines));
                why.into()
            }),
            Ok(_) => Err("it is JSON, but no chat action and no exported message".into()),
            Err(error) if error.is_eof() => Err("it is cut off".into()),
            Err(error) => Err(format!("it is not JSON from column {} on", error.column()).into()),
        }
    }

    fn no_chat(&self) -> Error {
        let expected = "Import takes a live_chat.json from yt-dlp, or chatspool's own jsonl export.";
        Error::invalid(match &self.first_wrong_field {
            Some(wrong) => format!("Nothing was imported. {wrong}"),
            None => format!("Nothing was imported: the file is {}. {expected}", self.looks_like),
        })
    }

    fn refuse(&mut self, line: &str, why: &str) {
        if self.looks_like == "empty" {
            self.looks_like = kind_of_file(line);
        }
        self.report.unreadable += 1;
        if self.report.errors.len() < NAMED_LINES {
            self.report
                .errors
                .push(BadLine { line: self.lines, message: format!("Line {} was left out: {why}.", self.lines) });
        }
    }
}

fn kind_of_file(first_line: &str) -> &'static str {
    match first_line.trim() {
        line if line.contains(NOT_TEXT) => "not UTF-8 text; if it is compressed, unpack it first",
        line if line.contains("}\r{") => "JSON whose lines end in CR alone (`tr '\\r' '\\n'` mends that)",
        "{" => "JSON spread over many lines, where each line must be one message (`jq -c .` makes it so)",
        line if line.starts_with('[') => "a JSON array, where each line must be one message",
        line if line.starts_with('{') => "JSON of another kind, or cut off in its first line",
        line if line.starts_with('<') => "HTML or XML",
        line if line.matches([',', ';', '\t']).count() > 1 => "a table such as CSV",
        _ => "plain text",
    }
}
