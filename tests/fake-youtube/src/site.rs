//! The running fake, and its channels.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::action::Author;
use crate::control::Control;
use crate::settings::{Access, SiteSettings, State, StreamsTab};
use crate::video::Video;
use crate::world::{Broadcast, ChannelState, Playlist, Shared};
use crate::{DEFAULT_CHANNEL, server};

/// A fake YouTube, served on the current runtime until its last clone is dropped.
#[derive(Clone)]
pub struct FakeYoutube {
    control: Control,
    address: SocketAddr,
    _server: Arc<JoinSet<()>>,
}

impl Deref for FakeYoutube {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl FakeYoutube {
    /// Listens on a free loopback port.
    pub async fn start() -> Self {
        Self::bind((Ipv4Addr::LOCALHOST, 0).into()).await.expect("a loopback port is free")
    }

    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let shared = Arc::<Shared>::default();
        let mut server = JoinSet::new();
        server.spawn(server::serve(listener, shared.clone()));
        Ok(Self { control: Control { shared, video: None }, address, _server: Arc::new(server) })
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn set(&self, change: impl FnOnce(&mut SiteSettings)) {
        change(&mut self.shared.world.lock().settings);
    }

    /// Adds a live stream to [`DEFAULT_CHANNEL`].
    pub fn live(&self, id: &str) -> Video {
        self.add(id, State::Live)
    }

    /// Adds a video to [`DEFAULT_CHANNEL`].
    pub fn add(&self, id: &str, state: State) -> Video {
        self.channel(DEFAULT_CHANNEL).add(id, state)
    }

    /// The channel with this handle, such as `@name`. It is made on first use.
    pub fn channel(&self, handle: &str) -> Channel {
        assert!(handle.starts_with('@'), "a handle starts with @, unlike {handle:?}");
        let owner = Author::new(handle).owner();
        let channel =
            ChannelState { owner: owner.clone(), tab: StreamsTab::default(), access: Access::Open, videos: Vec::new() };
        self.shared.world.lock().channels.entry(owner.channel_id.clone()).or_insert(channel);
        Channel { shared: self.shared.clone(), owner }
    }

    /// Adds a playlist, whose items have the layout of such a tab.
    pub fn playlist(&self, id: &str, layout: StreamsTab, videos: &[Video]) {
        let videos = videos.iter().map(|video| video.id().into()).collect();
        self.shared.world.lock().playlists.insert(id.into(), Playlist { layout, videos });
    }

    /// How many requests the enforced rate has refused.
    pub fn rate_limited(&self) -> u64 {
        self.shared.world.lock().traffic.rate_limited
    }

    pub fn in_flight(&self) -> usize {
        self.shared.world.lock().traffic.in_flight
    }

    /// The most requests that were ever in flight together. Requests overlap only under latency, a gate or a slow fault.
    pub fn most_in_flight(&self) -> usize {
        self.shared.world.lock().traffic.most_in_flight
    }

    /// Waits until no request is in flight, as when a client has given up on one that hangs.
    pub async fn wait_idle(&self) {
        self.shared.wait("all requests to end".into(), |world| world.traffic.in_flight == 0).await;
    }
}

/// A channel of the fake. Its title is its handle without the `@`.
#[derive(Clone)]
pub struct Channel {
    shared: Arc<Shared>,
    owner: Author,
}

impl Channel {
    /// The `UC…` id.
    pub fn id(&self) -> &str {
        &self.owner.channel_id
    }

    /// The owner, as the author of messages.
    pub fn owner(&self) -> &Author {
        &self.owner
    }

    pub fn live(&self, id: &str) -> Video {
        self.add(id, State::Live)
    }

    pub fn add(&self, id: &str, state: State) -> Video {
        let mut world = self.shared.world.lock();
        assert!(!world.videos.contains_key(id), "the video {id} was added twice");
        world.videos.insert(id.into(), Broadcast::new(id, self.owner.clone(), state));
        world.channels.entry(self.id().into()).and_modify(|channel| channel.videos.push(id.into()));
        Video::new(self.shared.clone(), id)
    }

    pub fn set_access(&self, access: Access) {
        self.shared.world.lock().channels.entry(self.id().into()).and_modify(|channel| channel.access = access);
    }

    pub fn set_streams_tab(&self, tab: StreamsTab) {
        self.shared.world.lock().channels.entry(self.id().into()).and_modify(|channel| channel.tab = tab);
    }
}
