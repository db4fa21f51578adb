//! Three nodes behind HAProxy, on a PostgreSQL with a synchronous standby.

mod database;
mod faults;
mod link;
mod lost_tail;
mod node;

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    process::Stdio,
    sync::Arc,
};

use fastrand::Rng;
use futures_util::future::join_all;
use harness::{Api, eventually};
use tokio::{
    net::TcpStream,
    process::{Child, Command},
    sync::{Mutex, RwLock},
    task::JoinSet,
};

use self::{database::Database, node::Node};
use crate::world::World;

const NODES: usize = 3;
const TOKEN: &str = "the-admin-token-of-the-soak";

pub struct Cluster {
    /// A node cannot start without it, so whoever takes it away holds the lock for writing.
    database: RwLock<Database>,
    nodes: Vec<Mutex<Node>>,
    address: SocketAddr,
    _haproxy: Child,
}

impl Cluster {
    pub async fn start(world: &World) -> Arc<Self> {
        let database = Database::start().await;
        let nodes = join_all((0..NODES).map(|number| Node::start(world, &database, number))).await;
        database.watch_committers().await;
        if world.options.without_fencing {
            database.remove_fencing().await;
        }

        let address = free_address();
        let mut config = include_str!("../../../../packaging/haproxy.cfg").replace(":80\n", &format!("{address}\n"));
        for (node, number) in nodes.iter().zip(1..) {
            config = config.replace(&format!("10.0.0.{number}:3000"), &node.address.to_string());
        }
        let path = world.folder().join("haproxy.cfg");
        fs::write(&path, format!("global\n    maxconn {}\n{config}", u32::from(world.options.viewers) + 1000)).unwrap();
        let mut haproxy = Command::new("/usr/sbin/haproxy");
        haproxy.arg("-db").arg("-f").arg(path).stderr(Stdio::null()).kill_on_drop(true);
        let haproxy = haproxy.spawn().expect("HAProxy is installed");
        eventually("HAProxy to listen", async || TcpStream::connect(address).await.ok()).await;
        world.set_address(Some(address));
        let nodes = nodes.into_iter().map(Mutex::new).collect();
        Arc::new(Self { database: RwLock::new(database), nodes, address, _haproxy: haproxy })
    }

    pub fn schedule(self: &Arc<Self>, world: &Arc<World>, rng: &mut Rng, tasks: &mut JoinSet<()>) {
        faults::schedule(world, self, rng, tasks);
    }

    /// No node may have written to a room that another held, and a backup must hold just what the viewers read.
    pub async fn finish(&self, world: &World, rooms: usize, messages: usize) {
        let (commits, intrusions) = self.database.read().await.committers().await;
        world.count("database", "commits to a room that were checked", commits);
        if commits == 0 || !intrusions.is_empty() {
            world.violation(format!(
                "of {commits} commits, these came from a node that had lost the room: {intrusions}"
            ));
        }
        let backup = Api::new(self.address).bearer(TOKEN).open("GET", "/v1/backup", "").await;
        let path = world.folder().join("backup.redb");
        fs::write(&path, backup.error_for_status().unwrap().bytes().await.unwrap()).unwrap();
        world.check_store(&[path.as_os_str()], rooms, messages).await;

        lost_tail::promote_a_standby_that_lags(world, self).await;
        for node in &self.nodes {
            node.lock().await.terminate(world).await;
        }
    }
}

/// Below the ports that the system hands out, so that no viewer takes it while its node is down.
fn free_address() -> SocketAddr {
    let bind = |_| TcpListener::bind((Ipv4Addr::LOCALHOST, fastrand::u16(20_000..30_000))).ok();
    (0..100).find_map(bind).expect("a port is free").local_addr().unwrap()
}
