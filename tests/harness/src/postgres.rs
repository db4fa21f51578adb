//! A throwaway PostgreSQL on loopback. Its methods block.

use std::{
    fs,
    io::Write,
    net::TcpListener,
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use crate::prerequisites::require;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65534;
const SETTINGS: &[&str] = &[
    "listen_addresses='127.0.0.1'",
    "unix_socket_directories=''",
    "fsync=off",
    "shared_buffers=32MB",
    "max_connections=300",
];
/// Its input ends with the test's process, however that ends.
const CLEAN_UP: &str = r#"read -r _; "$0/pg_ctl" stop -D "$1/data" -m immediate; rm -rf "$1""#;

/// It is stopped and removed when this is dropped, or the process ends.
pub struct Postgres {
    programs: PathBuf,
    folder: PathBuf,
    port: u16,
    databases: AtomicU32,
    cleaner: Child,
}

impl Postgres {
    /// Without PostgreSQL a test says so and passes, except in CI.
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    /// `settings` are lines of postgresql.conf.
    pub fn start_with(settings: &[&str]) -> Option<Self> {
        let programs = require("PostgreSQL", find_programs())?;
        let mut server = Self::empty(programs);
        server
            .run("initdb", &["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        server.configure(SETTINGS);
        server.configure(settings);
        server.start_on_a_free_port();
        Some(server)
    }

    /// One for all tests of a process that leave the server itself alone.
    pub fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<Option<Postgres>> = OnceLock::new();
        SHARED.get_or_init(Self::start).as_ref()
    }

    fn empty(programs: PathBuf) -> Self {
        let folder = tempfile::Builder::new().prefix("chatspool-postgres").tempdir().unwrap().keep();
        hand_over(&folder);
        let mut cleaner = unprivileged("sh");
        cleaner.args(["-c", CLEAN_UP]).arg(&programs).arg(&folder).current_dir("/").process_group(0);
        let cleaner = cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { programs, folder, port: 0, databases: AtomicU32::new(0), cleaner }
    }

    /// Another test may take a port between the look and the start.
    fn start_on_a_free_port(&mut self) {
        for _ in 0..5 {
            self.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            self.configure(&[&format!("port={}", self.port)]);
            if self.try_run("pg_ctl", &["start", "-D", "data", "-l", "log", "-w"]).is_ok() {
                return;
            }
        }
        panic!("PostgreSQL did not start:\n{}", self.log());
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Of the process that starts all the others.
    pub fn process_id(&self) -> u32 {
        let file = fs::read_to_string(self.folder.join("data/postmaster.pid")).unwrap();
        file.lines().next().unwrap().parse().unwrap()
    }

    /// Of the superuser.
    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }

    /// Gives the URL of an empty database.
    pub fn new_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Relaxed));
        self.sql(&self.url("postgres"), &format!("create database {name}"));
        self.url(&name)
    }

    /// Gives the rows, a line each, with `|` between the columns.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        self.run("psql", &[url, "-XAtq", "-c", "set search_path = chatspool, public", "-c", sql]).trim().into()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.join("log")).unwrap_or_default()
    }

    /// Adds lines to postgresql.conf, for the next start.
    pub fn configure(&self, settings: &[&str]) {
        let mut file = fs::File::options().append(true).open(self.folder.join("data/postgresql.conf")).unwrap();
        settings.iter().for_each(|line| writeln!(file, "{line}").unwrap());
    }

    /// Writes a file of the data folder, such as pg_hba.conf, that only the server may read.
    pub fn write(&self, name: &str, content: &[u8]) {
        let file = self.folder.join("data").join(name);
        fs::write(&file, content).unwrap();
        fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        hand_over(&file);
    }

    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "fast"]);
    }

    /// With no checkpoint, so the next start recovers from the log.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    /// On the same port, whether it runs or not.
    pub fn restart(&self) {
        self.run("pg_ctl", &["restart", "-D", "data", "-m", "fast", "-l", "log", "-w"]);
    }

    /// A streaming standby, asynchronous until `synchronous_standby_names` says otherwise.
    pub fn standby(&self) -> Self {
        let mut standby = Self::empty(self.programs.clone());
        standby.run("pg_basebackup", &["-d", &self.url("postgres"), "-D", "data", "-R", "-c", "fast", "--no-sync"]);
        standby.start_on_a_free_port();
        standby
    }

    pub fn promote(&self) {
        self.run("pg_ctl", &["promote", "-D", "data", "-w"]);
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        self.try_run(program, arguments).unwrap_or_else(|why| panic!("{program} {arguments:?}: {why}\n{}", self.log()))
    }

    fn try_run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = unprivileged(self.programs.join(program));
        let output = command.args(arguments).current_dir(&self.folder).env("HOME", &self.folder).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.cleaner.wait();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn hand_over(path: &Path) {
    if is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

fn unprivileged(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Debian keeps them off the path, in a folder for each version.
fn find_programs() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort();
    folders.reverse();
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    folders.into_iter().find(|folder| folder.join("initdb").is_file())
}
