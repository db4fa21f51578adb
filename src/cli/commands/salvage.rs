//! `chatspool salvage`.

use std::{io, path::PathBuf};

use anyhow::Context;
use clap::Args;

use crate::{
    cli::{exit::Exit, interruptible, output, store_file},
    store::{
        self, Loss, Salvaged,
        durable::{IfExists, persist},
    },
};

const EXAMPLES: &str = "\
Messages keep their cursors, and a gap marks each loss. The damaged file is not changed.

Example, with the server stopped:
  sudo chatspool salvage /var/lib/chatspool/chatspool.redb saved.redb && sudo chatspool restore saved.redb";

const MAY_BE_BACK: &str = "If you had deleted it, delete it again";
const LOST_COMMITS: &str = "The journal, or the record of the last commit, is damaged or missing. The last changes \
may be lost, and a room that they deleted may be back. Keys that they may have revoked are left out.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Salvage {
    /// The damaged store or backup
    file: PathBuf,

    /// The store to make, which must not exist
    new: PathBuf,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Salvage {
    pub fn run(self) -> anyhow::Result<()> {
        if self.new.symlink_metadata().is_ok() {
            return Err(Exit::Usage.because(format!("{} exists already. Name a new file", self.new.display())));
        }
        let cannot_salvage = format!("cannot salvage {}", self.file.display());
        let damaged = store_file::open(&self.file).context(cannot_salvage.clone())?;
        let cannot_write = || format!("cannot write {}", self.new.display());
        let folder = std::path::absolute(&self.new).with_context(cannot_write)?.with_file_name("");
        // The kind alone, as the error itself names a file that the user never asked for.
        let new = tempfile::NamedTempFile::new_in(&folder).map_err(|error| io::Error::from(error.kind()));
        let new = new.with_context(cannot_write)?;

        let spinner = output::progress("{spinner:.cyan} {prefix} {human_pos} messages {elapsed:.dim}", "Salvaged");
        let file = new.reopen()?;
        let salvage = move || Ok(store::salvage(damaged, file, |messages| spinner.set_position(messages))?);
        let salvaged = interruptible::run(salvage).context(cannot_salvage)?;
        persist(new, &self.new, IfExists::Fail).with_context(cannot_write)?;
        output::print_now(if self.json { output::as_json_line(&salvaged) } else { describe(&salvaged) })
    }
}

fn describe(salvaged: &Salvaged) -> String {
    let mut lines = Vec::new();
    for Loss { video_id, first, last } in &salvaged.lost {
        lines.push(format!("{video_id}: lost the messages from cursor {first} to {last}"));
    }
    for video in &salvaged.rooms_without_record {
        lines.push(format!("{video}: lost its title and state, and perhaps its last messages. {MAY_BE_BACK}"));
    }
    for video in &salvaged.rooms_with_old_record {
        lines.push(format!("{video}: its state may be out of date, and its last messages lost. {MAY_BE_BACK}"));
    }
    if !salvaged.has_all_rooms {
        lines.push("The list of rooms is damaged, so whole rooms may be lost. Look over `chatspool rooms`.".into());
    }
    if !salvaged.has_all_commits {
        lines.push(LOST_COMMITS.into());
    }
    if !salvaged.has_all_keys_and_follows {
        lines.push("Keys and follows may be lost. Look over `chatspool keys` and `chatspool follow`.".into());
    }
    if !salvaged.has_all_erasures {
        lines.push("The list of erased people may be incomplete. Run `chatspool erase` again for each of them.".into());
    }
    let rooms = output::count(salvaged.rooms, "room");
    let messages = output::count(salvaged.messages, "message");
    lines.push(format!("Saved {rooms} and {messages}.{}\n", if lines.is_empty() { " Nothing was lost." } else { "" }));
    lines.join("\n")
}
