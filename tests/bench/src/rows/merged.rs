//! Viewers of many rooms, and viewers who each have a filter of their own.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fake_youtube::{Action, Endpoint, FakeYoutube, Gate, Video};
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
const ROUNDS: usize = 100;
const PAUSE: Duration = Duration::from_millis(15);
const SINGLE: &str = "single-room";
const ALONE: &str = "alone";

/// A server that polls every room. Each poll is held until its room has a batch.
struct Rooms {
    server: Server,
    videos: Vec<(Video, Gate)>,
    chat: Box<dyn Iterator<Item = Action>>,
    _keeper: Crowd,
    _youtube: FakeYoutube,
    _folder: TempDir,
}

impl Rooms {
    async fn start(lab: &Lab) -> Result<Self> {
        let youtube = FakeYoutube::start().await;
        let folder = lab.scratch()?;
        let videos: Vec<_> = (0..ROOMS).map(|number| youtube.live(&format!("benchRoom{number:02}"))).collect();
        let server = Server::start(lab, &youtube, folder.path(), &format!("{EXEMPT} {UNPACED}")).await?;
        let mut keeper = Crowd::default();
        for video in &videos {
            keeper.gather(1, &server.api.stream(&format!("videoId={}", video.id())), &Expect::Cursors).await?;
        }
        let videos = videos.into_iter().map(|video| (video.hold(Endpoint::LiveChat), video));
        let videos = videos.map(|(gate, video)| (video, gate)).collect();
        let chat = Box::new(chat::items(lab));
        Ok(Self { server, videos, chat, _keeper: keeper, _youtube: youtube, _folder: folder })
    }

    fn stream(&self, rooms: usize, filter: &str) -> Request {
        let ids: Vec<_> = self.videos[..rooms].iter().map(|(video, _)| video.id()).collect();
        self.server.api.stream(&format!("videoId={}&backfill=0{filter}", ids.join(",")))
    }

    /// Gives the moment of the answer.
    async fn post(&mut self, room: usize, batch: usize) -> Instant {
        let (video, gate) = &mut self.videos[room];
        gate.wait_held(1).await;
        video.post_all(self.chat.by_ref().take(batch).collect::<Vec<_>>());
        let now = Instant::now();
        *gate = video.hold(Endpoint::LiveChat);
        now
    }
}

/// One room speaks at a time, so a merged viewer gains nothing from sharing a write between rooms.
pub async fn many_rooms(lab: &Lab) -> Result<()> {
    let viewers = lab.viewers() / 10;
    for (subject, watched) in [(CHATSPOOL, ROOMS), (SINGLE, 1)] {
        let mut rooms = Rooms::start(lab).await?;
        let request = rooms.stream(watched, "");
        let mut crowd = Crowd::default();
        crowd.gather(viewers / 10, &request, &Expect::AnyOrder).await?;
        let memory_before = rooms.server.process.memory()?;
        crowd.gather(viewers - viewers / 10, &request, &Expect::AnyOrder).await?;
        let mut sent = 0;
        for batch in [1, 20] {
            let cpu = rooms.server.process.cpu()?;
            for round in 0..ROUNDS {
                rooms.post(round % watched, batch).await;
                sent += batch;
                crowd.wait_for(sent).await?;
                sleep(PAUSE).await;
            }
            let each = rooms.server.process.cpu_since(&cpu)? * 1e6 / (ROUNDS * batch * viewers) as f64;
            let work = format!("{} viewers of {ROOMS} rooms: CPU per delivery, batches of {batch}", count(viewers));
            lab.report.add(subject, &work, each, "µs", &[Within(SINGLE, 1.5)]);
            if batch == 1 {
                let each = (rooms.server.process.memory()? - memory_before) / (viewers - viewers / 10) as f64;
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
            let mut rooms = Rooms::start(lab).await?;
            let mut crowd = Crowd::default();
            for number in 0..filters_now {
                let filter = format!("&q=word{number}&q=caf%C3%A9{number}");
                crowd.gather(1, &rooms.stream(watched, &filter), &Expect::AnyOrder).await?;
            }
            // It comes last, and so is woken last.
            let mut viewer = Viewer::open(&rooms.stream(watched, "")).await?;
            let mut delays = Vec::new();
            for round in 1..=ROUNDS {
                let answered = rooms.post(0, 20).await;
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
