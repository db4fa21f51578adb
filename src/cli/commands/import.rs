//! `chatspool import`.

mod find;
pub(super) mod info;
mod name;
mod upload;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::Args;
use indicatif::{HumanCount, ProgressBar};
use serde_json::{Value, json};

use self::{
    find::{Chat, Found},
    upload::{open, upload},
};
use crate::cli::{
    client::{self, Client},
    commands::follow,
    exit::Exit,
    link::{Connection, Need},
    output::{self, count},
};
use crate::{
    model::{Error, ErrorCode, VideoId},
    record::{EXPECTED, ImportOptions, ImportReport},
};

const EXAMPLES: &str = "\
Files may be compressed with gzip or zstd. Those that are not chat are passed over.
Importing twice adds nothing. What cannot be read is named and left out, and the exit code is 4.
So it is if --retain is about to remove some of what was added.

Examples:
  chatspool import ~/Videos
  chatspool import 'Title [VIDEO].live_chat.json'
  xzcat chat.jsonl.xz | chatspool import VIDEO -";

const USAGE: &str = "chatspool import [OPTIONS] <PATH>...\n       chatspool import [OPTIONS] <VIDEO> <FILE>";
/// Of each file, when there are several. `--json` names a hundred.
const LINES_NAMED: usize = 3;
const ENDINGS_NAMED: usize = 5;

#[derive(Args)]
#[command(after_help = EXAMPLES, override_usage = USAGE)]
pub struct Import {
    /// Files and folders. Or a video's link or id, and then one file, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

/// One run of the command.
struct Importer<'a> {
    client: &'a Client<'a>,
    is_json: bool,
    has_several: bool,
    bar: ProgressBar,
    files: u64,
    rooms: BTreeSet<VideoId>,
    added: u64,
    skipped: u64,
    /// Something of a file that was imported is left out, or will be removed.
    is_partial: bool,
    failures: Vec<Exit>,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        match self.video_and_file() {
            Some((video, path)) => self.import_one(video, path),
            None if self.paths.iter().any(|path| path == Path::new("-")) => {
                Err(Exit::Usage.because("standard input needs its video named: chatspool import VIDEO -"))
            }
            None if matches!(&self.paths[..], [first, file] if is_mistyped_video(first) && file.is_file()) => {
                let first = self.paths[0].display();
                Err(Exit::Usage.because(format!("{first} is no file or folder, and not a YouTube video's id or link")))
            }
            None if matches!(&self.paths[..], [file, last] if file.is_file() && is_only_a_video(last)) => {
                let last = self.paths[1].display();
                let advice = "A video comes first: chatspool import VIDEO FILE";
                Err(Exit::Usage.because(format!("{last} is no file or folder. {advice}")))
            }
            None => self.import_all(Found::among(&self.paths)),
        }
    }

    /// A folder such as `old_streams` has a name like an id. One that holds the file is named for its video.
    fn video_and_file(&self) -> Option<(VideoId, &Path)> {
        let [first, file] = &self.paths[..] else { return None };
        let video = first.to_string_lossy().parse().ok()?;
        (!first.exists() || file.starts_with(first) || file == Path::new("-")).then_some((video, file))
    }

    fn import_one(&self, video: VideoId, path: &Path) -> anyhow::Result<()> {
        let file = open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let chat = Found::of_video(video, path);
        client::run(&self.connection, Need::NewStore, async |client| {
            let mut importer = Importer::new(client, self.json, false, file.metadata()?.len()).await?;
            importer.import(path, &chat, file).await?;
            importer.outcome()
        })
    }

    fn import_all(&self, Found { files, passed_over, .. }: Found) -> anyhow::Result<()> {
        let has_several = files.len() > 1 || !passed_over.is_empty();
        if files.is_empty() {
            note_passed_over(&passed_over);
            return Err(Exit::Usage.because(format!("no file of chat was found. {EXPECTED}")));
        }
        if files.iter().all(|(_, chat)| chat.is_err()) {
            return Err(self.refuse_all(files, &passed_over));
        }
        let readable = files.iter().filter(|(_, chat)| chat.is_ok());
        let bytes = readable.filter_map(|(path, _)| path.metadata().ok()).map(|file| file.len()).sum();
        client::run(&self.connection, Need::NewStore, async |client| {
            let mut importer = Importer::new(client, self.json, has_several, bytes).await?;
            let total = files.len();
            for (index, (path, chat)) in files.into_iter().enumerate() {
                importer.bar.set_prefix(format!("Importing {}/{total}", index + 1));
                let import = async { importer.import(&path, &chat?, open(&path).context("cannot read it")?).await };
                if let Err(error) = import.await {
                    importer.fail(&path, error).await?;
                }
            }
            if has_several {
                importer.summarize();
                note_passed_over(&passed_over);
            }
            importer.outcome()
        })
    }

    /// No store is made for files that are all refused.
    fn refuse_all(
        &self,
        files: Vec<(PathBuf, anyhow::Result<Chat>)>,
        passed_over: &BTreeMap<String, u64>,
    ) -> anyhow::Error {
        let mut exit = None;
        for (path, error) in files.into_iter().filter_map(|(path, chat)| Some((path, chat.err()?))) {
            exit.get_or_insert(Exit::of(&error));
            output::print_error(format_args!("{}: {error:#}", path.display()));
            if self.json {
                let _ = output::print_now(json_line(&path, failure(&error)));
            }
        }
        note_passed_over(passed_over);
        exit.unwrap_or(Exit::Failed).silently()
    }
}

