//! From a block back to records. Decoding checks every reference, so that writing a record cannot fail.

use std::sync::OnceLock;

use super::{
    columns::{Reader, Source, Strings, malformed},
    ids::{self, CHANNEL_BYTES, MessageId},
    layout::{Column, ColumnSet, author_id, kind, unzigzag},
};
use crate::{
    model::MessageType,
    store::{
        StoreError,
        record::{Author, AuthorsJson, Flags, JsonWriter, Parts, type_of},
    },
};

/// A block with all its columns decompressed.
pub struct Block {
    names: Strings,
    author_ids: Vec<AuthorId>,
    other_author_ids: Strings,
    profiles: Strings,
    authors: Vec<u16>,
    texts: Strings,
    kinds: Vec<u8>,
    times: Vec<u64>,
    /// Each offset less its time.
    lags: Vec<u64>,
    id_times: Vec<u64>,
    /// A place in `servers`, or past their end one in `whole_ids`.
    id_places: Vec<u64>,
    servers: Vec<[u8; 8]>,
    whole_ids: Strings,
    other_fields: Strings,
    authors_json: OnceLock<AuthorsJson>,
}

#[derive(Clone, Copy)]
enum AuthorId {
    Absent,
    Channel([u8; 24]),
    /// Its place among the others.
    Other(u32),
}

impl<S: Source> Reader<S> {
    pub fn decode(&self) -> Result<Block, StoreError> {
        self.read_ahead(ColumnSet::ALL)?;
        let rows = self.rows();
        let names = self.strings(Column::AuthorNames, self.authors())?;
        let (author_ids, other_author_ids) = self.author_ids()?;
        let servers = self.bytes(Column::Servers)?.as_chunks().0.to_vec();
        let (id_places, whole_ids) = self.id_places(servers.len() as u64)?;
        Ok(Block {
            names,
            author_ids,
            other_author_ids,
            profiles: self.blobs(Column::Profiles, Column::ProfileLengths, self.authors())?,
            authors: self.author_places()?,
            texts: self.strings(Column::Texts, rows)?,
            kinds: self.codes(Column::Kinds, rows)?,
            times: self.times()?,
            lags: self.lags()?,
            id_times: self.numbers(Column::IdTimes, rows)?,
            id_places,
            servers,
            whole_ids,
            other_fields: self.blobs(Column::OtherFields, Column::OtherFieldLengths, rows)?,
            authors_json: OnceLock::new(),
        })
    }

    pub(super) fn times(&self) -> Result<Vec<u64>, StoreError> {
        self.running_sums(Column::Times, 0)
    }

    /// Each offset less its time.
    pub(super) fn lags(&self) -> Result<Vec<u64>, StoreError> {
        self.running_sums(Column::Offsets, 1)
    }

    fn running_sums(&self, column: Column, place_in_starts: usize) -> Result<Vec<u64>, StoreError> {
        let mut numbers = self.numbers(column, self.rows())?;
        let mut sum = u64::from_le_bytes(self.codes(Column::Starts, 16)?.as_chunks().0[place_in_starts]);
        for number in &mut numbers {
            sum = sum.wrapping_add(unzigzag(*number));
            *number = sum;
        }
        Ok(numbers)
    }

    /// Each message's place in the dictionary.
    pub(super) fn author_places(&self) -> Result<Vec<u16>, StoreError> {
        let mut places: Vec<u16> = self.numbers_as(Column::Authors, self.rows())?;
        let mut known = 0_u32;
        let mut is_sound = true;
        for place in &mut places {
            let back = u32::from(*place);
            is_sound &= back <= known;
            *place = known.wrapping_sub(back) as u16;
            known += u32::from(back == 0);
        }
        if is_sound && known as usize == self.authors() { Ok(places) } else { Err(malformed()) }
    }

