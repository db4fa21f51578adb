//! Who gets the YouTube budget when many want it.

use anyhow::{Result, anyhow};
use fake_youtube::{ALWAYS, Endpoint, Fault, State};
use futures_util::{StreamExt, stream};
use reqwest::Method;
use tokio::time::Instant;

use super::{
    findings::Findings,
    speaker::Speaker,
    trial::{Trial, channels, chats, fake, follow_flag, long_replay, longest_wait, open_stream, prepared, video, wait},
};
use crate::{
    bench::{Bench, in_time},
    subjects::chatspool::Api,
};

pub async fn beside_follows(bench: &Bench, findings: &mut Findings) -> Result<()> {
    const SECONDS: f64 = 60.0;
    let youtube = fake().await;
    let chats = chats(&youtube, 0..11, 5.0);
    let replay = long_replay(&youtube, 11, 1000);
    let followed = chats[1..].iter().chain([&replay]).map(Speaker::id);
    let trial = Trial::start(bench, &youtube, &follow_flag(followed)).await?;
    wait(10.0).await;
    trial.watch(&trial.api.stranger(1), &chats[..1]).await?;
    let pages_before = youtube.count(Endpoint::Replay);
    wait(SECONDS).await;
    findings.within("the watched chat's longest wait", Some(trial.longest_poll_wait(&chats[..1], trial.started)), 3.0);
    let pages = (youtube.count(Endpoint::Replay) - pages_before) as f64;
    findings.at_least("replay pages a second", pages / SECONDS, 1.9);
    trial.expect_whole(findings, &chats).await
}

pub async fn busy_stranger(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats = chats(&youtube, 0..2, 20.0);
    let replays: Vec<_> = (2..10).map(|number| long_replay(&youtube, number, 500)).collect();
    let followed = channels(&youtube, 100..200);
    let asked = channels(&youtube, 200..500);
    let paths: Vec<String> = followed.iter().chain(&asked).map(|handle| format!("/v1/channels/{handle}")).collect();
    let folder = prepared(bench, &youtube, Method::GET, &paths).await?;
    let flags = follow_flag(followed.iter().map(String::as_str).chain([chats[0].id()]));
    let trial = Trial::start_in(bench, &youtube, folder, &flags).await?;
    let stranger = trial.api.stranger(1);
    trial.watch(&stranger, &replays).await?;
    trial.spawn(ask_in_turn(stranger, paths[followed.len()..].to_vec()));
    wait(60.0).await;
    let start = Instant::now();
    trial.watch(&trial.api, &chats[1..]).await?;
    findings.within("the admin's time to open a chat", Some(start.elapsed().as_secs_f64()), 3.0);
    wait(70.0).await;

    let mut checks = trial.channel_checks();
    let waits = followed
        .iter()
        .map(|handle| longest_wait(checks.remove(youtube.channel(handle).id()).unwrap_or_default(), trial.started));
    findings.within("longest round of 100 followed channels", waits.reduce(f64::max), 75.0);
    findings.at_least("channel checks for the stranger", checks.values().flatten().count() as f64, 1.0);
    findings.at_least("replay pages for the stranger", youtube.count(Endpoint::Replay) as f64, 1.0);
    trial.expect_whole(findings, &chats).await
}

/// Ten requests a second, which is what the `read` limit allows, without waiting for the answers.
async fn ask_in_turn(client: Api, paths: Vec<String>) {
    let paced = stream::iter(paths.iter().cycle()).then(async |path| {
        wait(0.1).await;
        path
    });
    paced.for_each_concurrent(paths.len(), async |path| drop(client.json(Method::GET, path).await)).await;
}

/// The default quota would take the fake gigabytes to exceed.
pub async fn replay_quota(bench: &Bench, findings: &mut Findings) -> Result<()> {
    const QUOTA: usize = 2000;
    const PAGE: usize = 50;
    let youtube = fake().await;
    let replays = [0, 1].map(|number| video(&youtube, number, State::Replay).keeping_all());
    replays.iter().for_each(|replay| replay.say(2 * QUOTA));
    let trial = Trial::start(bench, &youtube, &format!("--replay-quota {QUOTA}")).await?;
    let stranger = trial.api.stranger(1);
    let stream = open_stream(&stranger, replays[0].id()).await?.map_err(|code| anyhow!(code))?;
    let events = in_time("a replay", async { Ok(stream.text().await?) }).await?;
    findings.equal("the stream says `QUOTA_EXCEEDED`", events.contains("QUOTA_EXCEEDED"), true);
    let stored = trial.room(&replays[0]).await?["messages"].as_f64().unwrap_or(f64::INFINITY);
    findings.at_most("messages stored", stored, (QUOTA + PAGE) as f64);
    findings.equal("the stranger's next replay", trial.try_watch(&stranger, &replays[1]).await?, "QUOTA_EXCEEDED");
    findings.equal("the same for the admin, straight after", trial.try_watch(&trial.api, &replays[1]).await?, "open");
    Ok(())
}

pub async fn page_refused(bench: &Bench, findings: &mut Findings) -> Result<()> {
    const PAGES: [Endpoint; 2] = [Endpoint::WatchPage, Endpoint::PopoutPage];
    let youtube = fake().await;
    let chat = chats(&youtube, 0..1, 5.0);
    let other = video(&youtube, 1, State::Live);
    other.video.fail(Endpoint::Next, ALWAYS, Fault::Status(500));
    for page in PAGES {
        youtube.fail(page, ALWAYS, Fault::RetryAfter(60));
    }
    let trial = Trial::start(bench, &youtube, &follow_flag([chat[0].id()])).await?;
    wait(10.0).await;
    findings.note("the stream whose lookup falls back on a page", trial.try_watch(&trial.api, &other).await?);
    wait(45.0).await;
    findings.equal("pages asked for", PAGES.iter().map(|page| youtube.count(*page)).sum::<u64>(), 1);
    findings.within("another chat's longest wait", Some(trial.longest_poll_wait(&chat, trial.started)), 3.0);
    trial.expect_whole(findings, &chat).await
}
