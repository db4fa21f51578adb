//! What a handler hands to the accept loop for a stream.

use std::{sync::Arc, task::Waker};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    access::Permit,
    stream::{MergedViewer, Next, Viewer},
};

pub enum Source {
    Room(Viewer),
    Merged(Box<MergedViewer>),
}

impl Source {
    /// A merged stream that is caught up wakes `waker` when it has more. One of a room leaves that to its room.
    pub fn look(&mut self, waker: &Waker) -> Next {
        match self {
            Self::Room(viewer) => viewer.look(),
            Self::Merged(viewer) => viewer.look(waker),
        }
    }

    pub async fn read_log(&mut self) {
        match self {
            Self::Room(viewer) => viewer.read_log().await,
            Self::Merged(viewer) => viewer.read_log().await,
        }
    }

    pub fn is_search(&self) -> bool {
        match self {
            Self::Room(viewer) => viewer.selection().is_search(),
            Self::Merged(viewer) => viewer.selection().is_search(),
        }
    }
}

pub struct Stream {
    pub source: Source,
    /// At shutdown, or when the key is revoked.
    pub cancel: CancellationToken,
    pub _permit: Permit,
}

/// In an answer's extensions, it asks the accept loop to serve the body itself.
#[derive(Clone)]
pub struct StreamHandoff(Arc<Mutex<Option<Stream>>>);

impl StreamHandoff {
    pub fn new(stream: Stream) -> Self {
        Self(Arc::new(Mutex::new(Some(stream))))
    }

    pub fn take(self) -> Option<Stream> {
        self.0.lock().take()
    }
}
