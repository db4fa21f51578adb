//! A chat on the fake, whose messages are numbered so that a lost one shows.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, SystemTime},
};

use fake_youtube::{Action, Channel, State, Video, usec};
use fastrand::Rng;
use tokio::{task::JoinSet, time::sleep};

/// Messages that fall due within this are posted together, each with its own time.
const TICK: Duration = Duration::from_millis(20);
const AUTHORS: usize = 500;

pub struct Speaker {
    pub video: Video,
    said: Rc<Cell<usize>>,
    task: RefCell<JoinSet<()>>,
}

impl Speaker {
    /// Its polls reach back 10 s and 200 messages, like YouTube's. It is silent at first.
    pub fn new(channel: &Channel, number: usize, state: State) -> Self {
        let video = channel.add(&format!("video{number:06}"), state);
        video.set(|video| {
            video.reach = 200;
            video.reach_time = Duration::from_secs(10);
            video.keep = 300;
        });
        Self { video, said: Rc::default(), task: RefCell::default() }
    }

    /// Has the fake remember everything, for a replay.
    pub fn keeping_all(self) -> Self {
        self.video.set(|video| video.keep = usize::MAX);
        self
    }

    pub fn id(&self) -> &str {
        self.video.id()
    }

    pub fn said(&self) -> usize {
        self.said.get()
    }

    pub fn say(&self, count: usize) {
        for _ in 0..count {
            post(&self.video, &self.said, SystemTime::now());
        }
    }

    pub fn talk(&self, rate: f64) {
        self.talk_by(move |_| rate);
    }

    /// `rate` gives messages a second, from the seconds since this call. Pauses differ from their mean by half at most.
    pub fn talk_by(&self, rate: impl Fn(f64) -> f64 + 'static) {
        let video = self.video.clone();
        let said = self.said.clone();
        let mut rng =
            Rng::with_seed(video.id().bytes().fold(0, |seed: u64, byte| seed.rotate_left(8) ^ u64::from(byte)));
        let start = SystemTime::now();
        let mut pause = move |due: Duration| Duration::from_secs_f64((0.5 + rng.f64()) / rate(due.as_secs_f64()));
        let mut due = pause(Duration::ZERO);
        self.stop();
        self.task.borrow_mut().spawn_local(async move {
            loop {
                let now = start.elapsed().unwrap_or_default();
                while due <= now {
                    post(&video, &said, start + due);
                    due += pause(due);
                }
                sleep((due - now).max(TICK)).await;
            }
        });
    }

    pub fn stop(&self) {
        self.task.take();
    }
}

fn post(video: &Video, said: &Cell<usize>, time: SystemTime) {
    let number = said.replace(said.get() + 1);
    let author = format!("@viewer{}", number % AUTHORS);
    video.post(Action::text(&number.to_string()).by(author.as_str()).at(usec(time)));
}
