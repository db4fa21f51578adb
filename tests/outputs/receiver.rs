//! An HTTP server that keeps what it is sent.

use std::{convert::Infallible, future::pending, net::SocketAddr};

use bytes::Bytes;
use harness::in_time;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
};
use tokio_util::task::AbortOnDropHandle;

/// Every path and query of a receiver has it, so that a leak of either shows.
pub const SECRET: &str = "hunter2";

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Status(u16),
    /// Until the reply changes.
    Silent,
}

pub struct Receiver {
    pub address: SocketAddr,
    reply: watch::Sender<Reply>,
    deliveries: mpsc::UnboundedReceiver<Delivery>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Debug)]
pub struct Delivery {
    pub target: String,
    pub headers: HeaderMap,
    pub body: Value,
    /// `None` if the answer was held back.
    pub status: Option<u16>,
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (reply, replies) = watch::channel(Reply::Status(200));
        let (keep, deliveries) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let keep = keep.clone();
                let replies = replies.clone();
                let service = service_fn(move |request| answer(request, replies.clone(), keep.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        });
        Self { address, reply, deliveries, _task: AbortOnDropHandle::new(task) }
    }

    pub fn url(&self) -> String {
        format!("http://user:{SECRET}@{}/{SECRET}?key={SECRET}", self.address)
    }

    pub fn set(&self, reply: Reply) {
        self.reply.send_replace(reply);
    }

    pub async fn next(&mut self) -> Delivery {
        in_time("a delivery", self.deliveries.recv()).await.unwrap()
    }

    /// The next events that were acknowledged: a message as its text, and anything else as its type.
    pub async fn events(&mut self, count: usize) -> Vec<String> {
        let mut events = Vec::new();
        while events.len() < count {
            let delivery = self.next().await;
            events.extend(delivery.events().into_iter().filter(|_| delivery.status == Some(200)));
        }
        events
    }

    pub fn has_nothing_more(&self) -> bool {
        self.deliveries.is_empty()
    }
}

impl Delivery {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub fn events(&self) -> Vec<String> {
        match self.body["data"]["messages"].as_array() {
            Some(messages) => messages.iter().map(|message| message["message"].as_str().unwrap().into()).collect(),
            None => vec![self.body["type"].as_str().unwrap().into()],
        }
    }
}

async fn answer(
    request: Request<Incoming>,
    mut replies: watch::Receiver<Reply>,
    keep: mpsc::UnboundedSender<Delivery>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
    let status_of = |reply: &Reply| if let Reply::Status(status) = reply { Some(*status) } else { None };
    let status = status_of(&replies.borrow());
    let target = head.uri.to_string();
    let _ = keep.send(Delivery { target: target.clone(), headers: head.headers, body, status });
    let later = async { status_of(&*replies.wait_for(|reply| *reply != Reply::Silent).await.ok()?) };
    let Some(status) = (if status.is_some() { status } else { later.await }) else { return pending().await };
    // As many servers do, it quotes the request.
    Ok(Response::builder().status(status).header("location", "/elsewhere").body(Full::from(target)).unwrap())
}
