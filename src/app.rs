//! Wires a server together, and takes it apart in order.

mod maintenance;
mod node;
pub(crate) mod open_files;

use std::{fs::File, io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use futures_util::future::OptionFuture;
use tokio::{net::TcpListener, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    access::{self, Limits},
    cluster::{Alone, Coordinator, Node},
    config::{Config, variables::setting_name},
    folder::Folder,
    http::{self, Browsers, Services},
    model::Timestamp,
    outputs::{self, HttpClient, Outputs},
    record::{self, Recorder, retention},
    store::{
        Database, DatabaseUrl, Disk, Eraser, FILE_NAME, FileDisk, LimitTables, Log, Pacing, Store, StoreError,
        reapply_file,
    },
    stream::Hub,
    youtube::YouTube,
};

const LOCK_RETRIES: u32 = 20;
const LOCK_RETRY_EVERY: Duration = Duration::from_millis(25);

pub struct Server {
    address: SocketAddr,
    admin_token: String,
    /// `None` for a node whose data folder another server has.
    folder: Option<Folder>,
    _node_lock: Option<File>,
    services: Arc<Services>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

/// The reason why a server has no address.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}, which is set by {}", setting_name("listen"))]
pub struct ListenError {
    address: SocketAddr,
    pub source: io::Error,
}

/// Opens the store in the data folder or the database, and serves it.
pub async fn start(config: Config) -> anyhow::Result<Server> {
    let listener = listen(&config)?;
    if let Some(url) = config.database_url.clone() {
        return start_node(listener, config, &url).await;
    }
    let disk = open_disk(&config)?;
    start_with(listener, config, disk).await
}

/// The first step of a start, so that one with a taken port neither makes a store nor spends minutes recovering one.
pub fn listen(config: &Config) -> Result<TcpListener, ListenError> {
    http::listen(config.listen).map_err(|source| ListenError { address: config.listen, source })
}

pub(crate) fn open_disk(config: &Config) -> anyhow::Result<Arc<FileDisk>> {
    let folder = Folder(config.folder.path()?);
    let mut retries = 0;
    loop {
        match FileDisk::open_or_create(&folder.0) {
            // A command finds out whether a server runs by taking the lock for an instant.
            Err(StoreError::Locked) if retries < LOCK_RETRIES => retries += 1,
            disk => return disk.with_context(|| cannot_open(&folder)),
        }
        std::thread::sleep(LOCK_RETRY_EVERY);
    }
}

/// Serves the store on `disk`. The data folder holds only the small files.
pub async fn start_on(config: Config, disk: Arc<dyn Disk>) -> anyhow::Result<Server> {
    start_with(listen(&config)?, config, disk).await
}

pub(crate) async fn start_with(listener: TcpListener, config: Config, disk: Arc<dyn Disk>) -> anyhow::Result<Server> {
    let folder = Folder(config.folder.path()?);
    folder.remove_address();
    let pacing = pacing(&config);
    let opened = tokio::task::spawn_blocking(move || Store::open(disk, pacing)).await?;
    let store = opened.with_context(|| cannot_open(&folder))?;
    serve_or_close(listener, config, folder, store, None).await
}

/// Serves the store in a database, as one node of a cluster.
pub(crate) async fn start_node(listener: TcpListener, config: Config, url: &DatabaseUrl) -> anyhow::Result<Server> {
    let folder = Folder(config.folder.path()?);
    let database = Database::open(url).await.with_context(|| cannot_use(url))?;
    let store = Store::connect(database.clone(), pacing(&config)).await.with_context(|| cannot_use(url))?;
    serve_or_close(listener, config, folder, store, Some(database)).await
}

pub(crate) fn cannot_use(url: &DatabaseUrl) -> String {
    format!("cannot use the database {url}")
}

fn pacing(config: &Config) -> Pacing {
    // No chat is polled more slowly than this, so no commit should wait as if one were.
    let poll_interval = config.upstream.poll_interval.min(Duration::from_secs(8));
    Pacing { poll_interval, min_free_space: config.min_free_space.as_u64() }
}

async fn serve_or_close(
    listener: TcpListener,
    config: Config,
    folder: Folder,
    store: Store,
    database: Option<Database>,
) -> anyhow::Result<Server> {
    let server = serve(listener, config, folder, store.clone(), database).await;
    if server.is_err() {
        store.close().await;
    }
    server
}

pub(crate) fn cannot_open(folder: &Folder) -> String {
    format!("cannot open the store {}", folder.0.join(FILE_NAME).display())
}

async fn serve(
    listener: TcpListener,
    config: Config,
    folder: Folder,
    store: Store,
    database: Option<Database>,
) -> anyhow::Result<Server> {
    let admin_token = folder.admin_token_or_new()?;
    let Some(database) = database else { return assemble(listener, config, folder, store, admin_token, None).await };
    let (node, tables) = node::join(&database, &admin_token, config.limits.max_rooms).await?;
    let server = assemble(listener, config, folder, store, admin_token, Some((node.clone(), tables))).await;
    if server.is_err() {
        node.leave().await;
    }
    server
}

async fn assemble(
    listener: TcpListener,
    config: Config,
    folder: Folder,
    store: Store,
    admin_token: String,
    cluster: Option<(Arc<Node>, LimitTables)>,
) -> anyhow::Result<Server> {
    let (node, tables) = cluster.unzip();
    let coordinator = node.clone().map_or(Arc::new(Alone) as Arc<dyn Coordinator>, |node| Arc::new(node));
    let node_lock = node.as_ref().and_then(|_| folder.hold_as_node());
    let has_folder = node.is_none() || node_lock.is_some();
    let tombstone_file = has_folder.then(|| folder.tombstone_file());
    // Before anything is served or sent.
    if let Some(file) = &tombstone_file {
        reapply_file(&store, file.clone()).await.with_context(|| {
            format!("cannot make sure that the store has no person or key that is in {}", file.path().display())
        })?;
    }
    let eraser = Arc::new(Eraser::new(store.clone()).with_file(tombstone_file.clone()));
    let recording = recording_settings(&config);
    let Config { min_free_space, archive, upstream, streams, limits, access, paused, .. } = config;
    let address = listener.local_addr()?;
    let stop = CancellationToken::new();
    let tasks = TaskTracker::new();

    let youtube = YouTube::new(upstream.settings()).context("cannot set up requests to YouTube")?;
    let account = upstream.account()?.map(Arc::new);
    let youtube = youtube.with_account(account.clone());
    let (max_connections, max_streams) = open_files::connection_limits(limits.max_streams);
    let limit_settings = access::Settings {
        rates: limits.limit.into_iter().collect(),
        max_streams,
        max_client_streams: limits.max_client_streams,
        room_quota: limits.room_quota,
        replay_quota: limits.replay_quota,
        trusted_proxies: limits.trusted_proxy,
        exempt: limits.exempt,
    };
    let limits =
        Limits::load(limit_settings, &admin_token, &store, tombstone_file.clone(), tables, stop.clone()).await?;
    let retention = retention::Settings {
        retain: archive.retain,
        max_store_size: archive.max_store_size.map(|size| size.as_u64()),
        poll_interval: upstream.poll_interval,
    };
    let log = Arc::new(store.clone());
    let cluster = node.clone().map(|node| record::Cluster { node, accounts: limits.accounts() });
    let recorder =
        Recorder::start(log.clone(), Arc::new(youtube.clone()), recording, archive.follow, paused, cluster).await?;
    let hub = Hub::start(log.clone(), recorder.clone());
    let for_outputs = outputs::Context {
        log,
        coordinator: coordinator.clone(),
        merged: hub.merged().clone(),
        demand: recorder.clone(),
        http: Arc::new(HttpClient::default()),
        wall_clock: Timestamp::now,
    };
    let services = Arc::new(Services {
        settings: http::Settings {
            keepalive: streams.keepalive,
            stall_timeout: streams.stall_timeout,
            max_connections,
            private: access.private,
        },
        browsers: Browsers::new(access.allow_origin, access.allow_host),
        limits,
        page_memory: Default::default(),
        store: store.clone(),
        eraser,
        youtube,
        hub,
        outputs: Outputs::start(for_outputs, paused).await,
        recorder,
        retention,
        min_free_space: min_free_space.as_u64(),
        folder: folder.0.clone(),
        name: node::name(address),
        node: node.clone(),
        started: Instant::now(),
    });

    http::serve(listener, services.clone(), &tasks, &stop).context("cannot set up the serving of streams")?;
    tasks.spawn(stop.clone().run_until_cancelled_owned(maintenance::sweep_limits(services.clone())));
    tasks.spawn(stop.clone().run_until_cancelled_owned(maintenance::resume_erasures(services.clone())));
    if let Some(file) = tombstone_file {
        tasks.spawn(stop.clone().run_until_cancelled_owned(file.keep_up_with(store.clone())));
    }
    if let Some(account) = account {
        tasks.spawn(stop.clone().run_until_cancelled_owned(account.watch()));
    }
    if let Some(node) = node {
        tasks.spawn(stop.clone().run_until_cancelled_owned(http::keep_publishing_status(services.clone(), node)));
    }
    if !paused {
        tasks.spawn(retention::run_in_turn(coordinator, store, retention, stop.clone()));
    }
    if has_folder && let Err(error) = folder.write_address(address) {
        tracing::warn!(%error, "cannot note this server's address in the data folder; commands will need --server");
    }
    tracing::info!(folder = %folder.0.display(), max_streams, "listening on http://{address}");
    Ok(Server {
        address,
        admin_token,
        folder: has_folder.then_some(folder),
        _node_lock: node_lock,
        services,
        stop,
        tasks,
    })
}

pub fn recording_settings(config: &Config) -> record::Settings {
    record::Settings {
        retain: config.archive.retain,
        upstream_rate: config.upstream.upstream_rate,
        poll_interval: config.upstream.poll_interval,
        follow_interval: config.archive.follow_interval,
        patience: config.upstream.upstream_patience,
        grace: config.streams.grace,
        max_rooms: config.limits.max_rooms as usize,
        wall_clock: Timestamp::now,
    }
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.services
    }

    /// Says why, once what a node holds in memory no longer fits its database. It must then be started anew.
    pub async fn outdated(&self) -> StoreError {
        let mut health = self.services.store.health();
        let fault = health.wait_for(|health| health.is_outdated()).await.ok().and_then(|health| health.fault.clone());
        fault.unwrap_or(StoreError::Closed)
    }

    /// Stops reading YouTube, stores what is pending, closes every connection and lets go of the store.
    pub async fn shut_down(self) {
        self.folder.iter().for_each(Folder::remove_address);
        let node = self.services.node.as_deref();
        node.into_iter().for_each(Node::begin_leaving);
        self.stop.cancel();
        self.tasks.close();
        let store_what_is_pending = async {
            self.services.outputs.shut_down().await;
            self.services.recorder.shut_down().await;
            self.services.store.close().await;
            OptionFuture::from(node.map(Node::leave)).await;
        };
        tokio::join!(store_what_is_pending, self.tasks.wait());
    }
}
