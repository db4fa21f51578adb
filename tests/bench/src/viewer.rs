//! A lean event-stream client. Ten thousand of them share one core and one read buffer.

use std::{
    cell::RefCell,
    io::{ErrorKind, Write},
    mem,
    net::SocketAddr,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::write::GzDecoder;
use memchr::{memchr, memchr_iter, memmem};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::bench::in_time;

thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 256 << 10]));

#[derive(Clone)]
pub struct Request {
    pub address: SocketAddr,
    pub path: String,
    pub headers: String,
}

impl Request {
    pub fn new(address: SocketAddr, path: &str) -> Self {
        Self { address, path: path.into(), headers: String::new() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

pub struct Message<'a> {
    /// How many came before it.
    pub index: usize,
    pub event_id: &'a [u8],
    pub data: &'a [u8],
}

impl Message<'_> {
    pub fn cursor(&self) -> Result<usize> {
        Ok(str::from_utf8(self.event_id)?.rsplit(':').next().unwrap_or_default().parse()?)
    }

    /// For a stream that starts at the room's first message.
    pub fn check_cursor(self) -> Result<()> {
        let cursor = self.cursor()?;
        ensure!(cursor == self.index + 1, "message {} has cursor {cursor}", self.index + 1);
        Ok(())
    }
}

pub struct Viewer {
    tcp: TcpStream,
    /// Body that came with the head.
    early: Vec<u8>,
    chunks: Option<Chunks>,
    gzip: Option<Box<GzDecoder<Vec<u8>>>>,
    events: Events,
}

impl Viewer {
    /// Returns once the answer's head has come.
    pub async fn open(Request { address, path, headers }: &Request) -> Result<Self> {
        let mut tcp = TcpStream::connect(address).await?;
        // Closing then leaves no port in TIME_WAIT for the next crowd to search past.
        tcp.set_zero_linger()?;
        let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nAccept: text/event-stream\r\n{headers}\r\n");
        tcp.write_all(request.as_bytes()).await?;
        let mut early = Vec::new();
        let end = loop {
            in_time("a stream's head", receive(&tcp, |bytes| Ok(Write::write_all(&mut early, bytes)?))).await?;
            if let Some(at) = memmem::find(&early, b"\r\n\r\n") {
                break at + 4;
            }
        };
        ensure!(early.starts_with(b"HTTP/1.1 200"), "{path} was refused: {}", String::from_utf8_lossy(&early));
        let head = String::from_utf8(early.drain(..end).collect())?.to_ascii_lowercase();
        let chunks = head.contains("transfer-encoding: chunked").then(Chunks::default);
        let gzip = head.contains("content-encoding: gzip").then(|| Box::new(GzDecoder::new(Vec::new())));
        Ok(Self { tcp, early, chunks, gzip, events: Events::default() })
    }

    /// Reads until `total` messages have come since the stream opened.
    pub async fn read(&mut self, total: usize, mut visit: impl FnMut(Message) -> Result<()>) -> Result<()> {
        in_time("a stream", async {
            while self.events.messages < total {
                self.read_some(&mut visit).await?;
            }
            Ok(())
        })
        .await
    }

    pub async fn read_until(&mut self, is_wanted: impl Fn(&Message) -> bool) -> Result<()> {
        let mut has_come = false;
        in_time("a stream", async {
            while !has_come {
                let look = |message: Message| {
                    has_come |= is_wanted(&message);
                    Ok(())
                };
                self.read_some(look).await?;
            }
            Ok(())
        })
        .await
    }

    /// Returns the number of bytes that came over the wire.
    pub async fn read_some(&mut self, mut visit: impl FnMut(Message) -> Result<()>) -> Result<usize> {
        let Self { tcp, early, chunks, gzip, events } = self;
        let mut body = |bytes: &[u8]| match gzip {
            Some(gzip) => {
                gzip.write_all(bytes)?;
                gzip.flush()?;
                events.feed(&mem::take(gzip.get_mut()), &mut visit)
            }
            None => events.feed(bytes, &mut visit),
        };
        let mut wire = |bytes: &[u8]| match chunks {
            Some(chunks) => chunks.feed(bytes, &mut body),
            None => body(bytes),
        };
        match mem::take(early) {
            early if early.is_empty() => receive(tcp, wire).await,
            early => wire(&early).map(|()| early.len()),
        }
    }
}

async fn receive(tcp: &TcpStream, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<usize> {
    loop {
        tokio::task::consume_budget().await;
        tcp.readable().await?;
        let outcome = BUFFER.with_borrow_mut(|buffer| match tcp.try_read(buffer) {
            Ok(0) => bail!("the stream closed"),
            Ok(count) => take(&buffer[..count]).map(|()| Some(count)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error.into()),
        });
        if let Some(count) = outcome? {
            return Ok(count);
        }
    }
}

/// Undoes chunked transfer encoding.
#[derive(Default)]
struct Chunks {
    left: usize,
    next_size: usize,
}

impl Chunks {
    fn feed(&mut self, mut bytes: &[u8], mut body: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while let Some(&first) = bytes.first() {
            let used = self.left.clamp(1, bytes.len());
            if self.left > 0 {
                body(&bytes[..used])?;
                self.left -= used;
            } else if first == b'\n' {
                self.left = mem::take(&mut self.next_size);
            } else if first != b'\r' {
                self.next_size = self.next_size * 16 + char::from(first).to_digit(16).context("a bad chunk")? as usize;
            }
            bytes = &bytes[used..];
        }
        Ok(())
    }
}

/// Picks the chat messages out of an event stream.
#[derive(Default)]
struct Events {
    partial_line: Vec<u8>,
    event_id: Vec<u8>,
    messages: usize,
}

/// On a merged stream its video and cursor come first, as an `init` has its video and `chatType`.
fn is_message(data: &[u8]) -> bool {
    const AFTER_VIDEO: usize = r#"{"videoId":"aaaaaaaaaaa","#.len();
    data.starts_with(br#"{"type":"#) || data.get(AFTER_VIDEO..).is_some_and(|rest| rest.starts_with(br#""cursor""#))
}

impl Events {
    fn feed(&mut self, mut bytes: &[u8], visit: &mut impl FnMut(Message) -> Result<()>) -> Result<()> {
        if !self.partial_line.is_empty()
            && let Some(end) = memchr(b'\n', bytes)
        {
            let line = [&mem::take(&mut self.partial_line), &bytes[..end]].concat();
            self.line(&line, visit)?;
            bytes = &bytes[end + 1..];
        }
        let mut start = 0;
        for end in memchr_iter(b'\n', bytes) {
            self.line(&bytes[start..end], visit)?;
            start = end + 1;
        }
        self.partial_line.extend_from_slice(&bytes[start..]);
        Ok(())
    }

    fn line(&mut self, line: &[u8], visit: &mut impl FnMut(Message) -> Result<()>) -> Result<()> {
        if let Some(id) = line.strip_prefix(b"id: ") {
            id.clone_into(&mut self.event_id);
        } else if let Some(data) = line.strip_prefix(b"data: ").filter(|data| is_message(data)) {
            visit(Message { index: self.messages, event_id: &self.event_id, data })?;
            self.messages += 1;
        }
        Ok(())
    }
}
