//! Finds the files of chat among the paths that were named, and the video of each.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::Context;
use walkdir::WalkDir;

use super::{
    info::{self, is_info},
    name::{Name, stem},
};
use crate::cli::{exit::Exit, output};
use crate::{
    model::VideoId,
    record::{EXPECTED, ImportOptions, Inspection, inspect},
};

pub struct Chat {
    pub video: VideoId,
    pub options: ImportOptions,
    /// Why the `.info.json` beside it was no use.
    pub warning: Option<String>,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<(PathBuf, anyhow::Result<Chat>)>,
    /// How many files are no chat, by their ending.
    pub passed_over: BTreeMap<String, u64>,
    /// By folder.
    infos: HashMap<PathBuf, Infos>,
}

/// The `.info.json` files of one folder.
#[derive(Default)]
struct Infos {
    by_stem: HashMap<String, PathBuf>,
    by_video: HashMap<VideoId, PathBuf>,
}

impl Found {
    pub fn among(paths: &[PathBuf]) -> Self {
        let spinner = output::progress("{spinner:.cyan} {prefix} {human_pos} files", "Looking through");
        let mut found = Self::default();
        for entry in paths.iter().flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name()) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    spinner.inc(1);
                    found.add(entry.path(), paths.len() == 1 && entry.depth() == 0);
                }
                // What a link leads back to has been read.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(Path::new("")).to_owned();
                    let error = error.into_io_error().map_or_else(|| anyhow::anyhow!("it is no file"), Into::into);
                    found.files.push((path, Err(error.context("cannot read it"))));
                }
            }
        }
        found
    }

    /// For a file whose video was named. Its name counts only if that has the same video.
    pub fn of_video(video: VideoId, path: &Path) -> Chat {
        let name = Name::read(stem(&file_name(path)));
        let mut chat = Chat { video, options: ImportOptions::default(), warning: None };
        chat.options.title = name.title.filter(|_| name.video == Some(video));
        let info = Self::default().read_info(path, Some(video), &mut chat.warning);
        chat.options = info.filter(|(id, _)| *id == video).map_or(chat.options, |(_, options)| options);
        chat
    }

    /// A file that is named alone is refused, and not passed over.
    fn add(&mut self, path: &Path, is_alone: bool) {
        let name = file_name(path).to_ascii_lowercase();
        let is_json = name.contains(".json") || name.contains(".ndjson");
        // yt-dlp's leftovers, and what macOS puts beside each file on a foreign disk.
        let is_clutter =
            name.contains("-frag") && name.contains(".part") || name.ends_with(".ytdl") || name.starts_with("._");
        let outcome = match inspect_file(path) {
            _ if !is_alone && (is_clutter || is_info(&name) || !path.is_file()) => return self.pass_over(&name),
            Ok(seen) if seen.is_chat && (is_alone || is_json || seen.begins_as_json) => self.identify(path, &seen),
            Ok(seen) if is_alone || (name.contains("live_chat.json") && seen.kind != "empty") => {
                let usage =
                    "Give files and folders as `chatspool import PATH…`, or one as `chatspool import VIDEO FILE`.";
                Err(Exit::Usage.because(format!("the file is {}. {EXPECTED} {usage}", seen.kind)))
            }
            Err(error) if is_alone || is_json => Err(error),
            Ok(_) | Err(_) => return self.pass_over(&name),
        };
        self.files.push((path.into(), outcome));
    }

    fn pass_over(&mut self, name: &str) {
        let ending = if is_info(name) { "info.json" } else { name.rsplit_once('.').map_or("", |(_, ending)| ending) };
        *self.passed_over.entry(ending.into()).or_default() += 1;
    }

    fn identify(&mut self, path: &Path, seen: &Inspection) -> anyhow::Result<Chat> {
        let mut name = Name::read(stem(&file_name(path)));
        if name.video.is_none() {
            let folder = Name::read(&file_name(folder_of(path)));
            if folder.video.is_some() {
                name = Name { is_guess: true, title: folder.title.or(name.title), ..folder };
            }
        }
        let written_in = seen.written_in.map(|(video, _)| video);
        let named = if name.is_guess { written_in.or(name.video) } else { name.video.or(written_in) };
        let mut warning = None;
        let info = self.read_info(path, seen.exported_from.or(named), &mut warning);
        let video = seen.exported_from.or(info.as_ref().map(|(video, _)| *video)).or(named).ok_or_else(|| {
            let unread = warning.as_ref().map(|warning| format!(", and {warning}")).unwrap_or_default();
            let advice = "Put its id in the name, as in `Title [ID].json`, or use `chatspool import VIDEO FILE`";
            Exit::Usage.because(format!("nothing says which video this chat belongs to{unread}. {advice}"))
        })?;

        let mut options = info.filter(|(id, _)| *id == video).map(|(_, options)| options).unwrap_or_default();
        // An export with no id in its name may hold many videos, and be named for none.
        let is_its_name = name.video.map_or(seen.exported_from.is_none(), |id| id == video || name.is_guess);
        let title = name.title.filter(|_| is_its_name);
        let title = if seen.exported_from.is_some() { title.and_then(without_date) } else { title };
        options.title = options.title.or(title);
        options.channel_id = options.channel_id.or(seen.written_in.filter(|(id, _)| *id == video).map(|(_, id)| id));
        options.only_this_video = seen.exported_from.is_some();
        Ok(Chat { video, options, warning })
    }

    /// The one with the file's own name, or else one that is named for its video.
    fn read_info(
        &mut self,
        path: &Path,
        video: Option<VideoId>,
        warning: &mut Option<String>,
    ) -> Option<(VideoId, ImportOptions)> {
        let infos = self.infos.entry(folder_of(path).into()).or_insert_with_key(|folder| Infos::of(folder));
        let info = infos.by_stem.get(stem(&file_name(path))).or_else(|| infos.by_video.get(&video?))?;
        let unread = |error: &anyhow::Error| *warning = Some(format!("{} cannot be read: {error:#}", file_name(info)));
        info::read(info).inspect_err(unread).ok()
    }
}

impl Infos {
    fn of(folder: &Path) -> Self {
        let mut infos = Self::default();
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let name = file_name(&path);
            if is_info(&name) && !name.starts_with("._") && path.is_file() {
                infos.by_video.extend(Name::read(stem(&name)).video.map(|video| (video, path.clone())));
                infos.by_stem.insert(stem(&name).into(), path);
            }
        }
        infos
    }
}

/// Opening a pipe could wait for ever, and reading it would use it up.
fn inspect_file(path: &Path) -> anyhow::Result<Inspection> {
    if !path.is_file() {
        return Err(Exit::Usage.because("a pipe needs its video named: chatspool import VIDEO FILE"));
    }
    Ok(inspect(File::open(path).context("cannot read it")?)?)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The files of `chatspool export --all` are named `2026-02-17 Title [ID]`.
fn without_date(title: String) -> Option<String> {
    match title.split_at_checked(10).filter(|(date, _)| date.parse::<jiff::civil::Date>().is_ok()) {
        Some((_, rest)) => Some(rest.trim().to_owned()).filter(|rest| !rest.is_empty()),
        None => Some(title),
    }
}
