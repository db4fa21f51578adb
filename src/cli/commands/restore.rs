//! `chatspool restore`.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    cli::{exit::Exit, interruptible, output, place::Place},
    config::DataDir,
    store::{self, FileDisk, journal_path},
};

const EXAMPLES: &str = "\
The backup is checked first. The store that it replaces is kept beside it, as chatspool.redb.replaced.

Example:
  sudo systemctl stop chatspool && sudo chatspool restore /mnt/backup/chat.redb; sudo systemctl start chatspool";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Restore {
    /// A file that `backup` or `salvage` wrote
    file: PathBuf,

    #[command(flatten)]
    folder: DataDir,
}

impl Restore {
    pub fn run(self) -> anyhow::Result<()> {
        let place = Place::find(&self.folder)?;
        if place.is_beside_service() {
            return Err(place.no_store());
        }
        // The store may be a link to another disk, and is to stay there.
        let store_file = place.folder.store_file();
        let target = store_file.canonicalize().unwrap_or_else(|_| store_file.clone());
        if self.file.canonicalize().is_ok_and(|file| file == target) {
            return Err(Exit::Usage.because(format!("{} is the store itself. Name a backup", self.file.display())));
        }
        let cannot_read = format!("cannot restore {}", self.file.display());
        let backup = FileDisk::open(&self.file, false).context(cannot_read.clone())?;

        let as_owner = place.act_as_owner()?;
        let current = store_file.symlink_metadata().is_ok().then(|| place.take_store(false)).transpose()?;
        let folder = std::path::absolute(&target)?.with_file_name("");
        let cannot_write = || format!("cannot write in {}", folder.display());
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).with_context(cannot_write)?;
        let new = tempfile::NamedTempFile::new_in(&folder).with_context(cannot_write)?;
        drop(as_owner);

        let spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Restoring");
        let file = new.reopen()?;
        let report = interruptible::run(move || {
            let report = store::check(backup.clone(), |_, _| {})?;
            ensure!(report.problems.is_empty(), "it is damaged. `chatspool salvage` saves what is left of it");
            store::back_up(backup, file)?;
            Ok(report)
        });
        let report = report.context(cannot_read)?;
        drop(spinner);

        let replaced = target.with_added_extension("replaced");
        let put_in_place = || {
            if current.is_some() {
                fs::rename(&target, &replaced)?;
                rename_if_there(&journal_path(&store_file), &journal_path(&replaced))?;
            }
            new.persist_noclobber(&target)?;
            File::open(&folder)?.sync_all()
        };
        put_in_place().with_context(cannot_write)?;
        let rooms = output::count(report.rooms, "room");
        output::note(format_args!("Restored {rooms} and {}.", output::count(report.messages, "message")));
        if current.is_some() {
            output::note(format_args!(
                "The store before it is in {}. Delete that when you are sure.",
                replaced.display()
            ));
        }
        Ok(())
    }
}

fn rename_if_there(from: &Path, to: &Path) -> io::Result<()> {
    if from.try_exists()? { fs::rename(from, to) } else { Ok(()) }
}
