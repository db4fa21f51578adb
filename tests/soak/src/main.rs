//! Runs the real server against the fake YouTube, with many rooms and viewers and seeded faults, then audits what the
//! viewers received and what the server held on to. It needs Linux and `prlimit`; clock jumps need libfaketime,
//! and `--cluster` needs PostgreSQL and HAProxy.
//!
//! The seed fixes the order and timing of faults, but not how the processes interleave.

mod audit;
mod clients;
mod cluster;
mod faults;
mod resources;
mod room;
mod server;
mod viewer;
mod world;

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use clap::Parser;
use fastrand::Rng;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};

use self::{cluster::Cluster, server::Server, world::World};

/// Runs chatspool under faults on loopback, and audits what its viewers receive
#[derive(Parser)]
struct Options {
    /// The chatspool binary
    binary: PathBuf,
    /// How long the faults go on. Memory and descriptors are judged from 10m up
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration)]
    time: Duration,
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    rooms: u16,
    #[arg(long, default_value_t = 2000)]
    viewers: u16,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The most actions in one answer, which is 150 to 200 on YouTube. Far fewer makes the audit fail
    #[arg(long, default_value_t = 175)]
    reach: usize,
    /// Three nodes behind HAProxy on PostgreSQL, under faults of nodes and of the database
    #[arg(long)]
    cluster: bool,
    /// Take the fence out of the database's commit, which must make the audit fail
    #[arg(long, requires = "cluster")]
    without_fencing: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).expect("the soft limit can be raised");
    let mut terminate = signal(SignalKind::terminate()).expect("signals can be caught");
    // Returning drops the server, which kills it.
    tokio::select! {
        passed = soak(options) => if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE },
        _ = terminate.recv() => ExitCode::FAILURE,
        _ = tokio::signal::ctrl_c() => ExitCode::FAILURE,
    }
}

async fn soak(options: Options) -> bool {
    let Options { time, rooms, viewers, seed, .. } = options;
    println!("{rooms} rooms and {viewers} viewers for {}, seed {seed}", humantime::format_duration(time));
    let world = World::start(options).await;
    let mut rng = Rng::with_seed(seed);

    let mut faults = JoinSet::new();
    if world.options.cluster {
        let cluster = Cluster::start(&world).await;
        cluster.schedule(&world, &mut rng, &mut faults);
        let (rooms, messages) = watch_and_audit(&world, &mut rng, faults).await;
        cluster.finish(&world, rooms, messages).await;
    } else {
        let server = Server::start(&world).await;
        faults.spawn(resources::watch(world.clone(), server.clone()));
        faults::schedule(&world, &server, &mut rng, &mut faults);
        let (rooms, messages) = watch_and_audit(&world, &mut rng, faults).await;
        server.finish(&world, rooms, messages).await;
    }
    world.report()
}

/// Gives the number of rooms and of messages that the viewers have read.
async fn watch_and_audit(world: &Arc<World>, rng: &mut Rng, mut tasks: JoinSet<()>) -> (usize, usize) {
    tasks.spawn(room::chatter(world.clone(), rng.fork()));
    for _ in 0..world.options.viewers {
        tasks.spawn(viewer::come_and_go(world.clone(), rng.fork()));
    }
    join(world, tasks).await;

    // Every fault has healed by now, so each room must come to its end.
    world.youtube.clear_faults();
    tokio::time::sleep(room::CLOSING_SILENCE).await;
    let rooms = world.all_rooms();
    rooms.iter().for_each(|room| room.video.finish());
    let mut reads = JoinSet::new();
    for room in &rooms {
        reads.spawn(viewer::read_whole(world.clone(), room.clone()));
    }
    join(world, reads).await;
    (rooms.len(), rooms.iter().map(|room| room.conclude(world)).sum())
}

async fn join(world: &Arc<World>, mut tasks: JoinSet<()>) {
    while let Some(outcome) = tasks.join_next().await {
        if let Err(panic) = outcome {
            world.violation(panic.to_string());
        }
    }
}
