//! The server's memory and descriptors over time, and whether they are flat.

use std::{fs, sync::Arc, time::Duration};

use crate::{server::Server, world::World};

const MIB: f64 = (1 << 20) as f64;
const ROWS: usize = 15;
/// A shorter run ends before the server's caches are full.
const SHORTEST_JUDGED: Duration = Duration::from_secs(600);
const STORE_CACHE_MIB: f64 = 4.0;
const MEMORY_GROWTH: f64 = 0.1;
const DESCRIPTOR_GROWTH: f64 = 16.0;

#[derive(Clone, Copy, Default)]
struct Sample {
    seconds: f64,
    memory_mib: f64,
    store_mib: f64,
    descriptors: f64,
    streams: f64,
}

pub async fn watch(world: Arc<World>, server: Arc<Server>) {
    let mut samples = Vec::new();
    while world.pause(1.0).await {
        let process = format!("/proc/{}", server.id().await);
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        samples.push(Sample {
            seconds: world.started.elapsed().as_secs_f64(),
            memory_mib: resident.expect("the server is alive").trim().parse::<f64>().unwrap() / 1024.0,
            store_mib: server.store_size() as f64 / MIB,
            descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count() as f64,
            streams: (Arc::strong_count(&world.open_streams) - 1) as f64,
        });
    }

    println!("\nmedians up to   memory MiB   store MiB   descriptors   streams   other descriptors");
    for row in samples.chunks(samples.len().div_ceil(ROWS).max(1)) {
        let until = row[row.len() - 1].seconds;
        let memory = median(row, |it| it.memory_mib);
        let store = median(row, |it| it.store_mib);
        let all = median(row, |it| it.descriptors);
        let streams = median(row, |it| it.streams);
        println!("{until:11.0} s {memory:12.1} {store:11.1} {all:13} {streams:9} {:19}", median(row, others));
    }
    if world.options.time < SHORTEST_JUDGED {
        return println!("the run is too short to judge these\n");
    }
    for (figures, is_flat) in judge(&samples, world.options.time.as_secs_f64()) {
        if is_flat { world.note(&figures) } else { world.violation(figures) }
    }
}

/// The last third of the run is cut in two, and the medians of its halves are compared. Memory may grow by a tenth, and
/// by what the store's cache had still to fill. Descriptors other than those of open streams may grow by 16.
fn judge(samples: &[Sample], seconds: f64) -> [(String, bool); 2] {
    let from = |share: f64| samples.partition_point(|sample| sample.seconds < seconds * share);
    let early = &samples[from(4.0 / 6.0)..from(5.0 / 6.0)];
    let late = &samples[from(5.0 / 6.0)..];
    let cache = |half| median(half, |it| it.store_mib).min(STORE_CACHE_MIB);
    let compare = |name: &str, figure: fn(&Sample) -> f64, allowed: f64| {
        let before = median(early, figure);
        let after = median(late, figure);
        (format!("{name} went from {before:.1} to {after:.1}, and may grow by {allowed:.1}"), after <= before + allowed)
    };
    let memory: fn(&Sample) -> f64 = |it| it.memory_mib;
    [
        compare("memory in MiB", memory, median(early, memory) * MEMORY_GROWTH + cache(late) - cache(early)),
        compare("other descriptors", others, DESCRIPTOR_GROWTH),
    ]
}

fn others(sample: &Sample) -> f64 {
    sample.descriptors - sample.streams
}

fn median(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    let mut figures: Vec<f64> = samples.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_growth_is_a_leak_and_warm_up_is_not() {
        let is_flat = |figure: fn(f64) -> f64| {
            let sample = |seconds| Sample {
                seconds,
                memory_mib: figure(seconds),
                descriptors: figure(seconds),
                ..Sample::default()
            };
            let samples: Vec<Sample> = (0..900).map(f64::from).map(sample).collect();
            judge(&samples, 900.0).map(|(_, is_flat)| is_flat)
        };
        assert_eq!(is_flat(|seconds| seconds.min(600.0) / 5.0), [true, true]);
        assert_eq!(is_flat(|seconds| seconds / 5.0), [false, false]);
    }
}
