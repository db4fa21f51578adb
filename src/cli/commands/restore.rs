//! `chatspool restore`.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use clap::Args;
use tempfile::NamedTempFile;

use crate::{
    app::cannot_use,
    cli::{exit::Exit, interruptible, location::Location, output, store_file, tombstones},
    config::{DataDir, DatabaseUrlParser},
    store::{
        self, DatabaseUrl, Disk, FileDisk, Report, Tombstones,
        durable::{IfExists, create_folder, persist, sync_folder},
        journal_path, postgres,
    },
};

const EXAMPLES: &str = "\
The backup is checked first. The store that it replaces is kept beside it, as chatspool.redb.replaced, or with a
number after that if the name is taken. People who were erased and keys that were revoked in this data folder stay so.

Examples:
  sudo systemctl stop chatspool && sudo chatspool restore /mnt/backup/chat.redb; sudo systemctl start chatspool
  chatspool restore chat.redb --database-url postgres://chatspool@db.example.com/chatspool";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Restore {
    /// A file that `backup` or `salvage` wrote
    file: PathBuf,

    /// Load it into this PostgreSQL database, which must be empty, and leave the data folder as it is
    #[arg(long, env = "CHATSPOOL_DATABASE_URL", value_name = "URL", hide_env_values = true, value_parser = DatabaseUrlParser)]
    database_url: Option<DatabaseUrl>,

    #[command(flatten)]
    folder: DataDir,
}

impl Restore {
    pub fn run(self) -> anyhow::Result<()> {
        let location = Location::find(&self.folder);
        if let Some(url) = self.database_url {
            // A node needs no data folder.
            let location = location.ok().filter(|location| !location.is_beside_service());
            let known = location.map(|location| tombstones::known_in(&location.folder, None)).unwrap_or_default();
            return load_into(url, &self.file, known);
        }
        let location = location?;
        if location.is_beside_service() {
            return Err(location.no_store());
        }
        if location.folder.has_node() {
            return Err(Exit::Usage
                .because("a node of a cluster is running on the data folder. Give --database-url, or stop it"));
        }
        // The store may be a link to another disk, and is to stay there.
        let store_file = location.folder.store_file();
        let target = store_file.canonicalize().unwrap_or_else(|_| store_file.clone());
        if self.file.canonicalize().is_ok_and(|file| file == target) {
            return Err(Exit::Usage.because(format!("{} is the store itself. Name a backup", self.file.display())));
        }
        let cannot_read = format!("cannot restore {}", self.file.display());
        let backup = store_file::open(&self.file).context(cannot_read.clone())?;

        let as_owner = location.act_as_owner()?;
        let current = store_file.symlink_metadata().is_ok().then(|| location.take_store(false)).transpose()?;
        let folder = std::path::absolute(&target)?.with_file_name("");
        let cannot_write = || format!("cannot write in {}", folder.display());
        create_folder(&folder).with_context(cannot_write)?;
        let new = NamedTempFile::new_in(&folder).with_context(cannot_write)?;
        let known = tombstones::known_in(&location.folder, current.clone());
        drop(as_owner);

        let spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Restoring");
        let file = new.reopen()?;
        let scratch = folder.clone();
        let report = interruptible::run(move || {
            let report = check(backup.clone())?;
            store::back_up(with_tombstones(&known, backup, &scratch)?, file)?;
            Ok(report)
        });
        let report = report.context(cannot_read)?;
        drop(spinner);

        let as_owner = location.act_as_owner()?;
        let replaced = put_in_place(new, &target, current.as_deref(), &folder).with_context(cannot_write)?;
        drop(as_owner);
        announce(&report);
        if let Some(replaced) = replaced {
            output::note(format_args!(
                "The store before it is in {}. Delete that when you are sure.",
                replaced.display()
            ));
        }
        Ok(())
    }
}

