//! Builders for everything that can happen in a chat.

mod author;
mod banners;
mod items;
mod render;
mod runs;

use serde_json::Value;

pub use author::Author;
pub(crate) use render::{Role, serialise};
pub use runs::Run;
pub(crate) use runs::{grouped, text_runs};

use crate::ids;

/// Something to post in a chat. It has its id from the start, so posting a clone repeats that id.
#[derive(Clone, Debug)]
pub struct Action {
    kind: Kind,
    id: String,
    author: Author,
    message: Vec<Run>,
    timestamp_usec: Option<u64>,
    spam: bool,
    rank: Option<u32>,
    tier: usize,
    ticker: bool,
}

#[derive(Clone, Debug)]
enum Kind {
    Item(Item),
    Replace(Box<Action>),
    Delete { target: String, marked: bool },
    Ban { marked: bool },
    Pin(Box<Action>),
    Unpin(String),
    Raid { to_video: Option<String> },
    Summary,
    GiftCard { gift_id: String, gift: String, combo: u32 },
    PollOpen(Poll),
    PollUpdate(Poll, Vec<u64>),
    PollClose(Poll, Vec<u64>),
    Raw(Value),
}

/// What `addChatItemAction` can carry.
#[derive(Clone, Debug)]
enum Item {
    Text,
    SuperChat { amount: String },
    Sticker { amount: String, label: String },
    Membership { greeting: &'static str, level: String },
    Milestone { months: u32, level: String },
    GiftPurchase { count: u32 },
    GiftRedemption { giver: String },
    Jewels { gift: String, jewels: Option<u32> },
    Placeholder,
    ModeChange { icon: String, subtext: String },
    Notice,
    Donation { amount: String, cause: String },
    Unknown { renderer: String },
}

impl Action {
    fn new(kind: Kind, text: &str) -> Self {
        Self {
            kind,
            id: ids::new_item_id(crate::now_usec()),
            author: Author::new("@viewer"),
            message: if text.is_empty() { Vec::new() } else { vec![Run::Text(text.into())] },
            timestamp_usec: None,
            spam: false,
            rank: None,
            tier: 3,
            ticker: true,
        }
    }

    fn item(item: Item, text: &str) -> Self {
        Self::new(Kind::Item(item), text)
    }

    /// A message of one text run, exactly as given.
    pub fn text(text: &str) -> Self {
        Self::item(Item::Text, text)
    }

    /// A message whose links and emoji become runs of their own; see [`Run::split`].
    pub fn rich(text: &str) -> Self {
        Self::text("").runs(Run::split(text))
    }

    /// A Super Chat and its ticker. `amount` is display text, such as `¥5,630`; `text` may be empty.
    pub fn super_chat(amount: &str, text: &str) -> Self {
        Self::item(Item::SuperChat { amount: amount.into() }, text)
    }

    /// A Super Sticker and its ticker.
    pub fn sticker(amount: &str, label: &str) -> Self {
        Self::item(Item::Sticker { amount: amount.into(), label: label.into() }, "")
    }

    /// A new member and the ticker. An empty `level` is a channel without levels.
    pub fn membership(level: &str) -> Self {
        Self::item(Item::Membership { greeting: "Welcome to ", level: level.into() }, "")
    }

    pub fn upgrade(level: &str) -> Self {
        Self::item(Item::Membership { greeting: "Upgraded membership to ", level: level.into() }, "")
    }

    /// A member's milestone and its ticker. `level` and `text` may be empty.
    pub fn milestone(months: u32, level: &str, text: &str) -> Self {
        Self::item(Item::Milestone { months, level: level.into() }, text)
    }

    /// Gifted memberships, and a ticker whose copy has no id or time.
    pub fn gift_purchase(count: u32) -> Self {
        Self::item(Item::GiftPurchase { count }, "")
    }

    /// The author receives a membership from `giver`.
    pub fn gift_redemption(giver: &str) -> Self {
        Self::item(Item::GiftRedemption { giver: giver.into() }, "")
    }

    /// A gift bought with Jewels. It has no channel id, and no time but that in its id.
    pub fn jewels(gift: &str, jewels: Option<u32>) -> Self {
        Self::item(Item::Jewels { gift: gift.into(), jewels }, "")
    }

    /// The card over the video for the gift with this id. Only it has the giver's channel id.
    pub fn gift_card(gift_id: &str, gift: &str, combo: u32) -> Self {
        Self::new(Kind::GiftCard { gift_id: gift_id.into(), gift: gift.into(), combo }, "")
    }

    pub fn placeholder() -> Self {
        Self::item(Item::Placeholder, "")
    }

    /// Puts `item` in the place of the item `target`, under the same id.
    pub fn replace(target: &str, item: Action) -> Self {
        let author = item.author.clone();
        let message = item.message.clone();
        let spam = item.spam;
        let kind = Kind::Replace(Box::new(item.with_id(target)));
        Self { author, message, spam, ..Self::new(kind, "").with_id(target) }
    }

    /// `removeChatItemAction`.
    pub fn delete(target: &str) -> Self {
        Self::new(Kind::Delete { target: target.into(), marked: false }, "")
    }

    /// `markChatItemAsDeletedAction`, the older way to delete.
    pub fn mark_deleted(target: &str) -> Self {
        Self::new(Kind::Delete { target: target.into(), marked: true }, "")
    }

    /// `removeChatItemByAuthorAction`.
    pub fn ban(author: impl Into<Author>) -> Self {
        Self::new(Kind::Ban { marked: false }, "").by(author)
    }

