//! What all rows share: the options, the two cores, a folder to work in, and the report.

use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use reqwest::{Client, redirect::Policy};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    Options,
    report::Report,
    stored::{Layout, Stored},
};

pub struct Bench {
    pub options: Options,
    pub report: Report,
    pub client: Client,
    /// Beside the build, since `/tmp` may be in memory, where a commit costs nothing.
    pub folder: PathBuf,
    /// Filled once for each layout and size, by the binary under test.
    pub stores: RefCell<HashMap<(Layout, usize), Rc<Stored>>>,
}

impl Bench {
    /// Pins this thread, and so all that it starts, to the load's core.
    pub fn new(options: Options) -> Result<Self> {
        let core = options.load_core.to_string();
        let id = std::process::id().to_string();
        let pinning = std::process::Command::new("taskset").args(["-pc", &core, &id]).stdout(Stdio::null()).status();
        ensure!(pinning.context("taskset is needed")?.success(), "the load cannot be pinned to core {core}");
        let files = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files })?;

        let binary = options.binary.canonicalize().context("the binary is missing")?;
        let folder = binary.parent().and_then(Path::parent).context("the binary is in no folder")?.join("bench");
        fs::create_dir_all(&folder)?;
        let client = Client::builder().no_proxy().no_gzip().redirect(Policy::none());
        // The server closes an idle connection after ten seconds, and a request must not meet that.
        let client = client.pool_idle_timeout(Duration::from_secs(5)).build()?;
        Ok(Self { options, client, report: Report::default(), folder, stores: RefCell::default() })
    }

    pub fn viewers(&self) -> usize {
        self.options.viewers.into()
    }

    pub fn largest_size(&self) -> Result<usize> {
        self.options.sizes.iter().copied().max().context("--sizes is empty")
    }

    pub fn scratch(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.folder)?)
    }

    /// A command on the server's core, free of the caller's settings.
    pub fn pinned(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("taskset");
        command
            .args(["-c", &self.options.server_core.to_string()])
            .arg(program)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CHATSPOOL_")) {
            command.env_remove(name);
        }
        command
    }

    /// Whether the peer that has this file is to be measured.
    pub fn has_peer(&self, name: &str, file: impl AsRef<Path>, install: &str) -> bool {
        !self.options.only_chatspool && self.has_tool(name, file, install)
    }

    pub fn has_tool(&self, name: &str, file: impl AsRef<Path>, install: &str) -> bool {
        let exists = file.as_ref().exists();
        if !exists {
            self.report.note(format!("Skipped {name}. To install it: `{install}`"));
        }
        exists
    }
}

/// Bounds a wait. The longest honest one is a job on ten million messages.
pub async fn in_time<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(Duration::from_secs(300), work).await.with_context(|| format!("{what} took too long"))?
}
