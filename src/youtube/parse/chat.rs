//! Chat answers and chat pages: what surrounds the actions.

use std::collections::HashSet;

use super::{
    action,
    json::{Document, Json},
    limit, page, token,
};
use crate::{
    model::{Message, Part, Timestamp},
    youtube::{ChatAnswer, ChatClock, Event, Next, Source, Unreadable, View},
};

/// Reads an answer of `get_live_chat` or `get_live_chat_replay`, or a chat page's data.
/// `received` is the time of the events that have none, and no place in a replay.
pub fn chat_answer(body: &[u8], received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    answer(Document::whole(body)?.root(), received)
}

/// Reads a `/live_chat` or `/live_chat_replay` page.
pub fn chat_page(html: &[u8], received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    answer(page::initial_data(html)?.root(), received)
}

fn answer(root: Json, received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    let chat = root.at("continuationContents.liveChatContinuation").or(root.at("contents.liveChatRenderer"));
    let says_over = page::is_bare(root) || root.at("contents.messageRenderer").is_object();
    if !root.is_object() || !(chat.is_object() || says_over) {
        return Err(Unreadable("no chat in the answer"));
    }
    let mut events = events(chat.at("actions").items())?;
    if events.iter().any(|event| event.message.offset_ms.is_some()) {
        date(&mut events, &mut ChatClock::default(), received);
    }
    events.iter_mut().filter(|event| is_undated(&event.message)).for_each(|event| event.message.timestamp = received);
    Ok(ChatAnswer {
        events,
        next: next(chat.at("continuations"))?,
        view: view(chat.at("header.liveChatHeaderRenderer.viewSelector.sortFilterSubMenuRenderer.subMenuItems")),
        visitor_data: page::visitor_data(root),
    })
}

fn next(continuations: Json) -> Result<Next, Unreadable> {
    let offers = continuations.items().flat_map(Json::members).filter(|it| it.at("continuation").str().is_some());
    let best = offers.min_by_key(|offer| match offer.key() {
        b"invalidationContinuationData" | b"timedContinuationData" | b"liveChatReplayContinuationData" => 0,
        b"reloadContinuationData" => 1,
        b"playerSeekContinuationData" => 3,
        _ => 2,
    });
    let Some(best) = best else { return Ok(Next::Nothing) };
    let token = token::read(best).ok_or(Unreadable("the continuation is too long"))?;
    Ok(match best.key() {
        b"reloadContinuationData" => Next::Reload(token),
        b"playerSeekContinuationData" => Next::SeekOnly(token),
        _ => Next::Continue(token),
    })
}

/// The selector's titles are translated, so it is read by position.
fn view(choices: Json) -> Option<View> {
    /// A shorter token names no video, and YouTube refuses it.
    const SHORTEST_TOKEN: usize = 60;

    let all_chat = choices.items().nth(1)?;
    if all_chat.at("selected").is_true() {
        return Some(View::AllChat);
    }
    let token = token::read(all_chat.at("continuation.reloadContinuationData"));
    Some(View::TopChat { all_chat: token.filter(|token| token.len() >= SHORTEST_TOKEN) })
}

pub fn is_undated(message: &Message) -> bool {
    message.timestamp == Timestamp::default()
}

/// Gives each event without a time that of its place in the chat, going by the message before it, or else the one after.
pub fn date(events: &mut [Event], clock: &mut ChatClock, otherwise: Timestamp) {
    for event in events.iter() {
        if clock.time_at(None).is_none() {
            clock.note(&event.message);
        }
    }
    for Event { message, .. } in events {
        if is_undated(message) {
            message.timestamp = clock.time_at(message.offset_ms).unwrap_or(otherwise);
        } else {
            clock.note(message);
        }
    }
}

/// Some may be undated.
pub fn events<'a>(entries: impl IntoIterator<Item = Json<'a>>) -> Result<Vec<Event>, Unreadable> {
    let mut events = Vec::new();
    let mut copies = Vec::new();
    let mut text = 0;
    for (index, (action, offset_ms)) in entries.into_iter().flat_map(unwrap_replay).enumerate() {
        if index == limit::ACTIONS {
            return Err(Unreadable("too many actions"));
        }
        let Some(event) = action.exists().then(|| action::read(action, offset_ms)).flatten() else { continue };
        text += text_size(&event);
        if text > limit::EVENT_TEXT {
            return Err(Unreadable("too much text"));
        }
        if action::is_copy(action) {
            copies.push(events.len());
        }
        events.push(event);
    }
    drop_copies_of_items(&mut events, copies);
    Ok(events)
}

/// The actions in one entry of the list, each with its position in the video.
fn unwrap_replay(entry: Json<'_>) -> impl Iterator<Item = (Json<'_>, Option<u64>)> {
    let replay = entry.at("replayChatItemAction");
    // yt-dlp's live captures have an offset beside the wrapper. It counts from the start of the download, and is no use.
    let offset = replay.at("videoOffsetTimeMsec").number::<i64>().filter(|_| !entry.at("isLive").is_true());
    let offset_ms = offset.map(|ms| ms.max(0).unsigned_abs());
    let wrapped = replay.at("actions");
    let actions = wrapped.items().chain((!wrapped.raw().starts_with(b"[")).then_some(entry));
    actions.map(move |action| (if action.is_object() { action.typed() } else { action }, offset_ms))
}

fn drop_copies_of_items(events: &mut Vec<Event>, mut copies: Vec<usize>) {
    if copies.is_empty() {
        return;
    }
    let items = events.iter().filter(|event| event.source != Source::Aside);
    let ids: HashSet<&str> = items.map(|event| event.message.id.as_str()).collect();
    copies.retain(|&index| ids.contains(events[index].message.id.as_str()));
    let mut indexes = 0..;
    events.retain(|_| indexes.next().is_some_and(|index| copies.binary_search(&index).is_err()));
}

/// The fields that can take several times the room of the JSON that they came from.
fn text_size(Event { message, .. }: &Event) -> usize {
    let parts = message.parts.iter().map(|part| size_of::<Part>() + 2 * part.text.len());
    message.message.len() + parts.sum::<usize>() + message.raw.as_ref().map_or(0, |raw| raw.get().len())
}
