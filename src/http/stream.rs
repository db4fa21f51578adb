//! The life of an open stream: frames out, a keepalive in silence, and a deadline on every write.

use std::{pin::pin, sync::Arc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use smallvec::smallvec;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{services::Settings, socket::Socket};
use crate::{
    access::Slot,
    stream::{MergedViewer, Piece, Pieces, Viewer},
};

pub enum Source {
    Room(Viewer),
    Merged(Box<MergedViewer>),
}

impl Source {
    fn next(&mut self) -> impl Future<Output = Option<Pieces>> {
        match self {
            Self::Room(viewer) => viewer.next().left_future(),
            Self::Merged(viewer) => viewer.next().right_future(),
        }
    }
}

pub struct Stream {
    pub source: Source,
    /// At shutdown, or when the key is revoked.
    pub cancel: CancellationToken,
    pub _slot: Slot,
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

impl Stream {
    /// Each viewer's memory is mostly this future. An `async fn` would hold its arguments twice.
    #[expect(clippy::manual_async_fn)]
    pub fn run(mut self, mut socket: Socket, settings: Arc<Settings>) -> impl Future<Output = ()> {
        async move {
            let stream = &mut self;
            let mut cancelled = pin!(stream.cancel.cancelled());
            let mut timer = pin!(sleep(settings.keepalive));
            let mut is_over = false;
            while !is_over {
                let pieces = tokio::select! {
                    biased;
                    pieces = stream.source.next() => pieces,
                    () = &mut cancelled => None,
                    () = &mut timer => Some(smallvec![Piece::keepalive()]),
                    () = socket.closed() => return,
                };
                is_over = pieces.is_none();
                match pieces {
                    Some(pieces) => socket.queue(pieces),
                    None => socket.queue_end(),
                }
                loop {
                    match socket.try_flush() {
                        Ok(true) => break,
                        Ok(false) if !stream.cancel.is_cancelled() => {}
                        _ => return,
                    }
                    timer.as_mut().reset(Instant::now() + settings.stall_timeout);
                    tokio::select! {
                        biased;
                        _ = socket.writable() => {}
                        () = &mut timer => return socket.abort(),
                        () = &mut cancelled => return,
                    }
                }
                timer.as_mut().reset(Instant::now() + settings.keepalive);
            }
        }
    }
}
