//! What live and replay answers have in common.

use serde_json::{Value, json};

use super::{envelope, with_context};
use crate::action::text_runs;
use crate::settings::{Rewrite, State};
use crate::token::{Purpose, Token, View};
use crate::world::traffic::Request;
use crate::world::{Broadcast, World};

pub(super) const DISABLED: &str = "Chat is disabled for this live stream.";
pub(super) const UNAVAILABLE: &str = "Sorry, live chat is currently unavailable";
pub(super) const REPLAY_OFF: &str = "Live chat replay was turned off for this video.";
pub(super) const REPLAY_ON: &str =
    "Live chat replay is on. Messages that appeared when the stream was live will show up here.";
pub(super) const WELCOME: &str =
    "Welcome to live chat! Remember to guard your privacy and abide by our community guidelines.";

/// How a fault bears on an otherwise normal chat answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Script<'a> {
    Normal,
    /// The answer will not arrive whole, so it does not count as fetched.
    Damaged,
    Actions(&'a [Value]),
    ReloadOnly,
}

/// The video that a request's token names and the token as it is understood, or the status that refuses it.
pub(super) fn open<'a>(
    world: &'a mut World,
    request: &Request,
    replay: bool,
) -> Result<(&'a mut Broadcast, Token), u16> {
    let token = request.token.as_deref().and_then(Token::decode);
    let mut token = token.filter(|token| token.replay == replay).ok_or(400_u16)?;
    let video = world.videos.get_mut(&token.video).ok_or(404_u16)?;
    match video.state {
        State::Removed => return Err(404),
        State::Private => return Err(403),
        _ if token.generation != video.generation || token.channel != video.owner.channel_id => return Err(400),
        _ => {}
    }
    if token.purpose == Purpose::Bootstrap && token.view == View::All {
        match video.settings.rewrite {
            Rewrite::Honoured => {}
            Rewrite::Refused => return Err(400),
            Rewrite::Ignored => token.view = View::Top,
        }
    }
    Ok((video, token))
}

/// The header with its view selector. `token_for` gives the token of each view.
pub(super) fn header(current: &Token, token_for: impl Fn(View) -> String) -> Value {
    let suffix = if current.replay { " replay" } else { "" };
    let views = [
        (View::Top, "Top chat", "Some messages, such as potential spam, may not be visible"),
        (View::All, "Live chat", "All messages are visible"),
    ];
    let items = views.map(|(view, title, subtitle)| {
        json!({
            "title": format!("{title}{suffix}"), "subtitle": subtitle, "selected": view == current.view,
            "continuation": {"reloadContinuationData": {"continuation": token_for(view)}},
        })
    });
    json!({"liveChatHeaderRenderer": {"viewSelector": {"sortFilterSubMenuRenderer": {"subMenuItems": items}}}})
}

/// The object that holds continuations and actions, as JSON text. The answer to a reload token also has the header.
pub(super) fn contents(asked: &Token, continuations: &Value, actions: &str) -> String {
    let mut json = format!(r#"{{"continuations":{continuations}"#);
    if !actions.is_empty() {
        json.extend([r#","actions":["#, actions, "]"]);
    }
    if matches!(asked.purpose, Purpose::Bootstrap | Purpose::Reload) {
        let header = header(asked, |view| Token { view, ..asked.clone() }.then(Purpose::Reload));
        json += &format!(r#","header":{header}"#);
        if asked.replay {
            json += r#","isReplay":true"#;
        }
    }
    json + "}"
}

pub(super) fn continued(contents: &str) -> String {
    envelope(&format!(r#""continuationContents":{{"liveChatContinuation":{contents}}}"#))
}

pub(super) fn message_renderer(text: &str) -> Value {
    json!({"messageRenderer": {"text": text_runs(&[text])}})
}

/// An answer that has a sentence in place of the chat.
pub(super) fn closed(text: &str) -> String {
    with_context(&json!({"contents": message_renderer(text)}))
}
