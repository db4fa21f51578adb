//! The command line. Each command has a file, and is a client of the HTTP API unless it needs the store to itself.

mod chat;
mod client;
mod commands;
mod destination;
mod exit;
mod filters;
mod lines;
mod link;
mod logging;
mod output;
mod place;
mod service_settings;
pub mod systemd;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use self::commands::*;
use crate::{Config, model::VideoId};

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
    /// Download the chat of finished streams into the store
    Fetch(fetch::Fetch),
    /// Record videos or channels with no viewer, or list those that are
    Follow(follow::Follow),
    /// Stop recording videos or channels, and keep what is stored
    Unfollow(unfollow::Unfollow),
    /// List the stored chats, newest first
    Rooms(rooms::Rooms),
    /// Find stored messages by text, author, type or time
    Search(search::Search),
    /// Write a stored chat as JSON Lines, CSV or text
    Export(export::Export),
    /// Store a yt-dlp live_chat.json or an export
    Import(import::Import),
    /// Remove the stored chat of videos
    Delete(delete::Delete),
    /// List, add and revoke API keys
    Keys(keys::Keys),
    /// Print a signed-in link to the running server's dashboard
    Dashboard(dashboard::Dashboard),
    /// Copy the store, while recording goes on
    Backup(backup::Backup),
    /// Check this machine and the way to YouTube, and say what is wrong
    Doctor(doctor::Doctor),
    /// Verify a backup, or a store that no server has open, without changing it
    Check(check::Check),
    /// Give the free space of a store that no server has open back to the disk
    Compact(compact::Compact),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Write the man pages
    #[command(hide = true)]
    Man(man::Man),
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    service_settings::adopt(&words);
    exit::report(match Cli::parse_from(shield_ids(words)).command {
        Command::Serve(config) => serve::run(*config),
        Command::Tail(command) => command.run(),
        Command::Fetch(command) => command.run(),
        Command::Follow(command) => command.run(),
        Command::Unfollow(command) => command.run(),
        Command::Rooms(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Delete(command) => command.run(),
        Command::Keys(command) => command.run(),
        Command::Dashboard(command) => command.run(),
        Command::Backup(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Compact(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    })
}

/// One video id in 64 begins with `-`. A space before it, which ids may have, keeps it from being read as flags.
/// clap's `allow_hyphen_values` would swallow the real flags after a list of ids.
fn shield_ids(mut words: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let Some(command) = words.get(1).and_then(|name| cli.find_subcommand(name)) else { return words };
    let takes_ids = command.get_positionals().any(|arg| arg.get_id() != "text" && arg.get_id() != "file");
    let mut is_value = false;
    for word in words[2..].iter_mut().take_while(|word| takes_ids && *word != "--") {
        let text = word.to_string_lossy().into_owned();
        let flag = command
            .get_arguments()
            .find(|arg| arg.get_long().is_some_and(|long| text.strip_prefix("--") == Some(long)));
        if !is_value && flag.is_none() && text.starts_with('-') && VideoId::exact(&text).is_some() {
            *word = format!(" {text}").into();
        }
        is_value = flag.is_some_and(|flag| flag.get_action().takes_values());
    }
    words
}
