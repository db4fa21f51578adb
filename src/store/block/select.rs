//! Finds the rows of a block that a filter wants, from no more columns than it must. It agrees with
//! [`Filter::matches`].

use std::{cell::RefCell, ops::Range};

use memchr::memchr_iter;

use super::{
    columns::{Reader, Source},
    ids::{self, CHANNEL_BYTES},
    layout::{Column, END, author_id, kind},
};
use crate::{
    model::{MessageType, Phrases, TypeSet},
    store::{
        Filter, StoreError,
        filter::AuthorPattern,
        record::{roles_in, type_of},
    },
};

thread_local! {
    /// A search reads a column of hundreds of kilobytes from every block, and fresh memory for each is slow.
    static STRINGS: RefCell<Vec<u8>> = RefCell::default();
}

impl<S: Source> Reader<S> {
    /// In rising order.
    pub fn select(&self, within: Range<usize>, filter: &Filter) -> Result<Vec<usize>, StoreError> {
        let within = within.start..within.end.min(self.rows());
        let mut rows = self.search(within.clone(), filter)?;

        let adds_gaps = filter.keeps_gaps && filter.is_search();
        let looks_at_kinds = filter.types != TypeSet::ALL || filter.recovered.is_some() || filter.author.is_some();
        if adds_gaps || looks_at_kinds && !rows.is_empty() {
            let kinds = self.codes(Column::Kinds, self.rows())?;
            let type_at = |row: usize| type_of(kinds[row] & kind::TYPE);
            if adds_gaps {
                rows.extend(within.filter(|row| type_at(*row) == Some(MessageType::Gap)));
                rows.sort();
                rows.dedup();
            }
            rows.retain(|row| {
                type_at(*row).is_some_and(|message_type| filter.admits_type(message_type))
                    && filter.admits_recovered(kinds[*row] & kind::RECOVERED != 0)
            });
        }
        if filter.is_timed() && !rows.is_empty() {
            let times = self.times()?;
            rows.retain(|row| filter.admits_time(times[*row]));
        }
        Ok(rows)
    }

    /// The rows that have the author, the text and the roles.
    fn search(&self, within: Range<usize>, filter: &Filter) -> Result<Vec<usize>, StoreError> {
        let mut authors = filter.author.as_deref().map(|author| self.authors_matching(author)).transpose()?;
        if authors.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let mut rows: Vec<usize> = match filter.texts.first() {
            Some(text) => self.find(Column::Texts, text)?.into_iter().filter(|row| within.contains(row)).collect(),
            None => within.collect(),
        };
        for text in filter.texts.iter().skip(1) {
            if !rows.is_empty() {
                let found = self.find(Column::Texts, text)?;
                rows.retain(|row| found.binary_search(row).is_ok());
            }
        }
        if rows.is_empty() {
            return Ok(rows);
        }
        if !filter.roles.is_empty() {
            let candidates = authors.unwrap_or_else(|| (0..self.authors()).collect());
            authors = Some(self.authors_with_roles(candidates, filter)?);
        }
        if let Some(authors) = authors {
            let mut is_wanted = vec![false; self.authors()];
            for place in authors {
                is_wanted[place] = true;
            }
            let places = self.author_places()?;
            rows.retain(|row| is_wanted[places[*row] as usize]);
        }
        Ok(rows)
    }

    /// Their places in the dictionary.
    fn authors_matching(&self, author: &AuthorPattern) -> Result<Vec<usize>, StoreError> {
        let mut wanted = self.authors_with_id(author.given.as_bytes())?;
        let Some(part_of_name) = &author.part_of_name else { return Ok(wanted) };
        let similar = self.find(Column::AuthorNames, part_of_name)?;
        if !similar.is_empty() {
            let names = self.strings(Column::AuthorNames, self.authors())?;
            let is_name = |place: &usize| str::from_utf8(names.get(*place)).is_ok_and(|name| author.is_name(name));
            wanted.extend(similar.into_iter().filter(|place| *place < self.authors()).filter(is_name));
        }
        Ok(wanted)
    }

    fn authors_with_roles(&self, candidates: Vec<usize>, filter: &Filter) -> Result<Vec<usize>, StoreError> {
        let profiles = self.blobs(Column::Profiles, Column::ProfileLengths, self.authors())?;
        let mut wanted = Vec::new();
        for place in candidates {
            if filter.admits_roles(roles_in(profiles.get(place))?) {
                wanted.push(place);
            }
        }
        Ok(wanted)
    }

    /// One person is in the dictionary once for each name, avatar and badge that they have had.
    fn authors_with_id(&self, id: &[u8]) -> Result<Vec<usize>, StoreError> {
        let (form, matches) = STRINGS.with_borrow_mut(|all| match ids::channel_bytes(id) {
            Some(channel) => self.bytes_into(Column::ChannelIds, all).map(|()| {
                (author_id::CHANNEL, places_where(all.as_chunks::<CHANNEL_BYTES>().0.iter(), |one| *one == channel))
            }),
            None => self
                .bytes_into(Column::OtherAuthorIds, all)
                .map(|()| (author_id::OTHER, places_where(all.split(|byte| *byte == END), |one| one == id))),
        })?;
        if matches.is_empty() {
            return Ok(matches);
        }
        let forms = self.codes(Column::AuthorIdForms, self.authors())?;
        let places: Vec<usize> = memchr_iter(form, &forms).collect();
        Ok(matches.into_iter().filter_map(|among_its_form| places.get(among_its_form).copied()).collect())
    }

    /// The places of the strings that have any of the phrases in them.
    fn find(&self, column: Column, phrases: &Phrases) -> Result<Vec<usize>, StoreError> {
        STRINGS.with_borrow_mut(|strings| {
            self.bytes_into(column, strings)?;
            Ok(phrases.places_in(strings, END))
        })
    }
}

fn places_where<T>(items: impl Iterator<Item = T>, is_wanted: impl Fn(T) -> bool) -> Vec<usize> {
    items.enumerate().filter_map(|(place, item)| is_wanted(item).then_some(place)).collect()
}
