//! Chat actions: what is added, removed, pinned and asked.

use super::{
    item, jewels,
    json::Json,
    limit,
    text::{self, label},
    token,
};
use crate::{
    model::{Choice, Direction, Message, MessageType, Poll, Raid, StableHash, VideoId},
    youtube::{Event, Source},
};

/// Reads an action by the key that it is under. Gives nothing for one that only drives YouTube's interface.
/// An event for which YouTube gives no time has the default one.
pub fn read(action: Json, offset_ms: Option<u64>) -> Option<Event> {
    let source = match action.key() {
        b"addChatItemAction" => Source::Item,
        b"replaceChatItemAction" => Source::Replacement,
        _ => Source::Aside,
    };
    let mut message =
        if action.raw().len() > limit::ACTION { item::unknown(action) } else { read_known(action, offset_ms)? };
    if message.id.is_empty() && !matches!(message.r#type, MessageType::Ban | MessageType::Unpin | MessageType::Poll) {
        // An item's wrapper has a `clientId` that need not be the same in the next answer.
        let content = if action.raw().len() > limit::ACTION { action } else { action.at("item").or(action) };
        message.id = format!("{}:{:016x}", message.r#type.name(), content.fingerprint());
    }
    if message.timestamp == Default::default() {
        message.timestamp = token::time_in_id(&message.id).unwrap_or_default();
    }
    message.offset_ms = offset_ms;
    Some(Event { message, source })
}

/// Whether the action says nothing that an item of the same id does not.
pub fn is_copy(action: Json) -> bool {
    action.key() == b"addLiveChatTickerItemAction"
}

fn read_known(action: Json, offset_ms: Option<u64>) -> Option<Message> {
    // An action that lacks the one thing it is about is not understood.
    let unknown = || Some(item::unknown(action));
    let inside = |path, read: &dyn Fn(Json) -> Option<Message>| match action.at(path).typed() {
        renderer if renderer.exists() => read(renderer),
        _ => unknown(),
    };
    let naming = |key, make: &dyn Fn(String) -> Message| action.at(key).id().map(make).or_else(unknown);

    match action.key() {
        b"addChatItemAction" => inside("item", &item::read),
        b"replaceChatItemAction" => {
            inside("replacementItem", &|it| Some(or_id(item::read(it)?, action.at("targetItemId"))))
        }
        b"addLiveChatTickerItemAction" => inside("item", &|it| Some(or_id(item::ticker(it)?, it.at("id")))),
        b"updateOrAddInteractivityWidgetAction" => {
            const CONTENT: &str = "widgetRenderer.interactivityWidgetRenderer.content";
            let card = action.at(CONTENT).at("giftAttributionItemViewModel");
            if !card.exists() {
                return inside(CONTENT, &item::read);
            }
            let mut message = item::common(card);
            jewels::card(&mut message, card, action.at(CONTENT));
            Some(message)
        }
        b"replaceLiveChatRendererAction" => mode_change(action, offset_ms?),
        b"removeChatItemAction" | b"markChatItemAsDeletedAction" => naming("targetItemId", &deletion),
        b"removeChatItemByAuthorAction" | b"markChatItemsByAuthorAsDeletedAction" => naming("externalChannelId", &ban),
        b"addBannerToLiveChatCommand" => {
            let holder = action.at("bannerRenderer");
            if holder.is_object() && !holder.typed().exists() {
                return None;
            }
            inside("bannerRenderer", &banner)
        }
        b"removeBannerForLiveChatCommand" => naming("targetActionId", &unpin),
        b"showLiveChatActionPanelAction" => {
            inside("panelToShow", &|panel| Some(poll(panel.at("contents").typed().or(panel), panel.at("id"))))
        }
        b"updateLiveChatPollAction" => inside("pollToUpdate", &|it| Some(poll(it, Json::default()))),
        b"closeLiveChatActionPanelAction" => naming("targetPanelId", &|id| Message {
            r#type: MessageType::Poll,
            poll: Some(Box::new(Poll { id, closed: true, ..Poll::default() })),
            ..Message::default()
        }),
        b"liveChatReportModerationStateCommand"
        | b"showLiveChatTooltipCommand"
        | b"showCreatorGoalTickerChipCommand"
        | b"showFanzoneTickerChipCommand"
        | b"removeFanzoneTickerChipCommand"
        | b"addInteractivityWidgetAction"
        | b"elementsCommand"
        | b"showLiveChatDialogAction"
        | b"dimChatItemAction" => None,
        _ => unknown(),
    }
}

pub fn deletion(target: String) -> Message {
    Message {
        r#type: MessageType::Delete,
        id: format!("delete:{target}"),
        target_id: Some(target.into()),
        ..Message::default()
    }
}

pub fn ban(author: String) -> Message {
    Message { r#type: MessageType::Ban, target_author_id: Some(author.into()), ..Message::default() }
}

pub fn unpin(banner: String) -> Message {
    Message { r#type: MessageType::Unpin, target_id: Some(banner.into()), ..Message::default() }
}

/// A replay has no item for slow or subscribers-only mode, and says so where the input box would be. Live, that place
/// only tells one viewer what they may write.
fn mode_change(action: Json, offset_ms: u64) -> Option<Message> {
    let words = label(action.at("replacement.liveChatRestrictedParticipationRenderer.message"))?;
    Some(Message {
        r#type: MessageType::Notice,
        id: format!("notice:{:016x}", StableHash::default().number(offset_ms).text(&words).finish()),
        kind: Some("mode_change".into()),
        message: words,
        ..Message::default()
    })
}

fn or_id(mut message: Message, id: Json) -> Message {
    if message.id.is_empty() {
        message.id = id.id().unwrap_or_default();
    }
    message
}

/// A banner goes by its `actionId`, since that is what its removal names.
fn banner(banner: Json) -> Option<Message> {
    let content = banner.at("contents").typed().or(banner);
    let id = banner.at("actionId");
    let mut message = match content.key() {
        b"liveChatBannerPollRenderer" => return Some(poll(content, id)),
        b"liveChatBannerRedirectRenderer" => raid(content),
        _ => item::read(content)?,
    };
    // A payment in a banner is a pinned one, and must not count again.
    if message.r#type == MessageType::Chat || message.r#type.is_payment() {
        let target_id = content.at("id").id().map(Into::into);
        message = Message { r#type: MessageType::Pin, id: String::new(), target_id, ..item::common(content) };
    }
    message.id = id.id().unwrap_or(message.id);
    Some(message)
}

fn raid(redirect: Json) -> Message {
    let line = redirect.at("bannerMessage");
    let watch = redirect.at("inlineActionButton.buttonRenderer.command.watchEndpoint");
    let raid = Raid {
        direction: if watch.exists() { Direction::Out } else { Direction::In },
        channel: text::runs(line).find(|run| run.at("bold").is_true()).and_then(|run| label(run.at("text"))),
        video_id: VideoId::exact(watch.at("videoId").word()).map(|id| id.to_string()),
    };
    let (message, parts) = text::rich(line);
    Message { r#type: MessageType::Raid, message, parts, raid: Some(Box::new(raid)), ..item::common(redirect) }
}

/// What a panel or banner with the id `holder_id` shows, which is a poll unless YouTube has thought of something new.
fn poll(poll: Json, holder_id: Json) -> Message {
    const MOST_CHOICES: usize = 16;

    let is_poll = matches!(poll.key(), b"pollRenderer" | b"liveChatBannerPollRenderer");
    let Some(id) = poll.at("liveChatPollId").or(holder_id).id().filter(|_| is_poll) else {
        return or_id(item::unknown(poll), holder_id);
    };
    let header = poll.at("header").typed().or(poll);
    let question = label(header.at("pollQuestion"));
    let choices = poll.at("choices").or(poll.at("pollChoices")).items().take(MOST_CHOICES).map(|choice| Choice {
        text: label(choice.at("text")).unwrap_or_default(),
        ratio: choice.at("voteRatio").number().filter(|ratio| (0.0..=1.0).contains(ratio)),
    });
    // "@author • 10 min ago • 1,301 votes"
    let byline = label(header.at("metadataText")).unwrap_or_default();
    let votes = byline.rsplit('•').next().filter(|last| !last.ends_with("ago")).and_then(text::count);
    Message {
        r#type: MessageType::Poll,

        author: byline.rsplitn(3, " • ").nth(2).unwrap_or_default().to_owned(),
        message: question.clone().unwrap_or_default(),
        poll: Some(Box::new(Poll { id, question, choices: choices.collect(), votes, closed: false })),
        ..Message::default()
    }
}
