//! Everything that goes wrong, and how often. Each kind keeps its own schedule, so kinds overlap.

use std::{sync::Arc, time::Duration};

use fake_youtube::{ALWAYS, Ending, Endpoint, Fault};
use fastrand::Rng;
use futures_util::{FutureExt, future::BoxFuture};
use rustix::process::{Resource, getrlimit};
use tokio::{task::JoinSet, time::sleep};

use crate::{
    clients,
    room::CLOSING_SILENCE,
    server::{Server, Stop},
    viewer,
    world::World,
};

pub type Inflict = Box<dyn Fn(Arc<World>, Rng) -> BoxFuture<'static, ()> + Send>;

#[derive(Clone)]
enum Kind {
    /// The next few polls of one room.
    Poll(Fault),
    /// The next few requests of any kind, for whichever rooms.
    Request(Fault),
    ExpiredTokens,
    RoomOutage,
    SiteOutage,
    StreamEnds,
    Replay {
        repeats: bool,
    },
    Client(Misbehaviour),
    WriteErrors,
    NoDescriptors,
    Restart(Stop),
    ClockJump,
}

#[derive(Clone, Copy)]
enum Misbehaviour {
    Stall,
    Vanish,
    HalfSend,
    Oversize,
}

/// Each kind's name, and the mean time between two of it in seconds.
fn kinds() -> Vec<(&'static str, f64, Kind)> {
    let trickle = Fault::Trickle { bytes: 200, every: Duration::from_millis(400) };
    vec![
        ("upstream hangs", 10.0, Kind::Poll(Fault::Hang)),
        ("upstream trickles", 10.0, Kind::Poll(trickle)),
        ("upstream is slow", 10.0, Kind::Poll(Fault::Delay(Duration::from_secs(4)))),
        ("upstream cuts its answer", 10.0, Kind::Request(Fault::CutShort)),
        ("upstream resets", 10.0, Kind::Request(Fault::Reset)),
        ("upstream sends HTML", 10.0, Kind::Request(Fault::NotJson)),
        ("upstream sends a gzip bomb", 30.0, Kind::Poll(Fault::GzipBomb(1024))),
        ("upstream nests deeply", 20.0, Kind::Poll(Fault::Nested(100_000))),
        ("upstream sends an empty answer", 10.0, Kind::Poll(Fault::Hiccup)),
        ("upstream asks for a reload", 10.0, Kind::Poll(Fault::ReloadOnly)),
        ("upstream 500", 10.0, Kind::Request(Fault::Status(500))),
        ("upstream 503", 10.0, Kind::Poll(Fault::Status(503))),
        ("upstream 403", 30.0, Kind::Poll(Fault::Blocked)),
        ("upstream 429", 120.0, Kind::Request(Fault::RetryAfter(5))),
        ("tokens expire", 10.0, Kind::ExpiredTokens),
        ("outage of one room", 30.0, Kind::RoomOutage),
        ("outage of the site", 300.0, Kind::SiteOutage),
        ("stream ends and is replaced", 30.0, Kind::StreamEnds),
        ("replay", 60.0, Kind::Replay { repeats: false }),
        ("replay repeats a page", 60.0, Kind::Replay { repeats: true }),
        ("client stalls", 3.0, Kind::Client(Misbehaviour::Stall)),
        ("client vanishes", 1.0, Kind::Client(Misbehaviour::Vanish)),
        ("client sends half a request", 2.0, Kind::Client(Misbehaviour::HalfSend)),
        ("client sends too much", 2.0, Kind::Client(Misbehaviour::Oversize)),
        ("writes fail", 150.0, Kind::WriteErrors),
        ("descriptors run out", 200.0, Kind::NoDescriptors),
        ("SIGKILL", 45.0, Kind::Restart(Stop::Kill)),
        ("SIGTERM", 90.0, Kind::Restart(Stop::Terminate)),
        ("clock jumps", 40.0, Kind::ClockJump),
    ]
}

pub fn schedule(world: &Arc<World>, server: &Arc<Server>, rng: &mut Rng, tasks: &mut JoinSet<()>) {
    for (name, every, kind) in kinds() {
        let rng = rng.fork();
        if matches!(kind, Kind::ClockJump) && !server.has_fake_clock() {
            world.note("no clock jumps: libfaketime is not installed");
            continue;
        }
        // Restarts keep to the first third, so that the rest shows the memory and descriptors of one process.
        let share = if matches!(kind, Kind::Restart(_)) { 1.0 / 3.0 } else { 1.0 };
        let server = server.clone();
        let inflict: Inflict =
            Box::new(move |world, rng| inflict(world, server.clone(), rng, name, kind.clone()).boxed());
        tasks.spawn(repeat(world.clone(), rng, name, every, share, inflict));
    }
}

