//! The texts that a search looks for.

use std::{cell::RefCell, sync::Arc};

use memchr::{memchr, memchr_iter, memmem::Finder, memrchr};

use super::{
    Error,
    fold::{fold, fold_into},
    probe::Probe,
};

/// A chat message has at most 200 characters.
const LONGEST: usize = 500;
const MOST: usize = 50;
/// With more phrases, folding everything is quicker than probing for each.
const MOST_PROBED: usize = 3;

thread_local! {
    static FOLDED: RefCell<Vec<u8>> = RefCell::default();
}

/// A text matches if it has any of them in it, once both are folded.
#[derive(Clone, Debug)]
pub struct Phrases(Arc<[Phrase]>);

#[derive(Debug)]
struct Phrase {
    folded: Finder<'static>,
    probe: Option<Probe>,
}

impl Phrases {
    /// `None` if there are none. Errors name the `parameter`.
    pub fn new<'a>(parameter: &str, texts: impl IntoIterator<Item = &'a str>) -> Result<Option<Self>, Error> {
        let mut phrases = Vec::new();
        for text in texts {
            if text.chars().count() > LONGEST {
                return Err(Error::invalid(format!("`{parameter}` can have at most {LONGEST} characters.")));
            }
            if phrases.len() == MOST {
                return Err(Error::invalid(format!("`{parameter}` can be given at most {MOST} times.")));
            }
            let folded = fold(text);
            phrases.push(Phrase { folded: Finder::new(&folded).into_owned(), probe: Probe::of(&folded) });
        }
        Ok((!phrases.is_empty()).then(|| Self(phrases.into())))
    }

    pub fn is_in(&self, text: &str) -> bool {
        FOLDED.with_borrow_mut(|folded| {
            fold_into(text.as_bytes(), folded);
            self.0.iter().any(|phrase| phrase.folded.find(folded).is_some())
        })
    }

    /// The places, in rising order, of the matching strings among those that each end in the byte `end`, which is not
    /// of UTF-8. They are searched all at once.
    pub fn places_in(&self, strings: &[u8], end: u8) -> Vec<usize> {
        let probes: Option<Vec<&Probe>> = self.0.iter().map(|phrase| phrase.probe.as_ref()).collect();
        let Some(probes) = probes.filter(|probes| probes.len() <= MOST_PROBED) else {
            return self.fold_and_find(strings, end);
        };
        let (starts, candidates) = gather(strings, end, &probes);
        let mut place = 0;
        let mut counted = 0;
        let place_of = |candidate: usize| {
            place += memchr_iter(end, &strings[counted..starts[candidate]]).count();
            counted = starts[candidate];
            place
        };
        self.fold_and_find(&candidates, end).into_iter().map(place_of).collect()
    }

    fn fold_and_find(&self, strings: &[u8], end: u8) -> Vec<usize> {
        FOLDED.with_borrow_mut(|folded| {
            fold_into(strings, folded);
            let mut places = Vec::new();
            for phrase in self.0.iter() {
                let mut place = 0;
                let mut rest = &folded[..];
                while let Some(found) = phrase.folded.find(rest) {
                    let (before, after) = rest.split_at(found);
                    let Some(len) = memchr(end, after) else { break };
                    place += memchr_iter(end, before).count();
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

/// Where the strings start that any probe hits, and a copy of those strings.
fn gather(strings: &[u8], end: u8, probes: &[&Probe]) -> (Vec<usize>, Vec<u8>) {
    let mut hits = Vec::new();
    for probe in probes {
        probe.find_all(strings, &mut hits);
    }
    hits.sort();
    let mut starts = Vec::new();
    let mut copy = Vec::new();
    let mut taken = 0;
    for hit in hits {
        if hit >= taken
            && let Some(len) = memchr(end, &strings[hit..])
        {
            let start = memrchr(end, &strings[..hit]).map_or(0, |before| before + 1);
            taken = hit + len + 1;
            starts.push(start);
            copy.extend_from_slice(&strings[start..taken]);
        }
    }
    (starts, copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_that_are_searched_at_once_match_as_each_does_alone() {
        let letters: Vec<char> = "aAáａ\u{301}sSßẞſk\u{212A}ｋ \u{3000}!！カか\u{3099}🎉".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |shortest, longest| -> String {
            (0..random.usize(shortest..=longest)).map(|_| letters[random.usize(..letters.len())]).collect()
        };
        let mut found = 0;
        for round in 0..400 {
            let strings: Vec<String> = (0..100).map(|_| text(0, 30)).collect();
            let column: Vec<u8> = strings.iter().flat_map(|string| string.bytes().chain([0xFF])).collect();
            let wanted: Vec<String> = (0..=round % 2).map(|_| text(3, 4)).collect();
            let phrases = Phrases::new("q", wanted.iter().map(String::as_str)).unwrap().unwrap();
            let expected: Vec<usize> = (0..strings.len()).filter(|place| phrases.is_in(&strings[*place])).collect();
            assert_eq!(phrases.places_in(&column, 0xFF), expected, "{wanted:?}");
            found += expected.len();
        }
        assert!(found > 500);
    }
}
