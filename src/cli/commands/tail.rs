//! `chatspool tail`.

use std::{mem, time::Duration};

use anyhow::Context;
use clap::Args;
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::time::sleep;

use crate::cli::{
    chat,
    client::{self, Client, with_query},
    exit::Exit,
    filters::Types,
    lines::Lines,
    link::{Connection, Need},
    output,
};
use crate::{
    config::Upstream,
    model::{Backoff, Error, Position, Target, VideoId},
};

const EXAMPLES: &str = "\
Examples:
  chatspool tail @channel                     Every stream of a channel, one after the other
  chatspool tail https://youtu.be/VIDEO       One stream, until it ends
  chatspool tail VIDEO -t superchat --json    Paid messages, for a program";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tail {
    /// A video or a channel: a link, an id or an @handle
    target: Target,

    /// Recent messages to print first, at most 1000 [default: 50; all of a replay]
    #[arg(long, short = 'n', value_name = "COUNT", alias = "lines", value_parser = clap::value_parser!(u16).range(..=1000))]
    backfill: Option<u16>,

    /// Start after this cursor, as --json shows it; 0 is the start, and a channel takes VIDEO:CURSOR
    #[arg(long, value_name = "CURSOR", conflicts_with = "backfill", allow_hyphen_values = true)]
    after: Option<Position>,

    #[command(flatten)]
    types: Types,

    /// Print one JSON object for each message
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    upstream: Upstream,
}

/// What outlives a connection.
#[derive(Default)]
struct Reading {
    position: Option<Position>,
    epoch: Option<String>,
    video: Option<VideoId>,
    is_troubled: bool,
}

#[derive(Default)]
struct Frame {
    event: String,
    id: Option<Position>,
    data: String,
}

/// The fields of `init`, `status` and `end`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct News {
    video_id: Option<VideoId>,
    epoch: Option<String>,
    title: Option<String>,
    state: String,
    message: Option<String>,
    reason: String,
    reset: bool,
    missed: u64,
}

impl Tail {
    pub fn run(self) -> anyhow::Result<()> {
        if self.after.is_some_and(|after| !after.suits(matches!(self.target, Target::Channel(_)))) {
            return Err(Exit::Usage.because("--after takes a number for a video, and VIDEO:CURSOR for a channel"));
        }
        client::run(&self.connection, Need::Tail(&self.upstream), async |client| self.watch(client).await)
    }

    async fn watch(&self, client: &Client<'_>) -> anyhow::Result<()> {
        let mut reading = Reading { position: self.after, ..Reading::default() };
        let mut response = client.send(Method::GET, &self.path(&reading), None).await?;
        while !self.read(response, &mut reading).await? {
            output::aside("The connection was lost. Reconnecting…");
            let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
            response = loop {
                sleep(backoff.fail()).await;
                client.lose_server();
                match client.send(Method::GET, &self.path(&reading), None).await {
                    Err(error) if Exit::of(&error) != Exit::Unavailable => return Err(error),
                    Err(error) if !mem::replace(&mut reading.is_troubled, true) => {
                        output::note(format_args!("Retrying: {error:#}"))
                    }
                    Err(_) => {}
                    Ok(response) => break response,
                }
            };
        }
        Ok(())
    }

    fn path(&self, reading: &Reading) -> String {
        let kind = if matches!(self.target, Target::Video(_)) { "videoId" } else { "channel" };
        let parameters = [
            (kind, Some(self.target.to_string())),
            ("backfill", self.backfill.map(|count| count.to_string())),
            ("after", reading.position.map(|position| position.to_string())),
            ("epoch", reading.epoch.clone()),
            self.types.parameter(),
        ];
        with_query("/v1/stream", parameters)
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
                    Some(("id", id)) => frame.id = id.parse().ok(),
                    Some(("data", data)) => frame.data = data.into(),
                    None if line.is_empty() && !frame.data.is_empty() => {
                        let frame = mem::take(&mut frame);
                        reading.position = frame.id.or(reading.position);
                        if frame.event == "message" {
                            text += &self.line(&frame.data, reading)?;
                            continue;
                        }
                        output::print(mem::take(&mut text)).await?;
                        reading.hear(&frame)?;
                        if frame.event == "end" {
                            return Ok(true);
                        }
                    }
                    _ => {}
                }
            }
            output::print(text).await?;
        }
        Ok(false)
    }

    /// As JSON it has the shape of an export's lines.
    fn line(&self, data: &str, reading: &Reading) -> anyhow::Result<String> {
        if !self.json {
            return chat::line(data, "%H:%M:%S").context("cannot read a message");
        }
        let known = reading.video.zip(reading.position).zip(data.strip_prefix('{'));
        let ((video, Position { cursor, .. }), fields) = known.context("cannot read a message")?;
        Ok(output::json_line(&format!(r#"{{"videoId":"{video}","cursor":{cursor},{fields}"#)))
    }
}

impl Reading {
    fn hear(&mut self, frame: &Frame) -> anyhow::Result<()> {
        let news: News = serde_json::from_str(&frame.data).unwrap_or_default();
        match frame.event.as_str() {
            "error" => return Err(serde_json::from_str::<Error>(&frame.data)?.into()),
            "end" if news.reason == "no more continuations" => output::aside("The chat has ended."),
            "end" => output::note(format_args!("The chat has ended: {}.", news.reason)),
            "init" => {
                if news.reset {
                    output::note(
                        "The store does not know the position to resume at, so messages may repeat or be missing.",
                    );
                }
                if news.missed > 0 {
                    output::note(format_args!("Retention has removed {}.", output::count(news.missed, "message")));
                }
                match news.video_id {
                    Some(video) if self.video != Some(video) => output::aside(format_args!(
                        "{} · youtu.be/{video}",
                        news.title.as_deref().unwrap_or("Untitled")
                    )),
                    _ => output::aside("Reconnected."),
                }
                self.video = news.video_id;
                self.epoch = news.epoch.clone();
                self.is_troubled = false;
                self.hear_state(&news);
            }
            "status" => self.hear_state(&news),
            _ => {}
        }
        Ok(())
    }

    fn hear_state(&mut self, news: &News) {
        let was_troubled = mem::replace(&mut self.is_troubled, news.message.is_some());
        match (&news.message, news.state.as_str()) {
            (Some(message), state) => output::note(format_args!("{state}: {message}")),
            (None, "offline") => output::aside("The channel is offline. Waiting for its next stream…"),
            (None, "upcoming") => output::aside("The stream has not started. This is its waiting room."),
            (None, _) if was_troubled => output::note("Reading the chat again."),
            (None, _) => {}
        }
    }
}
