//! `chatspool export`.

mod file_type;
mod folder;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{
    ArgGroup, Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use indicatif::ProgressBar;
use reqwest::{Method, Response};

use self::{
    file_type::{FileType, names_a_file},
    folder::Folder,
};
use super::import::info;
use crate::{
    archive::{Format, RoomInfo, Shift, Timing, text::inert},
    cli::{
        client::{self, Client, with_query},
        compression::Compression,
        coverage::{check_damage, warn_if_partial},
        destination::Destination,
        exit::{self, Exit},
        filters::{Filters, text_parameters},
        lines::Lines,
        link::{Connection, Need},
        location::as_invoker,
        output, room_list,
    },
    model::{ChannelRef, Cursor, Timestamp, VideoId},
};

const EXAMPLES: &str = "\
Examples:
  chatspool export VIDEO > chat.jsonl
  chatspool export VIDEO -o paid.csv --types superchat,sticker
  chatspool export VIDEO --format txt | less
  chatspool export VIDEO -o chat.ass --shift -4s               A chat column for mpv or VLC
  chatspool export --channel @name -o chats --compress zst     One file for each stream";

const ROOMS_BAR: &str = "{prefix} {bar:30.cyan/dim} {pos} of {len} chats";

#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("rooms").required(true).args(["videos", "channel", "all"]))]
pub struct Export {
    /// Links or ids
    #[arg(value_name = "VIDEO")]
    videos: Vec<VideoId>,

    /// Every stored chat of this channel, into a folder
    #[arg(long, short, value_name = "CHANNEL")]
    channel: Option<ChannelRef>,

    /// Every stored chat, into a folder
    #[arg(long)]
    all: bool,

    /// What to write [default: by the extension of --output, else jsonl]
    #[arg(long, short, ignore_case = true, value_parser = PossibleValuesParser::new(Format::ALL.map(Format::extension)).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,

    /// Write this file, whole or not at all, and compress it if it ends in .gz or .zst. Or write a file for each chat
    /// into this folder
    #[arg(long, short, value_name = "PATH", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// Compress the files in the folder
    #[arg(long, value_name = "KIND", ignore_case = true)]
    compress: Option<Compression>,

    /// For subtitles: show the chat this much later, or earlier, such as 1500ms, -4s or -1:30:00
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    shift: Option<Shift>,

    /// For subtitles: when the first frame of your video was live, such as 2026-02-17T12:00:00Z
    #[arg(long, value_name = "TIME")]
    start: Option<Timestamp>,

    /// Only messages that contain this text, whatever its case, width and accents. Repeat it for any of several
    #[arg(long, short, value_name = "TEXT", alias = "q")]
    query: Vec<String>,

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
        let is_folder = self.output != Path::new("-")
            && (self.output.is_dir() || self.output.as_os_str().as_encoded_bytes().ends_with(b"/"));
        match self.videos[..] {
            [video] if !is_folder => self.write_file(video),
            [_] => self.write_folder(),
            _ if self.after.is_some() || self.before.is_some() || self.start.is_some() => {
                Err(Exit::Usage.because("--after, --before and --start are for one video"))
            }
            _ if self.output == Path::new("-") || (!is_folder && names_a_file(&self.output)) => Err(Exit::Usage
                .because("each chat gets a file of its own. Name a folder with -o, and choose with --format")),
            _ => self.write_folder(),
        }
    }

    fn asked_format(&self) -> Option<Format> {
        self.format.or(self.json.then_some(Format::JSONL))
    }

    fn timing(&self) -> Timing {
        Timing { shift: self.shift, start: self.start }
    }

    fn write_file(&self, video: VideoId) -> anyhow::Result<()> {
        let FileType { format, compression } = FileType::of(&self.output, self.asked_format())?;
        if self.compress.is_some() && self.compress != compression {
            return Err(Exit::Usage
                .because("--compress is for a folder. One file is compressed if its name ends in .gz or .zst"));
        }
        self.timing().check(format)?;
        let destination = Destination::open(&self.output, 0o666, &self.connection)?.with_compression(compression);
        let mut room = None;
        client::run(&self.connection, Need::Store, async |client| {
            // Asked first, as the room may become whole while its export does not.
            room = Some(client.get(&format!("/v1/rooms/{video}")).await?);
            self.download(client, video, format, &destination).await
        })?;
        destination.finish()?;
        warn_if_partial(room.as_slice());
        Ok(())
    }

