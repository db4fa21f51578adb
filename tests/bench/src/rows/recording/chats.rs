//! Chats that are fast, that overflow a poll, or that are recorded only in part.

use anyhow::{Result, anyhow};
use fake_youtube::State;

use super::{
    audit::Audit,
    findings::Findings,
    speaker::Speaker,
    trial::{SLOW, Trial, chats, fake, follow_flag, open_stream, time_until, video, wait},
};
use crate::bench::{Bench, in_time};

/// Fifty chats, of which so many have 30 messages a second.
pub async fn steady(bench: &Bench, findings: &mut Findings, fast: usize) -> Result<()> {
    let youtube = fake().await;
    let chats = chats(&youtube, 0..50, SLOW);
    chats[..fast].iter().for_each(|chat| chat.talk(30.0));
    let trial = Trial::start(bench, &youtube, "").await?;
    trial.watch(&trial.api, &chats).await?;
    wait(90.0).await;
    trial.expect_whole(findings, &chats).await
}

pub async fn climb(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats = chats(&youtube, 0..40, SLOW);
    let trial = Trial::start(bench, &youtube, "").await?;
    trial.watch(&trial.api, &chats).await?;
    wait(10.0).await;
    chats[0].talk_by(|seconds| 5.0 + 245.0 * (seconds / 30.0).min(1.0));
    wait(75.0).await;
    trial.expect_whole(findings, &chats).await
}

/// No backlog shows how fast these will be.
pub async fn sudden_start(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats: Vec<_> = (0..10).map(|number| video(&youtube, number, State::Live)).collect();
    let trial = Trial::start(bench, &youtube, "").await?;
    for chat in &chats {
        trial.watch(&trial.api, [chat]).await?;
        chat.talk(100.0);
        wait(1.0).await;
    }
    wait(20.0).await;
    trial.expect_whole(findings, &chats).await?;
    findings.equal("missing, the first ones included", Audit::of(&trial.api, &chats).await?.missing, 0);
    Ok(())
}

pub async fn burst(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let chatter = async |chat: &Speaker| {
        for (rate, seconds) in [(2.0, 20.0), (300.0, 8.0)] {
            chat.talk(rate);
            wait(seconds).await;
        }
    };
    overflow(bench, findings, chatter).await
}

pub async fn raid(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let chatter = async |chat: &Speaker| {
        chat.say(5);
        wait(60.0).await;
        // Just after a poll, or that could cut the raid into halves that fit.
        chat.video.wait_polls(1).await;
        chat.talk(560.0);
        wait(0.5).await;
    };
    overflow(bench, findings, chatter).await
}

/// Follows a chat that may outrun its polls, until it has ended and counts as complete.
async fn overflow(bench: &Bench, findings: &mut Findings, chatter: impl AsyncFnOnce(&Speaker)) -> Result<()> {
    let youtube = fake().await;
    let chat = video(&youtube, 0, State::Live).keeping_all();
    let trial = Trial::start(bench, &youtube, &follow_flag([chat.id()])).await?;
    chat.video.wait_polls(2).await;
    chatter(&chat).await;
    chat.talk(2.0);
    wait(10.0).await;
    chat.stop();
    wait(5.0).await;
    chat.video.finish();
    let repair = time_until(180.0, async || Ok(trial.room(&chat).await?["complete"] == true)).await?;
    let audit = Audit::of(&trial.api, [&chat]).await?;
    findings.note("not recorded live", format!("{} of {}", audit.lost, chat.said()));
    findings.equal("of those, with no gap", audit.lost_without_gap + audit.lost_at_end, 0);
    findings.within("from the end until `complete`", repair, 120.0);
    expect_repaired(findings, &trial, &chat).await
}

async fn expect_repaired(findings: &mut Findings, trial: &Trial, chat: &Speaker) -> Result<()> {
    let audit = Audit::of(&trial.api, [chat]).await?;
    findings.equal("missing in the end", audit.missing, 0);
    findings.equal("repeated or reordered", audit.misplaced, 0);
    findings.equal("coverage", trial.room(chat).await?["coverage"].as_str().unwrap_or_default(), "replay");
    Ok(())
}

pub async fn deaf_token(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats = [0, 1].map(|number| video(&youtube, number, State::Live));
    let [quiet, busy] = &chats;
    let trial = Trial::start(bench, &youtube, "").await?;
    trial.watch(&trial.api.stranger(1), &chats).await?;
    quiet.say(2);
    busy.talk(5.0);
    wait(15.0).await;
    chats.iter().for_each(|chat| chat.video.deafen_tokens());
    quiet.say(3);
    let heard = async |chat: &Speaker| {
        let unheard = chat.said() as u64 + u64::from(chat.id() == busy.id());
        time_until(120.0, async || Ok(trial.room(chat).await?["messages"].as_u64() >= Some(unheard))).await
    };
    let (quiet_wait, busy_wait) = tokio::try_join!(heard(quiet), heard(busy))?;
    findings.within("until the quiet chat is heard again", quiet_wait, 70.0);
    findings.within("until the busy one is", busy_wait, 15.0);
    trial.expect_whole(findings, &chats).await
}

pub async fn left_while_live(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chat = video(&youtube, 0, State::Live).keeping_all();
    let trial = Trial::start(bench, &youtube, "").await?;
    chat.say(10);
    let first_visit = open_stream(&trial.api.stranger(1), chat.id()).await?.map_err(|code| anyhow!(code))?;
    chat.say(70);
    drop(first_visit);
    let left = time_until(120.0, async || Ok(trial.room(&chat).await?["state"] == "idle")).await?;
    findings.within("until the room is left alone", left, 95.0);
    chat.say(1930);
    chat.video.finish();

    let later_visit = open_stream(&trial.api.stranger(2), chat.id()).await?.map_err(|code| anyhow!(code))?;
    let events = in_time("a repaired stream", async { Ok(later_visit.text().await?) }).await?;
    findings.equal("a later visitor's stream says `replay`", events.contains(r#""state":"replay""#), true);
    findings.equal(
        "messages in it after a backfill of 50",
        events.matches(r#""type":"chat""#).count().saturating_sub(50),
        1930,
    );
    findings.equal("it ends", events.contains("event: end"), true);
    expect_repaired(findings, &trial, &chat).await
}
