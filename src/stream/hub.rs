//! The feeds of the rooms that have viewers, and the one task that fills them.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{catch_up::CatchUp, feed::Feed};
use crate::{
    demand::{Client, ClientId, Demand, Interest, Repair, RoomStatus, want_unless_private},
    model::{Error, VideoId},
    store::{Committed, Log},
};

/// A feed lives as long as a viewer holds it, so there are never two for a video.
type Feeds = Arc<Mutex<HashMap<VideoId, Weak<Feed>>>>;

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    log: Arc<dyn Log>,
    demand: Arc<dyn Demand>,
    catch_up: CatchUp,
    feeds: Feeds,
    /// Answered once all that was stored or announced before is in the feeds.
    flushes: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

/// One viewer's hold on a room.
pub struct Subscription {
    pub(super) hub: Hub,
    pub(super) feed: Arc<Feed>,
    /// `None` for the owner, who has no limits of their own.
    pub(super) client: Option<ClientId>,
    pub(super) has_token: bool,
    _interest: Interest,
}

impl Hub {
    pub fn start(log: Arc<dyn Log>, demand: Arc<dyn Demand>) -> Self {
        let (flushes, flush_requests) = mpsc::unbounded_channel();
        let feeds = Feeds::default();
        let publisher = Publisher { feeds: feeds.clone(), commits: log.commits(), statuses: demand.statuses() };
        tokio::spawn(publisher.run(flush_requests));
        Self(Arc::new(Shared { catch_up: CatchUp::new(log.clone()), log, demand, feeds, flushes }))
    }

    pub(super) fn log(&self) -> &dyn Log {
        &*self.0.log
    }

    pub(super) fn demand(&self) -> &dyn Demand {
        &*self.0.demand
    }

    pub(super) fn catch_up(&self) -> &CatchUp {
        &self.0.catch_up
    }

    pub async fn subscribe(
        &self,
        video: VideoId,
        client: Arc<dyn Client>,
        repair: Repair,
    ) -> Result<Subscription, Error> {
        let feed = self.feed(video);
        let id = (!client.is_owner()).then(|| client.id());
        let has_token = client.has_token();
        // In a crowd, each wait would leave thousands of connections holding their buffers.
        let interest = match feed.is_open().then(|| self.0.demand.join(video, &client, repair)).flatten() {
            Some(interest) => interest,
            None => Box::pin(self.open(&feed, client, repair)).await?,
        };
        if feed.latest.borrow().record.private && !has_token {
            return Err(Error::members_only());
        }
        Ok(Subscription { hub: self.clone(), feed, client: id, has_token, _interest: interest })
    }

    async fn open(&self, feed: &Feed, client: Arc<dyn Client>, repair: Repair) -> Result<Interest, Error> {
        let interest = want_unless_private(self.log(), self.demand(), feed.video, client, repair).await?;
        feed.load(self.log()).await?;
        self.flush().await;
        Ok(interest)
    }

    /// Waits until all that has been stored or announced is in the feeds.
    pub(super) async fn flush(&self) {
        let (flush, flushed) = oneshot::channel();
        let _ = self.0.flushes.send(flush);
        let _ = flushed.await;
    }

    fn feed(&self, video: VideoId) -> Arc<Feed> {
        let mut feeds = self.0.feeds.lock();
        if let Some(feed) = feeds.get(&video).and_then(Weak::upgrade) {
            return feed;
        }
        if feeds.len() == feeds.capacity() {
            feeds.retain(|_, feed| feed.strong_count() > 0);
        }
        let feed = Arc::new(Feed::new(video));
        feeds.insert(video, Arc::downgrade(&feed));
        feed
    }
}

struct Publisher {
    feeds: Feeds,
    commits: mpsc::UnboundedReceiver<Arc<Committed>>,
    statuses: mpsc::UnboundedReceiver<(VideoId, RoomStatus)>,
}

impl Publisher {
    /// It ends with the hub.
    async fn run(mut self, mut flushes: mpsc::UnboundedReceiver<oneshot::Sender<()>>) {
        loop {
            tokio::select! {
                Some(commit) = self.commits.recv() => self.publish(&commit),
                Some((video, status)) = self.statuses.recv() => self.announce(video, status),
                flush = flushes.recv() => {
                    let Some(flush) = flush else { return };
                    while let Ok((video, status)) = self.statuses.try_recv() {
                        self.announce(video, status);
                    }
                    self.publish_queued();
                    let _ = flush.send(());
                }
            }
        }
    }

    /// The commits go first, or an `end` could overtake the last messages.
    fn announce(&mut self, video: VideoId, status: RoomStatus) {
        self.publish_queued();
        if let Some(feed) = self.feed(video) {
            feed.announce(status);
        }
    }

    fn publish_queued(&mut self) {
        while let Ok(commit) = self.commits.try_recv() {
            self.publish(&commit);
        }
    }

    fn publish(&self, commit: &Committed) {
        if let Some(feed) = self.feed(commit.video) {
            feed.publish(commit);
        }
    }

    fn feed(&self, video: VideoId) -> Option<Arc<Feed>> {
        self.feeds.lock().get(&video)?.upgrade()
    }
}
