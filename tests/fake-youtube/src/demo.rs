//! The demo: an endless live chat and a finished stream, both played from `demo-chat.json`.

use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};

use crate::{Action, Author, FakeYoutube, Poll, Run, Video, usec};

pub const CHANNEL: &str = "@demo";
pub const LIVE_VIDEO: &str = "demoLive001";
pub const REPLAY_VIDEO: &str = "demoReplay1";

const SCRIPT: &str = include_str!("../demo-chat.json");
/// The script plays once in each round, with its scenes evenly spaced.
const ROUND: Duration = Duration::from_secs(60);
const REPLAY_ROUNDS: u32 = 5;
const REPLAY_RATE: f64 = 2.0;

#[derive(Deserialize)]
struct Script {
    cast: Vec<Person>,
    chatter: Vec<String>,
    scenes: Vec<Scene>,
}

#[derive(Deserialize)]
struct Person {
    name: String,
    #[serde(default)]
    moderator: bool,
    #[serde(default)]
    verified: bool,
    months: Option<u32>,
}

#[derive(Deserialize)]
struct Scene {
    by: Option<String>,
    #[serde(flatten)]
    event: Event,
}

/// `delete` and `replace` apply to the scene before them, and `ban` to the person named by `by`.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Event {
    Say { text: String, rank: Option<u32> },
    SuperChat { amount: String, tier: usize, text: String },
    Sticker { amount: String, tier: usize, label: String },
    Join { level: String },
    Upgrade { level: String },
    Milestone { months: u32, level: String, text: String },
    Gift { count: u32 },
    Redeem { from: String },
    Jewels { gift: String, jewels: u32 },
    Placeholder,
    Replace { text: String },
    Delete,
    Ban,
    Pin { text: String },
    Unpin,
    Poll { question: String, choices: Vec<String> },
    Votes { votes: Vec<u64> },
    ClosePoll { votes: Vec<u64> },
    RaidIn,
    RaidOut,
    Mode { icon: String, text: String, subtext: String },
    Summary { text: String },
    Unknown { renderer: String },
}

/// The demo's two videos on a fake.
pub struct Demo {
    pub live: Video,
    pub replay: Video,
    script: Script,
    rng: Rng,
    rate: f64,
}

impl Demo {
    /// Adds the videos. `rate` is the number of ordinary messages a second, which come on top of the scenes.
    pub fn new(youtube: &FakeYoutube, rate: f64, seed: u64) -> Self {
        let script: Script = serde_json::from_str(SCRIPT).expect("the demo's script is valid");
        let channel = youtube.channel(CHANNEL);
        let mut rng = Rng::with_seed(seed);

        let replay = channel.live(REPLAY_VIDEO);
        let started = SystemTime::now() - ROUND * REPLAY_ROUNDS;
        replay.set(|video| {
            video.title = "Building a marble run, part 1".into();
            video.started = started;
        });
        for round in 0..REPLAY_ROUNDS {
            let actions = script.round(&mut rng, REPLAY_RATE).into_iter();
            replay.post_all(actions.map(|(offset, action)| action.at(usec(started + ROUND * round + offset))));
        }
        replay.finish();

        let live = channel.live(LIVE_VIDEO);
        live.set(|video| {
            video.title = "Building a marble run, part 2".into();
            video.keep = 10_000;
        });
        live.post_all((0..10).map(|_| script.chatter(&mut rng)));
        Self { live, replay, script, rng, rate }
    }

    /// Plays the live chat for ever.
    pub async fn run(mut self) {
        loop {
            let start = Instant::now();
            for (offset, action) in self.script.round(&mut self.rng, self.rate) {
                sleep_until(start + offset).await;
                self.live.post(action);
            }
            sleep_until(start + ROUND).await;
        }
    }
}

impl Script {
    /// One round's actions in order, each with its time in the round.
    fn round(&self, rng: &mut Rng, rate: f64) -> Vec<(Duration, Action)> {
        let step = ROUND / self.scenes.len() as u32;
        let mut actions: Vec<_> = (0..).map(|number| step * number).zip(self.play()).collect();
        let count = (rate * ROUND.as_secs_f64()) as usize;
        actions.extend((0..count).map(|_| (ROUND.mul_f64(rng.f64()), self.chatter(rng))));
        actions.sort_by_key(|(offset, _)| *offset);
        actions
    }

    fn chatter(&self, rng: &mut Rng) -> Action {
        let person = &self.cast[rng.usize(..self.cast.len())];
        Action::rich(&self.chatter[rng.usize(..self.chatter.len())]).by(self.author(&person.name))
    }

    fn author(&self, name: &str) -> Author {
        let author = Author::new(name);
        match self.cast.iter().find(|person| person.name == name) {
            None if name == CHANNEL => author.owner(),
            None => author,
            Some(person) => {
                let author = if person.moderator { author.moderator() } else { author };
                let author = if person.verified { author.verified() } else { author };
                person.months.into_iter().fold(author, Author::member)
            }
        }
    }

    fn play(&self) -> Vec<Action> {
        let mut actions: Vec<Action> = Vec::new();
        let mut pin = String::new();
        let mut poll = Poll::new("", &[]);
        for scene in &self.scenes {
            let author = self.author(scene.by.as_deref().unwrap_or(CHANNEL));
            let previous = actions.last().map_or("", Action::id);
            let action = match &scene.event {
                Event::Say { text, rank } => rank.iter().copied().fold(Action::rich(text), Action::rank),
                Event::SuperChat { amount, tier, text } => {
                    Action::super_chat(amount, "").runs(Run::split(text)).tier(*tier)
                }
                Event::Sticker { amount, tier, label } => Action::sticker(amount, label).tier(*tier),
                Event::Join { level } => Action::membership(level),
                Event::Upgrade { level } => Action::upgrade(level),
                Event::Milestone { months, level, text } => Action::milestone(*months, level, text),
                Event::Gift { count } => Action::gift_purchase(*count),
                Event::Redeem { from } => Action::gift_redemption(from),
                Event::Jewels { gift, jewels } => Action::jewels(gift, Some(*jewels)),
                Event::Placeholder => Action::placeholder(),
                Event::Replace { text } => Action::replace(previous, Action::rich(text).by(&author)),
                Event::Delete => Action::delete(previous),
                Event::Ban => Action::ban(&author),
                Event::Pin { text } => {
                    let banner = Action::pin(Action::rich(text).by(&author));
                    pin = banner.id().into();
                    banner
                }
                Event::Unpin => Action::unpin(&pin),
                Event::Poll { question, choices } => {
                    poll = Poll::new(question, &choices.iter().map(String::as_str).collect::<Vec<_>>());
                    poll.open()
                }
                Event::Votes { votes } => poll.update(votes),
                Event::ClosePoll { votes } => poll.close(votes),
                Event::RaidIn => Action::raid_in(&author.name),
                Event::RaidOut => Action::raid_out(&author.name, REPLAY_VIDEO),
                Event::Mode { icon, text, subtext } => Action::mode_change(icon, text, subtext),
                Event::Summary { text } => Action::summary(text),
                Event::Unknown { renderer } => Action::unknown(renderer),
            };
            actions.push(action.by(&author));
        }
        actions
    }
}
