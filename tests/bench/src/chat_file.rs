//! The `jsonl` export that `--chat` names, as a file to import and as live chat.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{Action, usec};
use serde_json::{Value, json};

const LINE_START: &str = r#"{"videoId":""#;

pub fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let file = File::open(path).with_context(|| format!("opening {}", path.display()))?;
    let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
    let bytes: Box<dyn Read> = if is_compressed { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) };
    Ok(BufReader::with_capacity(256 << 10, bytes))
}

/// Copies the next lines as an export of this video.
pub fn copy_lines(from: &mut dyn BufRead, lines: usize, video: &str, to: &mut impl Write) -> Result<()> {
    let start = format!("{LINE_START}{video}");
    let mut line = Vec::new();
    for _ in 0..lines {
        line.clear();
        ensure!(from.read_until(b'\n', &mut line)? > 0, "the --chat file has too few lines for this row");
        let rest = line.get(start.len()..).filter(|_| line.starts_with(LINE_START.as_bytes()));
        to.write_all(start.as_bytes())?;
        to.write_all(rest.context("the --chat file is not a jsonl export")?)?;
    }
    Ok(())
}

/// The next `length` messages. They wait in a compressed file in `folder`, so that many parts can be read at once.
pub fn next_part(
    whole: &mut dyn BufRead,
    length: usize,
    folder: &Path,
) -> Result<impl Iterator<Item = Result<Action>> + use<>> {
    let mut file = tempfile::tempfile_in(folder)?;
    let mut lines = BufWriter::with_capacity(1 << 20, zstd::Encoder::new(&file, 1)?.auto_finish());
    copy_lines(whole, length, "benchPart00", &mut lines)?;
    lines.flush()?;
    drop(lines);
    file.rewind()?;
    Ok(BufReader::new(zstd::Decoder::new(file)?).lines().map(|line| action(&serde_json::from_str(&line?)?)))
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
