//! `get_live_chat` and the pop-out page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::chat::{self, DISABLED, Script, UNAVAILABLE, WELCOME};
use super::{Outcome, envelope, page};
use crate::action::Action;
use crate::settings::{Continuation, Ending, State};
use crate::token::{Purpose, Token};
use crate::world::chat::newest;
use crate::world::traffic::Request;
use crate::world::{Broadcast, World};

pub(super) fn answer(world: &mut World, request: &Request, script: Script) -> Outcome {
    let (video, mut token) = chat::open(world, request, false)?;
    let from = if let Purpose::After(position) = token.purpose { Some(position) } else { None };
    match from {
        None => token.chain = video.chain,
        Some(position) if token.chain < video.chain => {
            return Ok(chat::continued(&chat::contents(&token, &continuations(video, &token, position), "")));
        }
        Some(_) => {}
    }
    video.acknowledged = video.acknowledged.max(from.unwrap_or(0).min(video.chat.end));
    let contents = match script {
        Script::ReloadOnly => {
            json!({"continuations": [{"reloadContinuationData": {"continuation": token.then(Purpose::Reload)}}]})
                .to_string()
        }
        Script::Actions(actions) => {
            // After a reload token, the position is just before the backlog that this answer stands in for.
            let backlog_start = || {
                let backlog = video.chat.backlog(token.view, video.settings.backlog);
                backlog.first().map_or(video.chat.end, |first| first.position - 1)
            };
            let actions: Vec<String> = actions.iter().map(Value::to_string).collect();
            let continuations = continuations(video, &token, from.unwrap_or_else(backlog_start));
            chat::contents(&token, &continuations, &actions.join(","))
        }
        Script::Normal | Script::Damaged => {
            let has_more = from.is_some_and(|position| position < video.chat.end);
            let is_shut_out = video.settings.members_only && video.state == State::MembersOnly;
            if (!has_more || is_shut_out)
                && let Some(end) = ending(video)
            {
                return end;
            }
            if script == Script::Normal {
                video.fetched = video.chat.end;
            }
            contents(video, &token)
        }
    };
    Ok(chat::continued(&contents))
}

/// The page's chat is a first answer in itself. It says "disabled" of every video that has no live chat.
pub(super) fn popout(world: &mut World, video: &str) -> String {
    let data = match world.videos.get_mut(video).filter(|video| video.state.has_live_chat()) {
        Some(video) => {
            video.fetched = video.chat.end;
            envelope(&format!(r#""contents":{{"liveChatRenderer":{}}}"#, contents(video, &video.bootstrap_token())))
        }
        None => chat::closed(DISABLED),
    };
    page::plain(world, &data)
}

fn contents(video: &Broadcast, token: &Token) -> String {
    let welcome;
    let actions: Vec<&str> = if let Purpose::After(position) = token.purpose {
        let in_reach = video.chat.after(position).filter(|entry| entry.arrived.elapsed() <= video.settings.reach_time);
        let shown = in_reach.filter(|entry| entry.shows_in(token.view));
        newest(shown, video.settings.reach).iter().map(|entry| &*entry.json).collect()
    } else {
        welcome = Action::notice(WELCOME).to_json()[0].to_string();
        let backlog = video.chat.backlog(token.view, video.settings.backlog);
        backlog.iter().map(|entry| &*entry.json).chain([welcome.as_str()]).collect()
    };
    chat::contents(token, &continuations(video, token, video.chat.end), &actions.join(","))
}

fn continuations(video: &Broadcast, token: &Token, position: u64) -> Value {
    let next = token.then(Purpose::After(position));
    match video.settings.continuation {
        Continuation::Timed(timeout) => {
            json!([{"timedContinuationData": {"timeoutMs": timeout, "continuation": next}}])
        }
        Continuation::Invalidation => {
            let topic = format!("chat~{}", video.id);
            let id = json!({
                "objectSource": 1056, "objectId": STANDARD.encode(&topic), "topic": topic, "subscribeToGcmTopics": true,
                "protoCreationTimestampMs": (crate::now_usec() / 1000).to_string(),
            });
            json!([{"invalidationContinuationData": {"invalidationId": id, "timeoutMs": 10000, "continuation": next}}])
        }
    }
}

/// The answer that ends the chat, unless it goes on.
fn ending(video: &Broadcast) -> Option<Outcome> {
    let ending = match video.state {
        state if state.has_live_chat() => Ending::Never,
        state if state.is_finished() => video.settings.ending,
        State::MembersOnly => Ending::Unavailable,
        _ => Ending::Disabled,
    };
    Some(match ending {
        Ending::Empty => Ok(envelope("")),
        Ending::Disabled => Ok(chat::closed(DISABLED)),
        Ending::Unavailable => Ok(chat::closed(UNAVAILABLE)),
        Ending::NoContinuations => Ok(chat::continued("{}")),
        Ending::BadRequest => Err(400),
        Ending::Never => return None,
    })
}
