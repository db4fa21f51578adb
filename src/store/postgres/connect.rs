//! Connections to whichever of the URL's hosts is the primary.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use deadpool_postgres::ClientWrapper;
use parking_lot::Mutex;
use tokio::{sync::mpsc, time::timeout};
use tokio_postgres::{AsyncMessage, Config, Notification, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::sync::CancellationToken;

use super::{deadline::within, schema, url::DatabaseUrl};
use crate::store::StoreError;

/// Five nodes fit in PostgreSQL's default of 100 connections, with those that they open beside the pool.
const POOL_SIZE: usize = 12;
const NOTIFICATIONS_KEPT: usize = 1024;

/// The timeouts make the server let go of a node that is frozen or cut off, and so of its locks.
const SESSION: &str = "
    set search_path = chatspool;
    set default_transaction_isolation = 'read committed';
    set statement_timeout = 0;
    set idle_in_transaction_session_timeout = '5s';
    set tcp_keepalives_idle = 5;
    set tcp_keepalives_interval = 1;
    set tcp_user_timeout = '10s';
    set jit = off;
    show transaction_read_only";

pub type Pooled = Object<Connections>;
/// It ends with its connection. Those that find it full are dropped.
pub type Notifications = mpsc::Receiver<Notification>;

#[derive(Clone)]
pub struct Database {
    connector: Arc<Connector>,
    pool: Pool<Connections>,
}

pub struct Connections(Arc<Connector>);

struct Connector {
    url: DatabaseUrl,
    tls: MakeRustlsConnect,
    /// The host that was last found to be the primary. It is tried first.
    primary: AtomicUsize,
    /// Closes every connection that is open.
    disconnect: Mutex<CancellationToken>,
    is_away: AtomicBool,
    outages: AtomicUsize,
}

impl Database {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &DatabaseUrl) -> Result<Self, StoreError> {
        let database = Self::new(url)?;
        schema::migrate(&mut *database.client().await?).await?;
        Ok(database)
    }

    /// Connects only when it is used, and changes nothing.
    pub fn new(url: &DatabaseUrl) -> Result<Self, StoreError> {
        let connector = Connector {
            url: url.clone(),
            tls: url.tls.connector()?,
            primary: AtomicUsize::new(0),
            disconnect: Mutex::default(),
            is_away: AtomicBool::new(false),
            outages: AtomicUsize::new(0),
        };
        Ok(Self::pooled(Arc::new(connector), POOL_SIZE))
    }

    /// For short statements that must not wait behind long reads.
    pub(super) fn with_own_pool(&self, size: usize) -> Self {
        Self::pooled(self.connector.clone(), size)
    }

    fn pooled(connector: Arc<Connector>, size: usize) -> Self {
        let pool = Pool::builder(Connections(connector.clone())).max_size(size).build();
        Self { connector, pool: pool.expect("a pool without timeouts needs no runtime") }
    }

    pub fn url(&self) -> &DatabaseUrl {
        &self.connector.url
    }

    pub async fn client(&self) -> Result<Pooled, StoreError> {
        self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            _ => StoreError::Closed,
        })
    }

    /// A connection outside the pool.
    pub async fn dedicated(&self) -> Result<(ClientWrapper, Notifications), StoreError> {
        self.connector.connect().await
    }

    /// If the answer is late, fails every statement that is under way. None is cancelled: a commit that waits for its
    /// standby would then become visible though it is not replicated.
    pub(super) async fn disconnect_after<T>(
        &self,
        seconds: u32,
        answer: impl Future<Output = T>,
    ) -> Result<T, StoreError> {
        within(seconds, answer).await.inspect_err(|_| self.connector.disconnect())
    }

    /// Whether the node's last renewal failed.
    pub(super) fn is_away(&self) -> bool {
        self.connector.is_away.load(Relaxed)
    }

    pub(super) fn set_away(&self, is_away: bool) {
        if self.connector.is_away.swap(is_away, Relaxed) && !is_away {
            self.count_outage();
        }
    }

    pub(super) fn count_outage(&self) {
        self.connector.outages.fetch_add(1, Relaxed);
    }

    /// How often it has come back.
    pub(super) fn outages(&self) -> usize {
        self.connector.outages.load(Relaxed)
    }
}

impl Manager for Connections {
    type Type = ClientWrapper;
    type Error = StoreError;

    async fn create(&self) -> Result<ClientWrapper, StoreError> {
        Ok(self.0.connect().await?.0)
    }

    async fn recycle(&self, client: &mut ClientWrapper, _: &Metrics) -> RecycleResult<StoreError> {
        if client.is_closed() { Err(RecycleError::message("it is closed")) } else { Ok(()) }
    }
}

impl Connector {
    /// The error says what is wrong with each host.
    async fn connect(&self) -> Result<(ClientWrapper, Notifications), StoreError> {
        let DatabaseUrl { hosts, connect_timeout, .. } = &self.url;
        let first = self.primary.load(Relaxed);
        let mut failures = Vec::new();
        let mut is_refused = false;
        for index in (first..hosts.len()).chain(0..first) {
            let host = &hosts[index];
            let why = match timeout(*connect_timeout, self.connect_to(&host.config)).await {
                Ok(Ok(_)) if self.primary.swap(index, Relaxed) != index => {
                    tracing::info!(host = %host.name, "found the database's primary");
                    self.disconnect();
                    return Box::pin(self.connect()).await;
                }
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(StoreError::Unreachable(why))) => why,
                Ok(Err(refusal)) => {
                    is_refused = true;
                    refusal.to_string()
                }
                Err(_) => format!("no answer within {connect_timeout:?}"),
            };
            failures.push(format!("{}: {why}", host.name));
        }
        let why = failures.join("; ");
        Err(if is_refused { StoreError::Database(why) } else { StoreError::Unreachable(why) })
    }

    async fn connect_to(&self, config: &Config) -> Result<(ClientWrapper, Notifications), StoreError> {
        let (client, mut connection) = config.connect(self.tls.clone()).await?;
        let (notify, notifications) = mpsc::channel(NOTIFICATIONS_KEPT);
        let disconnect = self.disconnect.lock().clone();
        let drive = async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    let _ = notify.try_send(notification);
                }
            }
        };
        let task = tokio::spawn(async move { disconnect.run_until_cancelled(drive).await.unwrap_or_default() });
        let client = ClientWrapper::new(client, task);
        let is_on =
            |message: &SimpleQueryMessage| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("on"));
        if client.simple_query(SESSION).await?.iter().any(is_on) {
            return Err(StoreError::Unreachable("it is a standby, or read-only".into()));
        }
        Ok((client, notifications))
    }

    fn disconnect(&self) {
        std::mem::take(&mut *self.disconnect.lock()).cancel();
    }
}
