//! Measures a chatspool binary beside its peers, and prints Markdown. `docs/performance.md` has the method.

mod bench;
mod chat;
mod chat_file;
mod collection;
mod command;
mod crowd;
mod disk;
mod flood;
mod probe;
mod process;
mod receiver;
mod report;
mod rows;
mod stored;
mod subjects;
mod viewer;

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};
use tokio::{runtime, signal, task::LocalSet};

use crate::{
    bench::Bench,
    rows::{Row, recording::Load},
};

#[derive(Parser)]
pub struct Options {
    /// The chatspool binary. Chat files, stores and the Python environment go in `../bench`, seen from its folder
    binary: PathBuf,
    /// What to measure [default: everything]
    rows: Vec<Row>,
    /// Runs of each row, of which the median is reported
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Fixes the chat's authors, types and texts
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The share of messages whose authors write only once, from 0 to 1
    #[arg(long, default_value_t = 0.0)]
    newcomers: f64,
    /// A `jsonl` export whose messages fill the stores, in place of made-up ones. It must have enough lines,
    /// and may end in `.zst`
    #[arg(long, value_name = "FILE")]
    chat: Option<PathBuf>,
    /// Which loads the `recording` row runs [default: all]
    #[arg(long, value_delimiter = ',')]
    loads: Vec<Load>,
    /// Leave out the peers and the floor
    #[arg(long)]
    only_chatspool: bool,
    /// Stored messages, for the rows that read a store
    #[arg(long, value_delimiter = ',', default_value = "10000,1000000")]
    sizes: Vec<usize>,
    /// Only the jobs whose names have any of these texts in them. These then run at every size, even if they are long
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    jobs: Vec<String>,
    /// The largest crowd. Half as many reconnect, and a tenth as many are used for gzip and system calls
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(10..))]
    viewers: u16,
    /// The core of whatever is measured
    #[arg(long, default_value_t = 0)]
    server_core: usize,
    /// The core of the viewers and the fake YouTube
    #[arg(long, default_value_t = 1)]
    load_core: usize,
}

fn main() -> Result<()> {
    let runtime = || runtime::Builder::new_current_thread().enable_all().build();
    if let Some(frames) = std::env::var_os(subjects::floor::FRAMES_VARIABLE) {
        return LocalSet::new().block_on(&runtime()?, subjects::floor::serve(frames.as_ref()));
    }
    let bench = Bench::new(Options::parse())?;
    let outcome = LocalSet::new().block_on(&runtime()?, async {
        // Dropping a row ends its servers and removes its stores.
        tokio::select! {
            outcome = measure(&bench) => outcome,
            _ = signal::ctrl_c() => bail!("interrupted"),
        }
    });
    print!("{}", bench.report);
    outcome
}

/// A missed target is a result. Only a row that could not be measured, or whose viewers saw the wrong thing, fails.
async fn measure(bench: &Bench) -> Result<()> {
    let Options { rows, runs, .. } = &bench.options;
    let mut failed = Vec::new();
    for row in if rows.is_empty() { Row::value_variants() } else { rows } {
        let runs = if row.runs_once() { 1 } else { *runs };
        for run in 1..=runs {
            let start = Instant::now();
            if let Err(error) = row.run(bench).await {
                eprintln!("{row:?} failed: {error:#}");
                failed.push(row);
                break;
            }
            eprintln!("{row:?}, run {run}: {:.1?}", start.elapsed());
        }
    }
    ensure!(failed.is_empty(), "these rows failed: {failed:?}");
    Ok(())
}
