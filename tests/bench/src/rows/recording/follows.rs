//! Many follows on a short budget, and what they say when they are not served.

use anyhow::Result;
use fake_youtube::{ALWAYS, Endpoint, Fault, State};
use reqwest::Method;

use super::{
    findings::Findings,
    speaker::Speaker,
    trial::{SLOW, Trial, channels, chats, fake, follow_flag, handle, listed, prepared, time_until, wait},
};
use crate::bench::Bench;

pub fn follow_paths(handles: &[String]) -> Vec<String> {
    handles.iter().map(|handle| format!("/v1/follows/{handle}")).collect()
}

pub async fn restart(bench: &Bench, findings: &mut Findings) -> Result<()> {
    const CHANNELS: usize = 1000;
    let youtube = fake().await;
    let folder = prepared(bench, &youtube, Method::PUT, &follow_paths(&channels(&youtube, 0..CHANNELS))).await?;
    let trial = Trial::start_in(bench, &youtube, folder, "").await?;
    // The budget allows no less than 100 s.
    first_round(findings, &trial, CHANNELS, 110.0).await
}

pub async fn handles(bench: &Bench, findings: &mut Findings) -> Result<()> {
    const CHANNELS: usize = 200;
    let youtube = fake().await;
    let trial = Trial::start(bench, &youtube, &follow_flag(channels(&youtube, 0..CHANNELS))).await?;
    // Each takes two requests, so the budget allows no less than 40 s.
    first_round(findings, &trial, CHANNELS, 45.0).await
}

async fn first_round(findings: &mut Findings, trial: &Trial, channels: usize, most_seconds: f64) -> Result<()> {
    let mut most_errors = 0;
    let round = time_until(2.0 * most_seconds, async || {
        let follows = trial.follows().await?;
        most_errors = most_errors.max(follows.iter().filter(|follow| !follow["error"].is_null()).count());
        Ok(follows.iter().all(|follow| follow["state"] == "waiting"))
    });
    findings.within("until all are `waiting`", round.await?, most_seconds);
    findings.equal("channels checked by then", trial.channel_checks().len(), channels);
    findings.equal("most follows with an error meanwhile", most_errors, 0);
    findings.equal("health problems", trial.take_problems(), "none");
    Ok(())
}

pub async fn failing_checks(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chat = chats(&youtube, 0..1, 1.0);
    let channel = channels(&youtube, 1..2).remove(0);
    let trial = Trial::start(bench, &youtube, &follow_flag([chat[0].id(), &channel])).await?;
    wait(5.0).await;
    for endpoint in [Endpoint::Browse, Endpoint::ChannelLivePage] {
        youtube.fail(endpoint, ALWAYS, Fault::Status(500));
    }
    let is_healthy = async || Ok(trial.api.problems().await?.is_empty());
    let is_reported = async || Ok(trial.api.problems().await?.iter().any(|problem| problem == "follows_failing"));
    // The next check is up to a minute away.
    findings.within("until health reports `follows_failing`", time_until(150.0, is_reported).await?, 120.0);
    let follows = trial.follows().await?;
    let errors = follows.iter().filter_map(|follow| follow["error"]["code"].as_str()).map(String::from);
    findings.equal("the follows' errors", listed(errors), "UPSTREAM_ERROR");
    youtube.clear_faults();
    findings.within("from the cure until health is `ok`", time_until(90.0, is_healthy).await?, 65.0);
    wait(1.0).await;
    findings.note("health problems until then", trial.take_problems());
    trial.expect_whole(findings, &chat).await
}

pub async fn too_many_live(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats = chats(&youtube, 0..70, SLOW);
    let trial = Trial::start(bench, &youtube, &follow_flag((0..70).map(handle))).await?;
    let is_settled = async || Ok(trial.follows_in("recording").await? == 50 && trial.follows_queued().await? == 20);
    findings.within(
        "until 50 are `recording` and 20 `queued` with an error",
        time_until(150.0, is_settled).await?,
        90.0,
    );
    findings.equal("health problems then", listed(trial.api.problems().await?), "overloaded");

    let (recorded, queued): (Vec<&Speaker>, Vec<_>) =
        chats.iter().partition(|chat| chat.video.count(Endpoint::LiveChat) > 0);
    for chat in recorded.iter().take(20) {
        chat.stop();
        chat.video.set_state(State::ReplayOff);
    }
    let is_served = async || {
        let all_polled = queued.iter().all(|chat| chat.video.count(Endpoint::LiveChat) > 0);
        Ok(all_polled && trial.follows_in("recording").await? == 50 && trial.api.problems().await?.is_empty())
    };
    findings.within(
        "after 20 end, until the rest are recorded and health is `ok`",
        time_until(150.0, is_served).await?,
        120.0,
    );
    Ok(())
}
