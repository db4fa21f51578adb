//! PyPI's chat-downloader.

use std::{path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};

use crate::lab::{Lab, in_time};

pub const DOWNLOADER: &str = "chat-downloader";

/// The CPU seconds that it takes to parse and print a dump of this many messages.
pub async fn cpu(lab: &Lab, dump: &Path, messages: usize) -> Result<Option<f64>> {
    let venv = lab.folder.join("venv");
    let install = format!("python3 -m venv {0} && {0}/bin/pip install chat-downloader==0.2.8", venv.display());
    if !lab.has_peer(DOWNLOADER, venv.join("bin/chat_downloader"), &install) {
        return Ok(None);
    }
    let mut python = lab.pinned(venv.join("bin/python"));
    python.args(["-c", include_str!("downloader.py")]).arg(dump).stdout(Stdio::null()).stderr(Stdio::piped());
    let output = in_time(DOWNLOADER, async { Ok(python.spawn()?.wait_with_output().await?) }).await?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{DOWNLOADER} failed: {said}");
    let (seconds, printed) = said.trim().split_once(' ').context("no figures")?;
    // It prints tickers too, and has no name for a few newer types.
    ensure!(printed.parse::<usize>()? >= messages * 99 / 100, "{DOWNLOADER} printed {printed} of {messages}");
    Ok(Some(seconds.parse()?))
}
