//! What is particular to answers that were asked for with cookies.

use std::collections::HashSet;

use super::{
    json::{Document, Json},
    page,
};
use crate::{
    model::{Message, MessageType},
    youtube::ChatAnswer,
};

/// The notices that YouTube shows only to a moderator, or to one viewer.
const PERSONAL_NOTICES: [&str; 3] = ["held_for_review", "moderation", "restricted"];

/// Whom YouTube took a request to be from.
pub enum Identity {
    Anonymous,
    SignedIn(Option<SessionIds>),
    /// The answer does not say.
    Unknown,
}

pub struct SessionIds {
    pub user: String,
    /// If the account acts as one of its brand channels.
    pub brand: Option<String>,
}

impl SessionIds {
    /// Reads a `datasyncId`, which is `USER||` or `BRAND||USER`.
    pub fn parse(id: &str) -> Option<Self> {
        let is_id = |id: &str| (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match id.split_once("||")? {
            (user, "") if is_id(user) => Some(Self { user: user.into(), brand: None }),
            (brand, user) if is_id(brand) && is_id(user) => Some(Self { user: user.into(), brand: Some(brand.into()) }),
            _ => None,
        }
    }
}

/// YouTube answers stale cookies as it would answer none, and a members' chat then looks ended.
pub fn identity(body: &[u8]) -> Identity {
    let Some(document) = data(body) else { return Identity::Unknown };
    let context = document.root().at("responseContext");
    let app = context.at("mainAppWebResponseContext");
    let mut tracked = context.at("serviceTrackingParams").find("params").flat_map(Json::items);
    let logged_in = tracked.find(|param| param.at("key").is("logged_in")).unwrap_or_default().at("value");
    if app.at("loggedOut").is_true() || logged_in.is("0") {
        return Identity::Anonymous;
    }
    let ids = app.at("datasyncId").str().and_then(|id| SessionIds::parse(&id));
    match ids.is_some() || logged_in.is("1") || app.at("loggedOut").exists() {
        true => Identity::SignedIn(ids),
        false => Identity::Unknown,
    }
}

/// Leaves of an answer what every member sees, since the account may be a moderator's.
pub fn as_any_member_sees_it(mut answer: ChatAnswer, body: &[u8]) -> ChatAnswer {
    let deleted = data(body).map(|document| deleted_items(document.root())).unwrap_or_default();
    let is_personal = |message: &Message| message.kind.as_deref().is_some_and(|kind| PERSONAL_NOTICES.contains(&kind));
    answer.events.retain(|event| !is_personal(&event.message) && !deleted.contains(&event.message.id));
    for message in answer.events.iter_mut().map(|event| &mut event.message) {
        // Nothing tells whom it was meant for, and its JSON may hold the account's tokens.
        if message.r#type == MessageType::Unknown {
            let Message { r#type, id, timestamp, kind, offset_ms, .. } = std::mem::take(message);
            *message = Message { r#type, id, timestamp, kind, offset_ms, ..Message::default() };
        }
        message.private = true;
    }
    answer
}

/// A moderator's backlog keeps what was deleted, behind a "View deleted message".
fn deleted_items(root: Json) -> HashSet<String> {
    let items = root.find("item").chain(root.find("replacementItem")).map(Json::typed);
    items.filter(|item| item.at("deletedStateMessage").exists()).filter_map(|item| item.at("id").id()).collect()
}

/// Of an answer of the API, or of a page.
fn data(body: &[u8]) -> Option<Document<'_>> {
    Document::whole(body).or_else(|_| page::initial_data(body)).ok()
}
