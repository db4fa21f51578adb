//! What is on at a channel, checked once for all its viewers.

use std::sync::Arc;

use futures_util::StreamExt;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    demand::ChannelChecks,
    model::{Error, OnAir},
};

pub type Check = Result<Arc<OnAir>, Error>;

pub struct ChannelFeed {
    /// `None` before the first check.
    pub latest: watch::Receiver<Option<Check>>,
    _task: AbortOnDropHandle<()>,
}

impl ChannelFeed {
    pub fn start(mut checks: ChannelChecks, announce: impl Fn() + Send + 'static) -> Self {
        let (sender, latest) = watch::channel(None);
        let task = tokio::spawn(async move {
            while let Some(check) = checks.next().await {
                sender.send_replace(Some(check));
                announce();
            }
        });
        Self { latest, _task: AbortOnDropHandle::new(task) }
    }
}
