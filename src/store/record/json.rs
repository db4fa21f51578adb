//! Writes a message's JSON from its parts, as making a [`Message`] first is most of what catching up would cost. It
//! knows only the fields of plain chat, and leaves any other message to serde. A test holds the two to the same bytes.

use bincode::error::DecodeError;

use super::{
    codec::{Field, Record, Url, type_of, visit_fields},
    parts::{Author, Parts},
};
use crate::{
    model::{Message, Role, Timestamp, write_json},
    store::StoreError,
};

const NOT_PLAIN: DecodeError = DecodeError::Other("not plain chat");

/// The JSON of each author of a block, made once for all their messages.
pub struct AuthorsJson {
    bytes: Vec<u8>,
    /// Where the name starts, where what follows the text starts, and where that ends. `None` if it is left to serde.
    places: Vec<Option<[usize; 3]>>,
}

impl AuthorsJson {
    pub fn of<'a>(authors: impl ExactSizeIterator<Item = Author<'a>>) -> Self {
        let mut bytes = Vec::with_capacity(Self::size_for(authors.len()));
        let places = authors.map(|author| write_author(author, &mut bytes).ok()).collect();
        Self { bytes, places }
    }

    /// Roughly the memory that it takes.
    pub fn size_for(authors: usize) -> usize {
        256 * authors
    }

    /// What stands before a message's text, and what stands after it.
    pub fn get(&self, author: usize) -> Option<(&[u8], &[u8])> {
        self.places[author].map(|[name, rest, end]| (&self.bytes[name..rest], &self.bytes[rest..end]))
    }
}

fn write_author(author: Author, out: &mut Vec<u8>) -> Result<[usize; 3], DecodeError> {
    let name = out.len();
    write_name(author, out)?;
    let rest = out.len();
    write_profile(author, out)?;
    Ok([name, rest, out.len()])
}

