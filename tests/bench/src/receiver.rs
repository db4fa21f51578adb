//! A webhook's receiver, which turns its output off until it is asked to take messages.

use std::{
    cell::{Cell, RefCell},
    net::Ipv4Addr,
    rc::Rc,
};

use anyhow::Result;
use memchr::memmem;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    task::spawn_local,
};

use crate::subjects::chatspool::Api;

const OUTPUT: &str = "/v1/outputs/bench";

/// It listens for as long as the bench runs, since copies of a store have its output too.
pub struct Receiver {
    url: String,
    shared: Rc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The text of the last message that is wanted, and who waits for it.
    wanted: RefCell<Option<(&'static str, oneshot::Sender<()>)>>,
    messages: Cell<usize>,
}

impl Receiver {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let receiver = Self { url: format!("http://{}/", listener.local_addr()?), shared: Rc::default() };
        let shared = receiver.shared.clone();
        spawn_local(async move {
            while let Ok((tcp, _)) = listener.accept().await {
                spawn_local(serve(BufReader::new(tcp), shared.clone()));
            }
        });
        Ok(receiver)
    }

    /// Adding it again turns it on, from where it stopped.
    pub async fn add_output(&self, api: &Api) -> Result<()> {
        api.put(OUTPUT, &json!({"url": self.url, "events": ["chat"]})).await
    }

    /// Takes all messages up to the one with this text, and counts them.
    pub async fn take_through(&self, api: &Api, text: &'static str) -> Result<usize> {
        let (done, has_come) = oneshot::channel();
        self.shared.wanted.replace(Some((text, done)));
        self.add_output(api).await?;
        has_come.await?;
        Ok(self.shared.messages.take())
    }
}

async fn serve(mut tcp: BufReader<TcpStream>, shared: Rc<Shared>) -> Result<()> {
    let mut line = String::new();
    let mut length = 0;
    while tcp.read_line(&mut line).await? > 0 {
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse()?;
        } else if line == "\r\n" {
            let mut body = vec![0; length];
            tcp.read_exact(&mut body).await?;
            let answer = format!("HTTP/1.1 {}\r\ncontent-length: 0\r\n\r\n", shared.take(&body));
            tcp.write_all(answer.as_bytes()).await?;
        }
        line.clear();
    }
    Ok(())
}

impl Shared {
    /// Gives the status of the answer.
    fn take(&self, body: &[u8]) -> &'static str {
        let mut wanted = self.wanted.borrow_mut();
        if wanted.is_none() {
            return "410 Gone";
        }
        self.messages.update(|count| count + memmem::find_iter(body, r#""cursor":"#).count());
        if let Some((_, done)) = wanted.take_if(|(text, _)| memmem::find(body, text.as_bytes()).is_some()) {
            let _ = done.send(());
        }
        "200 OK"
    }
}
