//! `get_live_chat_replay` and the `/live_chat_replay` page.

use serde_json::{Value, json};

use super::chat::{self, REPLAY_ON, Script};
use super::{Outcome, page};
use crate::action::{Action, Role, serialise, text_runs};
use crate::settings::State;
use crate::token::{Purpose, Token};
use crate::world::chat::Entry;
use crate::world::traffic::{Endpoint, Request};
use crate::world::{Broadcast, World};
use crate::{ids, usec};

/// How many actions before the offset a seek starts.
const SEEK_OVERLAP: usize = 50;
const ID_KEYS: [&str; 7] =
    ["id", "liveChatId", "targetItemId", "actionId", "targetActionId", "targetPanelId", "liveChatPollId"];

pub(super) fn answer(world: &mut World, request: &Request, script: Script) -> Outcome {
    let is_page = request.endpoint == Endpoint::ReplayPage;
    let (video, token) = chat::open(world, request, true)?;
    let needs_page = video.settings.replay_needs_page && token.purpose == Purpose::Bootstrap;
    if video.state != State::Replay || (needs_page && !is_page) {
        return Err(400);
    }
    let offset_ms = match &request.body["currentPlayerState"]["playerOffsetMs"] {
        Value::Null => None,
        offset => Some(offset.as_str().and_then(|text| text.parse().ok()).ok_or(400_u16)?),
    };
    let data = chat::continued(&contents(video, &token, offset_ms, script));
    Ok(if is_page { page::plain(world, &data) } else { data })
}

fn contents(video: &mut Broadcast, token: &Token, offset_ms: Option<u64>, script: Script) -> String {
    let entries = &video.chat.entries;
    let settings = &video.settings;
    let size = settings.replay_page.max(1);
    let (reached, overlap) = match (token.purpose, offset_ms) {
        (Purpose::After(position), _) => (video.chat.index_after(position), 0),
        (Purpose::Seek(position), None) => (video.chat.index_after(position), SEEK_OVERLAP),
        (Purpose::Seek(_), Some(offset)) => {
            let is_before = |entry: &Entry| u64::try_from(aired_ms(video, entry)).unwrap_or(0) < offset;
            (entries.partition_point(is_before), SEEK_OVERLAP)
        }
        (Purpose::Bootstrap | Purpose::Reload, _) => (0, 0),
    };
    let start = reached.saturating_sub(overlap);
    let end = reached.saturating_add(size).min(entries.len());
    let position_before = |index: usize| index.checked_sub(1).map_or(0, |last| entries[last].position);
    let seek = |index| json!({"playerSeekContinuationData": {"continuation": token.then(Purpose::Seek(position_before(index)))}});
    let page = |next: usize, actions: Vec<String>| {
        let data = json!({"timeUntilLastMessageMsec": 5000, "continuation": token.then(Purpose::After(position_before(next)))});
        chat::contents(token, &json!([{"liveChatReplayContinuationData": data}, seek(next)]), &actions.join(","))
    };
    if let Script::Actions(actions) = script {
        return page(start, actions.iter().map(wrap_scripted).collect());
    }
    if settings.replay_starts_with_seek && matches!(token.purpose, Purpose::Bootstrap | Purpose::Reload) {
        return chat::contents(token, &json!([seek(0)]), "");
    }

    let mut actions = Vec::new();
    if start == 0 && !matches!(token.purpose, Purpose::After(_)) {
        actions.push(wrap_scripted(&Action::notice(REPLAY_ON).to_json()[0]));
    } else if start == end {
        let last_page = chat::contents(token, &json!([seek(end)]), "");
        video.replay_ends += u64::from(script == Script::Normal);
        return last_page;
    }
    let shown: Vec<&Entry> = entries.range(start..end).filter(|entry| entry.shows_in(token.view)).collect();
    actions.extend(shown.chunk_by(|_, next| matches!(next.role, Role::Ticker(_))).map(|group| replayed(video, group)));
    let is_stuck = settings.replay_repeats_page.is_some_and(|number| start / size >= number);
    page(if is_stuck { start } else { end }, actions)
}

/// Negative for what was said in the waiting room.
fn aired_ms(video: &Broadcast, entry: &Entry) -> i64 {
    (entry.aired_usec as i64 - usec(video.settings.started) as i64) / 1000
}

/// One replay action, from an entry and perhaps its ticker.
fn replayed(video: &Broadcast, group: &[&Entry]) -> String {
    let aired = aired_ms(video, group[0]);
    let rewrite = |entry: &&Entry| match serde_json::from_str(&entry.json) {
        Ok(Value::Object(mut action)) => {
            action.remove("clickTrackingParams");
            let mut action = as_replayed(action.into());
            age(&mut action, &clock_text(aired), video.settings.replay_changes_ids);
            serialise(&action, entry.position)
        }
        _ => entry.json.to_string(),
    };
    wrap(&group.iter().map(rewrite).collect::<Vec<_>>().join(","), aired.max(0))
}

/// A replay tells of a mode by what stands in place of the input box, with no id and no time.
fn as_replayed(action: Value) -> Value {
    let Some(mode) = action.pointer("/addChatItemAction/item/liveChatModeChangeMessageRenderer") else { return action };
    let words = mode["text"]["runs"][0]["text"].as_str().unwrap_or_default().replace("is on", "was enabled");
    let notice = json!({"message": text_runs(&[&words]), "icon": mode["icon"]});
    json!({"replaceLiveChatRendererAction": {
        "toReplace": "REPLACE_LIVE_CHAT_ACTION_PANEL", "replacement": {"liveChatRestrictedParticipationRenderer": notice},
    }})
}

/// Gives each timed item its `timestampText`, and perhaps changes the ids.
fn age(value: &mut Value, clock: &str, change_ids: bool) {
    match value {
        Value::Object(members) => {
            for (key, member) in members.iter_mut() {
                match member {
                    Value::String(id) if change_ids && ID_KEYS.contains(&key.as_str()) => *id = ids::replay_id(id),
                    _ => age(member, clock, change_ids),
                }
            }
            if members.contains_key("timestampUsec") {
                members.insert("timestampText".into(), json!({"simpleText": clock}));
            }
        }
        Value::Array(elements) => elements.iter_mut().for_each(|element| age(element, clock, change_ids)),
        _ => {}
    }
}

fn clock_text(ms: i64) -> String {
    let sign = if ms < 0 { "-" } else { "" };
    let seconds = ms.unsigned_abs() / 1000;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{sign}{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{sign}{hours}:{minutes:02}:{seconds:02}"),
    }
}

fn wrap(actions: &str, offset_ms: i64) -> String {
    format!(r#"{{"replayChatItemAction":{{"actions":[{actions}],"videoOffsetTimeMsec":"{offset_ms}"}}}}"#)
}

fn wrap_scripted(action: &Value) -> String {
    if action.get("replayChatItemAction").is_some() { action.to_string() } else { wrap(&action.to_string(), 0) }
}
