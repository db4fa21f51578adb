//! What the tasks of a run share: the fake, the server, the rooms, the clock and the score.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use fake_youtube::FakeYoutube;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{Options, room::Room, server::Server};

/// One cause can show at every viewer.
const SHOWN_VIOLATIONS: u64 = 40;

pub struct World {
    pub options: Options,
    pub youtube: FakeYoutube,
    pub server: Server,
    pub started: Instant,
    /// The rooms that are live now. A stream that ends is replaced in its place.
    pub on_air: Mutex<Vec<Arc<Room>>>,
    /// The first that a viewer was told.
    pub epoch: OnceLock<String>,
    /// Each open stream holds a clone.
    pub open_streams: Arc<()>,
    rooms: Mutex<Vec<Arc<Room>>>,
    counts: Mutex<BTreeMap<&'static str, BTreeMap<String, u64>>>,
    violations: Mutex<u64>,
}

impl World {
    pub async fn start(options: Options) -> Arc<Self> {
        let youtube = FakeYoutube::start().await;
        youtube.set(|site| site.gzip = true);
        let world = Arc::new(Self {
            server: Server::start(&options, youtube.url()).await,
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
            _ => println!("\nFAILED: {violations} violations; store and log are in {}", self.server.keep().display()),
        }
        violations == 0
    }
}
