//! Chat answers, chat pages and dump files: what surrounds the actions.

use std::collections::HashSet;

use super::{
    action,
    json::{Document, Json},
    limit, page, token,
};
use crate::{
    model::{Part, Timestamp},
    youtube::{ChatAnswer, Event, Next, Source, Unreadable, View},
};

/// Reads an answer of `get_live_chat` or `get_live_chat_replay`, or a chat page's data.
/// `received` is the time of the events that have none.
pub fn chat_answer(body: &[u8], received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    answer(Document::whole(body)?.root(), received)
}

/// Reads a `/live_chat` or `/live_chat_replay` page.
pub fn chat_page(html: &[u8], received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    answer(page::initial_data(html)?.root(), received)
}

/// Reads one action, bare or in a replay wrapper, such as a line of yt-dlp's `live_chat.json`.
pub fn dump_line(line: &[u8], received: Timestamp) -> Result<Vec<Event>, Unreadable> {
    let document = Document::whole(line)?;
    let key = document.root().typed().key();
    if !key.ends_with(b"Action") && !key.ends_with(b"Command") {
        return Err(Unreadable("not a chat action"));
    }
    events([document.root()], received)
}

fn answer(root: Json, received: Timestamp) -> Result<ChatAnswer, Unreadable> {
    let chat = root.at("continuationContents.liveChatContinuation").or(root.at("contents.liveChatRenderer"));
    let says_over = page::is_bare(root) || root.at("contents.messageRenderer").is_object();
    if !root.is_object() || !(chat.is_object() || says_over) {
        return Err(Unreadable("no chat in the answer"));
    }
    Ok(ChatAnswer {
        events: events(chat.at("actions").items(), received)?,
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

fn events<'a>(entries: impl IntoIterator<Item = Json<'a>>, received: Timestamp) -> Result<Vec<Event>, Unreadable> {
    let (mut events, mut copies, mut text) = (Vec::new(), Vec::new(), 0);
    for (index, (action, offset_ms)) in entries.into_iter().flat_map(unwrap_replay).enumerate() {
        if index == limit::ACTIONS {
            return Err(Unreadable("too many actions"));
        }
        let Some(mut event) = action.exists().then(|| action::read(action, received)).flatten() else { continue };
        event.message.offset_ms = offset_ms;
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
    // yt-dlp's live captures have the offset beside the wrapper, and count back from the start where YouTube gives 0.
    let offset = replay.at("videoOffsetTimeMsec").or(entry.at("videoOffsetTimeMsec"));
    let offset_ms = offset.number::<i64>().map(|ms| ms.max(0).unsigned_abs());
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
