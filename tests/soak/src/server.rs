//! The server's process, and what the system can do to it.

use std::{fs, path::PathBuf, sync::Arc};

use harness::Process;
use tokio::{process::Command, sync};

use crate::world::World;

pub struct Server {
    process: sync::Mutex<Process>,
    launch: Launch,
}

struct Launch {
    binary: PathBuf,
    upstream: String,
    flags: String,
    faketime: Option<PathBuf>,
    path: PathBuf,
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
    pub async fn start(world: &World) -> Arc<Self> {
        let launch = Launch {
            binary: world.options.binary.clone(),
            upstream: world.youtube.url(),
            flags: world.flags(),
            faketime: harness::libfaketime(),
            path: world.folder(),
        };
        launch.set_clock("+0");
        let process = launch.run().await;
        world.set_address(Some(process.address()));
        Arc::new(Self { process: process.into(), launch })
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
        world.set_address(Some(process.address()));
    }

    /// Stops the server for good.
    pub async fn finish(&self, world: &World, rooms: usize, messages: usize) {
        self.stop(world, &mut *self.process.lock().await, Stop::Terminate).await;
        world.check_store(&["--data-dir".as_ref(), self.launch.path.as_os_str()], rooms, messages).await;
    }

    async fn stop(&self, world: &World, process: &mut Process, how: Stop) {
        world.set_address(None);
        let id = process.id();
        match how {
            Stop::Kill => process.kill().await,
            Stop::Terminate => world.terminate(process).await,
        }
        // libfaketime leaves these behind a killed process.
        for name in ["faketime_shm", "sem.faketime_sem"] {
            let _ = fs::remove_file(format!("/dev/shm/{name}_{id}"));
        }
        world.keep_log(process, &self.launch.path);
    }
}