    fn author_ids(&self) -> Result<(Vec<AuthorId>, Strings), StoreError> {
        let channel_ids = self.bytes(Column::ChannelIds)?;
        let mut channels = channel_ids.as_chunks::<CHANNEL_BYTES>().0.iter();
        let mut others = 0;
        let mut ids = Vec::with_capacity(self.authors());
        for form in self.codes(Column::AuthorIdForms, self.authors())? {
            ids.push(match form {
                author_id::ABSENT => AuthorId::Absent,
                author_id::CHANNEL => AuthorId::Channel(ids::channel_text(channels.next().ok_or_else(malformed)?)),
                author_id::OTHER => AuthorId::Other(others),
                _ => return Err(malformed()),
            });
            others += u32::from(form == author_id::OTHER);
        }
        Ok((ids, self.strings(Column::OtherAuthorIds, others as usize)?))
    }

    fn id_places(&self, servers: u64) -> Result<(Vec<u64>, Strings), StoreError> {
        let mut places = self.numbers(Column::IdServers, self.rows())?;
        let mut whole = 0;
        for place in &mut places {
            if *place > servers {
                return Err(malformed());
            }
            let is_whole = *place == 0;
            *place = if is_whole { servers + whole } else { *place - 1 };
            whole += u64::from(is_whole);
        }
        Ok((places, self.strings(Column::WholeIds, whole as usize)?))
    }
}

impl Block {
    pub fn rows(&self) -> usize {
        self.kinds.len()
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        let strings =
            [&self.names, &self.other_author_ids, &self.profiles, &self.texts, &self.whole_ids, &self.other_fields];
        let authors = size_of_val(&*self.author_ids) + AuthorsJson::size_for(self.author_ids.len());
        strings.map(Strings::size).iter().sum::<usize>() + authors + 35 * self.rows()
    }

    /// The rows of all but the chat of authors whose id is not wanted. It asks once for each author.
    pub fn events_and_chat_of(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<usize> {
        let wanted: Vec<_> =
            (0..self.author_ids.len()).map(|place| self.author(place).id.is_none_or(&is_wanted)).collect();
        let is_chat = |row: usize| type_of(self.kinds[row] & kind::TYPE) == Some(MessageType::Chat);
        (0..self.rows()).filter(|row| !is_chat(*row) || wanted[self.authors[*row] as usize]).collect()
    }

    /// Appends a row as the record that it was made from.
    pub fn write_record(&self, row: usize, out: &mut Vec<u8>) {
        self.with_parts(row, |parts| parts.write(out));
    }

    /// Appends a row as the JSON of its message.
    pub fn write_json(&self, row: usize, writer: &mut JsonWriter, out: &mut Vec<u8>) -> Result<(), StoreError> {
        let all_authors = (0..self.author_ids.len()).map(|place| self.author(place));
        let authors = self.authors_json.get_or_init(|| AuthorsJson::of(all_authors));
        self.with_parts(row, |parts| writer.write_parts(parts, authors.get(self.authors[row].into()), out))
    }

    fn with_parts<T>(&self, row: usize, read: impl FnOnce(&Parts) -> T) -> T {
        let millis = self.times[row];
        let id_place = self.id_places[row] as usize;
        let joined_id = self.servers.get(id_place).map(|server| {
            let micros = millis.wrapping_mul(1000).wrapping_sub(unzigzag(self.id_times[row]));
            MessageId { micros, server: *server }.text()
        });
        let has = |bit: u8| self.kinds[row] & bit != 0;
        let parts = Parts {
            type_code: self.kinds[row] & kind::TYPE,
            millis,
            id: match &joined_id {
                Some(id) => id,
                None => self.whole_ids.get(id_place - self.servers.len()),
            },
            text: self.texts.get(row),
            author: self.author(self.authors[row] as usize),
            other_fields: self.other_fields.get(row),
            offset_ms: has(kind::HAS_OFFSET).then(|| millis.wrapping_add(self.lags[row])),
            flags: Flags { replaces: has(kind::REPLACES), recovered: has(kind::RECOVERED) },
        };
        read(&parts)
    }

    fn author(&self, place: usize) -> Author<'_> {
        let id = match &self.author_ids[place] {
            AuthorId::Absent => None,
            AuthorId::Channel(id) => Some(&id[..]),
            AuthorId::Other(place) => Some(self.other_author_ids.get(*place as usize)),
        };
        Author { name: self.names.get(place), id, profile: self.profiles.get(place) }
    }
}
