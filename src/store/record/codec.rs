//! A stored message: a version, the fields that nearly all messages have, then a tagged field for each other one.
//!
//! New fields and types go at the end of their lists, and old records read on unchanged. Nothing listed here may
//! be removed or reordered.

use std::mem;

use bincode::{
    BorrowDecode, Decode, Encode,
    de::Decoder,
    enc::Encoder,
    error::{DecodeError, EncodeError},
    impl_borrow_decode,
};

use crate::{
    model::{
        Amount, Choice, Direction, Gap, Gift, Image, Membership, Message, MessageType, Part, Poll, Raid, RawJson, Role,
        Tally, Timestamp,
    },
    store::{
        StoreError,
        rows::{BINCODE, stored_by_place},
    },
};

pub(super) const VERSION: u8 = 1;

pub(super) const TYPES: [MessageType; 18] = {
    use MessageType::*;
    [
        Chat,
        Superchat,
        Sticker,
        Membership,
        Milestone,
        Gift,
        GiftReceived,
        Jewels,
        Delete,
        Ban,
        Pin,
        Unpin,
        Poll,
        Raid,
        Notice,
        Gap,
        Unknown,
        Erased,
    ]
};

stored_by_place!(MessageType, TYPES);
stored_by_place!(Role, [Role::Owner, Role::Moderator, Role::Member, Role::Verified]);
stored_by_place!(Direction, [Direction::In, Direction::Out]);

/// How nearly every image URL starts and ends. Leaving these out saves a fifth of a plain message.
const URL_STARTS: [&str; 5] = [
    "",
    "https://yt4.ggpht.com/",
    "https://yt4.ggpht.com/ytc/",
    "https://yt3.ggpht.com/",
    "https://yt3.ggpht.com/ytc/",
];
const URL_ENDS: [&str; 4] = ["", "=s64-c-k-c0x00ffffff-no-rj", "=s32-c-k", "=w48-h48-c-k-nd"];

/// A stored message, read only as far as filters need. `message` reads the rest.
#[derive(Debug)]
pub struct Record<'a> {
    pub r#type: MessageType,
    pub timestamp: Timestamp,
    pub id: &'a str,
    pub author: &'a str,
    pub text: &'a str,
    pub author_id: Option<&'a str>,
    /// The stored size.
    pub len: usize,
    pub(super) fields: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub replaces: bool,
    pub recovered: bool,
}

type Head<'a> = (MessageType, Timestamp, &'a str, &'a str, &'a str, Option<&'a str>);

