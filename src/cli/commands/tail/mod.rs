//! `chatspool tail`.

mod position;
mod status;

use std::{mem, path::PathBuf, time::Duration};

use anyhow::Context;
use clap::Args;
use reqwest::{Method, Response};
use tokio::time::sleep;

use self::{position::Position, status::StatusPrinter};
use crate::{
    cli::{
        chat,
        client::{self, Client, with_query},
        exit::Exit,
        filters::{Content, target_parameters, text_parameters},
        lines::Lines,
        link::{Connection, Need},
        output,
    },
    config::Upstream,
    merged::ResumePoint,
    model::{Backoff, Cursor, Target, VideoId},
};

const EXAMPLES: &str = "\
Examples:
  chatspool tail @channel                     Every stream of a channel
  chatspool tail https://youtu.be/VIDEO       One stream, until it ends
  chatspool tail VIDEO -t superchat --json    Paid messages, for a program
  chatspool tail @a @b --position place.json  Two channels, from where the last run stopped";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tail {
    /// Videos and channels: links, ids or @handles
    #[arg(value_name = "TARGET", required = true)]
    targets: Vec<Target>,

    /// Recent messages of each chat to print first, at most 1000 [default: 50; all of a replay]
    #[arg(long, short = 'n', value_name = "COUNT", alias = "lines", value_parser = clap::value_parser!(u16).range(..=1000))]
    backfill: Option<u16>,

    /// Start after this cursor, as --json shows it; 0 is the start, and a channel or several targets take VIDEO:CURSOR
    #[arg(long, value_name = "CURSOR", conflicts_with = "backfill", allow_hyphen_values = true)]
    after: Option<String>,

    /// Keep the place in this file, and start from it if it has one
    #[arg(long, value_name = "FILE")]
    position: Option<PathBuf>,

    /// Only messages that contain this text; repeat it for any of several
    #[arg(long = "query", short = 'q', value_name = "TEXT", allow_hyphen_values = true)]
    texts: Vec<String>,

    #[command(flatten)]
    filters: Content,

    /// Print one JSON object for each message
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    upstream: Upstream,
}

/// What outlives a connection.
struct Reading {
    position: Position,
    saved: Position,
    status_printer: StatusPrinter,
}

#[derive(Default)]
struct Frame {
    event: String,
    id: Option<String>,
    data: String,
}

impl Tail {
    pub fn run(self) -> anyhow::Result<()> {
        let saved = self.position.as_deref().map(Position::read).transpose()?.flatten();
        let position = self.start(saved)?;
        let status_printer = StatusPrinter::new(self.targets.len() > 1);
        let mut reading = Reading { saved: position.clone(), position, status_printer };
        client::run(&self.connection, Need::Tail(&self.upstream), async |client| self.watch(client, &mut reading).await)
    }

    /// `None` if the stream is a merged one.
    fn only_video(&self) -> Option<VideoId> {
        match self.targets[..] {
            [Target::Video(video), ..] if self.targets.iter().all(|other| *other == self.targets[0]) => Some(video),
            _ => None,
        }
    }

    /// An id of the stream, in the form that names its video.
    fn full_id(&self, id: &str) -> String {
        self.only_video().map_or_else(|| id.into(), |video| format!("{video}:{id}"))
    }

    fn start(&self, saved: Option<Position>) -> anyhow::Result<Position> {
        let (position, problem) = match saved {
            Some(saved) => (saved, "the --position file is of other chats. Name another file, or remove it"),
            None => (
                Position { after: self.after.as_deref().map(|after| self.full_id(after.trim())), epoch: None },
                "--after takes a number for a video, and VIDEO:CURSOR for a channel or several targets",
            ),
        };
        let suits = |id: &String| match (id.parse(), self.only_video()) {
            (Ok(ResumePoint::Message(of, _)), Some(video)) => of == video,
            (point, only_video) => point.is_ok() && only_video.is_none(),
        };
        if position.after.iter().all(suits) { Ok(position) } else { Err(Exit::Usage.because(problem)) }
    }

