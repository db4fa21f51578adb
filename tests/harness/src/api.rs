//! An HTTP client of one server.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use reqwest::{Method, Response, header::HeaderMap};
use serde_json::Value;
use tokio::net::{TcpSocket, TcpStream};

use crate::{Events, in_time};

#[derive(Clone)]
pub struct Api {
    address: SocketAddr,
    http: reqwest::Client,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Connections are not kept: a jump of the clock would time an idle one out just as it is used again.
fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).no_gzip().pool_max_idle_per_host(0)
}

impl Api {
    pub fn new(address: SocketAddr) -> Self {
        Self { address, http: client().build().unwrap(), headers: Vec::new() }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A client at `127.0.0.host`.
    pub fn from_host(&self, host: u8) -> Self {
        Self { http: client().local_address(IpAddr::from([127, 0, 0, host])).build().unwrap(), ..self.clone() }
    }

    /// A client that asks for gzip, and decodes it.
    pub fn gzip(&self) -> Self {
        Self { http: client().gzip(true).build().unwrap(), ..self.clone() }
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        Self { headers: [self.headers.clone(), vec![(name.into(), value.into())]].concat(), ..self.clone() }
    }

    pub fn bearer(&self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Gives the answer as soon as its head is there.
    pub async fn open(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Response {
        let request =
            self.http.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("http://{}{path}", self.address));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        in_time(path, request.body(body).send()).await.unwrap()
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Answer {
        Answer::read(self.open(method, path, body).await).await
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "").await
    }

    /// Opens `/v1/stream?query`, or gives the refusal.
    pub async fn try_stream(&self, query: &str) -> Result<Events, Answer> {
        let response = self.open("GET", &format!("/v1/stream?{query}"), "").await;
        if response.status() == 200 { Ok(Events::new(response)) } else { Err(Answer::read(response).await) }
    }

    pub async fn stream(&self, query: &str) -> Events {
        self.try_stream(query).await.unwrap_or_else(|refusal| panic!("{query}: {} {}", refusal.status, refusal.text()))
    }

    /// A stream that must be refused.
    pub async fn refused(&self, query: &str) -> Answer {
        self.try_stream(query).await.err().unwrap_or_else(|| panic!("{query} was not refused"))
    }

    pub async fn follow(&self, target: &str) -> Value {
        self.send("PUT", &format!("/v1/follows/{target}"), "").await.ok()
    }

    pub async fn import(&self, video: &str, file: impl Into<Vec<u8>>) -> Answer {
        self.send("POST", &format!("/v1/rooms/{video}/import"), file.into()).await
    }

    /// The messages of a room's `jsonl` export.
    pub async fn export(&self, video: &str, query: &str) -> Vec<Value> {
        let answer = self.get(&format!("/v1/rooms/{video}/export?{query}")).await;
        assert_eq!(answer.status, 200, "{}", answer.text());
        json_lines(answer.text())
    }

    /// Makes a key, and gives its token.
    pub async fn new_key(&self, settings: Value) -> String {
        self.send("POST", "/v1/keys", settings.to_string()).await.ok()["token"].as_str().unwrap().into()
    }
}

impl Answer {
    async fn read(response: Response) -> Self {
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Self { status, headers, body: in_time("a whole answer", response.bytes()).await.unwrap().into() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {} {}", self.status, self.text()))
    }

    /// The JSON of an answer that must be a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.status < 300, "{} {}", self.status, self.text());
        if self.body.is_empty() { Value::Null } else { self.json() }
    }

    /// Checks that this is the given error, in the shape that all errors have.
    #[track_caller]
    pub fn assert_error(&self, status: u16, code: &str) -> &Self {
        let error = self.json();
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{error}");
        assert!(error["message"].as_str().is_some_and(|message| !message.is_empty()), "{error}");
        assert_eq!(error["retryAfter"].as_u64(), self.header("retry-after").map(|wait| wait.parse().unwrap()));
        self
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

/// A connection with a small receive buffer, so that the server soon has to wait if nothing is read.
pub async fn small_socket(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(4096)?;
    socket.connect(address).await
}