#[derive(Encode, BorrowDecode)]
pub(super) enum Field<'a> {
    Avatar(Url<'a>),
    Role(Role),
    Badge(Option<&'a str>, Option<Url<'a>>),
    Rank(u32),
    Part {
        text: &'a str,
        url: Option<&'a str>,
        emoji: Option<Url<'a>>,
    },
    Amount {
        text: &'a str,
        micros: Option<u64>,
        currency: Option<&'a str>,
    },
    Color(&'a str),
    Sticker(Option<&'a str>, Option<Url<'a>>),
    Membership {
        tier: Option<&'a str>,
        months: Option<u32>,
        upgrade: bool,
    },
    Gift {
        count: Option<u32>,
        from: Option<&'a str>,
        name: Option<&'a str>,
        jewels: Option<u32>,
        url: Option<Url<'a>>,
    },
    TargetId(&'a str),
    TargetAuthorId(&'a str),
    Poll {
        id: &'a str,
        question: Option<&'a str>,
        choices: Vec<(&'a str, Option<f64>)>,
        votes: Option<u64>,
        closed: bool,
    },
    Raid {
        direction: Direction,
        channel: Option<&'a str>,
        video_id: Option<&'a str>,
    },
    Kind(&'a str),
    Gap(Timestamp, Timestamp),
    Raw(&'a str),
    OffsetMs(u64),
    Replaces,
    Recovered,
    Tally {
        is_payment: bool,
        is_replacement: bool,
        paid: Option<(&'a str, u64)>,
    },
    Private,
}

#[derive(Encode, BorrowDecode)]
pub(super) struct Url<'a> {
    start: u8,
    pub(super) middle: &'a str,
    end: u8,
}

impl<'a> Url<'a> {
    fn pack(url: &'a str) -> Self {
        let start = URL_STARTS.iter().rposition(|start| url.starts_with(start)).unwrap_or(0);
        let rest = &url[URL_STARTS[start].len()..];
        let end = URL_ENDS.iter().rposition(|end| rest.ends_with(end)).unwrap_or(0);
        Self { start: start as u8, middle: &rest[..rest.len() - URL_ENDS[end].len()], end: end as u8 }
    }

    pub(super) fn pieces(&self) -> Result<[&str; 3], DecodeError> {
        match (URL_STARTS.get(usize::from(self.start)), URL_ENDS.get(usize::from(self.end))) {
            (Some(start), Some(end)) => Ok([start, self.middle, end]),
            _ => Err(DecodeError::Other("bad URL")),
        }
    }

    fn unpack(self) -> Result<String, DecodeError> {
        Ok(self.pieces()?.concat())
    }
}

/// The type's part of a key in the table of lingering messages.
pub(in crate::store) fn type_code(message_type: MessageType) -> u8 {
    TYPES.iter().position(|listed| *listed == message_type).expect("every type is listed") as u8
}

pub(in crate::store) fn type_of(code: u8) -> Option<MessageType> {
    TYPES.get(usize::from(code)).copied()
}

pub(super) fn write(value: impl Encode, out: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, out, BINCODE).expect("a Vec takes every write");
}

pub(in crate::store) fn encode(message: &Message, out: &mut Vec<u8>) {
    // No `..` here: a field that is added to `Message` and not stored must not compile.
    #[rustfmt::skip]
    let Message {
        r#type, id, timestamp, author, message, author_id, avatar, roles, badge, rank, parts, amount, color, sticker,
        membership, gift, target_id, target_author_id, poll, raid, kind, gap, raw, tally, private, offset_ms,
        replaces, recovered,
    } = message;
    fn url(url: &Option<String>) -> Option<Url<'_>> {
        url.as_deref().map(Url::pack)
    }

    let head: Head = (*r#type, *timestamp, id, author, message, author_id.as_deref());
    write((VERSION, head), out);
    let mut put = |field: Option<Field>| {
        if let Some(field) = field {
            write(field, out);
        }
    };
    put(url(avatar).map(Field::Avatar));
    for role in roles {
        put(Some(Field::Role(*role)));
    }
    put(badge.as_ref().map(|badge| Field::Badge(badge.label.as_deref(), url(&badge.url))));
    put(rank.map(Field::Rank));
    for part in parts {
        put(Some(Field::Part { text: &part.text, url: part.url.as_deref(), emoji: url(&part.emoji) }));
    }
    put(amount.as_deref().map(|Amount { text, micros, currency }| Field::Amount {
        text,
        micros: *micros,
        currency: currency.as_deref(),
    }));
    put(color.as_deref().map(Field::Color));
    put(sticker.as_ref().map(|sticker| Field::Sticker(sticker.label.as_deref(), url(&sticker.url))));
    put(membership.as_deref().map(|Membership { tier, months, upgrade }| Field::Membership {
        tier: tier.as_deref(),
        months: *months,
        upgrade: *upgrade,
    }));
    put(gift.as_deref().map(|Gift { count, from, name, jewels, url: image }| Field::Gift {
        count: *count,
        from: from.as_deref(),
        name: name.as_deref(),
        jewels: *jewels,
        url: url(image),
    }));
    put(target_id.as_deref().map(Field::TargetId));
    put(target_author_id.as_deref().map(Field::TargetAuthorId));
    put(poll.as_deref().map(|Poll { id, question, choices, votes, closed }| Field::Poll {
        id,
        question: question.as_deref(),
        choices: choices.iter().map(|choice| (choice.text.as_str(), choice.ratio)).collect(),
        votes: *votes,
        closed: *closed,
    }));
    put(raid.as_deref().map(|Raid { direction, channel, video_id }| Field::Raid {
        direction: *direction,
        channel: channel.as_deref(),
        video_id: video_id.as_deref(),
    }));
    put(kind.as_deref().map(Field::Kind));
    put(gap.as_ref().map(|gap| Field::Gap(gap.from, gap.to)));
    put(raw.as_ref().map(|raw| Field::Raw(raw.get())));
    put(tally.as_deref().map(|Tally { is_payment, is_replacement, paid }| Field::Tally {
        is_payment: *is_payment,
        is_replacement: *is_replacement,
        paid: paid.as_ref().map(|(currency, micros)| (currency.as_str(), *micros)),
    }));
    put(private.then_some(Field::Private));
    put(offset_ms.map(Field::OffsetMs));
    put(replaces.then_some(Field::Replaces));
    put(recovered.then_some(Field::Recovered));
}

impl<'a> Record<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, StoreError> {
        let Some((&VERSION, rest)) = bytes.split_first() else {
            return Err(StoreError::Damaged("a message of an unknown version".into()));
        };
        let ((r#type, timestamp, id, author, text, author_id), used): (Head, _) =
            bincode::borrow_decode_from_slice(rest, BINCODE)?;
        Ok(Self { r#type, timestamp, id, author, text, author_id, len: bytes.len(), fields: &rest[used..] })
    }

    pub fn message(&self) -> Result<Message, StoreError> {
        let mut message = Message::default();
        self.read_into(&mut message)?;
        Ok(message)
    }

    /// Replaces `message`, and reuses its strings.
    pub fn read_into(&self, message: &mut Message) -> Result<(), StoreError> {
        let refill = |old: &mut String, text: &str| {
            let mut reused = mem::take(old);
            reused.clear();
            reused + text
        };
        *message = Message {
            r#type: self.r#type,
            id: refill(&mut message.id, self.id),
            timestamp: self.timestamp,
            author: refill(&mut message.author, self.author),
            message: refill(&mut message.message, self.text),
            author_id: self.author_id.map(|id| refill(message.author_id.get_or_insert_default(), id)),
            ..Message::default()
        };
        Ok(visit_fields(self.fields, |field| set(message, field))?)
    }

    pub fn flags(&self) -> Result<Flags, StoreError> {
        let mut flags = Flags::default();
        visit_fields(self.fields, |field| {
            flags.replaces |= matches!(field, Field::Replaces);
            flags.recovered |= matches!(field, Field::Recovered);
            Ok(())
        })?;
        Ok(flags)
    }
}

pub(super) fn visit_fields(
    mut fields: &[u8],
    mut visit: impl FnMut(Field) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    while !fields.is_empty() {
        let (field, used) = bincode::borrow_decode_from_slice(fields, BINCODE)?;
        visit(field)?;
        fields = &fields[used..];
    }
    Ok(())
}

fn set(message: &mut Message, field: Field) -> Result<(), DecodeError> {
    let own = |text: Option<&str>| text.map(String::from);
    let unpack = |url: Option<Url>| url.map(Url::unpack).transpose();
    match field {
        Field::Avatar(url) => message.avatar = Some(url.unpack()?),
        Field::Role(role) => message.roles.push(role),
        Field::Badge(label, url) => message.badge = Some(Image { label: own(label), url: unpack(url)? }.into()),
        Field::Rank(rank) => message.rank = Some(rank),
        Field::Part { text, url, emoji } => {
            message.parts.push(Part { text: text.into(), url: own(url), emoji: unpack(emoji)? });
        }
        Field::Amount { text, micros, currency } => {
            message.amount = Some(Amount { text: text.into(), micros, currency: own(currency) }.into());
        }
        Field::Color(color) => message.color = Some(color.into()),
        Field::Sticker(label, url) => message.sticker = Some(Image { label: own(label), url: unpack(url)? }.into()),
        Field::Membership { tier, months, upgrade } => {
            message.membership = Some(Membership { tier: own(tier), months, upgrade }.into());
        }
        Field::Gift { count, from, name, jewels, url } => {
            message.gift = Some(Gift { count, from: own(from), name: own(name), jewels, url: unpack(url)? }.into());
        }
        Field::TargetId(id) => message.target_id = Some(id.into()),
        Field::TargetAuthorId(id) => message.target_author_id = Some(id.into()),
        Field::Poll { id, question, choices, votes, closed } => {
            let choices = choices.into_iter().map(|(text, ratio)| Choice { text: text.into(), ratio }).collect();
            message.poll = Some(Poll { id: id.into(), question: own(question), choices, votes, closed }.into());
        }
        Field::Raid { direction, channel, video_id } => {
            message.raid = Some(Raid { direction, channel: own(channel), video_id: own(video_id) }.into());
        }
        Field::Kind(kind) => message.kind = Some(kind.into()),
        Field::Gap(from, to) => message.gap = Some(Gap { from, to }.into()),
        Field::Raw(json) => {
            message.raw = Some(RawJson::parse(json.into()).map_err(|_| DecodeError::Other("bad JSON"))?)
        }
        Field::Tally { is_payment, is_replacement, paid } => {
            let paid = paid.map(|(currency, micros)| (currency.into(), micros));
            message.tally = Some(Tally { is_payment, is_replacement, paid }.into());
        }
        Field::Private => message.private = true,
        Field::OffsetMs(offset) => message.offset_ms = Some(offset),
        Field::Replaces => message.replaces = true,
        Field::Recovered => message.recovered = true,
    }
    Ok(())
}
