//! Some rows of a block, for counting. Each method reads only the columns that it needs, and no message is built.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::{
    columns::{Reader, Source, Strings, malformed},
    ids::{self, CHANNEL_BYTES},
    layout::{Column, ColumnSet, author_id, kind},
    tallies,
};
use crate::{
    model::{Cursor, MessageType, Tally},
    store::{Filter, StoreError, record::type_of},
};

/// Tells people apart: a hash of the id, or else of the name. With 96 bits, the odds that any two of a billion people
/// share one are under one in a hundred billion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AuthorKey([u32; 3]);

impl AuthorKey {
    pub fn of_name(name: &[u8]) -> Self {
        Self::of(author_id::ABSENT, name)
    }

    #[inline]
    fn of(form: u8, bytes: &[u8]) -> Self {
        let hash = xxh3_128_with_seed(bytes, form.into());
        Self([hash as u32, (hash >> 32) as u32, (hash >> 64) as u32])
    }

    /// Each is evenly spread.
    pub fn words(self) -> [u32; 3] {
        self.0
    }
}

/// An entry of a block's dictionary. One person has one for each name, avatar and badge that they have had.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// `None` with neither an id nor a name.
    pub key: Option<AuthorKey>,
    form: u8,
}

impl Identity {
    pub fn has_id(self) -> bool {
        self.form != author_id::ABSENT
    }
}

/// A block's authors as they are spelled, in the order of their first messages.
pub struct Spellings {
    pub identities: Vec<Identity>,
    names: Strings,
    channel_ids: Vec<u8>,
    other_ids: Strings,
}

impl Spellings {
    pub fn name(&self, place: usize) -> &[u8] {
        self.names.get(place)
    }

    pub fn id(&self, place: usize) -> Option<String> {
        let form = self.identities[place].form;
        let among_its_form = count_of_form(&self.identities[..place], form);
        let text = |id: &[u8]| String::from_utf8_lossy(id).into_owned();
        match form {
            author_id::CHANNEL => Some(text(&ids::channel_text(self.channel_ids.as_chunks().0.get(among_its_form)?))),
            author_id::OTHER => Some(text(self.other_ids.get(among_its_form))),
            _ => None,
        }
    }
}

fn count_of_form(identities: &[Identity], form: u8) -> usize {
    identities.iter().filter(|identity| identity.form == form).count()
}

pub struct Selection<'a> {
    reader: Reader<&'a dyn Source>,
    first: Cursor,
    rows: Vec<usize>,
    /// Of every row, if any is selected.
    kinds: Vec<u8>,
}

impl Source for &dyn Source {
    fn read(&self, range: Range<usize>, out: &mut Vec<u8>) -> Result<(), StoreError> {
        (**self).read(range, out)
    }

    fn read_ahead(&self, ranges: &[Range<usize>], columns: ColumnSet) -> Result<(), StoreError> {
        (**self).read_ahead(ranges, columns)
    }
}

impl<'a> Selection<'a> {
    /// The rows `within` that the filter wants, of a block whose first row has the cursor `first`.
    pub fn new(
        block: &'a dyn Source,
        first: Cursor,
        within: Range<usize>,
        filter: &Filter,
    ) -> Result<Self, StoreError> {
        let reader = Reader::open(block)?;
        let rows = reader.select(within, filter)?;
        let kinds = if rows.is_empty() { Vec::new() } else { reader.codes(Column::Kinds, reader.rows())? };
        Ok(Self { reader, first, rows, kinds })
    }

    /// In rising order.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    pub fn cursor(&self, row: usize) -> Cursor {
        self.first + row as u64
    }

    #[inline]
    pub fn message_type(&self, row: usize) -> MessageType {
        type_of(self.kinds[row] & kind::TYPE).unwrap_or(MessageType::Unknown)
    }

    /// Of the type `chat`, and replacing nothing, as nearly all are.
    #[inline]
    pub fn is_plain_chat(&self, row: usize) -> bool {
        self.kinds[row] & (kind::TYPE | kind::REPLACES) == 0
    }

    #[inline]
    pub fn replaces(&self, row: usize) -> bool {
        self.kinds[row] & kind::REPLACES != 0
    }

    /// The timestamp of every row of the block, in milliseconds.
    pub fn times(&self) -> Result<Vec<u64>, StoreError> {
        self.reader.times()
    }

    /// The `offsetMs` of every row of the block, from its `times`.
    pub fn offsets(&self, times: &[u64]) -> Result<Vec<Option<u64>>, StoreError> {
        let lags = self.reader.lags()?;
        let offset = |row: usize| (self.kinds[row] & kind::HAS_OFFSET != 0).then(|| times[row].wrapping_add(lags[row]));
        Ok((0..self.kinds.len()).map(offset).collect())
    }

    /// Of the selected payments and erased messages, in rising order.
    pub fn tallies(&self) -> Result<Vec<(usize, Tally)>, StoreError> {
        let mut tallies = tallies::read(&self.reader.bytes(Column::Tallies)?)?;
        tallies.retain(|(row, _)| self.rows.binary_search(row).is_ok());
        Ok(tallies)
    }

    /// For every row of the block, its author's place among the `identities`.
    pub fn author_places(&self) -> Result<Vec<u16>, StoreError> {
        self.reader.author_places()
    }

    /// Of the whole block.
    pub fn identities(&self) -> Result<Vec<Identity>, StoreError> {
        self.reader.read_ahead(ColumnSet::of(&[Column::ChannelIds, Column::AuthorIdForms, Column::Authors]))?;
        let forms = self.reader.codes(Column::AuthorIdForms, self.reader.authors())?;
        let channel_ids = self.reader.bytes(Column::ChannelIds)?;
        let mut channels = channel_ids.as_chunks::<CHANNEL_BYTES>().0.iter();
        let others = forms.iter().filter(|form| **form == author_id::OTHER).count();
        let other_ids = self.reader.strings(Column::OtherAuthorIds, others)?;
        let mut other_keys = (0..others).map(|place| AuthorKey::of(author_id::OTHER, other_ids.get(place)));
        let names = forms.contains(&author_id::ABSENT).then(|| self.names()).transpose()?;

        let mut identities = Vec::with_capacity(forms.len());
        for (place, form) in forms.into_iter().enumerate() {
            let key = match (form, &names) {
                (author_id::CHANNEL, _) => Some(AuthorKey::of(form, channels.next().ok_or_else(malformed)?)),
                (author_id::OTHER, _) => other_keys.next(),
                (author_id::ABSENT, Some(names)) => {
                    Some(names.get(place)).filter(|name| !name.is_empty()).map(AuthorKey::of_name)
                }
                _ => return Err(malformed()),
            };
            identities.push(Identity { key, form });
        }
        Ok(identities)
    }

    /// Of the whole block.
    pub fn spellings(&self) -> Result<Spellings, StoreError> {
        let identities = self.identities()?;
        let other_ids = self.reader.strings(Column::OtherAuthorIds, count_of_form(&identities, author_id::OTHER))?;
        Ok(Spellings {
            identities,
            names: self.names()?,
            channel_ids: self.reader.bytes(Column::ChannelIds)?,
            other_ids,
        })
    }

    fn names(&self) -> Result<Strings, StoreError> {
        self.reader.strings(Column::AuthorNames, self.reader.authors())
    }
}
