//! One row of the table of routes.

use http::Method;

use super::{
    endpoint::Endpoint,
    guard::{Access, Policy},
    request::Request,
};
use crate::access::Class;

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub(super) policy: Policy,
    /// Stricter policies for some requests. The first that applies is taken.
    pub(super) exceptions: &'static [(When, Policy)],
    pub(super) endpoint: Endpoint,
    pub(super) docs: Docs,
}

#[derive(Clone, Copy)]
pub enum When {
    /// There is no `videoId`.
    AllRooms,
    /// There is a `channel`. Its stored rooms include unlisted videos, whose ids are their only secret.
    ByChannel,
    /// There is a filter on texts or authors, or any filter beside an `order`.
    Searching,
    /// There is `all=true`.
    AllChats,
}

/// What the OpenAPI description says of a route, beyond what its policy and its handler's types tell.
pub struct Docs {
    pub tag: &'static str,
    pub id: &'static str,
    pub summary: &'static str,
    /// Of the answer to a request that succeeds.
    pub success: &'static str,
    /// Those that the handler itself can answer with.
    pub other_statuses: &'static [u16],
}

impl Route {
    /// hyper leaves out the body of an answer to HEAD, which a stream cannot do without.
    pub(super) fn takes(&self, method: &Method) -> bool {
        self.method == method || (method == Method::HEAD && self.method == Method::GET && !self.is_stream())
    }

    pub(super) fn policy_for(&self, request: &Request) -> Policy {
        let exception = self.exceptions.iter().find(|(when, _)| when.applies_to(request));
        exception.map_or(self.policy, |(_, policy)| *policy)
    }

    pub(super) fn is_stream(&self) -> bool {
        self.policy.class == Some(Class::Stream)
    }

    /// A stream hides private rooms itself, as it may have to later.
    pub(super) fn needs_rooms_guarded(&self) -> bool {
        self.policy.access == Access::Room && !self.is_stream()
    }

    pub(super) fn is_api(&self) -> bool {
        self.path.starts_with("/v1/")
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter(|segment| !segment.is_empty())
    }
}

impl When {
    fn applies_to(self, request: &Request) -> bool {
        match self {
            Self::AllRooms => request.param("videoId").is_none(),
            Self::ByChannel => request.param("channel").is_some(),
            Self::AllChats => request.param("all").is_some_and(|all| all != "false"),
            Self::Searching => {
                let has_any = |names: &[&str]| names.iter().any(|name| request.param(name).is_some());
                has_any(&["q", "has", "author", "authorHas", "roles"])
                    || request.param("order").is_some() && has_any(&["types", "since", "until"])
            }
        }
    }
}
