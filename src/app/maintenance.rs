//! What a server does now and then, for as long as it runs.

use std::{sync::Arc, time::Duration};

use tokio::time::{MissedTickBehavior, interval};

use crate::http::Services;

const SWEEP_EVERY: Duration = Duration::from_secs(10);

pub async fn resume_erasures(services: Arc<Services>) {
    services.eraser.keep_resuming(|| services.lock_erasure()).await;
}

pub async fn sweep_limits(services: Arc<Services>) {
    let mut sweeps = interval(SWEEP_EVERY);
    let mut minutes = interval(Duration::from_secs(60));
    sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
    minutes.set_missed_tick_behavior(MissedTickBehavior::Delay);
    minutes.reset();
    loop {
        tokio::select! {
            _ = sweeps.tick() => services.limits.sweep(),
            _ = minutes.tick() => services.limits.refusals.close_minute(services.youtube.stats().rate_limited.get()),
        }
    }
}
