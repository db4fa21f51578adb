//! Reads a line of our own `jsonl` export, also after it has been through a data frame or a spreadsheet.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Message, VideoId};

const FLAGS: [&str; 3] = ["replaces", "recovered", "private"];
/// Enough for the list of all message types.
const LONGEST_REASON: usize = 300;

/// A line just as we write it.
pub fn exact(line: &str) -> Option<Message> {
    serde_json::from_str::<Message>(line).ok().filter(|message| !message.id.is_empty())
}

/// The video that the message at the start of `text` belongs to.
pub fn video(text: &str) -> Option<VideoId> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Exported {
        video_id: VideoId,
    }
    Exported::deserialize(&mut serde_json::Deserializer::from_str(text)).ok().map(|line| line.video_id)
}

/// Whether it is meant to be one of our messages.
pub fn resembles(json: &Value) -> bool {
    ["type", "id", "timestamp", "author", "message"].iter().filter(|field| json.get(field).is_some()).count() >= 4
}

/// Takes `2.0` for 2 and `null` for a field that is absent. The error names the field that is wrong.
pub fn lenient(mut json: Value) -> Result<Message, String> {
    let raw = json.as_object_mut().and_then(|fields| fields.remove("raw"));
    restore(&mut json);
    for flag in FLAGS {
        if let Some(number @ (0 | 1)) = json[flag].as_u64() {
            json[flag] = (number == 1).into();
        }
    }
    // An empty cell comes back as null.
    for text in ["author", "message"] {
        if json[text].is_null() {
            json[text] = "".into();
        }
    }
    json["raw"] = raw.unwrap_or_default();
    let message: Message = serde_path_to_error::deserialize(json).map_err(|error| {
        // It quotes the value, which can be of any size and hold anything.
        let reason: String =
            error.inner().to_string().chars().filter(|c| !c.is_control()).take(LONGEST_REASON).collect();
        match error.path().to_string().as_str() {
            "." => format!("it has a {reason}"),
            field => format!("its field `{field}` is wrong ({reason})"),
        }
    })?;
    if message.id.is_empty() { Err("its field `id` is empty".into()) } else { Ok(message) }
}

fn restore(json: &mut Value) {
    /// Above this, a float need not be the whole number that was written.
    const EXACT: f64 = (1_u64 << 53) as f64;

    match json {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(restore);
        }
        Value::Array(items) => items.iter_mut().for_each(restore),
        Value::Number(number) => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && (0.0..EXACT).contains(it)) {
                *number = (whole as u64).into();
            }
        }
        _ => {}
    }
}
