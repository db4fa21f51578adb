//! Which messages a viewer wants.

use std::sync::Arc;

use crate::{
    model::{Message, MessageType, TypeSet},
    store::{Filter, Record, StoreError},
};

pub(super) const REMOVALS: [MessageType; 2] = [MessageType::Delete, MessageType::Ban];

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub(super) types: TypeSet,
    /// Only if it looks at more than types. Such a viewer shares no frames with others.
    search: Option<Arc<Filter>>,
    pub(super) keeps_removals: bool,
}

impl From<Filter> for Selection {
    fn from(filter: Filter) -> Self {
        Self {
            types: filter.types,
            search: filter.is_search().then(|| Arc::new(filter.keeping_gaps())),
            keeps_removals: false,
        }
    }
}

impl Selection {
    /// Whoever shows a message must hear of its removal, which has neither its text nor its author.
    pub fn keeping_removals(self) -> Self {
        Self { types: REMOVALS.into_iter().fold(self.types, TypeSet::with), keeps_removals: true, ..self }
    }

    /// Whether one that it takes counts toward a backfill. Kept removals do not, or a clean-up would use all of it.
    pub(super) fn counts(&self, message_type: MessageType) -> bool {
        self.types.counts(message_type) && !self.keeps(message_type)
    }

    /// Whether it looks at the author or the text of each message.
    pub fn is_search(&self) -> bool {
        self.search.is_some()
    }

    /// `None` if no one filter takes the same messages.
    pub(super) fn to_filter(&self) -> Option<Filter> {
        let mut filter = match &self.search {
            Some(_) if self.keeps_removals => return None,
            Some(search) => Filter::clone(search),
            None => Filter::default(),
        };
        filter.types = self.types;
        Some(filter)
    }

    pub(super) fn takes_all(&self) -> bool {
        self.types == TypeSet::ALL && self.search.is_none()
    }

    pub(super) fn takes(&self, record: &Record) -> Result<bool, StoreError> {
        let search = self.search_for(record.r#type);
        search.map_or(Ok(self.types.contains(record.r#type)), |search| search.matches(record))
    }

    /// Only a search asks for the message.
    pub(super) fn takes_message<'a>(&self, message_type: MessageType, message: impl FnOnce() -> &'a Message) -> bool {
        let search = self.search_for(message_type);
        self.types.contains(message_type) && search.is_none_or(|search| search.matches_message(message()))
    }

    fn search_for(&self, message_type: MessageType) -> Option<&Filter> {
        self.search.as_deref().filter(|_| !self.keeps(message_type))
    }

    fn keeps(&self, message_type: MessageType) -> bool {
        self.keeps_removals && REMOVALS.contains(&message_type)
    }
}
