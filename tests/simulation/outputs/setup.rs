//! A server with outputs, and a scripted receiver in place of the network.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use chatspool::{
    merged::MergedLog,
    model::{Message, MessageType},
    outputs::{Answer, Context, Http, OutputInfo, Outputs, Request},
    store::{Change, Edit, Log, Urgency},
};
use serde_json::Value;

use crate::{
    server::Server,
    world::{World, channel_id, now, timestamp, video_id},
};

#[derive(Clone, Debug)]
pub struct Post {
    pub at: f64,
    pub url: String,
    pub id: String,
    pub body: Value,
    pub status: u16,
}

/// How a receiver answers: after how many seconds, with what status, headers and body.
#[derive(Default)]
pub struct Reply {
    pub after: f64,
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

pub fn status(status: u16) -> Reply {
    Reply { status, ..Reply::default() }
}

type Script = Box<dyn FnMut(&Value) -> Reply + Send>;

pub struct Receiver {
    script: Mutex<Script>,
    posts: Mutex<Vec<Post>>,
}

#[async_trait]
impl Http for Receiver {
    async fn post(&self, Request { url, headers, body }: Request) -> Result<Answer, String> {
        let body = serde_json::from_slice(&body).unwrap();
        let reply = self.script.lock().unwrap()(&body);
        let id = headers.into_iter().find(|(name, _)| *name == "webhook-id").unwrap_or_default().1;
        self.posts.lock().unwrap().push(Post { at: now(), url: url.into(), id, body, status: reply.status });
        tokio::time::sleep(Duration::from_secs_f64(reply.after)).await;
        let headers = reply.headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Ok(Answer {
            status: reply.status.try_into().unwrap(),
            headers: headers.collect(),
            body: reply.body.to_string().into(),
        })
    }
}

pub struct Setup {
    pub server: Server,
    pub outputs: Outputs,
    receiver: Arc<Receiver>,
}

impl Setup {
    pub async fn new(world: World, script: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let server = Server::start(world, []).await;
        let receiver = Arc::new(Receiver { script: Mutex::new(Box::new(script)), posts: Mutex::default() });
        Self { outputs: start(&server, &receiver).await, server, receiver }
    }

    /// With one output, for a test that writes to the log itself. Its rooms 0 and 1 are the owner's.
    pub async fn with_output(settings: Value, script: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let setup = Self::new(World::standard(), script).await;
        for room in 0..2 {
            let title = Some(format!("Title {room}"));
            let channel = Some(format!("Channel {room}"));
            setup.edit(room, Edit::Described { title, channel, channel_id: Some(channel_id(room)) });
            setup.edit(room, Edit::WantedByOwner);
        }
        setup.put("a", settings).await;
        setup
    }

    /// As another server of the same database would.
    pub async fn start_again(&self) -> Outputs {
        start(&self.server, &self.receiver).await
    }

    pub async fn put(&self, name: &str, settings: Value) {
        self.outputs.put(name.into(), serde_json::from_value(settings).unwrap()).await.unwrap();
    }

    pub async fn info(&self) -> OutputInfo {
        self.outputs.list().await.unwrap().remove(0)
    }

    pub fn change(&self, change: Change) {
        drop(self.server.log.submit(change, Urgency::Soon));
    }

    pub fn edit(&self, room: usize, edit: Edit) {
        self.change(Change::appending(video_id(room), Vec::new(), vec![edit]));
    }

    pub fn store(&self, room: usize, messages: impl IntoIterator<Item = Message>) {
        self.change(Change::appending(video_id(room), messages.into_iter().collect(), Vec::new()));
    }

    pub fn posts(&self) -> Vec<Post> {
        self.receiver.posts.lock().unwrap().clone()
    }

    /// One field of each post that was acknowledged.
    pub fn delivered(&self, field: &str) -> Vec<String> {
        let posts = self.posts().into_iter().filter(|post| post.status == 200);
        posts.map(|post| post.body[field].as_str().unwrap().into()).collect()
    }
}

async fn start(server: &Server, receiver: &Arc<Receiver>) -> Outputs {
    let context = Context {
        coordinator: Arc::new(chatspool::cluster::Alone),
        log: server.log.clone(),
        merged: MergedLog::start(server.log.clone()),
        demand: server.recorder.clone(),
        http: receiver.clone(),
        wall_clock: || timestamp(now()),
    };
    Outputs::start(context, false).await
}

pub fn chat(text: impl ToString) -> Message {
    let text = text.to_string();
    Message {
        id: text.clone(),
        message: text,
        author: "@ada".into(),
        timestamp: timestamp(now()),
        ..Message::default()
    }
}

pub fn paid(text: impl ToString) -> Message {
    let amount = serde_json::from_str(r#"{"text":"$5.00"}"#).unwrap();
    Message { r#type: MessageType::Superchat, amount, ..chat(text) }
}

pub fn pauses(posts: &[Post]) -> Vec<f64> {
    posts.windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}
