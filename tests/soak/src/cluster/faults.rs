//! What goes wrong with nodes and with the database.

use std::sync::Arc;

use fastrand::Rng;
use futures_util::FutureExt;
use rustix::process::Signal;
use tokio::task::JoinSet;

use super::Cluster;
use crate::{
    faults::{self, Inflict},
    world::World,
};

#[derive(Clone, Copy)]
enum Kind {
    Kill,
    Freeze,
    Partition,
    Restart,
    Crash,
    Failover,
}

/// Each kind's name, and the mean time between two of it in seconds.
const KINDS: [(&str, f64, Kind); 6] = [
    ("a node is killed", 45.0, Kind::Kill),
    ("a node freezes", 35.0, Kind::Freeze),
    ("a node is cut off from the database", 35.0, Kind::Partition),
    ("a node is restarted", 40.0, Kind::Restart),
    ("the database crashes", 80.0, Kind::Crash),
    ("the synchronous standby is promoted", 90.0, Kind::Failover),
];

pub fn schedule(world: &Arc<World>, cluster: &Arc<Cluster>, rng: &mut Rng, tasks: &mut JoinSet<()>) {
    for (name, every, kind) in KINDS {
        let cluster = cluster.clone();
        let inflict: Inflict = Box::new(move |world, rng| inflict(world, cluster.clone(), rng, name, kind).boxed());
        tasks.spawn(faults::repeat(world.clone(), rng.fork(), name, every, 1.0, inflict));
    }
    let end_stream: Inflict = Box::new(|world, rng| faults::end_stream(world, rng).boxed());
    tasks.spawn(faults::repeat(world.clone(), rng.fork(), "stream ends and is replaced", 10.0, 1.0, end_stream));
}

async fn inflict(world: Arc<World>, cluster: Arc<Cluster>, mut rng: Rng, name: &'static str, kind: Kind) {
    // On both sides of the 5 s for which a lease lasts.
    let seconds = 2.0 + rng.f64() * 12.0;
    if matches!(kind, Kind::Crash | Kind::Failover) {
        let mut database = cluster.database.write().await;
        world.note(name);
        database.crash().await;
        world.pause(seconds / 2.0).await;
        return if matches!(kind, Kind::Crash) { database.restart().await } else { database.promote().await };
    }
    let number = rng.usize(..cluster.nodes.len());
    let mut node = cluster.nodes[number].lock().await;
    world.note(&format!("{name}: node {number}"));
    match kind {
        Kind::Freeze => {
            node.signal(Signal::STOP);
            world.pause(seconds).await;
            node.signal(Signal::CONT);
        }
        Kind::Partition => {
            node.is_cut_off.send_replace(true);
            world.pause(seconds).await;
            node.is_cut_off.send_replace(false);
        }
        Kind::Kill => {
            node.kill(&world).await;
            world.pause(seconds).await;
            let _database = cluster.database.read().await;
            node.start_again(&world).await;
        }
        _ => {
            let _database = cluster.database.read().await;
            node.terminate(&world).await;
            node.start_again(&world).await;
        }
    }
}
