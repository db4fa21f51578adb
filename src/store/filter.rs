//! Which messages a page, a search, an export, a stream or an output wants.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use super::{Minute, Record, StoreError};
use crate::model::{ChannelId, Error, Message, MessageType, Phrases, RoleSet, Timestamp, TypeSet};

const MOST_REQUIRED_TEXTS: usize = 10;

/// A message must meet every condition. Clones share what is large.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub types: TypeSet,
    /// Its author has any of these. An empty set asks for none.
    pub roles: RoleSet,
    /// From this time on, and before that one.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only the messages that are marked `recovered`, or only the others.
    pub recovered: Option<bool>,
    /// A `gap` passes whatever the author, text and roles, since what was missed may have matched.
    pub keeps_gaps: bool,
    pub(super) author: Option<Arc<AuthorPattern>>,
    /// Its text matches each of these.
    pub(super) texts: Vec<Phrases>,
}

#[derive(Debug)]
pub(super) struct AuthorPattern {
    /// An id, or a name.
    pub given: String,
    /// Finds the names that are worth comparing. `None` for a channel id, which nobody can pass for by taking it as
    /// their name.
    pub part_of_name: Option<Phrases>,
    /// Whether any name will do that has that part.
    is_part: bool,
}

impl AuthorPattern {
    fn new(given: &str) -> Result<Arc<Self>, Error> {
        let name = ChannelId::exact(given).is_none().then(|| given.trim_start_matches('@'));
        Ok(Arc::new(Self { given: given.to_owned(), part_of_name: Phrases::new("author", name)?, is_part: false }))
    }

    /// Only case and the `@` are ignored: `@jose` and `@josé` are two people.
    pub fn is_name(&self, name: &str) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = char> {
            name.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ς' { 'σ' } else { letter })
        }
        if self.is_part {
            return self.part_of_name.as_ref().is_some_and(|part| part.is_in(name));
        }
        let name = name.strip_prefix('@').unwrap_or(name);
        self.part_of_name.is_some() && letters(name).eq(letters(self.given.trim_start_matches('@')))
    }
}

/// What is at hand of any message, stored or not.
struct Head<'a> {
    r#type: MessageType,
    timestamp: Timestamp,
    text: &'a str,
    author: &'a str,
    author_id: Option<&'a str>,
}

impl Filter {
    /// `author` is a channel id, or a name with or without its `@`. A message must hold any one of the `texts`.
    pub fn new<'a>(author: Option<&str>, texts: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        Ok(Self {
            author: author.map(str::trim).map(AuthorPattern::new).transpose()?,
            texts: Phrases::new("q", texts)?.into_iter().collect(),
            ..Self::default()
        })
    }

    /// A message must also hold each of these.
    pub fn require_texts(&mut self, texts: &[String]) -> Result<(), Error> {
        if texts.len() > MOST_REQUIRED_TEXTS {
            return Err(Error::invalid(format!(
                "A search can ask for at most {MOST_REQUIRED_TEXTS} words with `has`."
            )));
        }
        for text in texts {
            self.texts.extend(Phrases::new("has", [text.as_str()])?);
        }
        Ok(())
    }

    /// Its author's name must hold this, with or without an `@` before it.
    pub fn require_in_name(&mut self, part: &str) -> Result<(), Error> {
        if self.author.is_some() {
            return Err(Error::invalid("Give `author` or `authorHas`, not both."));
        }
        let given = part.trim().to_owned();
        let part_of_name =
            Phrases::new("authorHas", [given.strip_prefix('@').filter(|it| !it.is_empty()).unwrap_or(&given)])?;
        self.author = Some(Arc::new(AuthorPattern { given, part_of_name, is_part: true }));
        Ok(())
    }

    pub fn keeping_gaps(self) -> Self {
        Self { keeps_gaps: true, ..self }
    }

    /// Whether it looks at a message's author, roles or text.
    pub fn is_search(&self) -> bool {
        self.author.is_some() || !self.texts.is_empty() || !self.roles.is_empty()
    }

    pub fn is_by_author(&self) -> bool {
        self.author.is_some()
    }

    pub fn is_timed(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub fn takes_all(&self) -> bool {
        self.types == TypeSet::ALL && self.recovered.is_none() && !self.is_search() && !self.is_timed()
    }

    pub fn matches(&self, record: &Record) -> Result<bool, StoreError> {
        let Record { r#type, timestamp, text, author, author_id, .. } = *record;
        let roles = if self.roles.is_empty() { RoleSet::default() } else { record.roles()? };
        Ok(self.admits(&Head { r#type, timestamp, text, author, author_id }, roles)
            && (self.recovered.is_none() || self.admits_recovered(record.flags()?.recovered)))
    }

    pub fn matches_message(&self, message: &Message) -> bool {
        let head = Head {
            r#type: message.r#type,
            timestamp: message.timestamp,
            text: &message.message,
            author: &message.author,
            author_id: message.author_id.as_deref(),
        };
        self.admits_recovered(message.recovered) && self.admits(&head, message.roles.iter().copied().collect())
    }

    fn admits(&self, head: &Head, roles: RoleSet) -> bool {
        let is_by = |author: &AuthorPattern| head.author_id == Some(&author.given) || author.is_name(head.author);
        let is_found = || {
            self.admits_roles(roles)
                && self.author.as_deref().is_none_or(is_by)
                && self.texts.iter().all(|text| text.is_in(head.text))
        };
        self.admits_type(head.r#type)
            && self.admits_time(head.timestamp.millis())
            && (self.keeps_gaps && head.r#type == MessageType::Gap || is_found())
    }

    /// A gap is by nobody.
    pub(super) fn admits_type(&self, message_type: MessageType) -> bool {
        let is_hidden_gap = message_type == MessageType::Gap && self.author.is_some() && !self.keeps_gaps;
        self.types.contains(message_type) && !is_hidden_gap
    }

    pub(super) fn admits_roles(&self, roles: RoleSet) -> bool {
        self.roles.is_empty() || self.roles.overlaps(roles)
    }

    pub(super) fn admits_recovered(&self, is_recovered: bool) -> bool {
        self.recovered.is_none_or(|wanted| wanted == is_recovered)
    }

    pub(super) fn admits_time(&self, millis: u64) -> bool {
        self.since.is_none_or(|since| millis >= since.millis())
            && self.until.is_none_or(|until| millis < until.millis())
    }

    pub fn minutes(&self) -> RangeInclusive<u64> {
        let first = self.since.map_or(0, Minute::of);
        let last = self.until.map_or(u64::MAX, |until| Minute::of(until.before(Duration::from_millis(1))));
        first..=last.max(first)
    }
}
