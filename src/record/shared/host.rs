//! What the agents of one node share: the rooms that it holds, and what it knows of the other nodes' places.

use std::{sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use tokio::time::{Instant, sleep};

use crate::{
    cluster::Node,
    demand::{Accounts, IsAwaited},
    model::VideoId,
    record::{
        places::{Offer, PlaceKind, Rank},
        registry::Registry,
        report::Problem,
        services::Services,
    },
    store::NodeId,
};

const PLACES: &str = "places";
const PUBLISH_EVERY: Duration = Duration::from_secs(1);
const RECHECK_EVERY: Duration = Duration::from_millis(250);
/// By then a room that was passed on has taken its place, and the other node has said so.
const BOOKED_FOR: Duration = Duration::from_secs(3);

/// What makes a recorder one of several.
#[derive(Clone)]
pub struct Cluster {
    pub node: Arc<Node>,
    pub accounts: Arc<dyn Accounts>,
}

pub struct Host {
    pub node: Arc<Node>,
    pub accounts: Arc<dyn Accounts>,
    /// For the rooms' real tasks, with a registry of their own.
    pub services: Services,
    bookings: Mutex<Vec<Booking>>,
}

/// A place on another node, for a room that is on its way there.
struct Booking {
    node: NodeId,
    kind: PlaceKind,
    made: Instant,
}

impl Booking {
    fn holds(&self) -> bool {
        self.made.elapsed() < BOOKED_FOR
    }
}

impl Host {
    pub fn start(Cluster { node, accounts }: Cluster, services: &Services) -> Arc<Self> {
        // If this node dies, the next goes on from what is stored, and a poll does not reach back to a lazy commit.
        let always: IsAwaited = Box::new(|_, _, _| true);
        let services = Services {
            registry: Registry::new(services.settings.max_rooms),
            is_awaited: Arc::new(RwLock::new(Some(always))),
            ..services.clone()
        };
        let host = Arc::new(Self { node, accounts, services, bookings: Mutex::default() });
        host.services.spawn(host.clone().keep_publishing_places());
        host.services.spawn(host.clone().watch_store());
        host
    }

    async fn keep_publishing_places(self: Arc<Self>) {
        let Services { registry, scheduler, .. } = &self.services;
        loop {
            self.node.publish(PLACES, &PlaceKind::ALL.map(|kind| registry.offer(kind)));
            self.node.set_full(registry.offer(PlaceKind::Live).obtainable[Rank::Followed as usize] == 0);
            // One room that fails may be the video's fault.
            let most_fail = 2 * registry.count_problems(Problem::UpstreamFailing) > registry.polled_states().len();
            if most_fail || scheduler.pace().paused_seconds > 0 {
                self.node.note_blocked();
            }
            sleep(PUBLISH_EVERY).await;
        }
    }

    /// A commit that is slow or refused is no stall, as it would be so on any node.
    async fn watch_store(self: Arc<Self>) {
        let log = &self.services.log;
        let mut health = log.health();
        while health.wait_for(|health| health.fault.is_some()).await.is_ok() {
            while log.catch_up().await.is_err() {
                self.node.set_stalled(true);
                sleep(RECHECK_EVERY).await;
            }
            self.node.set_stalled(false);
            sleep(PUBLISH_EVERY).await;
        }
    }

    /// Waits until this node has seen all that any node has stored. Says `false` if the database is away.
    pub(super) async fn catch_up(&self) -> bool {
        self.node.unless_away(self.services.log.catch_up()).await.is_some_and(|caught_up| caught_up.is_ok())
    }

    /// Another node where the room would get a place, a free one for choice.
    pub(super) fn find_place(&self, video: VideoId, kind: PlaceKind) -> Option<NodeId> {
        self.best_offer(video, kind, &self.bookings.lock())
    }

    /// The same, and the place counts as taken.
    pub(super) fn book_place(&self, video: VideoId, kind: PlaceKind) -> Option<NodeId> {
        let mut bookings = self.bookings.lock();
        bookings.retain(Booking::holds);
        let node = self.best_offer(video, kind, &bookings)?;
        bookings.push(Booking { node, kind, made: Instant::now() });
        Some(node)
    }

    fn best_offer(&self, video: VideoId, kind: PlaceKind, bookings: &[Booking]) -> Option<NodeId> {
        let rank = self.services.registry.with_wants(video, |wants| wants.claimant(video).rank)?;
        let peers = self.node.peers::<[Offer; PlaceKind::ALL.len()]>(PLACES).into_iter().filter(|peer| peer.takes_work);
        let offers = peers.map(|peer| {
            let is_here = |booking: &&Booking| booking.node == peer.node && booking.kind == kind && booking.holds();
            let booked = bookings.iter().filter(is_here).count();
            let offer = peer.value[kind as usize];
            (offer.free.saturating_sub(booked), offer.obtainable[rank as usize].saturating_sub(booked), peer.node)
        });
        offers.filter(|(_, obtainable, _)| *obtainable > 0).max().map(|(.., node)| node)
    }
}