    fn write_folder(&self) -> anyhow::Result<()> {
        let format = self.asked_format().unwrap_or(Format::JSONL);
        self.timing().check(format)?;
        client::run(&self.connection, Need::Store, async |client| {
            let (videos, damaged_rooms) = self.choose_videos(client).await?;
            let folder = as_invoker(|| Folder::open(&self.output, FileType { format, compression: self.compress }))?;
            let bar = output::progress(ROOMS_BAR, "Exporting");
            bar.set_length(videos.len() as u64);
            let mut written = Vec::new();
            let outcome = exit::for_each(&videos, async |video| {
                let outcome = self.write_into(&folder, client, *video, format).await;
                bar.inc(1);
                outcome.map(|room| written.push(room))
            })
            .await;
            drop(bar);

            let of_all = if written.len() < videos.len() { format!("{} of ", written.len()) } else { String::new() };
            let chats = output::count(videos.len() as u64, "chat");
            output::note(format_args!("Wrote {of_all}{chats} to {}.", self.output.display()));
            warn_if_partial(&written);
            check_damage(&damaged_rooms).and(outcome)
        })
    }

    /// Also gives the rooms that may be wanted and cannot be listed.
    async fn choose_videos(&self, client: &Client<'_>) -> anyhow::Result<(Vec<VideoId>, Vec<String>)> {
        if !self.videos.is_empty() {
            let mut seen = HashSet::new();
            return Ok((self.videos.iter().copied().filter(|video| seen.insert(*video)).collect(), Vec::new()));
        }
        let list = room_list::list(client, self.channel.as_ref(), &[]).await?;
        if list.rooms.is_empty() {
            check_damage(&list.damaged_rooms)?;
            let whose = self.channel.as_ref().map(|channel| format!(" for {channel}")).unwrap_or_default();
            return Err(Exit::NotFound.because(format!("nothing is stored{whose}. Fetch or follow it first")));
        }
        Ok((list.rooms.iter().map(|room| room.video_id).collect(), list.damaged_rooms))
    }

    async fn write_into(
        &self,
        folder: &Folder,
        client: &Client<'_>,
        video: VideoId,
        format: Format,
    ) -> anyhow::Result<RoomInfo> {
        let room = client.get(&format!("/v1/rooms/{video}")).await?;
        let destination = as_invoker(|| Destination::open(&folder.file_of(&room), 0o666, &self.connection))?;
        let destination = destination.with_compression(self.compress);
        self.download(client, video, format, &destination).await?;
        as_invoker(|| destination.finish())?;
        // Only this format can be imported, and its lines say nothing of their room.
        if format == Format::JSONL {
            let file = folder.info_file_of(&room);
            let written = as_invoker(|| fs::write(&file, info::of_room(&room)));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(room)
    }

    async fn download(
        &self,
        client: &Client<'_>,
        video: VideoId,
        format: Format,
        destination: &Destination,
    ) -> anyhow::Result<()> {
        let own = [
            ("format", Some(format.extension().into())),
            ("shift", self.shift.map(|shift| shift.to_string())),
            ("start", self.start.map(|start| start.to_string())),
            ("after", self.after.map(|cursor| cursor.to_string())),
            ("before", self.before.map(|cursor| cursor.to_string())),
        ];
        let texts = text_parameters(&self.query);
        let path = with_query(&format!("/v1/rooms/{video}/export"), texts.chain(own).chain(self.filters.parameters()));
        // The other end of a pipe, such as a pager, may be drawing on the terminal too.
        let bar = match destination.is_file() {
            true => output::progress(output::BYTES_SPINNER, format_args!("Exporting {video}")),
            false => ProgressBar::hidden(),
        };
        let response = client.send(Method::GET, &path, None).await?;
        match destination.is_terminal() {
            true => show(response, format).await,
            false => destination.receive(response, &bar).await,
        }
    }
}

async fn show(mut response: Response, format: Format) -> anyhow::Result<()> {
    let escape =
        |line: &str| if format == Format::JSONL { output::json_line(line) } else { format!("{}\n", inert(line)) };
    let mut lines = Lines::default();
    while let Some(chunk) = client::next_chunk(&mut response).await? {
        output::print(lines.complete(&chunk)?.lines().map(escape).collect::<String>()).await?;
    }
    Ok(())
}
