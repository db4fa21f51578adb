//! Sends one file to the server.

use std::{fs::File, io, os::fd::AsFd, path::Path};

use anyhow::Context;
use futures_util::TryStreamExt;
use indicatif::ProgressBar;
use reqwest::{Body, Method};
use tokio_util::io::ReaderStream;

use crate::cli::{
    client::{self, Client},
    location::as_invoker,
};
use crate::{
    model::VideoId,
    record::{ImportOptions, ImportReport, LONGEST_LABEL},
};

pub fn open(path: &Path) -> io::Result<File> {
    let file =
        if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { as_invoker(|| File::open(path))? };
    if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(file) }
}

/// A compressed file is sent as it is.
pub async fn upload(
    client: &Client<'_>,
    video: VideoId,
    options: &ImportOptions,
    file: File,
    bar: &ProgressBar,
) -> anyhow::Result<ImportReport> {
    let label =
        |text: &Option<String>| text.as_ref().map(|text| text[..text.floor_char_boundary(LONGEST_LABEL)].into());
    let parameters = [
        ("title", label(&options.title)),
        ("channelName", label(&options.channel)),
        ("channelId", options.channel_id.map(|id| id.to_string())),
        ("startedAt", options.airtime.started_at.map(|time| time.to_string())),
        ("endedAt", options.airtime.ended_at.map(|time| time.to_string())),
        ("private", options.private.then(|| "true".into())),
        ("onlyThisVideo", options.only_this_video.then(|| "true".into())),
    ];
    let sent = bar.downgrade();
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 256 << 10)
        .inspect_ok(move |chunk| sent.upgrade().into_iter().for_each(|bar| bar.inc(chunk.len() as u64)));
    let path = client::with_query(&format!("/v1/rooms/{video}/import"), parameters);
    let request = client.request(Method::POST, &path).await?;
    let response = request.body(Body::wrap_stream(chunks)).send().await.map_err(client::unreachable);
    let response = response.context("the import was cut short; importing again adds the rest")?;
    client::json(client::accepted(response).await?).await
}
