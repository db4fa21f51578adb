//! How much the default YouTube budget carries.

use anyhow::Result;
use futures_util::future::try_join_all;
use reqwest::Method;
use tokio::time::Instant;

use super::{
    audit::Audit,
    findings::Findings,
    follows::follow_paths,
    trial::{SLOWEST_POLL, Trial, channels, chats, fake, prepared, wait},
};
use crate::{bench::Bench, report::figure};

const STEP_SECONDS: f64 = 25.0;
const MOST_STEPS: usize = 10;
/// So that the budget is the only limit.
const PLACES: &str = "--max-rooms 1000";

/// Chats of one speed, of which more are added until they are no longer whole.
struct Sweep {
    rate: f64,
    first: usize,
    step: usize,
    /// What eight polls a second carry, at 150 messages or 7.5 s each, within the default 50 places.
    target: usize,
}

const SWEEPS: [Sweep; 5] = [
    Sweep { rate: 1.0, first: 50, step: 5, target: 50 },
    Sweep { rate: 10.0, first: 50, step: 5, target: 50 },
    Sweep { rate: 30.0, first: 40, step: 5, target: 40 },
    Sweep { rate: 100.0, first: 10, step: 2, target: 12 },
    Sweep { rate: 250.0, first: 3, step: 1, target: 4 },
];

pub async fn run(bench: &Bench) -> Result<()> {
    let sweeps = try_join_all(SWEEPS.iter().map(|sweep| sweep.run(bench)));
    let rounds = try_join_all([0, 50].map(|chats| channel_round(bench, chats)));
    let (sweeps, rounds) = tokio::try_join!(sweeps, rounds)?;
    for (name, findings) in sweeps.into_iter().chain(rounds) {
        bench.report.load(name, findings.checks);
    }
    Ok(())
}

impl Sweep {
    async fn run(&self, bench: &Bench) -> Result<(String, Findings)> {
        let youtube = fake().await;
        let trial = Trial::start(bench, &youtube, PLACES).await?;
        let mut open = Vec::new();
        let mut whole = 0;
        let mut beyond = "not tried".to_string();
        for total in (self.first..).step_by(self.step).take(MOST_STEPS) {
            let added = chats(&youtube, open.len()..total, self.rate);
            // So that their backlogs show their speed.
            wait(3.0).await;
            let since = Instant::now();
            trial.watch(&trial.api, &added).await?;
            open.extend(added);
            wait(STEP_SECONDS).await;
            let longest = trial.longest_poll_wait(&open, since);
            let audit = Audit::of(&trial.api, &open).await?;
            // The chats go on, so their newest messages are still to be polled.
            let lost = audit.lost - audit.lost_at_end;
            let problems = trial.take_problems();
            if lost + audit.gaps + audit.misplaced > 0 || longest > SLOWEST_POLL {
                let longest = figure(longest);
                beyond =
                    format!("{total}: {lost} lost, {} gaps, polls {longest} s apart, problems: {problems}", audit.gaps);
                break;
            }
            whole = total;
        }
        let mut findings = Findings::default();
        findings.at_least("most that stay whole", whole as f64, self.target as f64);
        findings.note("the next step", beyond);
        Ok((format!("Chats at {} a second", self.rate), findings))
    }
}

/// More channels than a round can hold, so that checks take all that they can get.
async fn channel_round(bench: &Bench, chat_count: usize) -> Result<(String, Findings)> {
    const ROUND_SECONDS: f64 = 60.0;
    let youtube = fake().await;
    let folder = prepared(bench, &youtube, Method::PUT, &follow_paths(&channels(&youtube, 1000..2000))).await?;
    let chats = chats(&youtube, 0..chat_count, 1.0);
    let trial = Trial::start_in(bench, &youtube, folder, "").await?;
    trial.watch(&trial.api, &chats).await?;
    let checks = || trial.channel_checks().values().flatten().count();
    let before = checks();
    wait(ROUND_SECONDS).await;
    let mut findings = Findings::default();
    let target = if chats.is_empty() { 570.0 } else { 114.0 };
    findings.at_least("channels checked in a minute", (checks() - before) as f64, target);
    if !chats.is_empty() {
        trial.expect_whole(&mut findings, &chats).await?;
    }
    Ok((format!("1,000 followed channels beside {chat_count} chats at 1 a second"), findings))
}
