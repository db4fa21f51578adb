//! The jobs that are requests to a server.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::table::Work;
use crate::{
    report::quantile,
    stored::{Stored, VIDEO, live::LAST_TEXT},
    subjects::chatspool::Api,
    viewer::Viewer,
};

/// The length of the replay that a room is repaired from. The room lacks all of it.
pub const RECOVERED: usize = 10_000;
const PAGES: usize = 100;

/// Gives its seconds and its count. A stream is read until `least` messages have come.
pub async fn request(work: Work, target: &str, least: usize, api: &Api, stored: &Stored) -> Result<(f64, usize)> {
    let start = Instant::now();
    let found = match work {
        Work::Download(_) => api.download(target).await?.1,
        Work::Get(_, pointer) => count_at(&api.json(Method::GET, target).await?, pointer)?,
        Work::Delete(_, pointer) => count_at(&api.json(Method::DELETE, target).await?, pointer)?,
        Work::Search(_) => api.count_messages(target).await?,
        Work::Stream(_) => {
            Viewer::open(&api.admins_stream(target)).await?.read(least, |_| Ok(())).await?;
            least
        }
        Work::CatchUp => catch_up(api, stored.messages).await.map(|()| stored.messages)?,
        Work::Pages => return Ok((quantile(pages(api, stored.messages).await?, 0.99).context("no pages")?, PAGES)),
        Work::Output => stored.live.as_ref().context("no output")?.receiver.take_through(api, LAST_TEXT).await?,
        Work::Repair => repair(api, stored.messages).await?,
        _ => bail!("this job is no request"),
    };
    Ok((start.elapsed().as_secs_f64(), found))
}

fn count_at(answer: &Value, pointer: &str) -> Result<usize> {
    let value = answer.pointer(pointer).unwrap_or(&Value::Null);
    let count = value.as_array().map(Vec::len).or(value.as_u64().map(|count| count as usize));
    count.with_context(|| format!("no {pointer} in {answer}"))
}

pub async fn catch_up(api: &Api, messages: usize) -> Result<()> {
    let mut viewer = Viewer::open(&api.stream(&format!("videoId={VIDEO}&after=0"))).await?;
    viewer.read(messages, |message| message.check_cursor()).await
}

/// The seconds of a page at each of a hundred depths.
pub async fn pages(api: &Api, messages: usize) -> Result<Vec<f64>> {
    let mut seconds = Vec::new();
    for after in (0..PAGES).map(|step| messages * step / PAGES) {
        let start = Instant::now();
        let page = api.text(&format!("/v1/messages?videoId={VIDEO}&after={after}")).await?;
        seconds.push(start.elapsed().as_secs_f64());
        let page: Value = serde_json::from_str(&page)?;
        ensure!(page["messages"][0]["cursor"] == after + 1, "the page after {after} starts elsewhere");
    }
    Ok(seconds)
}

async fn repair(api: &Api, before: usize) -> Result<usize> {
    let room = format!("/v1/rooms/{VIDEO}");
    api.json(Method::PUT, &format!("/v1/follows/{VIDEO}")).await?;
    while api.json(Method::GET, &room).await?["coverage"] != "replay" {
        sleep(Duration::from_millis(20)).await;
    }
    let messages = count_at(&api.json(Method::GET, &room).await?, "/messages")?;
    // A gap may mark the leap that follows a restore.
    ensure!((0..=1).contains(&messages.wrapping_sub(before + RECOVERED)), "the repair left {messages} messages");
    Ok(messages)
}
