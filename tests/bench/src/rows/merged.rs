//! Viewers of many rooms, and viewers who each have a filter of their own.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fake_youtube::{Action, Endpoint, FakeYoutube, Gate, Video};
use futures_util::{FutureExt, future::select_all};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{
    bench::Bench,
    chat,
    crowd::{Crowd, Expect},
    report::{CHATSPOOL, Target::*, count, quantile},
    subjects::chatspool::{EXEMPT, Server, UNPACED},
    viewer::{Request, Viewer},
};

const ROOMS: usize = 20;
const ROUNDS: usize = 60;
const PAUSE: Duration = Duration::from_millis(15);
const SINGLE: &str = "single-room";
const ALONE: &str = "alone";

/// A server whose polls are answered only when a room speaks, so that empty ones cost nothing.
struct Rooms {
    server: Server,
    videos: Vec<Video>,
    /// In the order of their turns.
    gates: VecDeque<(usize, Gate)>,
    chat: Box<dyn Iterator<Item = Action>>,
    _keeper: Crowd,
    _youtube: FakeYoutube,
    _folder: TempDir,
}

impl Rooms {
    async fn start(bench: &Bench, rooms: usize) -> Result<Self> {
        let youtube = FakeYoutube::start().await;
        let folder = bench.scratch()?;
        let videos: Vec<_> = (0..rooms).map(|number| youtube.live(&format!("benchRoom{number:02}"))).collect();
        let server = Server::start(bench, &youtube, folder.path(), &format!("{EXEMPT} {UNPACED}")).await?;
        let mut keeper = Crowd::default();
        for video in &videos {
            keeper.gather(1, &server.api.stream(&format!("videoId={}", video.id())), &Expect::Cursors).await?;
        }
        let chat = Box::new(chat::items(bench));
        let gates = videos.iter().map(|video| video.hold(Endpoint::LiveChat)).enumerate().collect();
        Ok(Self { server, videos, gates, chat, _keeper: keeper, _youtube: youtube, _folder: folder })
    }

    fn stream(&self, filter: &str) -> Request {
        let ids: Vec<_> = self.videos.iter().map(Video::id).collect();
        self.server.api.stream(&format!("videoId={}&backfill=0{filter}", ids.join(",")))
    }

    /// The next room whose poll has come says a batch. The server has only so many requests under way, so it may not
    /// be the next in turn. Gives the moment of the answer.
    async fn speak(&mut self, batch: usize) -> Result<Instant> {
        let (_, next, _) = select_all(self.gates.iter().map(|(_, gate)| gate.wait_held(1).boxed_local())).await;
        let (room, gate) = self.gates.remove(next).context("no gate")?;
        self.videos[room].post_all(self.chat.by_ref().take(batch).collect::<Vec<_>>());
        self.gates.push_back((room, self.videos[room].hold(Endpoint::LiveChat)));
        let answered = Instant::now();
        gate.open();
        Ok(answered)
    }
}

/// When the rooms take turns, a merged viewer gains nothing from sharing a write between them.
pub async fn many_rooms(bench: &Bench) -> Result<()> {
    let viewers = bench.viewers() / 10;
    for (subject, watched) in [(CHATSPOOL, ROOMS), (SINGLE, 1)] {
        let mut rooms = Rooms::start(bench, watched).await?;
        let request = rooms.stream("");
        let mut crowd = Crowd::default();
        crowd.gather(viewers, &request, &Expect::AnyOrder).await?;
        let mut sent = 0;
        for (batch, at_once) in [(1, 1), (20, 1), (2, ROOMS)] {
            let speaking = at_once.min(watched);
            let cpu = rooms.server.process.cpu()?;
            for _ in 0..ROUNDS {
                for _ in 0..speaking {
                    rooms.speak(batch).await?;
                }
                sent += batch * speaking;
                crowd.wait_for(sent).await?;
                sleep(PAUSE).await;
            }
            let each = rooms.server.process.cpu_since(&cpu)? * 1e6 / (ROUNDS * batch * speaking * viewers) as f64;
            let who = if at_once == 1 { "one room at a time" } else { "all rooms at once" };
            let work =
                format!("{} viewers of {ROOMS} rooms: CPU per delivery, batches of {batch}, {who}", count(viewers));
            bench.report.add(subject, &work, each, "µs", &[Within(SINGLE, 1.5)]);
        }
        // A second, larger crowd, so that what the rooms take and what the heap had free count for little.
        let memory_before = rooms.server.process.memory()?;
        let mut more = Crowd::default();
        more.gather(4 * viewers, &request, &Expect::AnyOrder).await?;
        rooms.speak(1).await?;
        more.wait_for(1).await?;
        let each = (rooms.server.process.memory()? - memory_before) / (4 * viewers) as f64;
        bench.report.add(subject, &format!("memory per viewer of {ROOMS} rooms"), each, "bytes", &[Under(4000.0)]);
        more.leave().await;
        crowd.leave().await;
    }
    Ok(())
}

pub async fn many_filters(bench: &Bench) -> Result<()> {
    let filters = bench.viewers() / 10;
    for (kind, watched) in [("one room", 1), ("a merged stream", 2)] {
        for (subject, filters_now) in [(CHATSPOOL, filters), (ALONE, 0)] {
            let mut rooms = Rooms::start(bench, watched).await?;
            let mut crowd = Crowd::default();
            for number in 0..filters_now {
                let filter = format!("&q=word{number}&q=caf%C3%A9{number}");
                crowd.gather(1, &rooms.stream(&filter), &Expect::AnyOrder).await?;
            }
            let mut viewer = Viewer::open(&rooms.stream("")).await?;
            let mut delays = Vec::new();
            for round in 1..=ROUNDS {
                let answered = rooms.speak(20).await?;
                viewer.read(round * 20, |_| Ok(())).await?;
                delays.push(answered.elapsed().as_secs_f64() * 1e3);
                sleep(PAUSE).await;
            }
            crowd.leave().await;
            let delay = quantile(delays, 0.5).context("no rounds")?;
            let work = format!("an unfiltered viewer of {kind} beside {} filters: median delay", count(filters));
            bench.report.add(subject, &work, delay, "ms", &[Within(ALONE, 1.5)]);
        }
    }
    Ok(())
}
