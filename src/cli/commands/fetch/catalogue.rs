//! Has the server fetch a channel's past streams or a playlist, and shows how far it has come.

use std::{collections::BTreeMap, io::IsTerminal, time::Duration};

use indicatif::ProgressBar;
use reqwest::Method;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::cli::{
    client::{self, Client, found},
    exit::Exit,
    output::{self, count},
};
use crate::{
    archive::text::inert,
    model::{Catalogue, ErrorCode, MissingReason},
    record::{CatalogueInfo, CatalogueProgress, CatalogueState},
};

const LISTING: &str = "{spinner:.cyan} {prefix} listing, {human_len} so far {wide_msg:.dim}";
const READING: &str = "{spinner:.cyan} {prefix} {bar:20.cyan/dim} {human_pos}/{human_len} {wide_msg:.dim}";
/// Where there is no terminal to show a bar, as in a log file.
const NOTE_EVERY: Duration = Duration::from_secs(60);
/// For each reason. `--json` has them all.
const MOST_NAMED: usize = 20;

/// The server's fetch ends with the command.
pub async fn fetch(
    client: &Client<'_>,
    catalogue: &Catalogue,
    since: Option<&str>,
    patience: Duration,
    tally: &str,
) -> anyhow::Result<CatalogueInfo> {
    let path = format!("/v1/catalogues/{}", client::escaped(catalogue));
    let request = json!({ "since": since }).to_string();
    // Not interrupted, since the server would begin the fetch after it had been removed.
    client.send(Method::PUT, &path, Some(request.clone())).await?;
    let bar = output::progress(LISTING, format!("{tally}{catalogue}"));
    let outcome = watch(client, &path, &request, patience, &bar).await;
    if let Err(error) = found(client.send(Method::DELETE, &path, None).await) {
        output::print_error(format_args!("the server may go on fetching {catalogue}: {error:#}"));
    }
    outcome
}

async fn watch(
    client: &Client<'_>,
    path: &str,
    request: &str,
    patience: Duration,
    bar: &ProgressBar,
) -> anyhow::Result<CatalogueInfo> {
    let mut link = client.links_opened();
    let mut pause = Duration::from_millis(10);
    let mut last_success = Instant::now();
    let mut last_note = Instant::now();
    let mut furthest = (0, 0, 0);
    loop {
        let seen = client.until_interrupted(async {
            sleep(pause).await;
            found(client.get::<CatalogueInfo>(path).await)
        });
        let info = match seen.await {
            Err(error) if Exit::of(&error) == Exit::Unavailable && last_success.elapsed() <= patience => {
                client.lose_server();
                continue;
            }
            seen => seen?,
        };
        pause = (pause * 2).min(Duration::from_millis(500));
        // A one-off server runs only what it was sent itself, and another command may have removed the fetch.
        let Some(info) = info.filter(|_| link == client.links_opened()) else {
            client.send(Method::PUT, path, Some(request.into())).await?;
            link = client.links_opened();
            continue;
        };

        let progress = &info.progress;
        let trouble = progress.error.as_ref().filter(|error| error.code != ErrorCode::ServerBusy);
        let reached = (progress.total, progress.complete, progress.messages);
        if trouble.is_none() || reached != furthest {
            last_success = Instant::now();
        }
        furthest = reached;
        match (progress.state, trouble) {
            (CatalogueState::Done, _) => return Ok(info),
            (CatalogueState::Failed, Some(error)) => return Err(error.clone().into()),
            // The server gives one video as long, and then goes on to the next.
            (_, Some(error)) if last_success.elapsed() > patience * 2 => return Err(error.clone().into()),
            _ => show(bar, progress),
        }
        if !std::io::stderr().is_terminal() && last_note.elapsed() >= NOTE_EVERY {
            last_note = Instant::now();
            output::note(format_args!("{}: {}", info.target, tally_of(progress)));
        }
    }
}

fn show(bar: &ProgressBar, progress: &CatalogueProgress) {
    let is_listing = progress.state == CatalogueState::Listing;
    let doing = match &progress.error {
        Some(error) if error.code == ErrorCode::ServerBusy => "waiting until the server has read other replays".into(),
        Some(error) => format!("retrying: {error}"),
        None if is_listing => String::new(),
        None => count(progress.messages, "message"),
    };
    bar.set_style(output::style(if is_listing { LISTING } else { READING }));
    bar.set_length(progress.total);
    bar.set_position(progress.complete + progress.missing);
    bar.set_message(inert(&doing).into_owned());
}

fn tally_of(progress: &CatalogueProgress) -> String {
    format!(
        "{} of {} complete, {}",
        progress.complete,
        count(progress.total, "video"),
        count(progress.messages, "message")
    )
}

/// That YouTube has no chat for a video is no failure. Chat that it has, and that is not stored, is one.
pub fn summarize(info: &CatalogueInfo) -> anyhow::Result<()> {
    let title = info.title.as_ref().map(|title| format!(" · {title}")).unwrap_or_default();
    output::note(format_args!("{}: {}{title}", info.target, tally_of(&info.progress)));
    let mut by_reason = BTreeMap::<MissingReason, Vec<&str>>::new();
    for missing in &info.missing_videos {
        by_reason.entry(missing.reason).or_default().push(missing.video_id.as_str());
    }
    for (reason, videos) in &by_reason {
        let named = videos[..videos.len().min(MOST_NAMED)].join(" ");
        let rest = if videos.len() > MOST_NAMED { " … (--json names them all)" } else { "" };
        output::note(format_args!("  {}, {}: {named}{rest}", count(videos.len() as u64, "video"), reason.describe()));
    }
    match [MissingReason::Failed, MissingReason::Partial].iter().any(|reason| by_reason.contains_key(reason)) {
        true => {
            Err(Exit::Partial.because("some chats are not complete. Fetching again tries only those that are missing"))
        }
        false => Ok(()),
    }
}
