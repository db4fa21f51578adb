//! Holds the disk's free space against `--min-free-space`.

use bytesize::ByteSize;

use super::engine::Engine;

/// Of the file, this much and a sixteenth are never counted as free: the pages that a checkpoint still holds, redb's
/// own, and the error in the count of what the tables take.
const OVERHEAD: u64 = 1 << 20;
/// The journal and the log need space outside the store's file, however much is free inside it.
const LEAST_OUTSIDE: u64 = 16 << 20;

/// The file does not shrink when messages are removed, so the space that they leave in it counts as free too.
pub fn measure(engine: &Engine, least: u64) {
    let (Ok(free), Ok(file)) = (engine.disk().free_space(), engine.disk().used_space()) else { return };
    let used = engine.state().used;
    let reusable = file.saturating_sub(used + used / 16 + OVERHEAD);
    let available = if free < LEAST_OUTSIDE.min(least / 2) { free } else { free.saturating_add(reusable) };
    let is_low = available < least.saturating_mul(2);
    let is_out = available < least;

    engine.readers().health.send_if_modified(|health| {
        health.free_space = Some(free);
        health.reusable_space = reusable;
        if health.space_is_low == is_low && health.space_is_out == is_out {
            return false;
        }
        health.space_is_low = is_low;
        health.space_is_out = is_out;
        let free = ByteSize(available);
        if is_out {
            tracing::error!(%free, "free space is under --min-free-space; recording is paused");
        } else if is_low {
            tracing::warn!(%free, "free space is under twice --min-free-space; only follows record");
        } else {
            tracing::info!(%free, "there is free space again; recording resumes");
        }
        true
    });
}
