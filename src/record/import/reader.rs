//! Reads a file of yt-dlp's, of chat-downloader's or of our own, as it arrives.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    io::{ErrorKind, Read},
    mem,
};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{array::ArraySplitter, exported, unpack::explain};
use crate::{
    model::{Error, Message, Timestamp, VideoId},
    record::{airtime::Offsets, dedup::Dedup, room_dedup::RoomDedup},
    youtube::{Unreadable, parse::Dump},
};

pub const EXPECTED: &str =
    "Import takes yt-dlp's live_chat.json, chat-downloader's JSON or JSONL, and chatspool's own jsonl export.";

/// A real line has 1 to 10 KB.
const LONGEST_LINE: usize = 1 << 20;
/// Read and committed together.
const BATCH_BYTES: usize = LONGEST_LINE + 1;
const CHUNK_BYTES: u64 = 256 << 10;
const NAMED_LINES: usize = 100;
const MOST_OTHER_VIDEOS: usize = 10_000;
/// A file that has this many lines and no chat yet is of another kind.
pub const LINES_TO_RECOGNISE: u64 = 100;
/// Stands for bytes that are no text. JSON cannot hold it, so its line is refused rather than misread.
const NOT_TEXT: char = '\0';

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// With `onlyThisVideo`, the other videos that the file has messages of. Absent if there are none.
    #[serde(rename = "otherVideos", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub other_videos: BTreeSet<VideoId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BadLine {
    /// In a JSON array, the item's number.
    pub line: u64,
    pub message: String,
}

pub struct Reader {
    file: Box<dyn Read + Send>,
    pub is_at_end: bool,
    /// The compressed file ends too soon.
    is_cut_off: bool,
    decoder: Decoder,
    array: Option<ArraySplitter>,
    /// The video whose lines alone are wanted.
    only: Option<VideoId>,
    pub offsets: Offsets,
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
    pub fn new(file: Box<dyn Read + Send>, room_dedup: RoomDedup, only: Option<VideoId>) -> Self {
        Self {
            file,
            is_at_end: false,
            is_cut_off: false,
            array: None,
            only,
            offsets: Offsets::default(),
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

    /// `added` is how many messages the store took.
    pub fn into_report(self, added: u64) -> ImportReport {
        ImportReport { added, skipped: self.messages.saturating_sub(added), ..self.report }
    }

    /// The new messages of the next part of the file. It blocks.
    pub fn next_batch(&mut self) -> Result<Vec<Message>, Error> {
        let mut bytes = Vec::new();
        let mut text = String::new();
        while text.len() < BATCH_BYTES && !self.is_at_end {
            bytes.clear();
            match self.file.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.is_cut_off = true,
                outcome => _ = outcome.map_err(explain)?,
            }
            self.is_at_end = self.is_cut_off || (bytes.len() as u64) < CHUNK_BYTES;
            self.decode(&bytes, &mut text);
        }
        if self.lines == 0 && !self.is_overlong && self.text.is_empty() && self.array.is_none() {
            self.array = ArraySplitter::for_start(&text);
        }
        match &mut self.array {
            Some(array) => array.split(&text, &mut self.text),
            None => self.text.push_str(&text),
        }
        self.read_lines(self.is_at_end)
    }

    fn decode(&mut self, mut bytes: &[u8], text: &mut String) {
        loop {
            text.reserve(bytes.len() + 16);
            let (outcome, read) = self.decoder.decode_to_string_without_replacement(bytes, text, self.is_at_end);
            bytes = &bytes[read..];
            match outcome {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => text.push(NOT_TEXT),
            }
        }
    }

    /// The new messages of every whole line.
    fn read_lines(&mut self, is_last: bool) -> Result<Vec<Message>, Error> {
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
            self.note_missing_end();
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
        messages.iter().for_each(|message| self.offsets.note(message));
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
        if let Some(other) = self.other_video(line) {
            if self.report.other_videos.len() == MOST_OTHER_VIDEOS && !self.report.other_videos.contains(&other) {
                return Err(format!("one file can hold the chat of {MOST_OTHER_VIDEOS} videos").into());
            }
            self.report.other_videos.insert(other);
            self.good_lines += 1;
            return Ok(());
        }
        let mut not_a_dump = Unreadable("");
        let is_read = [self.is_our_own, !self.is_our_own].into_iter().any(|our_own| {
            self.is_our_own = our_own;
            if our_own {
                return exported::exact(line).map(|message| messages.push(message)).is_some();
            }
            let events = self.dump.read_line(line.as_bytes()).map_err(|why| not_a_dump = why);
            events.map(|events| messages.extend(self.dedup.admit(events))).is_ok()
        });
        if !is_read {
            messages.push(self.read_edited(line, not_a_dump)?);
        }
        self.good_lines += 1;
        Ok(())
    }

    /// Most lines name one video, and that is this one. A raid's names two.
    fn other_video(&self, line: &str) -> Option<VideoId> {
        let only = self.only?;
        let mut named = line.split("\"videoId\":").skip(1);
        let is_plainly_own = named.all(|rest| rest.get(1..12) == Some(only.as_str()));
        (!is_plainly_own).then(|| exported::video(line))?.filter(|video| *video != only)
    }

    /// A line that is not just as yt-dlp, chat-downloader or we write it.
    fn read_edited(&mut self, line: &str, Unreadable(not_a_dump): Unreadable) -> Result<Message, Cow<'static, str>> {
        let outcome = match serde_json::from_str::<Value>(line) {
            Ok(json) if json.get("message_type").is_some() => Err(not_a_dump.to_owned()),
            Ok(json) if exported::resembles(&json) => exported::lenient(json),
            Ok(_) => return Err("it is JSON, but no chat action and no exported message".into()),
            Err(error) if error.is_eof() => return Err("it is cut off".into()),
            Err(error) => return Err(format!("it is not JSON from column {} on", error.column()).into()),
        };
        outcome.map_err(|why| {
            let place = self.place();
            self.first_wrong_field.get_or_insert_with(|| format!("{place} cannot be read: {why}."));
            why.into()
        })
    }

