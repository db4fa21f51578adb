//! A crowd that comes back all at once, each viewer 50 messages behind.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use rustix::process::Signal;

use crate::{
    bench::Bench,
    chat::Script,
    crowd::{Crowd, Expect},
    report::{Target::Beats, count},
    subjects::{
        Relay,
        chatspool::LiveRoom,
        floor::Floor,
        nginx::{NCHAN, Nchan},
    },
    viewer::{Message, Viewer},
};

const SEEN: usize = 150;
const MISSED: usize = 50;

pub async fn run(bench: &Bench) -> Result<()> {
    let script = Script::new(bench, SEEN + MISSED).await?;
    let warm = format!("{} viewers resume at once, {MISSED} messages each", count(bench.viewers() / 2));
    let cold = "the same straight after a restart (peers not restarted)";
    let add = |subject, work: &str, ms| bench.report.add(subject, work, ms, "ms", &[Beats(NCHAN, 5.0)]);

    let mut room = LiveRoom::start(bench, bench.scratch()?, "").await?;
    let last_seen = fill(&mut room, &script).await?;
    add(LiveRoom::NAME, &warm, rush(bench, &room, &script, &last_seen).await?);
    room.stop(Signal::TERM).await?;
    room.start_again(bench).await?;
    add(LiveRoom::NAME, cold, rush(bench, &room, &script, &last_seen).await?);
    drop(room);

    // A peer would have no history after a restart.
    let add_both = |subject, ms| [warm.as_str(), cold].into_iter().for_each(|work| add(subject, work, ms));
    if let Some(mut floor) = Floor::start(bench, &script).await? {
        let last_seen = fill(&mut floor, &script).await?;
        add_both(Floor::NAME, rush(bench, &floor, &script, &last_seen).await?);
    }
    if let Some(mut nchan) = Nchan::start(bench).await? {
        let last_seen = fill(&mut nchan, &script).await?;
        add_both(NCHAN, rush(bench, &nchan, &script, &last_seen).await?);
    }
    Ok(())
}

/// Publishes the script in batches, and returns the event id to resume from.
async fn fill(relay: &mut impl Relay, script: &Script) -> Result<String> {
    const BATCH: usize = 20;
    let mut viewer = Viewer::open(&relay.stream()).await?;
    let mut last_seen = Vec::new();
    for first in (0..SEEN + MISSED).step_by(BATCH) {
        relay.publish(script, first..first + BATCH).await?;
        let note = |message: Message| {
            if message.index < SEEN {
                message.event_id.clone_into(&mut last_seen);
            }
            Ok(())
        };
        viewer.read(first + BATCH, note).await?;
    }
    Ok(String::from_utf8(last_seen)?)
}

async fn rush(bench: &Bench, relay: &impl Relay, script: &Rc<Script>, last_seen: &str) -> Result<f64> {
    let mut crowd = Crowd::default();
    let start = Instant::now();
    let request = relay.stream().with("Last-Event-ID", last_seen);
    crowd.rush(bench.viewers() / 2, &request, &Expect::Script(script.clone(), SEEN));
    crowd.wait_for(MISSED).await?;
    let took = start.elapsed();
    crowd.leave().await;
    Ok(took.as_secs_f64() * 1e3)
}