impl<'a> Importer<'a> {
    async fn new(client: &'a Client<'a>, is_json: bool, has_several: bool, bytes: u64) -> anyhow::Result<Self> {
        // A pipe can be sent only once, so a small request meets any refusal or wait first.
        follow::list(client).await?;
        let bar = output::progress(if bytes > 0 { output::BYTES_BAR } else { output::BYTES_SPINNER }, "Importing");
        bar.set_length(bytes);
        Ok(Self {
            client,
            is_json,
            has_several,
            bar,
            files: 0,
            rooms: BTreeSet::new(),
            added: 0,
            skipped: 0,
            is_partial: false,
            failures: Vec::new(),
        })
    }

    /// An export of several videos is sent once for each.
    async fn import(&mut self, path: &Path, chat: &Chat, file: File) -> anyhow::Result<()> {
        if let Some(warning) = &chat.warning {
            self.is_partial = true;
            output::warn(format_args!("{}: {warning}", path.display()));
        }
        let report = upload(self.client, chat.video, &chat.options, file, &self.bar).await?;
        self.report(path, chat.video, &report).await;
        for video in report.other_videos {
            self.bar.inc_length(path.metadata().map_or(0, |file| file.len()));
            let options = ImportOptions { only_this_video: true, ..ImportOptions::default() };
            let report = upload(self.client, video, &options, open(path)?, &self.bar).await?;
            // The lines that cannot be read have been named.
            let report = ImportReport { unreadable: 0, errors: Vec::new(), other_videos: BTreeSet::new(), ..report };
            self.report(path, video, &report).await;
        }
        self.files += 1;
        Ok(())
    }

    async fn report(&mut self, path: &Path, video: VideoId, report: &ImportReport) {
        let label = if self.has_several { format!("{}: ", path.display()) } else { String::new() };
        let named = if self.has_several { LINES_NAMED } else { usize::MAX };
        report.errors.iter().take(named).for_each(|line| output::note(format_args!("{label}{}", line.message)));
        let mut summary = format!("{video}: {}", tally(report.added, report.skipped));
        summary.extend((report.unreadable > 0).then(|| format!(", {} left out", count(report.unreadable, "line"))));
        summary.extend(self.has_several.then(|| format!(" · {}", path.display())));
        if !self.has_several || report.added > 0 || report.unreadable > 0 {
            output::note(summary);
        }
        report.warning.iter().for_each(output::note);
        self.rooms.insert(video);
        self.added += report.added;
        self.skipped += report.skipped;
        self.is_partial |= report.unreadable > 0 || report.expiring.is_some();

        let mut result = json!(report);
        result["videoId"] = json!(video);
        self.print(path, result).await;
    }

    /// Gives the error back if the next file would meet it too.
    async fn fail(&mut self, path: &Path, error: anyhow::Error) -> anyhow::Result<()> {
        self.print(path, failure(&error)).await;
        let error = error.context(path.display().to_string());
        let exit = Exit::of(&error);
        let is_the_servers = match error.downcast_ref::<Error>() {
            Some(refusal) => exit == Exit::Denied || refusal.code == ErrorCode::StorageFull,
            // A proxy may cut off one large file, and take the next.
            None => exit == Exit::Unavailable && follow::list(self.client).await.is_err(),
        };
        if is_the_servers {
            return Err(error);
        }
        output::print_error(format_args!("{error:#}"));
        self.failures.push(exit);
        Ok(())
    }

    /// The imports are the point, and go on when nobody reads about them.
    async fn print(&self, path: &Path, result: Value) {
        if self.is_json {
            let _ = output::print(json_line(path, result)).await;
        }
    }

    fn summarize(&self) {
        let files = count(self.files, "file");
        let rooms = count(self.rooms.len() as u64, "room");
        output::note(format_args!("Imported {files} into {rooms}: {}.", tally(self.added, self.skipped)));
        if !self.failures.is_empty() {
            output::note(format_args!("{} could not be imported.", count(self.failures.len() as u64, "file")));
        }
    }

    fn outcome(&self) -> anyhow::Result<()> {
        match self.failures.first() {
            Some(first) if self.files == 0 => Err(first.silently()),
            None if !self.is_partial => Ok(()),
            _ => Err(Exit::Partial.silently()),
        }
    }
}

/// The file that follows it must not be imported under a video of its own choosing.
fn is_mistyped_video(word: &Path) -> bool {
    !word.exists() && !word.to_string_lossy().contains(".json")
}

fn is_only_a_video(word: &Path) -> bool {
    !word.exists() && word.to_string_lossy().parse::<VideoId>().is_ok()
}

fn json_line(path: &Path, mut result: Value) -> String {
    result["file"] = path.to_string_lossy().into();
    output::as_json_line(&result)
}

fn failure(error: &anyhow::Error) -> Value {
    json!({ "failure": format!("{error:#}") })
}

fn tally(added: u64, skipped: u64) -> String {
    let stored = if skipped > 0 { format!(", {} already stored", HumanCount(skipped)) } else { String::new() };
    format!("{} added{stored}", count(added, "message"))
}

fn note_passed_over(by_ending: &BTreeMap<String, u64>) {
    let mut endings: Vec<_> = by_ending.iter().collect();
    endings.sort_by_key(|(_, files)| std::cmp::Reverse(**files));
    let describe = |(ending, files): &(&String, &u64)| match ending.is_empty() {
        true => format!("{files} with no ending"),
        false => format!("{files} .{ending}"),
    };
    let mut named: Vec<_> = endings.iter().take(ENDINGS_NAMED).map(describe).collect();
    named.extend((endings.len() > ENDINGS_NAMED).then(|| "and others".into()));
    if !named.is_empty() {
        let files = count(by_ending.values().sum(), "other file");
        output::note(format_args!("Passed over {files}: {}.", named.join(", ")));
    }
}
