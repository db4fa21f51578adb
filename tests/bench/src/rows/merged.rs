//! Viewers of many rooms, and viewers who each have a filter of their own.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fake_youtube::{Action, Endpoint, FakeYoutube, Video};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{
    chat,
    crowd::{Crowd, Expect},
    lab::Lab,
    report::{CHATSPOOL, Target::*, count, quantile},
    subjects::chatspool::{EXEMPT, Server, UNPACED},
    viewer::{Request, Viewer},
};

const ROOMS: usize = 20;
const ROUNDS: usize = 40;
const IDLE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(15);
const SINGLE: &str = "single-room";
const ALONE: &str = "alone";

/// A server that polls every room.
struct Rooms {
    server: Server,
    videos: Vec<Video>,
    chat: Box<dyn Iterator<Item = Action>>,
    _keeper: Crowd,
    _youtube: FakeYoutube,
    _folder: TempDir,
}

impl Rooms {
    async fn start(lab: &Lab, rooms: usize, flags: &str) -> Result<Self> {
        let youtube = FakeYoutube::start().await;
        let folder = lab.scratch()?;
        let videos: Vec<_> = (0..rooms).map(|number| youtube.live(&format!("benchRoom{number:02}"))).collect();
        let server = Server::start(lab, &youtube, folder.path(), &format!("{EXEMPT} {flags}")).await?;
        let mut keeper = Crowd::default();
        for video in &videos {
            keeper.gather(1, &server.api.stream(&format!("videoId={}", video.id())), &Expect::Cursors).await?;
        }
        let chat = Box::new(chat::items(lab));
        Ok(Self { server, videos, chat, _keeper: keeper, _youtube: youtube, _folder: folder })
    }

    fn stream(&self, rooms: usize, filter: &str) -> Request {
        let ids: Vec<_> = self.videos[..rooms].iter().map(Video::id).collect();
        self.server.api.stream(&format!("videoId={}&backfill=0{filter}", ids.join(",")))
    }

    fn post(&mut self, room: usize, batch: usize) {
        self.videos[room].post_all(self.chat.by_ref().take(batch).collect::<Vec<_>>());
    }

    /// The share of a core that polling takes while nobody speaks.
    async fn idle_cpu(&self) -> Result<f64> {
        let cpu = self.server.process.cpu()?;
        sleep(IDLE).await;
        Ok(self.server.process.cpu_since(&cpu)? / IDLE.as_secs_f64())
    }
}

/// When the rooms take turns, a merged viewer gains nothing from sharing a write between them. What the polls cost is
/// taken off, as it would hide a difference.
pub async fn many_rooms(lab: &Lab) -> Result<()> {
    let viewers = lab.viewers() / 10;
    for (subject, watched) in [(CHATSPOOL, ROOMS), (SINGLE, 1)] {
        let mut rooms = Rooms::start(lab, ROOMS, "--poll-interval 40ms --upstream-rate 100000/1s").await?;
        let request = rooms.stream(watched, "");
        // What a room takes once it has spoken is no viewer's.
        let mut first = Viewer::open(&request).await?;
        (0..watched).for_each(|room| rooms.post(room, 20));
        first.read(watched * 20, |_| Ok(())).await?;
        drop(first);
        let memory_before = rooms.server.process.memory()?;
        let mut crowd = Crowd::default();
        crowd.gather(viewers, &request, &Expect::AnyOrder).await?;
        let idle = rooms.idle_cpu().await?;
        let mut sent = 0;
        for (batch, at_once) in [(1, 1), (20, 1), (2, ROOMS)] {
            let speaking = at_once.min(watched);
            let cpu = rooms.server.process.cpu()?;
            let start = Instant::now();
            for round in 0..ROUNDS {
                (round..round + speaking).for_each(|room| rooms.post(room % watched, batch));
                sent += batch * speaking;
                crowd.wait_for(sent).await?;
            }
            let spent = rooms.server.process.cpu_since(&cpu)? - idle * start.elapsed().as_secs_f64();
            let each = spent * 1e6 / (ROUNDS * batch * speaking * viewers) as f64;
            let who = if at_once == 1 { "one room at a time" } else { "all rooms at once" };
            let work =
                format!("{} viewers of {ROOMS} rooms: CPU per delivery, batches of {batch}, {who}", count(viewers));
            lab.report.add(subject, &work, each, "µs", &[Within(SINGLE, 1.5)]);
            if batch == 1 {
                let each = (rooms.server.process.memory()? - memory_before) / viewers as f64;
                lab.report.add(subject, "the same: memory per viewer", each, "bytes", &[Under(4000.0)]);
            }
        }
        crowd.leave().await;
    }
    Ok(())
}

pub async fn many_filters(lab: &Lab) -> Result<()> {
    let filters = lab.viewers() / 10;
    for (kind, watched) in [("one room", 1), ("a merged stream", 2)] {
        for (subject, filters_now) in [(CHATSPOOL, filters), (ALONE, 0)] {
            let mut rooms = Rooms::start(lab, watched, UNPACED).await?;
            let mut crowd = Crowd::default();
            for number in 0..filters_now {
                let filter = format!("&q=word{number}&q=caf%C3%A9{number}");
                crowd.gather(1, &rooms.stream(watched, &filter), &Expect::AnyOrder).await?;
            }
            // It comes last, and so is woken last.
            let mut viewer = Viewer::open(&rooms.stream(watched, "")).await?;
            let mut delays = Vec::new();
            let mut gate = rooms.videos[0].hold(Endpoint::LiveChat);
            for round in 1..=ROUNDS {
                gate.wait_held(1).await;
                rooms.post(0, 20);
                let answered = Instant::now();
                // Dropping the old gate answers the poll that it holds.
                gate = rooms.videos[0].hold(Endpoint::LiveChat);
                viewer.read(round * 20, |_| Ok(())).await?;
                delays.push(answered.elapsed().as_secs_f64() * 1e3);
                sleep(PAUSE).await;
            }
            crowd.leave().await;
            let delay = quantile(delays, 0.5).context("no rounds")?;
            let work = format!("an unfiltered viewer of {kind} beside {} filters: median delay", count(filters));
            lab.report.add(subject, &work, delay, "ms", &[Within(ALONE, 1.5)]);
        }
    }
    Ok(())
}
