//! PyPI's chat-downloader.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::python::{self, Package};
use crate::bench::Bench;

pub const DOWNLOADER: &str = "chat-downloader";
const PACKAGE: Package = Package { requirement: "chat-downloader==0.2.8", module: "chat_downloader" };

/// The CPU seconds that it takes to parse and print a dump of this many messages.
pub async fn cpu(bench: &Bench, dump: &Path, messages: usize) -> Result<Option<f64>> {
    let Some(said) = python::run(bench, &[PACKAGE], include_str!("downloader.py"), &[dump.as_os_str()]).await? else {
        return Ok(None);
    };
    let (seconds, printed) = said.trim().split_once(' ').context("no figures")?;
    // It prints tickers too, and has no name for a few newer types.
    ensure!(printed.parse::<usize>()? >= messages * 99 / 100, "{DOWNLOADER} printed {printed} of {messages}");
    Ok(Some(seconds.parse()?))
}
