//! The command line on a large room, with no server running.

use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{FakeYoutube, State};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    time::sleep,
};

use super::{
    scale::{JUDGED_FROM, MEMORY_TARGET},
    stored::{Stored, VIDEO},
};
use crate::{
    chat,
    lab::{Lab, in_time},
    process::{MIB, Process},
    report::{Cost, count},
};

/// The fake makes replay pages more slowly than chatspool reads them, so a longer replay would only time the fake.
const LONGEST_REPLAY: usize = 50_000;

pub async fn run(lab: &Lab) -> Result<()> {
    for &size in &lab.options.sizes {
        let (stored, youtube) = (Stored::of_size(lab, size).await?, FakeYoutube::start().await);
        let (full, empty) = (stored.copy(lab)?, lab.scratch()?);
        let time = async |size: usize, folder: &Path, words: &[&str]| {
            let (cost, lines) = in_time(words[0], command(lab, &youtube, folder, words)).await?;
            if size >= JUDGED_FROM && ["compact", "import"].contains(&words[0]) {
                let work = format!("`chatspool {}`, {} stored", words[0], count(size));
                lab.report.ours(&work, cost.peak_mib, "MiB", &[MEMORY_TARGET]);
            }
            lab.report.job(&format!("`chatspool {}`", words[0]), size, cost);
            anyhow::Ok(lines)
        };
        let lines = time(size, full.path(), &["export", VIDEO]).await?;
        ensure!(lines == stored.messages, "the export has {lines} lines for {} messages", stored.messages);
        let lines = time(size, full.path(), &["search", "--video", VIDEO, &stored.rare_word]).await?;
        ensure!((1..size / 50).contains(&lines), "the search found {lines} messages");
        time(size, full.path(), &["check"]).await?;
        time(size, full.path(), &["compact"]).await?;
        time(size, empty.path(), &["import", VIDEO, stored.dump.to_str().context("a path is not UTF-8")?]).await?;

        let length = size.min(LONGEST_REPLAY);
        youtube.add("benchReplay", State::Replay).post_all(chat::items(lab).take(length));
        time(length, lab.scratch()?.path(), &["fetch", "benchReplay", "--upstream-rate", "100000/1s"]).await?;
    }
    Ok(())
}

/// Returns what it took, and how many lines it printed.
async fn command(lab: &Lab, youtube: &FakeYoutube, folder: &Path, words: &[&str]) -> Result<(Cost, usize)> {
    let mut command = lab.pinned(&lab.options.binary);
    command.args(words).arg("--data-dir").arg(folder).env("CHATSPOOL_UPSTREAM_URL", youtube.url());
    let start = Instant::now();
    let mut process = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (output, mut errors) = process.child.stdout.take().zip(process.child.stderr.take()).context("no pipes")?;
    let count_lines = async {
        let (mut output, mut lines) = (BufReader::with_capacity(256 << 10, output), 0);
        while let bytes @ [_, ..] = output.fill_buf().await? {
            let length = bytes.len();
            lines += memchr::memchr_iter(b'\n', bytes).count();
            output.consume(length);
        }
        Ok(lines)
    };
    // The kernel's high-water mark goes with the process, so the last look before it ends has to do.
    let watch_memory = async {
        let mut peak = 0.0;
        while let Ok(bytes) = process.peak_memory() {
            peak = bytes;
            sleep(Duration::from_millis(1)).await;
        }
        Ok(peak)
    };
    let mut said = String::new();
    let (lines, peak, _) = tokio::try_join!(count_lines, watch_memory, errors.read_to_string(&mut said))?;
    ensure!(process.child.wait().await?.success(), "{words:?} failed: {said}");
    Ok((Cost { seconds: start.elapsed().as_secs_f64(), peak_mib: peak / MIB, delay_ms: None }, lines))
}
