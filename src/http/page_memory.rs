//! Bounds the memory of pages that their clients have not read yet. Nobody is refused or made to wait: when much is
//! held, pages get shorter, down to what a socket takes at once.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;

use super::{
    answer::{Answer, json_content},
    reply::{self, Response},
};

const BUDGET: usize = 16 << 20;
/// Of stored messages. It has room for a page of the default length.
const SMALLEST_PAGE: usize = 48 << 10;
/// What a message is taken to need until its page is made.
const MESSAGE_BYTES: usize = 512;

#[derive(Clone, Default)]
pub struct PageMemory(Arc<AtomicUsize>);

/// Counts as held until it is dropped.
pub struct Reservation {
    memory: PageMemory,
    held: usize,
    /// How large the page may be.
    pub page_bytes: usize,
}

impl PageMemory {
    pub fn reserve(&self, messages: usize) -> Reservation {
        let page_bytes = (BUDGET.saturating_sub(self.0.load(Relaxed)) / 4).max(SMALLEST_PAGE);
        let mut reservation = Reservation { memory: self.clone(), held: 0, page_bytes };
        reservation.hold(page_bytes.min(messages * MESSAGE_BYTES));
        reservation
    }
}

impl Reservation {
    fn hold(&mut self, bytes: usize) {
        self.memory.0.fetch_add(bytes, Relaxed);
        self.memory.0.fetch_sub(std::mem::replace(&mut self.held, bytes), Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.hold(0);
    }
}

/// JSON whose memory is held until the socket has taken all of it.
pub struct ReservedJson<T>(pub T, pub Reservation);

struct Body {
    json: Box<[u8]>,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

impl<T: Serialize + JsonSchema> Answer for ReservedJson<T> {
    fn into_response(self) -> Response {
        let Self(value, mut reservation) = self;
        let json = reply::json_line(&value).into_boxed_slice();
        reservation.hold(json.len());
        reply::encoded_json(Self::STATUS, Bytes::from_owner(Body { json, _reservation: reservation }))
    }

    fn content(generator: &mut SchemaGenerator) -> Option<serde_json::Value> {
        Some(json_content::<T>(generator))
    }
}
