//! Loads on the way from YouTube to the store, in real time and at default settings.
//!
//! They mostly wait, so all run at once, each with its own server and fake.

mod audit;
mod budget;
pub mod capacity;
mod chats;
mod findings;
mod follows;
mod places;
pub mod speaker;
mod trial;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use futures_util::future::join_all;

use crate::bench::Bench;
use findings::Findings;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Load {
    /// 50 chats at 30 messages a second
    FiftyFast,
    /// One chat at 30 a second among 49 slow ones
    OneFast,
    /// A chat that climbs to 250 a second among 39 slow ones
    Climb,
    /// 10 chats that each begin at 100 a second as they are opened
    SuddenStart,
    /// A followed chat at 300 a second for 8 s
    Burst,
    /// A raid of 280 messages on a quiet chat
    Raid,
    /// A token that answers with nothing, in a quiet chat and in a busy one
    DeafToken,
    /// A watched chat beside 10 followed ones and a replay
    BesideFollows,
    /// 1,000 followed channels after a restart
    Restart,
    /// 200 handles in `--follow`
    Handles,
    /// 50 live chats beside 50 followed waiting rooms
    WaitingRooms,
    /// 50 live chats beside 50 followed replays
    Replays,
    /// Two strangers with 25 chats each
    TwoStrangers,
    /// A stranger who asks about 300 known channels and reads 8 replays
    BusyStranger,
    /// A stranger who reads replays, with `--replay-quota 2000`
    ReplayQuota,
    /// A 429 on an HTML page
    PageRefused,
    /// Channel checks that fail beside a healthy chat
    FailingChecks,
    /// 70 live channels for 50 places
    TooManyLive,
    /// A finished stream that was once opened while live
    LeftWhileLive,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let loads = if bench.options.loads.is_empty() { Load::value_variants() } else { &bench.options.loads };
    let outcomes = join_all(loads.iter().map(async |load| {
        let mut findings = Findings::default();
        let outcome = load.run(bench, &mut findings).await;
        (findings, outcome)
    }));
    let mut failures = Vec::new();
    for (load, (findings, outcome)) in loads.iter().zip(outcomes.await) {
        bench.report.load(load.description(), findings.checks);
        failures.extend(outcome.err().map(|error| format!("{load:?}: {error:#}")));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

impl Load {
    fn description(self) -> String {
        self.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string)).unwrap_or_default()
    }

    async fn run(self, bench: &Bench, findings: &mut Findings) -> Result<()> {
        match self {
            Self::FiftyFast => chats::steady(bench, findings, 50).await,
            Self::OneFast => chats::steady(bench, findings, 1).await,
            Self::Climb => chats::climb(bench, findings).await,
            Self::SuddenStart => chats::sudden_start(bench, findings).await,
            Self::Burst => chats::burst(bench, findings).await,
            Self::Raid => chats::raid(bench, findings).await,
            Self::DeafToken => chats::deaf_token(bench, findings).await,
            Self::BesideFollows => budget::beside_follows(bench, findings).await,
            Self::Restart => follows::restart(bench, findings).await,
            Self::Handles => follows::handles(bench, findings).await,
            Self::WaitingRooms => places::beside_waiting_rooms(bench, findings).await,
            Self::Replays => places::beside_replays(bench, findings).await,
            Self::TwoStrangers => places::two_strangers(bench, findings).await,
            Self::BusyStranger => budget::busy_stranger(bench, findings).await,
            Self::ReplayQuota => budget::replay_quota(bench, findings).await,
            Self::PageRefused => budget::page_refused(bench, findings).await,
            Self::FailingChecks => follows::failing_checks(bench, findings).await,
            Self::TooManyLive => follows::too_many_live(bench, findings).await,
            Self::LeftWhileLive => chats::left_while_live(bench, findings).await,
        }
    }
}
