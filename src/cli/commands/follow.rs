//! `chatspool follow`.

use clap::Args;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::{
    cli::{
        client::{self, Client},
        exit,
        link::{Connection, Need},
        output,
    },
    config::Upstream,
    model::{Target, api_name},
    record::{CatalogueProgress, CatalogueState, FollowInfo},
};

const EXAMPLES: &str = "\
Follows are kept in the store, and are recorded whenever `chatspool serve` runs.

Examples:
  chatspool follow @channel           Record its every stream from now on
  chatspool follow @channel --past    And get the chat of its earlier streams
  chatspool follow                    List what is followed";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Follow {
    /// Videos and channels: links, ids or @handles
    #[arg(value_name = "TARGET")]
    targets: Vec<Target>,

    /// Also get the chat replays of the channels' past streams
    #[arg(long, requires = "targets")]
    past: bool,

    /// With --past: only streams from this day in UTC on (2026-02-17), or from a time ago (30d)
    #[arg(long, value_name = "DATE", requires = "past")]
    since: Option<String>,

    /// Print one JSON object for each follow
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    upstream: Upstream,
}

impl Follow {
    pub fn run(self) -> anyhow::Result<()> {
        if self.targets.is_empty() {
            return client::run(&self.connection, Need::Store, async |client| self.show(client).await);
        }
        client::run(&self.connection, Need::Follow(&self.upstream), async |client| {
            let mut added = Vec::new();
            let body = self.past.then(|| json!({ "past": true, "since": self.since }).to_string());
            let outcome = exit::for_each(&self.targets, async |target| {
                added.push(client::json(client.send(Method::PUT, &follow_path(target), body.clone()).await?).await?);
                output::note(format_args!(
                    "Following {target}{}.",
                    if self.past { ", with its past streams" } else { "" }
                ));
                Ok(())
            });
            let outcome = outcome.await;
            warn_if_idle(client, &added);
            let printed = if self.json { output::print(json_lines(&added)).await } else { Ok(()) };
            outcome.and(printed)
        })
    }

    async fn show(&self, client: &Client<'_>) -> anyhow::Result<()> {
        let follows = list(client).await?;
        if follows.is_empty() {
            output::hint("Nothing is followed. Add a channel with `chatspool follow @channel`.");
        }
        let row = |follow: &FollowInfo| {
            let videos: Vec<_> = follow.videos.iter().map(|video| video.as_str()).collect();
            let state = if client.is_one_off() { "idle".into() } else { api_name(follow.state) };
            let remark = follow.error.as_ref().map(|error| error.message.clone()).or(follow.channel.clone());
            let remarks: Vec<_> = remark.into_iter().chain(follow.past.as_ref().map(describe_past)).collect();
            [follow.target.to_string(), state, videos.join(","), remarks.join(" · ")]
        };
        let text = match self.json {
            true => json_lines(&follows),
            false => output::table(["TARGET", "STATE", "VIDEOS", "NOTE"], &follows.iter().map(row).collect::<Vec<_>>()),
        };
        output::print(text).await?;
        warn_if_idle(client, &follows);
        Ok(())
    }
}

pub fn follow_path(target: impl ToString) -> String {
    format!("/v1/follows/{}", client::escaped(target))
}

pub async fn list(client: &Client<'_>) -> anyhow::Result<Vec<FollowInfo>> {
    #[derive(Deserialize)]
    struct Follows {
        follows: Vec<FollowInfo>,
    }
    Ok(client.get::<Follows>("/v1/follows").await?.follows)
}

fn describe_past(past: &CatalogueProgress) -> String {
    let CatalogueProgress { complete, total, missing, .. } = past;
    let mut text = match past.state {
        CatalogueState::Listing => format!("listing past streams, {total} so far"),
        CatalogueState::Failed => "past streams cannot be listed".into(),
        CatalogueState::Reading | CatalogueState::Done => format!("{complete} of {total} past streams"),
    };
    text.extend((*missing > 0).then(|| format!(", {missing} missing")));
    text.extend(past.error.as_ref().map(|error| format!(": {error}")));
    text
}

fn json_lines(follows: &[FollowInfo]) -> String {
    follows.iter().map(output::as_json_line).collect()
}

fn warn_if_idle(client: &Client, follows: &[FollowInfo]) {
    if !follows.is_empty() {
        client.warn_if_idle("recorded");
    }
}
