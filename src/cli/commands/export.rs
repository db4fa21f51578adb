//! `chatspool export`.

use std::path::PathBuf;

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use indicatif::ProgressBar;
use reqwest::{Method, Response};

use crate::cli::{
    client::{self, with_query},
    coverage::warn_if_partial,
    destination::Destination,
    filters::Filters,
    lines::Lines,
    link::{Connection, Need},
    output,
};
use crate::{
    archive::{Format, text::inert},
    model::{Cursor, VideoId},
};

const EXAMPLES: &str = "\
Examples:
  chatspool export VIDEO > chat.jsonl
  chatspool export VIDEO -o paid.csv --types superchat,sticker
  chatspool export VIDEO --format txt | less";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// A link or an id
    video: VideoId,

    /// What to write [default: by the extension of --output, else jsonl]
    #[arg(long, short, ignore_case = true, value_parser = PossibleValuesParser::new(["jsonl", "csv", "txt"]).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,

    /// Write this file, whole or not at all, rather than standard output
    #[arg(long, short, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// Only messages that contain this text, in any letter case
    #[arg(long, short, value_name = "TEXT", alias = "q")]
    query: Option<String>,

    #[command(flatten)]
    filters: Filters,

    /// Only messages after this cursor
    #[arg(long, value_name = "CURSOR")]
    after: Option<Cursor>,

    /// Only messages before this cursor
    #[arg(long, value_name = "CURSOR")]
    before: Option<Cursor>,

    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Export {
    pub fn run(self) -> anyhow::Result<()> {
        let by_extension = || self.output.extension().filter(|_| !self.json)?.to_str()?.parse().ok();
        let format = self.format.or_else(by_extension).unwrap_or_default();
        let own = [
            ("format", Some(format.extension().into())),
            ("q", self.query.clone()),
            ("after", self.after.map(|cursor| cursor.to_string())),
            ("before", self.before.map(|cursor| cursor.to_string())),
        ];
        let path = format!("/v1/rooms/{}/export", self.video);
        let path = with_query(&path, own.into_iter().chain(self.filters.parameters()));

        let destination = Destination::open(&self.output, 0o666, &self.connection)?;
        client::run(&self.connection, Need::Store, async |client| {
            // The other end of a pipe, such as a pager, may be drawing on the terminal too.
            let bar = match destination.is_file() {
                true => output::progress(output::BYTES_SPINNER, format_args!("Exporting {}", self.video)),
                false => ProgressBar::hidden(),
            };
            // Asked first, as the room may become whole while its export does not.
            let room = client.get(&format!("/v1/rooms/{}", self.video)).await?;
            let response = client.send(Method::GET, &path, None).await?;
            match destination.is_terminal() {
                true => show(response, format).await?,
                false => destination.receive(response, &bar).await?,
            }
            warn_if_partial(&[room]);
            Ok(())
        })?;
        destination.finish()
    }
}

async fn show(mut response: Response, format: Format) -> anyhow::Result<()> {
    let tame =
        |line: &str| if format == Format::Jsonl { output::json_line(line) } else { format!("{}\n", inert(line)) };
    let mut lines = Lines::default();
    while let Some(chunk) = client::next_chunk(&mut response).await? {
        output::print(lines.complete(&chunk)?.lines().map(tame).collect::<String>()).await?;
    }
    Ok(())
}