    /// `markChatItemsByAuthorAsDeletedAction`, the older way to ban.
    pub fn mark_banned(author: impl Into<Author>) -> Self {
        Self::new(Kind::Ban { marked: true }, "").by(author)
    }

    /// The channel's owner pins a text message. This action's id is the banner's, which [`Action::unpin`] takes.
    pub fn pin(message: Action) -> Self {
        Self::new(Kind::Pin(Box::new(message)), "")
    }

    pub fn unpin(banner: &str) -> Self {
        Self::new(Kind::Unpin(banner.into()), "")
    }

    /// The viewers of another channel arrive.
    pub fn raid_in(from: &str) -> Self {
        Self::new(Kind::Raid { to_video: None }, "").by(from)
    }

    /// Viewers are sent on to another channel's video.
    pub fn raid_out(to: &str, video: &str) -> Self {
        Self::new(Kind::Raid { to_video: Some(video.into()) }, "").by(to)
    }

    /// The banner that sums up the chat so far.
    pub fn summary(text: &str) -> Self {
        Self::new(Kind::Summary, text)
    }

    /// Such as `("SLOW_MODE", "Slow mode is on", "Send a message every 60 seconds")`.
    pub fn mode_change(icon: &str, text: &str, subtext: &str) -> Self {
        Self::item(Item::ModeChange { icon: icon.into(), subtext: subtext.into() }, text)
    }

    /// A notice from YouTube, of the same kind as the welcome.
    pub fn notice(text: &str) -> Self {
        Self::item(Item::Notice, text)
    }

    /// An anonymous donation to a fundraiser.
    pub fn donation(amount: &str, cause: &str) -> Self {
        Self::item(Item::Donation { amount: amount.into(), cause: cause.into() }, "")
    }

    /// An item with the common fields, under a renderer name of your choice.
    pub fn unknown(renderer: &str) -> Self {
        Self::item(Item::Unknown { renderer: renderer.into() }, "")
    }

    /// Any JSON, sent as one action.
    pub fn raw(action: Value) -> Self {
        Self::new(Kind::Raw(action), "")
    }

    /// Sets the author, who is otherwise `@viewer`.
    pub fn by(self, author: impl Into<Author>) -> Self {
        Self { author: author.into(), ..self }
    }

    /// Replaces the message.
    pub fn runs(self, message: Vec<Run>) -> Self {
        Self { message, ..self }
    }

    /// Hides the action from Top chat.
    pub fn spam(self) -> Self {
        Self { spam: true, ..self }
    }

    /// Shows the author's place on the leaderboard, on a text or a Super Chat.
    pub fn rank(self, rank: u32) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// Sets a payment's colours, from 1 (blue) to 7 (red). The default is 3.
    pub fn tier(self, tier: usize) -> Self {
        Self { tier: tier.clamp(1, 7), ..self }
    }

    pub fn without_ticker(self) -> Self {
        Self { ticker: false, ..self }
    }

    pub fn with_id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Sets `timestampUsec`, which is otherwise the time of posting. The order of delivery is not affected.
    /// A Jewels gift and a poll's result get a new id, which holds the time.
    pub fn at(mut self, timestamp_usec: u64) -> Self {
        if matches!(self.kind, Kind::Item(Item::Jewels { .. }) | Kind::PollClose(..)) {
            self.id = ids::new_item_id(timestamp_usec);
        }
        Self { timestamp_usec: Some(timestamp_usec), ..self }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The JSON that posting this would send: one action, or two for an item and its ticker.
    pub fn to_json(&self) -> Vec<Value> {
        let owner = Author::new(crate::DEFAULT_CHANNEL);
        self.render(&owner, crate::now_usec()).into_iter().map(|(_, action)| action).collect()
    }

    /// What a test may want to know of this action, if it is posted at `now_usec`.
    pub(crate) fn record(&self, now_usec: u64) -> Said {
        let shown = if let Kind::Replace(item) = &self.kind { &item.kind } else { &self.kind };
        Said {
            id: self.id.clone(),
            text: self.plain_text(),
            author: self.author.name.clone(),
            timestamp_usec: self.timestamp_usec.unwrap_or(now_usec),
            spam: self.spam,
            is_item: matches!(shown, Kind::Item(item) if !matches!(item, Item::Placeholder)),
        }
    }

    fn plain_text(&self) -> String {
        self.message.iter().map(Run::plain).collect()
    }
}

/// One posted action, as the fake remembers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Said {
    pub id: String,
    /// The message as typed, or empty.
    pub text: String,
    pub author: String,
    pub timestamp_usec: u64,
    pub spam: bool,
    /// Whether it shows a line in the chat. Placeholders, removals, banners, polls and raw actions do not.
    pub is_item: bool,
}

/// A poll by the channel's owner, which makes the actions of its life.
#[derive(Clone, Debug)]
pub struct Poll {
    id: String,
    question: String,
    choices: Vec<String>,
}

impl Poll {
    pub fn new(question: &str, choices: &[&str]) -> Self {
        let choices = choices.iter().map(|choice| choice.to_string()).collect();
        Self { id: ids::new_item_id(crate::now_usec()), question: question.into(), choices }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn open(&self) -> Action {
        Action::new(Kind::PollOpen(self.clone()), "").with_id(&self.id)
    }

    /// `votes` has a count for each choice.
    pub fn update(&self, votes: &[u64]) -> Action {
        Action::new(Kind::PollUpdate(self.clone(), votes.into()), "").with_id(&self.id)
    }

    /// Closes the panel and adds the result as an item, which has this action's id and no time.
    pub fn close(&self, votes: &[u64]) -> Action {
        Action::new(Kind::PollClose(self.clone(), votes.into()), "")
    }
}
