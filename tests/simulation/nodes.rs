//! Recorders with default settings that share a database.

use std::{ops::Index, sync::Arc};

use async_trait::async_trait;
use chatspool::{
    cluster::{Identity, Node},
    demand::{Accounts, Client},
    model::{Error, Target},
    record::Cluster,
    store::{Change, Log, NodeId, RowChange, Urgency},
};

use crate::{
    database::{Database, Link},
    server::{Server, Visitor},
    world::{Trouble, World, video_id},
    youtube::YouTube,
};

pub struct Nodes {
    pub database: Arc<Database>,
    /// By number. One that is started again keeps its number, and gets a new id.
    pub members: Vec<Member>,
    /// The `--follow` of nodes that are started from now on.
    pub follows: Vec<Target>,
    started: NodeId,
}

pub struct Member {
    pub server: Server,
    pub node: Arc<Node>,
    pub link: Link,
}

struct Visitors;

#[async_trait]
impl Accounts for Visitors {
    async fn pay_for_replay(&self, account: &str, messages: usize) -> Result<Vec<RowChange>, Error> {
        Visitor(account.parse().unwrap()).pay_for_replay(messages).await
    }
}

impl Nodes {
    pub async fn start(world: World, follows: impl IntoIterator<Item = Target>) -> Self {
        Self::start_troubled(world, follows, &[]).await
    }

    /// Starts three. Each has an address of its own, and `troubles` are those of the first alone.
    pub async fn start_troubled(
        world: World,
        follows: impl IntoIterator<Item = Target>,
        troubles: &[(std::ops::Range<f64>, Trouble)],
    ) -> Self {
        let follows = follows.into_iter().collect();
        let mut nodes = Self { database: Arc::default(), members: Vec::new(), follows, started: 0 };
        let mut joined = Vec::new();
        for number in 0..3 {
            let mut world = world.clone();
            world.troubles.extend(troubles.iter().filter(|_| number == 0).cloned());
            joined.push((nodes.join().await, Arc::new(YouTube::new(world))));
        }
        for (node, youtube) in joined {
            let member = nodes.record(node, youtube).await;
            nodes.members.push(member);
        }
        nodes
    }

    async fn join(&mut self) -> (Arc<Node>, Link) {
        self.started += 1;
        let link = Link::new(&self.database);
        let identity = Identity { id: self.started, admin_token: "token", capacity: 50 };
        (Node::join(link.clone(), identity).await.unwrap(), link)
    }

    async fn record(&self, (node, link): (Arc<Node>, Link), youtube: Arc<YouTube>) -> Member {
        let cluster = Cluster { node: node.clone(), accounts: Arc::new(Visitors) };
        let shared = Some((Arc::new(link.clone()) as Arc<dyn Log>, cluster));
        let server = Server::start_on(youtube, self.database.log.clone(), self.follows.clone(), shared).await;
        Member { server, node, link }
    }

    pub async fn start_again(&mut self, number: usize) {
        let joined = self.join().await;
        self.members[number] = self.record(joined, self[number].youtube.clone()).await;
    }

    /// In the order of the real server.
    pub async fn stop(&self, number: usize) {
        let Member { server, node, link } = &self.members[number];
        node.begin_leaving();
        server.recorder.shut_down().await;
        link.submit(Change::removing(video_id(0), 0), Urgency::Now).await.unwrap().unwrap();
        node.leave().await;
    }

    pub async fn stop_all(&self) {
        for number in 0..self.members.len() {
            self.stop(number).await;
        }
    }

    pub async fn kill(&self, number: usize) {
        self.cut(number, true);
        self[number].recorder.shut_down().await;
    }

    pub fn cut(&self, number: usize, is_cut: bool) {
        self.members[number].link.set_cut(is_cut);
    }

    /// The number of the node that holds this work.
    pub fn holder_of(&self, work: &str) -> Option<usize> {
        let holder = self.database.holder(work)?;
        self.members.iter().position(|member| member.node.id() == holder)
    }

    pub fn holder(&self, stream: usize) -> Option<usize> {
        self.holder_of(&format!("room {}", video_id(stream)))
    }

    /// How many rooms each node polls.
    pub fn pollers(&self) -> Vec<usize> {
        self.servers().map(|server| server.recorder.polled_states().len()).collect()
    }

    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.members.iter().map(|member| &member.server)
    }

    /// When any node asked this.
    pub fn times(&self, asked: crate::youtube::Asked) -> Vec<f64> {
        let mut times: Vec<f64> = self.servers().flat_map(|server| server.youtube.times(asked)).collect();
        times.sort_by(f64::total_cmp);
        times
    }
}

impl Index<usize> for Nodes {
    type Output = Server;

    fn index(&self, number: usize) -> &Server {
        &self.members[number].server
    }
}
