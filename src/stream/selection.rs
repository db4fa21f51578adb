//! Which messages a viewer wants.

use std::sync::Arc;

use crate::{
    model::{Message, TypeSet},
    store::{Filter, Record, StoreError},
};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub(super) types: TypeSet,
    /// Only if it looks at more than types. Such a viewer shares no frames with others.
    pub(super) search: Option<Arc<Filter>>,
}

impl From<Filter> for Selection {
    fn from(filter: Filter) -> Self {
        Self { types: filter.types, search: filter.is_search().then(|| Arc::new(filter.keeping_gaps())) }
    }
}

impl Selection {
    pub(super) fn takes_all(&self) -> bool {
        self.types == TypeSet::ALL && self.search.is_none()
    }

    pub(super) fn takes(&self, record: &Record) -> Result<bool, StoreError> {
        self.search.as_ref().map_or(Ok(self.types.contains(record.r#type)), |search| search.matches(record))
    }

    /// The message is asked for only by a search.
    pub(super) fn finds<'a>(&self, message: impl FnOnce() -> &'a Message) -> bool {
        self.search.as_ref().is_none_or(|search| search.matches_message(message()))
    }
}
