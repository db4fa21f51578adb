//! `chatspool man`, for those who package it.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Command};

#[derive(Args)]
pub struct Man {
    /// Where to write a page for each command
    folder: PathBuf,
}

impl Man {
    pub fn run(self, cli: Command) -> anyhow::Result<()> {
        clap_mangen::generate_to(cli, &self.folder)
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