fn write_name(author: Author, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    string(out, br#","author":"#, author.name)
}

fn write_profile(author: Author, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    if let Some(id) = author.id {
        string(out, br#","authorId":"#, id)?;
    }
    write_fields(author.profile, out)
}

/// Keeps what one message can reuse of the one before.
#[derive(Default)]
pub struct JsonWriter {
    message: Message,
    record: Vec<u8>,
    /// A minute since 1970, and its text up to the seconds.
    minute: Option<(u64, String)>,
}

impl JsonWriter {
    pub fn write_record(&mut self, record: &[u8], out: &mut Vec<u8>) -> Result<(), StoreError> {
        self.write_parts(&Record::read(record)?.parts()?, None, out)
    }

    /// `author` is the JSON of the message's author, from [`AuthorsJson::get`].
    pub fn write_parts(
        &mut self,
        parts: &Parts,
        author: Option<(&[u8], &[u8])>,
        out: &mut Vec<u8>,
    ) -> Result<(), StoreError> {
        let start = out.len();
        if self.write_plain(parts, author, out).is_ok() {
            return Ok(());
        }
        out.truncate(start);
        self.record.clear();
        parts.write(&mut self.record);
        Record::read(&self.record)?.read_into(&mut self.message)?;
        write_json(out, &self.message);
        Ok(())
    }

    fn write_plain(
        &mut self,
        parts: &Parts,
        author: Option<(&[u8], &[u8])>,
        out: &mut Vec<u8>,
    ) -> Result<(), DecodeError> {
        out.extend_from_slice(br#"{"type":""#);
        out.extend_from_slice(type_of(parts.type_code).ok_or(NOT_PLAIN)?.name().as_bytes());
        string(out, br#"","id":"#, parts.id)?;
        self.timestamp(Timestamp::from_millis(parts.millis).ok_or(NOT_PLAIN)?, out);
        match author {
            Some((name, _)) => out.extend_from_slice(name),
            None => write_name(parts.author, out)?,
        }
        string(out, br#","message":"#, parts.text)?;
        match author {
            Some((_, profile)) => out.extend_from_slice(profile),
            None => write_profile(parts.author, out)?,
        }
        write_fields(parts.other_fields, out)?;
        if let Some(offset) = parts.offset_ms {
            out.extend_from_slice(br#","offsetMs":"#);
            out.extend_from_slice(itoa::Buffer::new().format(offset).as_bytes());
        }
        if parts.flags.replaces {
            out.extend_from_slice(br#","replaces":true"#);
        }
        if parts.flags.recovered {
            out.extend_from_slice(br#","recovered":true"#);
        }
        out.push(b'}');
        Ok(())
    }

    fn timestamp(&mut self, timestamp: Timestamp, out: &mut Vec<u8>) {
        let minute = timestamp.millis() / 60_000;
        let (_, start) = match &mut self.minute {
            Some(known) if known.0 == minute => known,
            other => other.insert((minute, timestamp.to_string()[.."1970-01-01T00:00:".len()].into())),
        };
        out.extend_from_slice(br#","timestamp":""#);
        out.extend_from_slice(start.as_bytes());
        let millis = timestamp.millis() % 60_000;
        let digit = |unit: u64| b'0' + (millis / unit % 10) as u8;
        out.extend_from_slice(&[digit(10_000), digit(1000), b'.', digit(100), digit(10), digit(1), b'Z', b'"']);
    }
}

/// The JSON array that is open.
#[derive(Clone, Copy, PartialEq)]
enum List {
    None,
    Roles,
    Parts,
}

impl List {
    fn go_on_to(&mut self, next: Self, out: &mut Vec<u8>) {
        let open = std::mem::replace(self, next);
        if open != next && open != Self::None {
            out.push(b']');
        }
        match next {
            Self::None => {}
            _ if open == next => out.push(b','),
            Self::Roles => out.extend_from_slice(br#","roles":["#),
            Self::Parts => out.extend_from_slice(br#","parts":["#),
        }
    }
}

fn write_fields(fields: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let mut list = List::None;
    visit_fields(fields, |field| write_field(field, &mut list, out))?;
    list.go_on_to(List::None, out);
    Ok(())
}

fn write_field(field: Field, list: &mut List, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let in_list = match field {
        Field::Role(_) => List::Roles,
        Field::Part { .. } => List::Parts,
        _ => List::None,
    };
    list.go_on_to(in_list, out);
    match field {
        Field::Avatar(avatar) => url(out, br#","avatar":"#, &avatar)?,
        Field::Role(Role::Member) => out.extend_from_slice(br#""member""#),
        Field::Role(role) => write_json(out, &role),
        Field::Badge(Some(label), Some(image)) => {
            string(out, br#","badge":{"label":"#, label.as_bytes())?;
            url(out, br#","url":"#, &image)?;
            out.push(b'}');
        }
        Field::Part { text, url: None, emoji } => {
            string(out, br#"{"text":"#, text.as_bytes())?;
            if let Some(emoji) = emoji {
                url(out, br#","emoji":"#, &emoji)?;
            }
            out.push(b'}');
        }
        Field::Private => {}
        _ => return Err(NOT_PLAIN),
    }
    Ok(())
}

/// Whether it is sure to need no escapes. It never stops early, so that the compiler can take many bytes at once.
fn is_plain(text: &[u8]) -> bool {
    // 0xC2 and 0xE2 start the characters that `write_json` escapes beyond JSON's own.
    let is_special =
        |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (byte == 0x7F) | (byte | 0x20 == 0xE2);
    let has_special = |bytes: &[u8]| bytes.iter().fold(false, |found, byte| found | is_special(*byte));
    match text.last_chunk::<8>() {
        Some(last) => {
            !text.as_chunks::<8>().0.iter().fold(has_special(last), |found, chunk| found | has_special(chunk))
        }
        None => !has_special(text),
    }
}

#[inline]
fn string(out: &mut Vec<u8>, before: &[u8], text: &[u8]) -> Result<(), DecodeError> {
    out.extend_from_slice(before);
    if is_plain(text) {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    } else {
        write_json(out, &str::from_utf8(text).map_err(|_| NOT_PLAIN)?);
    }
    Ok(())
}

#[inline]
fn url(out: &mut Vec<u8>, before: &[u8], url: &Url) -> Result<(), DecodeError> {
    if !is_plain(url.middle.as_bytes()) {
        return Err(NOT_PLAIN);
    }
    out.extend_from_slice(before);
    out.push(b'"');
    url.pieces()?.iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
    out.push(b'"');
    Ok(())
}
