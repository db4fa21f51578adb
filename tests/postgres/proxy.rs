//! Stands before a database on loopback, counts its answers, and can delay a certain statement or break its
//! connection.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{Notify, mpsc},
};
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy)]
pub enum Fault {
    /// The database gets the statement, and its answer is lost.
    LoseAnswer,
    /// The statement is held, and its connection is closed on the node's side only.
    HoldStatement,
    /// The statement is passed on only after [`Proxy::during_delay`].
    Delay,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    struck: mpsc::UnboundedReceiver<(TcpStream, Vec<u8>)>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Shared {
    armed: Mutex<Option<(Vec<u8>, Fault)>>,
    answers: AtomicUsize,
    stalls: AtomicUsize,
    is_delaying: Notify,
    may_go_on: Notify,
}

/// The message that ends each answer.
const READY_FOR_QUERY: &[u8] = b"Z\0\0\0\x05";

impl Proxy {
    pub async fn before(url: &str, port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
        let shared = Arc::<Shared>::default();
        let (strike, struck) = mpsc::unbounded_channel();
        let for_task = shared.clone();
        let task = tokio::spawn(async move {
            while let Ok((node, _)) = listener.accept().await {
                let database = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                let shared = for_task.clone();
                let strike = strike.clone();
                tokio::spawn(async move { relay(node, database, &shared).await.map(|held| strike.send(held)) });
            }
        });
        Self { url, shared, struck, _task: AbortOnDropHandle::new(task) }
    }

    pub fn answers(&self) -> usize {
        self.shared.answers.load(Relaxed)
    }

    /// The connections that are open stay so, and pass nothing more on. New ones work.
    pub fn stall(&self) {
        self.shared.stalls.fetch_add(1, Relaxed);
    }

    /// For the next statement that holds this text.
    pub fn arm(&self, text: impl Into<Vec<u8>>, fault: Fault) {
        *self.shared.armed.lock().unwrap() = Some((text.into(), fault));
    }

    pub async fn during_delay<T>(&self, work: impl Future<Output = T>) -> T {
        harness::in_time("the delay", self.shared.is_delaying.notified()).await;
        let output = work.await;
        self.shared.may_go_on.notify_one();
        output
    }

    /// Waits for the fault, and then until the database has answered whatever was held.
    pub async fn release(&mut self) {
        let (mut database, held) = harness::in_time("the fault", self.struck.recv()).await.unwrap();
        if !held.is_empty() {
            database.write_all(&held).await.unwrap();
            database.read_u8().await.unwrap();
        }
    }
}

/// After a fault, gives the database's side and what it has not been sent.
async fn relay(mut node: TcpStream, mut database: TcpStream, shared: &Shared) -> Option<(TcpStream, Vec<u8>)> {
    node.set_nodelay(true).and(database.set_nodelay(true)).ok()?;
    let mut up = vec![0; 64 << 10];
    let mut down = vec![0; 64 << 10];
    let stalls = shared.stalls.load(Relaxed);
    loop {
        tokio::select! {
            len = node.read(&mut up) => {
                if shared.stalls.load(Relaxed) != stalls {
                    return std::future::pending().await;
                }
                let sent = &up[..len.ok().filter(|len| *len > 0)?];
                let holds = |(text, _): &mut (Vec<u8>, Fault)| sent.windows(text.len()).any(|part| part == text);
                let fault = shared.armed.lock().unwrap().take_if(holds);
                match fault {
                    Some((_, Fault::HoldStatement)) => return Some((database, sent.to_vec())),
                    Some((_, Fault::Delay)) => {
                        shared.is_delaying.notify_one();
                        shared.may_go_on.notified().await;
                    }
                    _ => {}
                }
                database.write_all(sent).await.ok()?;
                if let Some((_, Fault::LoseAnswer)) = fault {
                    until_answered(&mut database).await?;
                    return Some((database, Vec::new()));
                }
            }
            len = database.read(&mut down) => {
                let answered = &down[..len.ok().filter(|len| *len > 0)?];
                shared.answers.fetch_add(answered.windows(5).filter(|part| *part == READY_FOR_QUERY).count(), Relaxed);
                node.write_all(answered).await.ok()?;
            }
        }
    }
}

async fn until_answered(database: &mut TcpStream) -> Option<()> {
    let mut answer = Vec::new();
    while !answer.windows(6).any(|part| part == b"stored") {
        database.read_buf(&mut answer).await.ok().filter(|len| *len > 0)?;
    }
    Some(())
}
