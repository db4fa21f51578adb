//! One run of the command line.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fake_youtube::FakeYoutube;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Command,
    time::sleep,
};

use crate::{
    bench::{Bench, in_time},
    process::{MIB, Process},
    report::Cost,
};

/// The bench sets the pace, and not the upstream budget.
pub fn chatspool(bench: &Bench, youtube: &FakeYoutube) -> Command {
    let mut command = bench.pinned(&bench.options.binary);
    command.env("CHATSPOOL_UPSTREAM_URL", youtube.url()).env("CHATSPOOL_UPSTREAM_RATE", "100000/1s");
    command
}

/// Returns what it took, and how many lines it printed.
pub async fn measure(command: &mut Command) -> Result<(Cost, usize)> {
    let start = Instant::now();
    let mut process = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (output, mut errors) = process.child.stdout.take().zip(process.child.stderr.take()).context("no pipes")?;
    let count_lines = async {
        let mut output = BufReader::with_capacity(256 << 10, output);
        let mut lines = 0;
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
    let finish = async { Ok(tokio::try_join!(count_lines, watch_memory, errors.read_to_string(&mut said))?) };
    let (lines, peak, _) = in_time("a command", finish).await?;
    ensure!(process.child.wait().await?.success(), "the command failed: {said}");
    Ok((Cost { seconds: start.elapsed().as_secs_f64(), peak_mib: peak / MIB, delay_ms: None }, lines))
}