/// About every so many seconds, for this share of the run.
pub async fn repeat(world: Arc<World>, mut rng: Rng, name: &'static str, every: f64, share: f64, inflict: Inflict) {
    let span = world.options.time.as_secs_f64() * share;
    // Even a short run has each kind.
    let mut due = every.min(span) * (0.2 + rng.f64() * 0.6);
    let mut running = JoinSet::new();
    while due < span && world.pause((due - world.started.elapsed().as_secs_f64()).max(0.0)).await {
        world.count("faults", name, 1);
        running.spawn(inflict(world.clone(), rng.fork()));
        due += every * (0.5 + rng.f64());
    }
    running.join_all().await;
}

pub async fn end_stream(world: Arc<World>, mut rng: Rng) {
    let endings = [Ending::Empty, Ending::Disabled, Ending::NoContinuations, Ending::BadRequest];
    let place = usize::from(rng.u16(..world.options.rooms));
    let ended = std::mem::replace(&mut world.on_air.lock()[place], world.add_room());
    ended.video.set(|video| video.ending = endings[rng.usize(..endings.len())]);
    sleep(CLOSING_SILENCE).await;
    ended.video.finish();
}

async fn inflict(world: Arc<World>, server: Arc<Server>, mut rng: Rng, name: &'static str, kind: Kind) {
    if matches!(kind, Kind::SiteOutage | Kind::WriteErrors | Kind::NoDescriptors | Kind::Restart(_)) {
        world.note(name);
    }
    let room = world.any_room(&mut rng);
    match kind {
        Kind::Poll(fault) => room.video.fail(Endpoint::LiveChat, rng.u64(1..4), fault),
        Kind::Request(fault) => world.youtube.fail(Endpoint::Any, rng.u64(1..4), fault),
        Kind::ExpiredTokens => room.video.expire_tokens(),
        Kind::RoomOutage => {
            room.video.fail(Endpoint::Any, ALWAYS, Fault::Status(502));
            world.pause(15.0 + rng.f64() * 60.0).await;
            room.video.clear_faults();
        }
        Kind::SiteOutage => {
            world.youtube.fail(Endpoint::Any, ALWAYS, Fault::Reset);
            world.pause(20.0 + rng.f64() * 20.0).await;
            world.youtube.clear_faults();
        }
        Kind::StreamEnds => end_stream(world, rng).await,
        Kind::Replay { repeats } => {
            let room = world.add_room();
            (0..500).for_each(|_| room.say(&mut rng));
            room.video.set(|video| video.replay_repeats_page = repeats.then(|| rng.usize(1..8)));
            room.video.finish();
            viewer::read_whole(world.clone(), room).await;
        }
        // The server may be away, or hang up first, and either is in order.
        Kind::Client(misbehaviour) => drop(match misbehaviour {
            Misbehaviour::Stall => clients::stall(&world).await,
            Misbehaviour::Vanish => clients::vanish(&world).await,
            Misbehaviour::HalfSend => clients::half_send(&world).await,
            Misbehaviour::Oversize => clients::oversize(&world).await,
        }),
        Kind::WriteErrors => {
            // Writes beyond the limit fail, so a commit can be left half done.
            server.limit("fsize", Some((server.store_size() as f64 * rng.f64() / 4.0) as u64)).await;
            world.pause(2.0 + rng.f64() * 15.0).await;
            server.limit("fsize", getrlimit(Resource::Fsize).current).await;
        }
        Kind::NoDescriptors => {
            server.limit("nofile", Some(u64::from(world.options.viewers) / 2 + 16)).await;
            world.pause(2.0 + rng.f64() * 6.0).await;
            server.limit("nofile", getrlimit(Resource::Nofile).current).await;
        }
        Kind::Restart(how) => server.restart(&world, how, rng.f64().powi(3) * 12.0).await,
        Kind::ClockJump => server.set_clock(["-50y", "-1d", "-90m", "+0", "+90m", "+1d", "+10y"][rng.usize(..7)]),
    }
}
