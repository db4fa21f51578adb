//! What a room's task can be told.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use super::{
    import::{ImportOptions, ImportReport},
    places::PlaceKind,
};
use crate::{
    demand::Client,
    model::{Error, VideoId},
};

pub type Reply<T> = oneshot::Sender<Result<T, Error>>;

pub struct Upload {
    /// A file's chunks, then `None`. If they stop before that, its sender has gone.
    pub chunks: mpsc::Receiver<Result<Option<Bytes>, Error>>,
    pub options: Box<ImportOptions>,
}

pub enum Command {
    /// A viewer has come. The reply says whether its stream may open.
    Open(Arc<dyn Client>, Reply<()>),
    /// A follow has begun, or has news. With `is_urgent`, YouTube is asked even if the room seems settled.
    Follow {
        is_urgent: bool,
    },
    /// Its place has gone to another room.
    Displaced(PlaceKind),
    Import(Upload, Reply<ImportReport>),
    /// The reply says how many messages it had.
    Delete(Reply<u64>),
}

/// Why an import is refused.
pub fn being_recorded(video: VideoId) -> Error {
    Error::invalid(format!("{video} is being recorded. Import when it has ended, or nobody watches or follows it."))
}
