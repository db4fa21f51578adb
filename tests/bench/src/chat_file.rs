//! The `jsonl` export that `--chat` names, as a file to import and as live chat.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{Action, usec};
use serde_json::{Value, json};

/// The file itself if it has just so many lines, and otherwise a shorter copy in `folder`.
pub fn first_lines(path: &Path, lines: usize, folder: &Path) -> Result<PathBuf> {
    let mut file = open(path)?;
    let length = skip(&mut file, lines)?;
    if length == path.metadata()?.len() {
        return Ok(path.into());
    }
    let shorter = folder.join("chat.jsonl");
    let mut copy = File::create(&shorter)?;
    io::copy(&mut File::open(path)?.take(length), &mut copy)?;
    copy.sync_all()?;
    Ok(shorter)
}

/// So many stretches of the file, one after another, each of `length` messages.
pub fn parts(path: &Path, count: usize, length: usize) -> Result<Vec<impl Iterator<Item = Result<Action>> + use<>>> {
    let mut whole = open(path)?;
    let mut parts = Vec::new();
    for _ in 0..count {
        let mut part = open(path)?;
        part.seek(io::SeekFrom::Start(whole.stream_position()?))?;
        parts.push(part.lines().take(length).map(|line| action(&serde_json::from_str(&line?)?)));
        skip(&mut whole, length)?;
    }
    Ok(parts)
}

pub fn open(path: &Path) -> Result<BufReader<File>> {
    let file = File::open(path).with_context(|| format!("opening {}", path.display()))?;
    Ok(BufReader::with_capacity(256 << 10, file))
}

/// Returns the position after these lines.
fn skip(file: &mut BufReader<File>, lines: usize) -> Result<u64> {
    for _ in 0..lines {
        ensure!(file.skip_until(b'\n')? > 0, "the --chat file has too few lines for this row");
    }
    Ok(file.stream_position()?)
}

/// What YouTube would have sent: a Super Chat if it has an amount, and otherwise a text message.
fn action(message: &Value) -> Result<Action> {
    let time = humantime::parse_rfc3339(message["timestamp"].as_str().context("a message has no timestamp")?)?;
    let runs = match message["parts"].as_array() {
        Some(parts) => parts.iter().map(run).collect(),
        None => json!([{"text": message["message"]}]),
    };
    let mut item = json!({
        "id": message["id"],
        "timestampUsec": usec(time).to_string(),
        "message": {"runs": runs},
        "authorName": {"simpleText": message["author"]},
        "authorExternalChannelId": message["authorId"],
        "authorPhoto": image(&message["avatar"]),
        "authorBadges": badges(message),
    });
    let mut renderer = "liveChatTextMessageRenderer";
    if let Some(amount) = message.get("amount") {
        renderer = "liveChatPaidMessageRenderer";
        item["purchaseAmountText"] = json!({"simpleText": amount["text"]});
        item["bodyBackgroundColor"] = 0xff1d_e9b6_u32.into();
    }
    Ok(Action::raw(json!({"addChatItemAction": {"item": {renderer: item}}})))
}

fn run(part: &Value) -> Value {
    match part.get("emoji") {
        Some(url) => json!({"emoji": {"shortcuts": [part["text"]], "image": image(url), "isCustomEmoji": true}}),
        None => json!({"text": part["text"]}),
    }
}

fn badges(message: &Value) -> Value {
    let roles = message["roles"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let badge = |role: &str| match role {
        "member" => json!({"customThumbnail": image(&message["badge"]["url"]), "tooltip": message["badge"]["label"]}),
        _ => json!({"icon": {"iconType": role.to_uppercase()}}),
    };
    roles.map(|role| json!({"liveChatAuthorBadgeRenderer": badge(role)})).collect()
}

fn image(url: &Value) -> Value {
    json!({"thumbnails": [{"url": url}]})
}
