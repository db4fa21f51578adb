//! A reader of Server-Sent Events that shares no code with the server.

use reqwest::{Response, header::HeaderMap};
use serde_json::Value;

use crate::in_time;

/// The lines up to a blank one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Empty for a comment or a bare `retry`.
    pub event: String,
    pub id: Option<String>,
    pub retry: Option<u64>,
    pub comment: Option<String>,
    pub data: Value,
}

impl Frame {
    pub fn parse(text: &str) -> Self {
        let mut frame = Self::default();
        for line in text.lines().filter(|line| !line.is_empty()) {
            match line.split_once(": ").unwrap_or_else(|| panic!("not a field: {line:?}")) {
                ("event", event) => frame.event = event.into(),
                ("id", id) => frame.id = Some(id.into()),
                ("retry", retry) => frame.retry = Some(retry.parse().unwrap()),
                ("data", data) => frame.data = serde_json::from_str(data).unwrap(),
                ("", comment) => frame.comment = Some(comment.into()),
                (name, _) => panic!("unknown field {name:?}"),
            }
        }
        frame
    }

    /// The cursor in its id.
    pub fn cursor(&self) -> u64 {
        self.id
            .as_deref()
            .and_then(|id| id.rsplit(':').next()?.parse().ok())
            .unwrap_or_else(|| panic!("no id: {self:?}"))
    }

    /// A string field of its data.
    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        self.data[field].as_str().unwrap_or_else(|| panic!("no {field} in {self:?}"))
    }
}

/// A message's text, or `<type>` for one that is not `chat`.
pub fn text_or_type(message: &Value) -> String {
    let field = |name| message[name].as_str().unwrap_or_else(|| panic!("no {name} in {message}"));
    match field("type") {
        "chat" => field("message").into(),
        other => format!("<{other}>"),
    }
}

pub struct Events {
    response: Response,
    buffer: Vec<u8>,
    start: usize,
    /// Whether the stream ended without the framing that makes an answer whole.
    pub was_cut: bool,
}

impl Events {
    pub fn new(response: Response) -> Self {
        Self { response, buffer: Vec::new(), start: 0, was_cut: false }
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// The next frame of any kind, however long it takes, or `None` once the stream is closed.
    pub async fn wait(&mut self) -> Option<Frame> {
        loop {
            let unread = &self.buffer[self.start..];
            if let Some(len) = unread.windows(2).position(|pair| pair == b"\n\n") {
                self.start += len + 2;
                return Some(Frame::parse(str::from_utf8(&unread[..len]).unwrap()));
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            let chunk = self.response.chunk().await.inspect_err(|_| self.was_cut = true);
            self.buffer.extend_from_slice(&chunk.ok()??);
        }
    }

    /// The next frame of any kind, or `None` once the stream is closed.
    pub async fn frame(&mut self) -> Option<Frame> {
        in_time("a frame", self.wait()).await
    }

    /// The next frame that is an event, or `None` once the stream is closed.
    pub async fn event(&mut self) -> Option<Frame> {
        in_time("an event", async {
            loop {
                match self.wait().await {
                    Some(frame) if frame.event.is_empty() => {}
                    other => return other,
                }
            }
        })
        .await
    }

    /// The next event of this name. It passes over `init`, `status` and `rewritten`, and over nothing else.
    pub async fn expect(&mut self, event: &str) -> Frame {
        in_time(event, async {
            loop {
                match self.event().await {
                    Some(frame) if frame.event == event => return frame,
                    Some(frame) if ["init", "status", "rewritten"].contains(&&*frame.event) => {}
                    other => panic!("expected {event}, got {other:?}"),
                }
            }
        })
        .await
    }

    pub async fn init(&mut self) -> Value {
        self.expect("init").await.data
    }

    /// Waits for a `status` with this state, passing over others.
    pub async fn state(&mut self, state: &str) -> Value {
        loop {
            let status = self.expect("status").await.data;
            if status["state"] == state {
                return status;
            }
        }
    }

    pub async fn messages(&mut self, count: usize) -> Vec<Frame> {
        let mut messages = Vec::new();
        while messages.len() < count {
            messages.push(self.expect("message").await);
        }
        messages
    }

    /// The text of each of the next messages, or `<type>` for one that is not `chat`.
    pub async fn texts(&mut self, count: usize) -> Vec<String> {
        self.messages(count).await.iter().map(|frame| text_or_type(&frame.data)).collect()
    }

    /// Every event until the stream closes.
    pub async fn rest(&mut self) -> Vec<Frame> {
        let mut events = Vec::new();
        while let Some(event) = self.event().await {
            events.push(event);
        }
        events
    }
}
