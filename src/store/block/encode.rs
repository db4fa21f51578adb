//! From records to a block.

use foldhash::HashMap;

use super::{
    columns::Writer,
    ids::{self, MessageId},
    layout::{Column, END, author_id, kind, zigzag},
    tallies,
};
use crate::store::{
    Record, StoreError,
    record::{Author, Parts},
};

/// zstd's levels for what has words in it, and for what is mostly random.
const TEXT_LEVEL: i32 = 6;
const QUICK_LEVEL: i32 = 1;

/// Encodes records, in their order.
pub fn encode<'a>(records: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<u8>, StoreError> {
    let mut columns = Columns::default();
    for record in records {
        columns.add(&Record::read(record)?.parts()?);
    }
    columns.compress()
}

#[derive(Default)]
struct Columns<'a> {
    dictionary: Dictionary<'a>,
    authors: Vec<u64>,
    texts: Vec<u8>,
    kinds: Vec<u8>,
    times: Vec<u64>,
    offsets: Vec<u64>,
    id_times: Vec<u64>,
    id_servers: Vec<u64>,
    servers: Vec<u8>,
    whole_ids: Vec<u8>,
    other_field_lengths: Vec<u64>,
    other_fields: Vec<u8>,
    tallies: Vec<u8>,
    server_places: HashMap<[u8; 8], u64>,
    starts: [u64; 2],
    last_time: u64,
    last_lag: u64,
}

#[derive(Default)]
struct Dictionary<'a> {
    places: HashMap<Author<'a>, u64>,
    names: Vec<u8>,
    id_forms: Vec<u8>,
    channel_ids: Vec<u8>,
    other_ids: Vec<u8>,
    profile_lengths: Vec<u64>,
    profiles: Vec<u8>,
}

fn push_string(column: &mut Vec<u8>, string: &[u8]) {
    column.extend_from_slice(string);
    column.push(END);
}

impl<'a> Dictionary<'a> {
    /// 0 for an author who is new to the block, or else how many authors ago they were.
    fn refer_to(&mut self, author: Author<'a>) -> u64 {
        let known = self.places.len() as u64;
        let place = *self.places.entry(author).or_insert(known);
        if place == known {
            self.add(author);
        }
        known - place
    }

    fn add(&mut self, author: Author) {
        push_string(&mut self.names, author.name);
        match author.id.map(|id| ids::channel_bytes(id).ok_or(id)) {
            None => self.id_forms.push(author_id::ABSENT),
            Some(Ok(channel)) => {
                self.id_forms.push(author_id::CHANNEL);
                self.channel_ids.extend_from_slice(&channel);
            }
            Some(Err(other)) => {
                self.id_forms.push(author_id::OTHER);
                push_string(&mut self.other_ids, other);
            }
        }
        self.profile_lengths.push(author.profile.len() as u64);
        self.profiles.extend_from_slice(author.profile);
    }
}

impl<'a> Columns<'a> {
    fn add(&mut self, parts: &Parts<'a>) {
        if self.authors.is_empty() {
            self.last_time = parts.millis;
            self.last_lag = parts.offset_ms.map_or(0, |offset| offset.wrapping_sub(parts.millis));
            self.starts = [self.last_time, self.last_lag];
        }
        tallies::push(&mut self.tallies, self.authors.len(), parts);
        self.authors.push(self.dictionary.refer_to(parts.author));
        push_string(&mut self.texts, parts.text);

        let bit = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
        self.kinds.push(
            parts.type_code
                | bit(parts.offset_ms.is_some(), kind::HAS_OFFSET)
                | bit(parts.flags.replaces, kind::REPLACES)
                | bit(parts.flags.recovered, kind::RECOVERED),
        );

        self.times.push(zigzag(parts.millis.wrapping_sub(self.last_time)));
        self.last_time = parts.millis;
        let lag = parts.offset_ms.map_or(self.last_lag, |offset| offset.wrapping_sub(parts.millis));
        self.offsets.push(zigzag(lag.wrapping_sub(self.last_lag)));
        self.last_lag = lag;

        self.add_id(parts);
        self.other_field_lengths.push(parts.other_fields.len() as u64);
        self.other_fields.extend_from_slice(parts.other_fields);
    }

    fn add_id(&mut self, parts: &Parts) {
        let Some(id) = MessageId::parse(parts.id) else {
            self.id_times.push(0);
            self.id_servers.push(0);
            push_string(&mut self.whole_ids, parts.id);
            return;
        };
        let next_place = self.server_places.len() as u64;
        let place = *self.server_places.entry(id.server).or_insert(next_place);
        if place == next_place {
            self.servers.extend_from_slice(&id.server);
        }
        self.id_times.push(zigzag((parts.millis * 1000).wrapping_sub(id.micros)));
        self.id_servers.push(place + 1);
    }

    fn compress(self) -> Result<Vec<u8>, StoreError> {
        let dictionary = &self.dictionary;
        let mut block = Writer::new(self.kinds.len(), dictionary.places.len())?;
        // Every read takes a block's first piece, and most take only a few columns. So those that are small come first,
        // and those that are read together stand together.
        block.bytes(Column::Kinds, &self.kinds, QUICK_LEVEL)?;
        block.bytes(Column::Tallies, &self.tallies, QUICK_LEVEL)?;
        block.bytes(Column::AuthorIdForms, &dictionary.id_forms, QUICK_LEVEL)?;
        block.bytes(Column::OtherAuthorIds, &dictionary.other_ids, QUICK_LEVEL)?;
        block.bytes(Column::ChannelIds, &dictionary.channel_ids, QUICK_LEVEL)?;
        block.numbers(Column::Authors, &self.authors)?;
        block.bytes(Column::AuthorNames, &dictionary.names, QUICK_LEVEL)?;
        block.numbers(Column::ProfileLengths, &dictionary.profile_lengths)?;
        block.bytes(Column::Profiles, &dictionary.profiles, QUICK_LEVEL)?;
        block.bytes(Column::Texts, &self.texts, TEXT_LEVEL)?;
        block.bytes(Column::Starts, self.starts.map(u64::to_le_bytes).as_flattened(), QUICK_LEVEL)?;
        block.numbers(Column::Times, &self.times)?;
        block.numbers(Column::Offsets, &self.offsets)?;
        block.numbers(Column::IdTimes, &self.id_times)?;
        block.numbers(Column::IdServers, &self.id_servers)?;
        block.bytes(Column::Servers, &self.servers, QUICK_LEVEL)?;
        block.bytes(Column::WholeIds, &self.whole_ids, QUICK_LEVEL)?;
        block.numbers(Column::OtherFieldLengths, &self.other_field_lengths)?;
        block.bytes(Column::OtherFields, &self.other_fields, TEXT_LEVEL)?;
        Ok(block.finish())
    }
}
