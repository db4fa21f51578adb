//! The texts that a search looks for.

use std::{cell::RefCell, sync::Arc};

use memchr::memmem::Finder;

use super::{Error, fold, fold_into};

/// A chat message has at most 200 characters.
const LONGEST: usize = 500;
const MOST: usize = 50;

thread_local! {
    static FOLDED: RefCell<Vec<u8>> = RefCell::default();
}

/// A text matches if it has any of them in it, once both are folded.
#[derive(Clone, Debug)]
pub struct Phrases(Arc<[Finder<'static>]>);

impl Phrases {
    /// `None` if there are none. Errors name the `parameter`.
    pub fn new<'a>(parameter: &str, phrases: impl IntoIterator<Item = &'a str>) -> Result<Option<Self>, Error> {
        let mut finders = Vec::new();
        for phrase in phrases {
            if phrase.chars().count() > LONGEST {
                return Err(Error::invalid(format!("`{parameter}` can have at most {LONGEST} characters.")));
            }
            if finders.len() == MOST {
                return Err(Error::invalid(format!("`{parameter}` can be given at most {MOST} times.")));
            }
            finders.push(Finder::new(&fold(phrase)).into_owned());
        }
        Ok((!finders.is_empty()).then(|| Self(finders.into())))
    }

    pub fn is_in(&self, text: &str) -> bool {
        FOLDED.with_borrow_mut(|folded| {
            fold_into(text.as_bytes(), folded);
            self.0.iter().any(|finder| finder.find(folded).is_some())
        })
    }

    /// The places, in rising order, of the matching strings among those that each end in the byte `end`, which is not
    /// of UTF-8. They are searched all at once.
    pub fn places_in(&self, strings: &[u8], end: u8) -> Vec<usize> {
        FOLDED.with_borrow_mut(|folded| {
            fold_into(strings, folded);
            let mut places = Vec::new();
            for finder in self.0.iter() {
                let mut place = 0;
                let mut rest = &folded[..];
                while let Some(found) = finder.find(rest) {
                    let (before, after) = rest.split_at(found);
                    let Some(len) = memchr::memchr(end, after) else { break };
                    place += memchr::memchr_iter(end, before).count();
                    places.push(place);
                    place += 1;
                    rest = &after[len + 1..];
                }
                places.sort();
                places.dedup();
            }
            places
        })
    }
}
