//! Viewers who behave: they come, read, lag, leave and resume.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use fastrand::Rng;
use harness::{Events, PATIENCE};
use reqwest::Client;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::{audit::ChatFetcher, room::Room, world::World};

/// A poller and the store may each have 30 s of backoff left when the faults stop.
const TIME_TO_END: Duration = Duration::from_secs(120);

static PLAIN: LazyLock<Client> = LazyLock::new(|| client(false));
static GZIP: LazyLock<Client> = LazyLock::new(|| client(true));

fn client(gzip: bool) -> Client {
    Client::builder().no_proxy().tls_certs_only([]).gzip(gzip).pool_max_idle_per_host(0).build().unwrap()
}

struct Viewer {
    world: Arc<World>,
    room: Arc<Room>,
    after: Option<u64>,
    resumes_by_header: bool,
    backfill: u32,
    only: Option<&'static str>,
    gzip: bool,
    /// How long it stops reading after each hundredth frame.
    lag: Duration,
    saw_end: bool,
}

pub async fn come_and_go(world: Arc<World>, mut rng: Rng) {
    world.pause(rng.f64() * 5.0).await;
    while !world.is_over() {
        let mut viewer = Viewer {
            after: (rng.u8(..40) == 0).then_some(0),
            resumes_by_header: rng.bool(),
            backfill: [0, 50, 50, 50, 200, 1000][rng.usize(..6)],
            only: [Some("chat"), Some("superchat")].get(rng.usize(..10)).copied().flatten(),
            gzip: rng.u8(..4) == 0,
            lag: Duration::from_secs(if rng.u8(..10) == 0 { rng.u64(2..30) } else { 0 }),
            ..Viewer::new(world.clone(), world.any_room(&mut rng))
        };
        let mut stays = rng.u8(1..5);
        while stays > 0 && !viewer.saw_end && !world.is_over() {
            let until = world.after(rng.f64() * 120.0);
            viewer.connect(until).await;
            stays -= u8::from(Instant::now() >= until);
            world.pause(0.5 + rng.f64() * 3.0).await;
        }
    }
}

/// Reads a room from its first message to its `end`. The audit objects if that never comes.
pub async fn read_whole(world: Arc<World>, room: Arc<Room>) {
    let until = Instant::now() + TIME_TO_END;
    while Instant::now() < until {
        let mut viewer = Viewer { after: Some(0), ..Viewer::new(world.clone(), room.clone()) };
        viewer.connect(until).await;
        if viewer.saw_end {
            return;
        }
        sleep(Duration::from_secs(1)).await;
    }
}

impl Viewer {
    fn new(world: Arc<World>, room: Arc<Room>) -> Self {
        Self {
            world,
            room,
            after: None,
            resumes_by_header: false,
            backfill: 0,
            only: None,
            gzip: false,
            lag: Duration::ZERO,
            saw_end: false,
        }
    }

    async fn connect(&mut self, until: Instant) {
        let mut visit = None;
        if let Ok(Err(problem)) = timeout_at(until, self.read(&mut visit)).await {
            self.world.violation(format!("{}: {problem}", self.room.video.id()));
        }
        let Some(visit) = visit else { return };
        for (name, is_so) in [
            ("all", true),
            ("resumed", self.after.is_some_and(|after| after > 0)),
            ("filtered", self.only.is_some()),
            ("gzipped", self.gzip),
            ("lagging", !self.lag.is_zero()),
            ("read to the end", visit.saw_end),
        ] {
            self.world.count("streams", name, is_so.into());
        }
        self.world.count("messages", "delivered", visit.received as u64);
        self.after = Some(visit.cursor);
        self.saw_end = visit.saw_end;
        self.room.audit.lock().leave(visit);
    }

    async fn read(&self, visit: &mut Option<ChatFetcher>) -> Result<(), String> {
        let Some(mut events) = timeout(PATIENCE, self.open()).await.map_err(|_| "a request got no answer")?? else {
            return Ok(());
        };
        let _open = self.world.open_streams.clone();
        for number in 1.. {
            let frame = timeout(PATIENCE, events.wait()).await.map_err(|_| "a stream had not even a keepalive")?;
            let Some(frame) = frame else { break };
            match (frame.event.as_str(), &mut *visit) {
                ("", _) => {}
                ("init", None) => *visit = Some(self.begin(frame.cursor(), &frame.data)?),
                (_, Some(ChatFetcher { saw_end: true, .. })) => return Err(format!("{frame:?} came after the end")),
                ("message", Some(visit)) => self.room.audit.lock().receive(visit, frame.cursor(), &frame.data)?,
                ("status", Some(_)) => self.world.count("status frames", frame.text("state"), 1),
                ("error", Some(_)) => self.world.count("error frames", frame.text("code"), 1),
                ("end", Some(visit)) => visit.saw_end = true,
                _ => return Err(format!("{frame:?} is out of place")),
            }
            if number % 100 == 0 && !self.lag.is_zero() {
                sleep(self.lag).await;
            }
        }
        Ok(())
    }

    /// `None` if the server is away, or refuses for a reason that passes.
    async fn open(&self) -> Result<Option<Events>, String> {
        let Some(address) = self.world.address() else { return Ok(None) };
        let mut url = format!("http://{address}/v1/stream?videoId={}&backfill={}", self.room.video.id(), self.backfill);
        url.extend(self.only.map(|only| format!("&types={only}")));
        url.extend(self.after.filter(|_| !self.resumes_by_header).map(|after| format!("&after={after}")));
        let mut request = if self.gzip { GZIP.get(url) } else { PLAIN.get(url) };
        if let Some(after) = self.after.filter(|_| self.resumes_by_header) {
            request = request.header("last-event-id", after);
        }

        let Ok(response) = request.send().await else { return Ok(None) };
        let status = response.status();
        if status.is_success() {
            return Ok(Some(Events::new(response)));
        }
        let Ok(body) = response.text().await else { return Ok(None) };
        match serde_json::from_str::<Value>(&body).unwrap_or_default()["code"].as_str() {
            Some(code) if status.is_server_error() => self.world.count("refusals", code, 1),
            None if status.is_server_error() && self.world.options.cluster => {
                self.world.count("refusals", "HAProxy", 1)
            }
            _ => return Err(format!("refused with {status}: {body}")),
        }
        Ok(None)
    }

    fn begin(&self, cursor: u64, init: &Value) -> Result<ChatFetcher, String> {
        let epoch = self.world.epoch.get_or_init(|| init["epoch"].as_str().unwrap_or_default().into());
        let is_as_asked = init["videoId"] == self.room.video.id() && self.after.is_none_or(|after| after == cursor);
        let is_same_store = init["epoch"] == **epoch && init["reset"].is_null() && init["missed"].is_null();
        if !is_as_asked || !is_same_store || init["cursor"] != cursor {
            return Err(format!("a viewer at {:?} in epoch {epoch} got {init}", self.after));
        }
        Ok(ChatFetcher::new(self.only, cursor))
    }
}
