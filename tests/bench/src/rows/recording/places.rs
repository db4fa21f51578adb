//! Who gets the fifty places for live chats.

use std::time::Duration;

use anyhow::Result;
use fake_youtube::{FakeYoutube, State};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    findings::Findings,
    speaker::Speaker,
    trial::{SLOW, Trial, chats, fake, follow_flag, long_replay, video, wait},
};
use crate::bench::Bench;

pub async fn beside_waiting_rooms(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let state = State::upcoming_in(Duration::from_secs(3600));
    let followed: Vec<_> = (50..100).map(|number| video(&youtube, number, state)).collect();
    beside(bench, findings, &youtube, &followed).await
}

pub async fn beside_replays(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let followed: Vec<_> = (50..100).map(|number| long_replay(&youtube, number, 100)).collect();
    beside(bench, findings, &youtube, &followed).await
}

/// Strangers open the live chats, since anything of the owner's would beat them to a place.
async fn beside(bench: &Bench, findings: &mut Findings, youtube: &FakeYoutube, followed: &[Speaker]) -> Result<()> {
    let chats = chats(youtube, 0..50, SLOW);
    let trial = Trial::start(bench, youtube, &follow_flag(followed.iter().map(Speaker::id))).await?;
    wait(15.0).await;
    for (stranger, chats) in (1..).zip(chats.chunks(10)) {
        trial.watch(&trial.api.stranger(stranger), chats).await?;
    }
    wait(45.0).await;
    findings.equal("chats that are `live`", trial.count_rooms(&chats, is_live).await?, 50);
    let recording = trial.follows_in("recording").await?;
    findings.at_least("follows that are `recording`", recording as f64, 1.0);
    findings.equal(
        "follows that are `queued` with an error",
        trial.follows_queued().await?,
        followed.len() - recording,
    );
    trial.expect_whole(findings, &chats).await
}

pub async fn two_strangers(bench: &Bench, findings: &mut Findings) -> Result<()> {
    let youtube = fake().await;
    let chats = chats(&youtube, 0..52, SLOW);
    let trial = Trial::start(bench, &youtube, "").await?;
    let [first, second, third] = [1, 2, 3].map(|number| trial.api.stranger(number));
    tokio::try_join!(trial.watch(&first, &chats[..25]), trial.watch(&second, &chats[25..50]))?;
    let start = Instant::now();
    findings.equal("the admin's stream", trial.try_watch(&trial.api, &chats[50]).await?, "open");
    findings.within("its time to open", Some(start.elapsed().as_secs_f64()), 3.0);
    findings.equal("a third stranger's stream", trial.try_watch(&third, &chats[51]).await?, "open");
    wait(10.0).await;
    findings.equal("the first stranger's live chats", trial.count_rooms(&chats[..25], is_live).await?, 24);
    findings.equal("the second's", trial.count_rooms(&chats[25..50], is_live).await?, 24);
    let says_why = |room: &Value| room["error"]["code"] == "SERVER_BUSY";
    findings.equal("rooms that say `SERVER_BUSY`", trial.count_rooms(&chats, says_why).await?, 2);
    Ok(())
}

fn is_live(room: &Value) -> bool {
    room["state"] == "live"
}
