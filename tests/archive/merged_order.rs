//! A resume from any id of a merged stream gives exactly what followed it.

use std::collections::HashSet;

use chatspool::{
    model::{ChannelId, Ending, Message, Timestamp, VideoId},
    record::retention::collapse_runs,
    store::{Change, Edit},
};
use fastrand::Rng;
use harness::{Events, Frame};

use crate::support::*;

/// Two channels, and a replay that is named.
const QUERY: &str = "channel=@ann,@bob&videoId=replay00000";

struct Room {
    video: VideoId,
    channel: ChannelId,
    is_over: bool,
}

struct World {
    setup: Setup,
    rng: Rng,
    /// Those of `@ann`, `@bob`, and a channel that the stream does not name.
    channels: [ChannelId; 3],
    rooms: Vec<Room>,
    /// Every message that the stream should carry, by its id there.
    expected: Vec<String>,
    gone: HashSet<String>,
    count: usize,
}

impl World {
    async fn new(seed: u64) -> Self {
        let setup = Setup::new("").await;
        let [bob, eve] = ["@bob", "@eve"].map(|handle| setup.youtube.channel(handle));
        let channels = [&setup.ann, &bob, &eve].map(|channel| ChannelId::exact(channel.id()).unwrap());
        let rng = Rng::with_seed(seed);
        let mut world = Self { setup, rng, channels, rooms: vec![], expected: vec![], gone: HashSet::new(), count: 0 };
        world.add_to_replay(0).await;
        world
    }

    async fn append(&mut self, video: VideoId, count: usize, edits: Vec<Edit>, recovered: bool) -> Vec<String> {
        // Now and then a commit is larger than one write, or than the window.
        let text = "x".repeat(if self.rng.u8(..60) == 0 { 300_000 } else { 20 });
        let message = |number: usize| Message {
            id: number.to_string(),
            timestamp: Timestamp::now(),
            message: text.clone(),
            recovered,
            ..Message::default()
        };
        let messages = (self.count..self.count + count).map(message).collect();
        self.count += count;
        let head = self.setup.relay.log().commit(Change::appending(video, messages, edits)).await.unwrap().head;
        (head + 1 - count as u64..=head).map(|cursor| format!("{video}:{cursor}")).collect()
    }

    async fn add_to_replay(&mut self, count: usize) {
        let edits = vec![Edit::BeganReplay, Edit::ReplayEnded { ending: Ending::Finished, is_whole: true }];
        let ids = self.append("replay00000".parse().unwrap(), count, edits, false).await;
        self.expected.extend(ids);
    }

    async fn say(&mut self, room: usize, count: usize) {
        let Room { video, channel, is_over } = self.rooms[room];
        let described = Edit::Described { title: None, channel: None, channel_id: Some(channel) };
        let ids = self.append(video, count, vec![described, Edit::WentLive], is_over).await;
        self.expected.extend(ids.into_iter().filter(|_| !is_over && channel != self.channels[2]));
    }

    async fn start_room(&mut self, channel: usize) {
        let video = format!("room{:07}", self.rooms.len()).parse().unwrap();
        self.rooms.push(Room { video, channel: self.channels[channel], is_over: false });
        self.say(self.rooms.len() - 1, 1).await;
    }

    fn forget(&mut self, video: VideoId, through: u64) {
        self.gone.extend((1..=through).map(|cursor| format!("{video}:{cursor}")));
    }

