//! A stored room as chat-downloader would have saved it, compressed with gzip.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};
use fake_youtube::usec;
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::subjects::chatspool::Api;

/// Every message becomes a text message.
pub async fn write(api: &Api, video: &str, path: &Path) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, GzEncoder::new(File::create(path)?, Compression::fast()));
    let write_line = |message: &Value| {
        serde_json::to_writer(&mut file, &item(message)?)?;
        Ok(writeln!(file)?)
    };
    api.for_each_message(&format!("videoId={video}&after=0"), write_line).await?;
    Ok(file.into_inner()?.finish()?.sync_all()?)
}

fn item(message: &Value) -> Result<Value> {
    let time = humantime::parse_rfc3339(message["timestamp"].as_str().context("a message has no timestamp")?)?;
    let images = json!([{"id": "source", "url": message["avatar"].as_str().unwrap_or_default()}]);
    Ok(json!({
        "action_type": "add_chat_item",
        "author": {"id": message["authorId"], "images": images, "name": message["author"]},
        "message": message["message"],
        "message_id": message["id"],
        "message_type": "text_message",
        "time_in_seconds": message["offsetMs"].as_f64().map(|offset| offset / 1e3),
        "timestamp": usec(time),
    }))
}
