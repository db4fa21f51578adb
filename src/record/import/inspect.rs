//! Tells from the start of a file whether it is chat, and of which video.

use std::io::Read;

use encoding_rs::UTF_8;

use super::{
    exported,
    reader::{LINES_TO_RECOGNISE, kind_of_file},
    unpack::{explain, unpack},
};
use crate::{
    model::{ChannelId, Error, VideoId},
    youtube::parse,
};

const HEAD_BYTES: u64 = 128 << 10;
/// All the words of one of these show that a file is meant to be chat: yt-dlp's, chat-downloader's or ours. Whether it
/// can be read is for the import to say.
const SIGNS: [&[&str]; 3] = [
    &["ChatItemAction\""],
    &["\"message_type\"", "\"action_type\""],
    &["\"type\"", "\"timestamp\"", "\"author\"", "\"message\""],
];

#[derive(Debug)]
pub struct Inspection {
    pub is_chat: bool,
    pub begins_as_json: bool,
    /// In words, for a file that is no chat.
    pub kind: &'static str,
    /// The video that the first message of an export names.
    pub exported_from: Option<VideoId>,
    /// Where the first message of yt-dlp's was written.
    pub written_in: Option<(VideoId, ChannelId)>,
}

pub fn inspect(file: impl Read + Send + 'static) -> Result<Inspection, Error> {
    let mut head = Vec::new();
    let outcome = unpack(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    let (text, ..) = UTF_8.decode(&head);
    let is_chat = SIGNS.iter().any(|words| words.iter().all(|word| text.contains(word)));
    if !is_chat {
        outcome.map_err(explain)?;
    }
    let line_starts = text.match_indices("\n{").map(|(at, _)| at).take(LINES_TO_RECOGNISE as usize);
    let mut object_starts = text.find('{').into_iter().chain(line_starts);
    Ok(Inspection {
        is_chat,
        begins_as_json: text.trim_start().starts_with(['{', '[']),
        kind: text.lines().find(|line| !line.trim().is_empty()).map_or("empty", kind_of_file),
        exported_from: object_starts.find_map(|start| exported::video(&text[start..])),
        written_in: parse::origin_of_dump(text.as_bytes()),
    })
}
