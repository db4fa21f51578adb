//! `chatspool check`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    app::cannot_open,
    archive::text::inert,
    cli::{location::Location, output, store_file},
    config::DataDir,
    store,
};

const EXAMPLES: &str = "\
Examples:
  chatspool check                                            With the server stopped
  chatspool backup chat.redb && chatspool check chat.redb    While it runs";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// A backup to verify, rather than the data folder's store
    file: Option<PathBuf>,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    folder: DataDir,
}

impl Check {
    pub fn run(self) -> anyhow::Result<()> {
        let (disk, cannot_open) = match &self.file {
            Some(path) => {
                let cannot_open = format!("cannot open the store {}", path.display());
                (store_file::open(path).context(cannot_open.clone())?, cannot_open)
            }
            None => {
                let location = Location::find(&self.folder)?;
                (location.take_store(false)?, cannot_open(&location.folder))
            }
        };
        let bar = output::progress("{spinner:.cyan} {prefix} the store {elapsed:.dim}", "Checking");
        let report = store::check(disk, |done, messages| {
            if bar.length().is_none() {
                bar.set_length(messages);
                bar.set_style(output::style("{prefix} {bar:30.cyan/dim} {human_pos} of {human_len} messages"));
            }
            bar.set_position(done);
        });
        drop(bar);
        let report = report.context(cannot_open)?;
        let printed = output::print_now(match (self.json, report.problems.is_empty()) {
            (true, _) => output::as_json_line(&report),
            (false, true) => format!("ok: {} rooms, {} messages\n", report.rooms, report.messages),
            (false, false) => report.problems.iter().map(|problem| format!("{}\n", inert(problem))).collect(),
        });
        ensure!(
            report.problems.is_empty(),
            "the store is damaged; restore a backup, or save what is left with `chatspool salvage`"
        );
        printed
    }
}