    /// A file can be cut off between two lines, and then no line shows it.
    fn note_missing_end(&mut self) {
        let is_named = self.report.errors.last().is_some_and(|last| last.line == self.lines);
        if !is_named && (self.is_cut_off || self.array.as_ref().is_some_and(ArraySplitter::is_between_items)) {
            self.lines += 1;
            self.refuse("", "the file is cut off before it");
        }
    }

    fn place(&self) -> String {
        format!("{} {}", if self.array.is_some() { "Item" } else { "Line" }, self.lines)
    }

    fn no_chat(&self) -> Error {
        let kind = match self.array {
            _ if self.is_cut_off => "compressed, and cut off before any chat",
            Some(_) if self.report.unreadable > 0 => "a JSON array of another kind, or cut off in its first item",
            _ => self.looks_like,
        };
        Error::invalid(match &self.first_wrong_field {
            Some(wrong) => format!("Nothing was imported. {wrong}"),
            None => format!("Nothing was imported: the file is {kind}. {EXPECTED}"),
        })
    }

    fn refuse(&mut self, line: &str, why: &str) {
        if self.looks_like == "empty" {
            self.looks_like = kind_of_file(line);
        } else if line.trim_end() == "[" {
            self.looks_like = "a JSON array with other text before it, which must be taken out";
        }
        self.report.unreadable += 1;
        if self.report.errors.len() < NAMED_LINES {
            let message = format!("{} was left out: {why}.", self.place());
            self.report.errors.push(BadLine { line: self.lines, message });
        }
    }
}

pub fn kind_of_file(first_line: &str) -> &'static str {
    match first_line.trim() {
        line if line.contains(NOT_TEXT) => {
            "not UTF-8 text; if it is compressed, and not with gzip or zstd, unpack it first"
        }
        line if line.contains("}\r{") => "JSON whose lines end in CR alone (`tr '\\r' '\\n'` mends that)",
        "{" => "JSON spread over many lines, where each line must be one message (`jq -c .` makes it so)",
        line if line.starts_with('[') => "a JSON array of another kind",
        line if line.starts_with('{') => "JSON of another kind, or cut off in its first line",
        line if line.starts_with('<') => "HTML or XML",
        line if line.matches([',', ';', '\t']).count() > 1 => "a table such as CSV",
        _ => "plain text",
    }
}
