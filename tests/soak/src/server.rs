//! The server's process, and what the system can do to it.

use std::{
    fs::{self, File},
    io::Write,
    net::SocketAddr,
    path::PathBuf,
    time::Instant,
};

use harness::Process;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{process::Command, sync};

use crate::{Options, world::World};

pub struct Server {
    process: sync::Mutex<Process>,
    /// `None` from just before the process ends, so that nobody dials a port that is no longer ours.
    address: Mutex<Option<SocketAddr>>,
    launch: Launch,
}

struct Launch {
    binary: PathBuf,
    upstream: String,
    flags: String,
    faketime: Option<PathBuf>,
    path: PathBuf,
    folder: Mutex<TempDir>,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Kill,
    Terminate,
}

impl Launch {
    async fn run(&self) -> Process {
        let mut command = Command::new(&self.binary);
        if let Some(library) = &self.faketime {
            command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", self.path.join("clock"));
            command.envs([("FAKETIME_CACHE_DURATION", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
        }
        Process::start_with(command, &self.upstream, &self.path, &self.flags).await
    }

    fn set_clock(&self, offset: &str) {
        // By renaming, so that the library never reads half a file.
        fs::write(self.path.join("next-clock"), offset).unwrap();
        fs::rename(self.path.join("next-clock"), self.path.join("clock")).unwrap();
    }
}

impl Server {
    pub async fn start(options: &Options, upstream: String) -> Self {
        let folder = TempDir::with_prefix("chatspool-soak-").unwrap();
        let faketime = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        // Rooms that have ended need a place while they are read.
        let most_rooms = u32::from(options.rooms) * 2 + 100;
        let launch = Launch {
            binary: options.binary.clone(),
            upstream,
            flags: format!(
                "--exempt 127.0.0.1 --max-rooms {most_rooms} --poll-interval 1s --keepalive 5s --stall-timeout 20s"
            ),
            faketime: Some(PathBuf::from(faketime)).filter(|library| library.exists()),
            path: folder.path().into(),
            folder: Mutex::new(folder),
        };
        launch.set_clock("+0");
        let process = launch.run().await;
        Self { address: Mutex::new(Some(process.address())), process: process.into(), launch }
    }

    pub fn address(&self) -> Option<SocketAddr> {
        *self.address.lock()
    }

    /// Waits out a restart.
    pub async fn id(&self) -> u32 {
        self.process.lock().await.id()
    }

    pub fn store_size(&self) -> u64 {
        fs::metadata(self.launch.path.join("chatspool.redb")).unwrap().len()
    }

    pub fn has_fake_clock(&self) -> bool {
        self.launch.faketime.is_some()
    }

    /// `offset` is from the real time, such as `-3h`.
    pub fn set_clock(&self, offset: &str) {
        self.launch.set_clock(offset);
    }

    /// Sets a soft limit, by `prlimit`'s name for it.
    pub async fn limit(&self, resource: &str, soft: Option<u64>) {
        let process = self.process.lock().await;
        let soft = soft.map_or("unlimited".into(), |soft| soft.to_string());
        let arguments = [format!("--pid={}", process.id()), format!("--{resource}={soft}:")];
        let status = Command::new("prlimit").args(arguments).status().await.expect("prlimit is installed");
        assert!(status.success(), "prlimit could not limit the server");
    }

    pub async fn restart(&self, world: &World, how: Stop, down_seconds: f64) {
        let mut process = self.process.lock().await;
        self.stop(world, &mut process, how).await;
        world.pause(down_seconds).await;
        *process = self.launch.run().await;
        *self.address.lock() = Some(process.address());
    }

    /// Stops the server for good. Its store must be sound, and hold just what the viewers read.
    pub async fn finish(&self, world: &World, rooms: usize, messages: usize) {
        self.stop(world, &mut *self.process.lock().await, Stop::Terminate).await;
        let mut check = Command::new(&self.launch.binary);
        let output = check.args(["check", "--data-dir"]).arg(&self.launch.path).output().await.unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        world.note(&format!("chatspool check: {said}"));
        if !output.status.success() || !said.contains(&format!(" {rooms} rooms, {messages} messages")) {
            world.violation(format!("check should have found {rooms} sound rooms with {messages} messages"));
        }
    }

    async fn stop(&self, world: &World, process: &mut Process, how: Stop) {
        *self.address.lock() = None;
        let id = process.id();
        match how {
            Stop::Kill => process.kill().await,
            Stop::Terminate => {
                let asked = Instant::now();
                let status = process.terminate().await;
                world.note(&format!("the server exited {} ms after SIGTERM", asked.elapsed().as_millis()));
                if !status.success() {
                    world.violation(format!("the server's {status}"));
                }
            }
        }
        // libfaketime leaves these behind a killed process.
        for name in ["faketime_shm", "sem.faketime_sem"] {
            let _ = fs::remove_file(format!("/dev/shm/{name}_{id}"));
        }
        let log = process.log();
        for line in log.lines().filter(|line| line.contains("panicked")) {
            world.violation(format!("the server logged: {line}"));
        }
        let mut file = File::options().create(true).append(true).open(self.launch.path.join("log")).unwrap();
        file.write_all(log.as_bytes()).unwrap();
    }

    /// Leaves the folder in place when the run is over.
    pub fn keep(&self) -> PathBuf {
        self.launch.folder.lock().disable_cleanup(true);
        self.launch.path.clone()
    }
}
