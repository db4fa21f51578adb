//! The command line. Each command has a file, and is a client of the HTTP API unless it needs the store to itself.

mod arguments;
mod chat;
mod client;
mod commands;
mod compression;
mod coverage;
mod destination;
mod exit;
mod filters;
mod interruptible;
mod lines;
mod link;
mod location;
mod logging;
mod output;
mod prompt;
mod room_list;
mod service_settings;
mod signals;
mod store_file;
pub mod systemd;
mod tombstones;

use std::{collections::BTreeMap, env, ffi::OsString, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::*;
use crate::config::{Config, variables::Variables};

const AFTER_HELP: &str = "\
Examples:
  chatspool tail @channel                Watch a channel's chat
  chatspool fetch VIDEO                  Download a finished stream's chat
  chatspool export VIDEO -o chat.csv     Save it for a spreadsheet
  chatspool follow @channel              Record every stream, whenever `chatspool serve` runs

A VIDEO is an id or any YouTube link. Commands use the running server, and work without one too.

Exit codes:
  0 done, 1 failed, 2 bad usage or input, 3 not found, 4 done in part,
  5 try again later, 6 not allowed, 130 interrupted";

/// Reads YouTube live chat, stores every message, and serves it as a resumable event stream.
#[derive(Parser)]
#[command(version, max_term_width = 120, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<Config>),
    /// Print the live chat of a video or channel
    Tail(tail::Tail),
    /// Download the chat of finished streams, channels or playlists into the store
    Fetch(fetch::Fetch),
    /// Record videos or channels with no viewer, or list those that are
    Follow(follow::Follow),
    /// Stop recording videos or channels, and keep what is stored
    Unfollow(unfollow::Unfollow),
    /// List the stored chats, newest first
    Rooms(rooms::Rooms),
    /// Find stored messages by text, author, type or time
    Search(search::Search),
    /// Count messages and payments, and rank authors and supporters
    Stats(stats::Stats),
    /// Write stored chats as JSON Lines, CSV, text or subtitles
    Export(export::Export),
    /// Store files and folders of chat from yt-dlp, chat-downloader or export
    Import(import::Import),
    /// Remove the stored chat of videos
    Delete(delete::Delete),
    /// Erase a person's messages from every room, for good
    Erase(erase::Erase),
    /// Push events to a phone, Discord, MQTT or a webhook
    Outputs(outputs::Outputs),
    /// List, add and revoke API keys
    Keys(keys::Keys),
    /// Print a signed-in link to the running server's dashboard
    Dashboard(dashboard::Dashboard),
    /// Copy the store, while recording goes on
    Backup(backup::Backup),
    /// Make a backup the store of the data folder, while no server has that open
    Restore(restore::Restore),
    /// Say whether the server answers, and name its problems
    Health(health::Health),
    /// Check this machine and the way to YouTube, and say what is wrong
    Doctor(doctor::Doctor),
    /// Verify a backup, or a store that no server has open, without changing it
    Check(check::Check),
    /// Copy all that can be read from a damaged store into a new one
    Salvage(salvage::Salvage),
    /// Give the free space of a store that no server has open back to the disk
    Compact(compact::Compact),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Write the man pages
    #[command(hide = true)]
    Man(man::Man),
}

/// What to set, and with `None` to unset, before [`main`] reads the environment: our variables in their normal form,
/// and the system service's settings where none is given.
pub fn environment() -> BTreeMap<String, Option<OsString>> {
    let variables = Variables::of(&Cli::command());
    let normalized = |settings: Vec<(String, OsString)>| -> BTreeMap<_, _> {
        let ours = settings.into_iter().filter(|(name, _)| variables.is_meant(name));
        ours.map(|(name, value)| (name.clone(), variables.normalize(&name, value))).collect()
    };
    let given = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let mut settings = normalized(given.collect());
    for (name, value) in normalized(service_settings::for_this_command()) {
        let setting = settings.entry(name).or_default();
        *setting = setting.take().or(value);
    }
    settings
}

fn parse(cli: clap::Command) -> Command {
    let mut words: Vec<_> = env::args_os().collect();
    let command = words.get(1).and_then(|name| cli.find_subcommand(name));
    let variables = Variables::of(command.unwrap_or(&cli));
    if let Some(command) = command {
        words = arguments::normalize(command, words);
    }
    let parsed = cli.try_get_matches_from(&words).and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches));
    parsed.unwrap_or_else(|error| variables.name_in(error, &words).exit()).command
}

pub fn main() -> ExitCode {
    let cli = Cli::command();
    let unknown = Variables::of(&cli).unknown();
    let command = parse(cli);
    // The first two report them in their own formats, and the others read no settings.
    if !matches!(command, Command::Serve(_) | Command::Doctor(_) | Command::Completions(_) | Command::Man(_)) {
        unknown.iter().for_each(output::warn);
    }
    exit::report(match command {
        Command::Serve(config) => serve::run(*config, &unknown),
        Command::Tail(command) => command.run(),
        Command::Fetch(command) => command.run(),
        Command::Follow(command) => command.run(),
        Command::Unfollow(command) => command.run(),
        Command::Rooms(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Stats(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Delete(command) => command.run(),
        Command::Erase(command) => command.run(),
        Command::Outputs(command) => command.run(),
        Command::Keys(command) => command.run(),
        Command::Dashboard(command) => command.run(),
        Command::Backup(command) => command.run(),
        Command::Restore(command) => command.run(),
        Command::Health(command) => command.run(),
        Command::Doctor(command) => command.run(&unknown),
        Command::Check(command) => command.run(),
        Command::Salvage(command) => command.run(),
        Command::Compact(command) => command.run(),
        Command::Completions(command) => command.run(Cli::command()),
        Command::Man(command) => command.run(Cli::command()),
    })
}