    /// Changes a room. Says whether it took messages away.
    async fn step(&mut self) -> bool {
        let index = self.rooms.len() - 1 - self.rng.usize(..self.rooms.len().min(4));
        let video = self.rooms[index].video;
        let head = self.setup.relay.log().room(video).await.unwrap().head;
        match self.rng.u8(..100) {
            roll @ 0..4 => self.start_room(usize::from(roll % 3)).await,
            4..7 => {
                let ended = Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true };
                self.setup.relay.log().commit(Change::editing(video, ended)).await.unwrap();
                self.rooms[index].is_over = true;
            }
            7..10 => self.add_to_replay(3).await,
            10..12 => {
                self.setup.relay.log().delete_room(video).await.unwrap();
                self.rooms[index].is_over = false;
                self.forget(video, head);
                return true;
            }
            12..14 => {
                self.setup.relay.log().commit(Change::removing(video, head / 2)).await.unwrap();
                collapse_runs(self.setup.relay.log()).await.unwrap();
                self.forget(video, head / 2);
                return true;
            }
            roll => self.say(index, 1 + usize::from(roll % 3)).await,
        }
        false
    }

    async fn open(&self, id: &str) -> Events {
        self.setup.relay.api().header("last-event-id", id).stream(QUERY).await
    }

    /// Reads what is left of the messages from this one on, and gives every frame with how many lie before its end.
    async fn check(&self, stream: &mut Events, mut from: usize, what: &str) -> Vec<(Frame, usize)> {
        let mut frames = Vec::new();
        for (index, id) in self.expected.iter().enumerate().skip(from).filter(|(_, id)| !self.gone.contains(*id)) {
            loop {
                let frame = stream.event().await.expect("the stream is closed");
                let is_message = frame.event == "message";
                assert!(!is_message || frame.id.as_ref() == Some(id), "{what}: {:?} in place of {id}", frame.id);
                from = if is_message { index + 1 } else { from };
                frames.push((Frame { data: frame.data["videoId"].clone(), ..frame }, from));
                if is_message {
                    break;
                }
            }
        }
        frames
    }
}

async fn play(seed: u64) {
    let mut world = World::new(seed).await;
    world.start_room(0).await;
    let mut seen: Vec<(Frame, usize)> = Vec::new();
    let mut live = world.open("0").await;
    for _ in 0..60 {
        let position =
            |seen: &[(Frame, usize)]| seen.last().map_or(("0".into(), 0), |it| (it.0.id.clone().unwrap(), it.1));
        let mut must_reconnect = false;
        for _ in 0..world.rng.usize(..12) {
            must_reconnect |= world.step().await;
        }
        if world.rng.u8(..12) == 0 {
            world.setup.restart("").await;
            must_reconnect = true;
        }
        let (id, from) = position(&seen);
        // What was on its way when its room was deleted would still arrive.
        if must_reconnect {
            live = world.open(&id).await;
        }
        seen.extend(world.check(&mut live, from, &format!("seed {seed}, live")).await);
    }
    // Enough changes to one room for its runs to be packed.
    world.start_room(1).await;
    for _ in 0..300 {
        world.say(world.rooms.len() - 1, 1).await;
    }
    world.setup.restart("").await;
    let whole = world.check(&mut world.open("0").await, 0, &format!("seed {seed}, from the start")).await;

    let mut introduced = HashSet::new();
    for (frame, _) in &whole {
        let is_new = frame.event != "status" && introduced.insert(frame.data.to_string());
        assert!(!is_new || frame.event == "init", "seed {seed}: {frame:?} came before its room's init");
    }
    seen.extend(whole);
    let (messages, others): (Vec<_>, Vec<_>) = seen.iter().partition(|(frame, _)| frame.event == "message");
    let (gone, kept): (Vec<_>, Vec<_>) =
        messages.into_iter().partition(|it| world.gone.contains(it.0.id.as_ref().unwrap()));
    for frames in [gone, kept, others] {
        for (frame, from) in world.rng.clone().choose_multiple(frames, 8) {
            let id = frame.id.as_ref().unwrap();
            world.check(&mut world.open(id).await, *from, &format!("seed {seed}, after {id}")).await;
        }
    }
}

#[tokio::test]
async fn any_id_resumes_exactly_while_rooms_start_overlap_end_expire_and_are_deleted_across_restarts() {
    let seeds = std::env::var("SEED").map_or(1..=3, |seed| seed.parse().map(|seed| seed..=seed).unwrap());
    for seed in seeds {
        play(seed).await;
    }
}
