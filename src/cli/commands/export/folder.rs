//! A folder with one file for each room.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::file_type::FileType;
use crate::{
    archive::{RoomInfo, text::inert},
    model::VideoId,
};

/// File systems take names of 255 bytes, and encrypted home folders 143.
const LONGEST_TITLE_BYTES: usize = 100;

pub struct Folder {
    path: PathBuf,
    /// What follows the id in each name. With `.chat` in it, no file is taken for the video's own subtitles.
    ending: String,
    /// The files of earlier exports. A room keeps its file when its title changes, so that no chat is there twice.
    earlier: HashMap<VideoId, PathBuf>,
}

impl Folder {
    /// Makes it, if it is not there.
    pub fn open(path: &Path, file_type: FileType) -> anyhow::Result<Self> {
        let ending = format!("].chat.{}", file_type.extension());
        let list = || -> io::Result<Vec<PathBuf>> {
            fs::create_dir_all(path)?;
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect()
        };
        let files = list().with_context(|| format!("cannot write to the folder {}", path.display()))?;
        let video_of = |file: &Path| {
            let (_, id) = file.file_name()?.to_str()?.strip_suffix(&ending)?.rsplit_once('[')?;
            VideoId::exact(id)
        };
        let earlier = files.into_iter().filter_map(|file| Some((video_of(&file)?, file))).collect();
        Ok(Self { path: path.into(), ending, earlier })
    }

    /// Such as `2026-02-17 Title [videoId].chat.jsonl`, with the id where yt-dlp puts it.
    pub fn file_of(&self, room: &RoomInfo) -> PathBuf {
        if let Some(file) = self.earlier.get(&room.video_id) {
            return file.clone();
        }
        let day = room.started_at.or(room.last_message_at).map(|time| format!("{:.10}", time.to_string()));
        let title = room.title.as_deref().map(safe_title).filter(|title| !title.is_empty());
        let parts: Vec<_> =
            [day, title, Some(format!("[{}{}", room.video_id, self.ending))].into_iter().flatten().collect();
        self.path.join(parts.join(" "))
    }

    /// It has `.chat` in its name too, so that it never replaces one of yt-dlp's.
    pub fn info_file_of(&self, room: &RoomInfo) -> PathBuf {
        let file = self.file_of(room);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        file.with_file_name(format!("{}].chat.info.json", name.trim_end_matches(&self.ending)))
    }
}

/// A title as part of a name that Linux, macOS and Windows all take, and whose only brackets are those of the id.
fn safe_title(title: &str) -> String {
    let title = inert(title).replace('[', "(").replace(']', ")");
    let parts =
        title.split(|c: char| c.is_whitespace() || r#"/\:*?"<>|"#.contains(c) || c == char::REPLACEMENT_CHARACTER);
    let title = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    let title = title.trim_start_matches(['.', '-', ' ']);
    title[..title.floor_char_boundary(LONGEST_TITLE_BYTES)].trim_end().into()
}
