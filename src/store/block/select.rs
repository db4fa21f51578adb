//! Finds the rows of a block that a filter wants, from no more columns than it must. It agrees with
//! [`Filter::matches`].

use std::{cell::RefCell, ops::Range};

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use super::{
    columns::{Reader, Source},
    ids::{self, CHANNEL_BYTES},
    layout::{Column, END, author_id, kind},
};
use crate::{
    model::TypeSet,
    store::{Filter, StoreError, filter::AuthorPattern, record::type_of},
};

thread_local! {
    /// A search reads a column of hundreds of kilobytes from every block, and fresh memory for each is slow.
    static STRINGS: RefCell<Vec<u8>> = RefCell::default();
}

impl<S: Source> Reader<S> {
    /// In rising order.
    pub fn select(&self, within: Range<usize>, filter: &Filter) -> Result<Vec<usize>, StoreError> {
        let within = within.start..within.end.min(self.rows());
        let mut rows = match &filter.author {
            Some(author) => self.rows_by(author, within.clone())?,
            None if filter.text.is_some() => Vec::new(),
            None => within.clone().collect(),
        };
        if let Some(text) = filter.text.as_ref().filter(|_| filter.author.is_none() || !rows.is_empty()) {
            let mut found = self.find(Column::Texts, text, |_| true)?;
            found.retain(|row| within.contains(row) && (filter.author.is_none() || rows.binary_search(row).is_ok()));
            rows = found;
        }

        let looks_at_kinds = filter.types != TypeSet::ALL || filter.recovered.is_some() || filter.author.is_some();
        if looks_at_kinds && !rows.is_empty() {
            let kinds = self.codes(Column::Kinds, self.rows())?;
            rows.retain(|row| {
                let is_recovered = kinds[*row] & kind::RECOVERED != 0;
                type_of(kinds[*row] & kind::TYPE).is_some_and(|message_type| filter.admits_type(message_type))
                    && filter.recovered.is_none_or(|wanted| wanted == is_recovered)
            });
        }
        if filter.is_timed() && !rows.is_empty() {
            let times = self.times()?;
            rows.retain(|row| filter.admits_time(times[*row]));
        }
        Ok(rows)
    }

    fn rows_by(&self, author: &AuthorPattern, within: Range<usize>) -> Result<Vec<usize>, StoreError> {
        let mut wanted = self.authors_with_id(author.id.as_bytes())?;
        if let Some(name) = &author.name {
            wanted.extend(self.find(Column::AuthorNames, name, |name| author.is_name(name))?);
        }
        if wanted.is_empty() {
            return Ok(wanted);
        }
        wanted.sort_unstable();
        let places = self.author_places()?;
        Ok(within.filter(|row| wanted.binary_search(&(places[*row] as usize)).is_ok()).collect())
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

    /// The places of the strings that have the pattern in them, and that `accept` takes. The pattern runs over the
    /// whole column at once.
    fn find(&self, column: Column, pattern: &Regex, accept: impl Fn(&[u8]) -> bool) -> Result<Vec<usize>, StoreError> {
        STRINGS.with_borrow_mut(|strings| {
            self.bytes_into(column, strings)?;
            let mut places = Vec::new();
            let mut place = 0;
            let mut rest = &strings[..];
            while let Some(found) = pattern.find(rest) {
                let (before, after) = rest.split_at(found.start());
                let Some(end) = memchr(END, after).map(|end| before.len() + end) else { break };
                let start = memrchr(END, before).map_or(0, |end| end + 1);
                place += memchr_iter(END, before).count();
                if accept(&rest[start..end]) {
                    places.push(place);
                }
                place += 1;
                rest = &rest[end + 1..];
            }
            Ok(places)
        })
    }
}

fn places_where<T>(items: impl Iterator<Item = T>, is_wanted: impl Fn(T) -> bool) -> Vec<usize> {
    items.enumerate().filter_map(|(place, item)| is_wanted(item).then_some(place)).collect()
}
