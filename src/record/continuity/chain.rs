//! The chain of tokens through a live chat, and what is known about it.

use super::moment::Moment;
use crate::youtube::Next;

pub enum Chain {
    Intact {
        token: String,
        /// When the request that gave the token was sent.
        issued: Moment,
        /// Answers in a row that said that the chat is over.
        ends: u32,
    },
    Broken {
        cause: Cause,
        since: Moment,
        /// The anchor is passed over for this round.
        skips_anchor: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A restart, an outage, a pause or a late poll.
    Interrupted,
    /// These three came while the chain was intact, so if the chat is over, nothing was missed.
    AskedToReload,
    Refused,
    SaidOver,
}

impl Chain {
    pub fn broken(cause: Cause, since: Moment) -> Self {
        Self::Broken { cause, since, skips_anchor: cause != Cause::Interrupted }
    }

    /// The chain that an answer to a request of `sent` begins, if it begins one.
    pub fn of(next: &Next, sent: Moment) -> Option<Self> {
        next.token().map(|token| Self::Intact { token, issued: sent, ends: 0 })
    }

    pub fn token(&self) -> Option<&str> {
        if let Self::Intact { token, .. } = self { Some(token) } else { None }
    }

    pub fn issued(&self) -> Option<Moment> {
        if let Self::Intact { issued, .. } = self { Some(*issued) } else { None }
    }

    /// Whether its token still reaches back to the last answer.
    pub fn is_fresh(&self, now: Moment) -> bool {
        self.issued().is_some_and(|issued| !issued.is_out_of_reach(now))
    }

    /// Whatever broke the chain, the chat may have gone on unread if it stayed broken for long.
    pub fn cause(&self, now: Moment) -> Option<Cause> {
        let Self::Broken { cause, since, .. } = self else { return None };
        Some(if since.is_out_of_reach(now) { Cause::Interrupted } else { *cause })
    }
}
