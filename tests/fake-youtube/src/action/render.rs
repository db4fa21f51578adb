//! Turns an [`Action`] into YouTube's JSON.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Action, Author, Kind, banners, text_runs};
use crate::ids;

/// What an action means for the answer to a later reload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Repeated while it is in the backlog.
    Line,
    /// Repeated until this time has passed.
    Ticker(Duration),
    /// The banner with this id, repeated until it is removed.
    Pin(String),
    Unpin(String),
    PollOpen,
    PollUpdate,
    PollClose,
    /// Never repeated.
    Passing,
}

impl Action {
    pub(crate) fn render(&self, owner: &Author, now_usec: u64) -> Vec<(Role, Value)> {
        let usec = self.timestamp_usec.unwrap_or(now_usec);
        let deleted = || text_runs(&["[message deleted]"]);
        let only = match &self.kind {
            Kind::Item(item) => {
                let renderer = self.renderer(item, owner, usec);
                let ticker = self.ticker(item, &renderer);
                let added = json!({"addChatItemAction": {"item": renderer, "clientId": ids::opaque(&self.id, 26)}});
                return [(Role::Line, added)].into_iter().chain(ticker).collect();
            }
            Kind::Replace(item) => {
                let replacement = json!({"targetItemId": self.id, "replacementItem": item.nested(owner, usec)});
                (Role::Line, json!({"replaceChatItemAction": replacement}))
            }
            Kind::Delete { target, marked: false } => {
                (Role::Line, json!({"removeChatItemAction": {"targetItemId": target}}))
            }
            Kind::Delete { target, marked: true } => {
                let body = json!({"targetItemId": target, "deletedStateMessage": deleted()});
                (Role::Line, json!({"markChatItemAsDeletedAction": body}))
            }
            Kind::Ban { marked: false } => {
                (Role::Line, json!({"removeChatItemByAuthorAction": {"externalChannelId": self.author.channel_id}}))
            }
            Kind::Ban { marked: true } => {
                let body = json!({"externalChannelId": self.author.channel_id, "deletedStateMessage": deleted()});
                (Role::Line, json!({"markChatItemsByAuthorAsDeletedAction": body}))
            }
            Kind::Pin(item) => (Role::Pin(self.id.clone()), banners::pin(&self.id, owner, item.nested(owner, usec))),
            Kind::Unpin(banner) => {
                (Role::Unpin(banner.clone()), json!({"removeBannerForLiveChatCommand": {"targetActionId": banner}}))
            }
            Kind::Raid { to_video } => (Role::Passing, banners::raid(&self.id, &self.author, to_video.as_deref())),
            Kind::Summary => (Role::Passing, banners::summary(&self.id, &self.plain_text())),
            Kind::GiftCard { gift_id, gift, combo } => (Role::Passing, self.card(gift_id, gift, *combo)),
            Kind::PollOpen(poll) => (Role::PollOpen, poll.opening(owner)),
            Kind::PollUpdate(poll, votes) => (Role::PollUpdate, poll.standing(owner, votes)),
            Kind::PollClose(poll, votes) => {
                return vec![(Role::PollClose, poll.closing()), (Role::Line, poll.result(&self.id, votes))];
            }
            Kind::Raw(action) => (Role::Line, action.clone()),
        };
        vec![only]
    }

    /// The renderer of an item that goes inside another action.
    fn nested(&self, owner: &Author, now_usec: u64) -> Value {
        let Kind::Item(item) = &self.kind else { panic!("only a chat item can be pinned or replace another") };
        self.renderer(item, owner, self.timestamp_usec.unwrap_or(now_usec))
    }
}

/// Writes an action, putting `clickTrackingParams` before the key that names it for two `turn`s in three.
pub(crate) fn serialise(action: &Value, turn: u64) -> String {
    let json = action.to_string();
    let has_room = action.as_object().is_some_and(|keys| keys.len() == 1 && !keys.contains_key("clickTrackingParams"));
    if has_room && turn % 3 != 2 {
        format!(r#"{{"clickTrackingParams":"CAEQl98BIhMI{}",{}"#, ids::opaque(turn, 24), &json[1..])
    } else {
        json
    }
}