fn check(backup: Arc<FileDisk>) -> anyhow::Result<Report> {
    let report = store::check(backup, |_, _| {})?;
    ensure!(report.problems.is_empty(), "it is damaged. `chatspool salvage` saves what is left of it");
    Ok(report)
}

/// The backup itself or, if it lacks any of them, a copy in `scratch` that has been given them.
fn with_tombstones(known: &Tombstones, backup: Arc<FileDisk>, scratch: &Path) -> anyhow::Result<Arc<FileDisk>> {
    let lacking = known.lacking_in(&store::tombstones_in(backup.clone())?);
    if lacking.is_empty() {
        return Ok(backup);
    }
    for (act, count, noun) in [("erasure", lacking.people.count(), "author"), ("revocation", lacking.keys.len(), "key")]
    {
        if count > 0 {
            let count = output::count(count as u64, noun);
            output::note(format_args!("The backup is from before the {act} of {count}, which is made again."));
        }
    }
    let file = tempfile::tempfile_in(scratch)?;
    store::back_up(backup, file.try_clone()?)?;
    let copy = FileDisk::unfinished(file)?;
    tombstones::reapply(copy.clone(), known)?;
    Ok(copy)
}

fn announce(report: &Report) {
    let rooms = output::count(report.rooms, "room");
    output::note(format_args!("Restored {rooms} and {}.", output::count(report.messages, "message")));
}

fn load_into(url: DatabaseUrl, file: &Path, known: Tombstones) -> anyhow::Result<()> {
    let cannot_restore = format!("cannot restore {}", file.display());
    let backup = store_file::open(file).context(cannot_restore.clone())?;
    let spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Restoring");
    let report = interruptible::run(move || {
        let runtime = tokio::runtime::Runtime::new()?;
        let database = runtime.block_on(postgres::open_empty(&url)).with_context(|| cannot_use(&url))?;
        let report = check(backup.clone()).context(cannot_restore.clone())?;
        let scratch = std::env::temp_dir();
        let backup = with_tombstones(&known, backup, &scratch).context(cannot_restore.clone())?;
        postgres::load(backup, &scratch, &database, runtime.handle()).context(cannot_restore)?;
        Ok(report)
    })?;
    drop(spinner);
    announce(&report);
    Ok(())
}

/// Wherever this is cut short, `target` is one of the two stores, whole. Gives the name of the one that it replaced.
fn put_in_place(
    new: NamedTempFile,
    target: &Path,
    current: Option<&FileDisk>,
    folder: &Path,
) -> io::Result<Option<PathBuf>> {
    let Some(current) = current else {
        persist(new, target, IfExists::Fail)?;
        return Ok(None);
    };
    let replaced = unused_name(target);
    // A copy, since the next server would write over a journal that is still in its place.
    let journal = current.journal().read()?;
    if !journal.is_empty() {
        write_new(&journal[..], &journal_path(&replaced), folder)?;
    }
    // Some file systems, such as exFAT, have no hard links.
    fs::hard_link(target, &replaced).or_else(|_| write_new(File::open(target)?, &replaced, folder))?;
    sync_folder(folder)?;

    // No server may start a journal before the old one is gone.
    new.as_file().try_lock()?;
    let _locked = persist(new, target, IfExists::Replace)?;
    current.journal().remove()?;
    Ok(Some(replaced))
}

/// A store that was replaced earlier may be the only copy of its messages.
fn unused_name(store: &Path) -> PathBuf {
    let mut name = store.with_added_extension("replaced");
    let mut number = 1;
    while name.symlink_metadata().is_ok() || journal_path(&name).symlink_metadata().is_ok() {
        number += 1;
        name = store.with_added_extension(format!("replaced.{number}"));
    }
    name
}

fn write_new(mut contents: impl Read, path: &Path, folder: &Path) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut contents, &mut file)?;
    file.as_file().sync_all()?;
    persist(file, path, IfExists::Fail).map(drop)
}
