//! A video of the fake, and the talk in it.

use std::{sync::Arc, time::Duration};

use fake_youtube::{Action, Author, Video};
use fastrand::Rng;
use parking_lot::Mutex;

use crate::{
    audit::{Audit, Line},
    world::World,
};

const TICK_SECONDS: f64 = 0.1;
/// Messages a second, in every tenth room and in the rest.
const BUSY: f64 = 20.0;
const CALM: f64 = 3.0;
/// A room that is joined late starts from a backlog and owes no `gap`, so talk waits here for the first viewer.
const BEFORE_FIRST_VIEWER: usize = 20;
/// Streams fall quiet before they end. A refused token or an empty answer is also how a chat ends, so no reader could
/// know of what is said in the moment between such a fault and the real end.
pub const CLOSING_SILENCE: Duration = Duration::from_secs(20);
const WORDS: [&str; 10] =
    ["hello", "that was close", "gg", "かわいい", "안녕", "привет", "🔥", "\"<3\"", "a\u{2028}b", "data: \\n"];

pub struct Room {
    pub video: Video,
    pub audit: Mutex<Audit>,
}

impl Room {
    pub fn new(video: Video, reach: usize) -> Self {
        video.set(|video| {
            video.reach = reach;
            video.keep = 1000;
        });
        Self { video, audit: Mutex::default() }
    }

    pub fn say(&self, rng: &mut Rng) {
        let text = (0..rng.usize(1..12)).filter_map(|_| rng.choice(WORDS)).collect::<Vec<_>>().join(" ");
        let (kind, action) = match rng.u8(..40) {
            0 => ("superchat", Action::super_chat("$5.00", &text)),
            // Top chat would hide these.
            1 => ("chat", Action::text(&text).spam()),
            _ => ("chat", Action::text(&text)),
        };
        let id = self.video.post(action.by(Author::new(&format!("@viewer{}", rng.u16(..500)))));
        self.audit.lock().said.push(Line { kind: kind.into(), id, text });
    }

    /// Audits the room once it has been read to its end, and gives the number of its messages.
    pub fn conclude(&self, world: &World) -> usize {
        let audit = self.audit.lock();
        let verdict = audit.verdict();
        for problem in verdict.problems {
            world.violation(format!("{}: {problem}", self.video.id()));
        }
        for (name, count) in [
            ("rooms", 1),
            ("said", audit.said.len()),
            ("stored", verdict.stored),
            ("gaps", verdict.gaps),
            ("gaps at which nothing was missing", verdict.needless_gaps),
            ("missing at a gap", verdict.missing),
        ] {
            world.count("messages", name, count as u64);
        }
        verdict.stored
    }
}

pub async fn chatter(world: Arc<World>, mut rng: Rng) {
    while world.pause(TICK_SECONDS).await {
        for (place, room) in world.on_air.lock().iter().enumerate() {
            let is_waiting = {
                let audit = room.audit.lock();
                !audit.has_begun() && audit.said.len() >= BEFORE_FIRST_VIEWER
            };
            let rate = if place % 10 == 0 { BUSY } else { CALM };
            if !is_waiting {
                (0..(rate * TICK_SECONDS + rng.f64()) as usize).for_each(|_| room.say(&mut rng));
            }
        }
    }
}
