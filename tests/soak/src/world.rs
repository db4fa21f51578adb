//! What the tasks of a run share: the fake, the rooms, the clock and the score.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::File,
    io::Write,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use fake_youtube::FakeYoutube;
use fastrand::Rng;
use harness::Process;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{
    process::Command,
    time::{Instant, sleep_until},
};

use crate::{Options, room::Room};

/// One cause can show at every viewer.
const SHOWN_VIOLATIONS: u64 = 40;

pub struct World {
    pub options: Options,
    pub youtube: FakeYoutube,
    pub started: Instant,
    /// The rooms that are live now. A stream that ends is replaced in its place.
    pub on_air: Mutex<Vec<Arc<Room>>>,
    /// The first that a viewer was told.
    pub epoch: OnceLock<String>,
    /// Each open stream holds a clone.
    pub open_streams: Arc<()>,
    /// `None` from just before a server ends, so that nobody dials a port that is no longer ours.
    address: Mutex<Option<SocketAddr>>,
    folder: Mutex<TempDir>,
    rooms: Mutex<Vec<Arc<Room>>>,
    counts: Mutex<BTreeMap<&'static str, BTreeMap<String, u64>>>,
    violations: Mutex<u64>,
}

impl World {
    pub async fn start(options: Options) -> Arc<Self> {
        let youtube = FakeYoutube::start().await;
        youtube.set(|site| site.gzip = true);
        let world = Arc::new(Self {
            address: Mutex::default(),
            folder: Mutex::new(TempDir::with_prefix("chatspool-soak-").unwrap()),
            options,
            youtube,
            started: Instant::now(),
            on_air: Mutex::default(),
            epoch: OnceLock::new(),
            open_streams: Arc::default(),
            rooms: Mutex::default(),
            counts: Mutex::default(),
            violations: Mutex::default(),
        });
        *world.on_air.lock() = (0..world.options.rooms).map(|_| world.add_room()).collect();
        world
    }

    pub fn address(&self) -> Option<SocketAddr> {
        *self.address.lock()
    }

    pub fn set_address(&self, address: Option<SocketAddr>) {
        *self.address.lock() = address;
    }

    pub fn folder(&self) -> PathBuf {
        self.folder.lock().path().into()
    }

    /// Of every server.
    pub fn flags(&self) -> String {
        // Rooms that have ended need a place while they are read.
        let most_rooms = u32::from(self.options.rooms) * 2 + 100;
        format!("--exempt 127.0.0.1 --max-rooms {most_rooms} --poll-interval 1s --keepalive 5s --stall-timeout 20s")
    }

    pub async fn terminate(&self, process: &mut Process) {
        let asked = Instant::now();
        let status = process.terminate().await;
        self.note(&format!("the server exited {} ms after SIGTERM", asked.elapsed().as_millis()));
        if !status.success() {
            self.violation(format!("the server's {status}"));
        }
    }

    /// Of a process that has ended.
    pub fn keep_log(&self, process: &Process, folder: &Path) {
        let log = process.log();
        for line in log.lines().filter(|line| line.contains("panicked")) {
            self.violation(format!("the server logged: {line}"));
        }
        let mut file = File::options().create(true).append(true).open(folder.join("log")).unwrap();
        file.write_all(log.as_bytes()).unwrap();
    }

    /// The store that these arguments name must be sound, and hold just what the viewers read.
    pub async fn check_store(&self, arguments: &[&OsStr], rooms: usize, messages: usize) {
        let output = Command::new(&self.options.binary).arg("check").args(arguments).output().await.unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        self.note(&format!("chatspool check: {said}"));
        if !output.status.success() || !said.contains(&format!(" {rooms} rooms, {messages} messages")) {
            self.violation(format!("check should have found {rooms} sound rooms with {messages} messages"));
        }
    }

    pub fn add_room(&self) -> Arc<Room> {
        let mut rooms = self.rooms.lock();
        let room = Arc::new(Room::new(self.youtube.live(&format!("soak{:07}", rooms.len())), self.options.reach));
        rooms.push(room.clone());
        room
    }

    pub fn all_rooms(&self) -> Vec<Arc<Room>> {
        self.rooms.lock().clone()
    }

    pub fn any_room(&self, rng: &mut Rng) -> Arc<Room> {
        let on_air = self.on_air.lock();
        on_air[rng.usize(..on_air.len())].clone()
    }

    pub fn is_over(&self) -> bool {
        self.started.elapsed() >= self.options.time
    }

    /// That long from now, or the end of the run if it comes first.
    pub fn after(&self, seconds: f64) -> Instant {
        (Instant::now() + Duration::from_secs_f64(seconds)).min(self.started + self.options.time)
    }

    /// Says whether the run still goes on afterwards.
    pub async fn pause(&self, seconds: f64) -> bool {
        sleep_until(self.after(seconds)).await;
        !self.is_over()
    }

    pub fn count(&self, group: &'static str, name: &str, more: u64) {
        *self.counts.lock().entry(group).or_default().entry(name.into()).or_default() += more;
    }

    pub fn note(&self, text: &str) {
        println!("{:5.0} s  {text}", self.started.elapsed().as_secs_f64());
    }

    pub fn violation(&self, text: String) {
        let mut violations = self.violations.lock();
        *violations += 1;
        if *violations <= SHOWN_VIOLATIONS {
            self.note(&format!("VIOLATION: {text}"));
        }
    }

    /// Says whether the run passed.
    pub fn report(&self) -> bool {
        for (group, counts) in &*self.counts.lock() {
            println!("\n{group}");
            counts.iter().for_each(|(name, count)| println!("{count:>11}  {name}"));
        }
        let violations = *self.violations.lock();
        match violations {
            0 => println!("\npassed: no violation"),
            _ => println!("\nFAILED: {violations} violations; store and log are in {}", self.folder().display()),
        }
        self.folder.lock().disable_cleanup(violations > 0);
        violations == 0
    }
}
