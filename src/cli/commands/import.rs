//! `chatspool import`.

use std::{
    fs::File,
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::Args;
use futures_util::TryStreamExt;
use reqwest::{Body, Method};
use tokio_util::io::ReaderStream;

use crate::cli::{
    client::{self, Client},
    commands::follow,
    exit::Exit,
    link::{Connection, Need},
    output::{self, count},
};
use crate::{model::VideoId, record::ImportReport};

const EXAMPLES: &str = "\
Importing a file twice adds nothing. Lines that cannot be read are named and left out, and the exit code is then 4.
So it is if --retain is about to remove some of what was added.

Examples:
  chatspool import 'Title [VIDEO].live_chat.json'
  zcat chat.jsonl.gz | chatspool import VIDEO -";

#[derive(Args)]
#[command(after_help = EXAMPLES, override_usage = "chatspool import [OPTIONS] [VIDEO] <FILE>")]
pub struct Import {
    /// A link or an id; it may be left out if the file is named as yt-dlp does
    #[arg(value_name = "VIDEO")]
    first: PathBuf,

    /// The file, or - for standard input
    file: Option<PathBuf>,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        let (video, path) = match &self.file {
            Some(file) => (self.first.to_string_lossy().parse()?, file),
            None => {
                let advice = "give both a video and a file: chatspool import VIDEO FILE";
                (video_in_name(&self.first).ok_or_else(|| Exit::Usage.because(advice))?, &self.first)
            }
        };
        let file = open(path).with_context(|| format!("cannot read {}", path.display()))?;
        client::run(&self.connection, Need::NewStore, async |client| {
            let report = upload(client, video, file).await?;
            report.errors.iter().for_each(|line| output::note(&line.message));
            let mut summary = format!("{video}: {} added", count(report.added, "message"));
            summary.extend((report.skipped > 0).then(|| format!(", {} already stored", report.skipped)));
            summary.extend((report.unreadable > 0).then(|| format!(", {} left out", count(report.unreadable, "line"))));
            output::note(summary);
            report.warning.iter().for_each(output::note);
            let printed = if self.json { output::print(output::as_json_line(&report)).await } else { Ok(()) };
            if report.unreadable > 0 || report.expiring.is_some() { Err(Exit::Partial.silently()) } else { printed }
        })
    }
}

fn open(path: &Path) -> io::Result<File> {
    let file = if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(file) }
}

async fn upload(client: &Client<'_>, video: VideoId, file: File) -> anyhow::Result<ImportReport> {
    // A pipe can be sent only once, so a small request meets any refusal or wait first.
    follow::list(client).await?;
    let size = file.metadata()?.len();
    let bar = output::progress(if size > 0 { output::BYTES_BAR } else { output::BYTES_SPINNER }, "Importing");
    bar.set_length(size);
    let sent = bar.downgrade();
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 256 << 10)
        .inspect_ok(move |chunk| sent.upgrade().into_iter().for_each(|bar| bar.inc(chunk.len() as u64)));
    let request = client.request(Method::POST, &format!("/v1/rooms/{video}/import")).await?;
    let response = request.body(Body::wrap_stream(chunks)).send().await.map_err(client::unreachable);
    let response = response.context("the import was cut short; importing again adds the rest")?;
    client::json(client::accepted(response).await?).await
}

/// yt-dlp writes `Title [ID].live_chat.json`, with `.part` after it until it is done.
fn video_in_name(path: &Path) -> Option<VideoId> {
    let name = path.file_name()?.to_string_lossy();
    VideoId::exact(name.rsplit_once("].live_chat.json")?.0.rsplit_once('[')?.1)
}
