//! The command line.

mod check;
mod logging;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Config;

/// Reads YouTube live chat, stores every message, and serves it as a resumable event stream.
#[derive(Parser)]
#[command(version, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<Config>),
    /// Verify a store that no server has open, without changing it
    Check(check::Check),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(config) => serve::run(*config),
        Command::Check(check) => check.run(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("chatspool: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
