//! The feeds of the rooms that have viewers, and the one task that fills them.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{catch_up::CatchUp, channel_feed::ChannelFeed, feed::Feed, merged_window::MergedWindow, weak_map::WeakMap};
use crate::{
    demand::{Client, ClientId, Demand, Interest, Repair, RoomStatus, want_unless_private},
    merged::MergedLog,
    model::{ChannelId, Error, VideoId},
    store::{Committed, Log, RoomRecord},
};

type Feeds = Arc<WeakMap<VideoId, Feed>>;

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    log: Arc<dyn Log>,
    demand: Arc<dyn Demand>,
    catch_up: CatchUp,
    feeds: Feeds,
    /// The owner's checks have a part of the budget to themselves.
    channel_feeds: WeakMap<(ChannelId, bool), ChannelFeed>,
    merged: MergedLog,
    merged_window: Arc<MergedWindow>,
    /// Answered once all that was stored or announced before is in the feeds.
    flushes: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

/// One viewer's hold on a room.
pub struct Subscription {
    pub(super) hub: Hub,
    pub(super) feed: Arc<Feed>,
    /// `None` for the owner, who has no limits of their own.
    pub(super) client: Option<ClientId>,
    has_token: bool,
    interest: Interest,
}

impl Subscription {
    pub(super) fn may_read(&self, room: &RoomRecord) -> bool {
        self.has_token || !room.private
    }

    pub(super) fn into_hold(self) -> (Arc<Feed>, Interest) {
        (self.feed, self.interest)
    }
}

impl Hub {
    pub fn start(log: Arc<dyn Log>, demand: Arc<dyn Demand>) -> Self {
        let (flushes, flush_requests) = mpsc::unbounded_channel();
        let feeds = Feeds::default();
        let merged_window = Arc::<MergedWindow>::default();
        let publisher = Publisher {
            feeds: feeds.clone(),
            merged_window: merged_window.clone(),
            commits: log.commits(),
            statuses: demand.statuses(),
        };
        tokio::spawn(publisher.run(flush_requests));
        Self(Arc::new(Shared {
            catch_up: CatchUp::new(log.clone()),
            merged: MergedLog::start(log.clone()),
            channel_feeds: WeakMap::default(),
            log,
            demand,
            feeds,
            merged_window,
            flushes,
        }))
    }

    pub fn merged(&self) -> &MergedLog {
        &self.0.merged
    }

    pub(super) fn merged_window(&self) -> &Arc<MergedWindow> {
        &self.0.merged_window
    }

    pub(super) fn channel_feed(&self, channel: ChannelId, client: &dyn Client) -> Arc<ChannelFeed> {
        let window = self.0.merged_window.clone();
        let start =
            || ChannelFeed::start(self.demand().watch_channel(channel, client), move || window.announce(channel));
        self.0.channel_feeds.get_or_make((channel, client.is_owner()), start)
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
        // In a crowd, each wait would leave thousands of connections holding their buffers.
        if let Some(joined) = self.join(video, &client, repair) {
            return joined;
        }
        let feed = self.0.feeds.get_or_make(video, || Feed::new(video));
        let interest = Box::pin(self.open(&feed, client.clone(), repair)).await?;
        self.subscription(feed, &*client, interest)
    }

    /// As `subscribe`, at once, if the room is being read for other viewers already.
    pub(super) fn join(
        &self,
        video: VideoId,
        client: &Arc<dyn Client>,
        repair: Repair,
    ) -> Option<Result<Subscription, Error>> {
        let feed = self.0.feeds.get(&video).filter(|feed| feed.is_open())?;
        let interest = self.0.demand.join(video, client, repair)?;
        Some(self.subscription(feed, &**client, interest))
    }

    fn subscription(&self, feed: Arc<Feed>, client: &dyn Client, interest: Interest) -> Result<Subscription, Error> {
        let has_token = client.has_token();
        if feed.latest.borrow().record.private && !has_token {
            return Err(Error::members_only());
        }
        let client = (!client.is_owner()).then(|| client.id());
        Ok(Subscription { hub: self.clone(), feed, client, has_token, interest })
    }

    async fn open(&self, feed: &Feed, client: Arc<dyn Client>, repair: Repair) -> Result<Interest, Error> {
        let interest = want_unless_private(self.log(), self.demand(), feed.video, client, repair).await?;
        feed.load(self.log()).await?;
        self.flush().await;
        Ok(interest)
    }

    /// Waits until all that has been stored or announced is in the feeds.
    pub async fn flush(&self) {
        let (flush, flushed) = oneshot::channel();
        let _ = self.0.flushes.send(flush);
        let _ = flushed.await;
    }
}

struct Publisher {
    feeds: Feeds,
    merged_window: Arc<MergedWindow>,
    commits: mpsc::UnboundedReceiver<Arc<Committed>>,
    statuses: mpsc::UnboundedReceiver<(VideoId, RoomStatus)>,
}

impl Publisher {
    /// It ends with the hub.
    async fn run(mut self, mut flushes: mpsc::UnboundedReceiver<oneshot::Sender<()>>) {
        loop {
            tokio::select! {
                Some(commit) = self.commits.recv() => self.publish(Some(commit)),
                Some((video, status)) = self.statuses.recv() => self.announce(video, status),
                flush = flushes.recv() => {
                    let Some(flush) = flush else { return };
                    while let Ok((video, status)) = self.statuses.try_recv() {
                        self.announce(video, status);
                    }
                    self.publish(None);
                    let _ = flush.send(());
                }
            }
        }
    }

    /// The commits go first, or an `end` could overtake the last messages.
    fn announce(&mut self, video: VideoId, status: RoomStatus) {
        self.publish(None);
        if self.feeds.get(&video).is_some_and(|feed| feed.announce(status)) {
            self.merged_window.announce(video);
        }
    }

    /// This commit and all that are queued. The merged window goes first: a merged stream that has nothing left to
    /// read there takes a feed's head as sent.
    fn publish(&mut self, first: Option<Arc<Committed>>) {
        let commits: Vec<_> = first.into_iter().chain(std::iter::from_fn(|| self.commits.try_recv().ok())).collect();
        if !commits.is_empty() {
            self.merged_window.publish(&commits);
        }
        for commit in commits {
            let Some(feed) = self.feeds.get(&commit.video) else { continue };
            let was_private = feed.latest.borrow().record.private;
            feed.publish(&commit);
            if commit.room.deleted || (commit.room.private && !was_private) {
                self.merged_window.announce(commit.video);
            }
        }
    }
}