    async fn watch(&self, client: &Client<'_>, reading: &mut Reading) -> anyhow::Result<()> {
        let mut response = client.send(Method::GET, &self.path(&reading.position), None).await?;
        while !self.read(response, reading).await? {
            output::hint("The connection was lost. Reconnecting…");
            let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
            let mut has_complained = false;
            response = loop {
                sleep(backoff.fail()).await;
                client.lose_server();
                match client.send(Method::GET, &self.path(&reading.position), None).await {
                    Err(error) if Exit::of(&error) != Exit::Unavailable => return Err(error),
                    Err(error) if !mem::replace(&mut has_complained, true) => {
                        output::note(format_args!("Retrying: {error:#}"))
                    }
                    Err(_) => {}
                    Ok(response) => break response,
                }
            };
            output::hint("Reconnected.");
        }
        Ok(())
    }

    fn path(&self, position: &Position) -> String {
        let targets = target_parameters(&self.targets);
        let after = position.after.as_deref().map(|id| id.trim_start_matches(&self.full_id("")).to_owned());
        let backfill = self.backfill.map(|count| count.to_string());
        let place = [("backfill", backfill), ("after", after), ("epoch", position.epoch.clone())];
        let texts = text_parameters(&self.texts);
        with_query("/v1/stream", targets.chain(place).chain(texts).chain(self.filters.parameters()))
    }

    /// Says whether the chat has ended, rather than the connection.
    async fn read(&self, mut response: Response, reading: &mut Reading) -> anyhow::Result<bool> {
        let kind = response.headers().get(reqwest::header::CONTENT_TYPE);
        let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        anyhow::ensure!(is_stream, "the answer is no event stream. Check --server");
        let mut lines = Lines::default();
        let mut frame = Frame::default();
        while let Ok(Some(chunk)) = response.chunk().await {
            let mut text = String::new();
            for line in lines.complete(&chunk)?.lines() {
                match line.split_once(": ") {
                    Some(("event", event)) => frame.event = event.into(),
                    Some(("id", id)) => frame.id = Some(self.full_id(id)),
                    Some(("data", data)) => frame.data = data.into(),
                    None if line.is_empty() && !frame.data.is_empty() => {
                        let Frame { event, id, data } = mem::take(&mut frame);
                        reading.position.after = id.or(reading.position.after.take());
                        if event == "message" {
                            text += &self.line(&data, reading)?;
                            continue;
                        }
                        self.print(mem::take(&mut text), reading).await?;
                        let epoch = reading.status_printer.print_event(&event, &data)?;
                        reading.position.epoch = epoch.or(reading.position.epoch.take());
                        if event == "end" {
                            return Ok(true);
                        }
                    }
                    _ => {}
                }
            }
            self.print(text, reading).await?;
        }
        Ok(false)
    }

    /// The place is kept after the printing, so that a crash between the two repeats lines and loses none.
    async fn print(&self, text: String, reading: &mut Reading) -> anyhow::Result<()> {
        output::print(text).await?;
        if let Some(path) = self.position.as_ref().filter(|_| reading.position != reading.saved) {
            reading.position.write(path)?;
            reading.saved.clone_from(&reading.position);
        }
        Ok(())
    }

    /// As JSON it has the shape of an export's lines.
    fn line(&self, data: &str, reading: &Reading) -> anyhow::Result<String> {
        let (video, cursor) = message_id(&reading.position).context("cannot read a message")?;
        if !self.json {
            let name = reading.status_printer.names_rooms.then(|| reading.status_printer.name_of(video));
            let name = name.map(|name| output::paint(output::DIM, name) + " ").unwrap_or_default();
            return Ok(name + &chat::line(data, "%H:%M:%S").context("cannot read a message")?);
        }
        Ok(match data.strip_prefix('{').filter(|fields| !fields.starts_with("\"videoId\"")) {
            Some(fields) => output::json_line(&format!(r#"{{"videoId":"{video}","cursor":{cursor},{fields}"#)),
            None => output::json_line(data),
        })
    }
}

fn message_id(position: &Position) -> Option<(VideoId, Cursor)> {
    match position.after.as_ref()?.parse().ok()? {
        ResumePoint::Message(video, cursor) => Some((video, cursor)),
        ResumePoint::Place(_) => None,
    }
}
