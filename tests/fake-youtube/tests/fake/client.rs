//! A bare HTTP client, which shows answers exactly as they were sent.

use fake_youtube::{FakeYoutube, Purpose, Token, View};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const ID: &str = "aaaaaaaaaaa";
pub const LIVE: &str = "live_chat/get_live_chat";
pub const REPLAY: &str = "live_chat/get_live_chat_replay";
pub const BROWSER: &str = "User-Agent: Mozilla/5.0 (X11) Firefox/140.0\r\nCookie: SOCS=CAI; PREF=hl=en\r\n";

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8(self.body.clone()).unwrap()
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn chat(&self) -> Value {
        self.json()["continuationContents"]["liveChatContinuation"].take()
    }
}

pub async fn send(youtube: &FakeYoutube, line: &str, headers: &str, body: &str) -> std::io::Result<Answer> {
    let mut stream = TcpStream::connect(youtube.address()).await?;
    let head = format!("{line} HTTP/1.1\r\nHost: fake\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes()).await?;
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await?;
    let body = bytes.split_off(bytes.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(bytes).unwrap();
    Ok(Answer { status: head[9..12].parse().unwrap(), head, body })
}

pub async fn get(youtube: &FakeYoutube, target: &str, headers: &str) -> Answer {
    send(youtube, &format!("GET {target}"), headers, "").await.unwrap()
}

pub async fn post_with(youtube: &FakeYoutube, endpoint: &str, headers: &str, mut body: Value) -> Answer {
    if body["context"].is_null() {
        body["context"] = json!({"client": {"clientName": "WEB", "clientVersion": "2.20260708.00.00", "hl": "en"}});
    }
    let headers = format!("Content-Type: application/json\r\n{headers}");
    send(youtube, &format!("POST /youtubei/v1/{endpoint}"), &headers, &body.to_string()).await.unwrap()
}

pub async fn post(youtube: &FakeYoutube, endpoint: &str, body: Value) -> Answer {
    post_with(youtube, endpoint, "", body).await
}

pub async fn next(youtube: &FakeYoutube, id: &str) -> Answer {
    post(youtube, "next", json!({"videoId": id})).await
}

pub async fn ask(youtube: &FakeYoutube, endpoint: &str, token: &str) -> Answer {
    post(youtube, endpoint, json!({"continuation": token})).await
}

/// The bootstrap token, then the two stubs.
pub async fn bootstrap(youtube: &FakeYoutube, id: &str) -> Vec<String> {
    strings(&next(youtube, id).await.json(), "continuation")
}

/// The continuations, then the selector's tokens.
pub fn tokens(chat: &Value) -> Vec<String> {
    strings(chat, "continuation")
}

pub fn rewritten(token: &str) -> String {
    let token = Token::decode(token).unwrap();
    assert_eq!((token.view, token.purpose), (View::Top, Purpose::Bootstrap));
    Token { view: View::All, ..token }.encode()
}

/// Every value under `key`, at any depth.
pub fn find<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match value {
        Value::Object(members) => {
            members.get(key).into_iter().chain(members.values().flat_map(|member| find(member, key))).collect()
        }
        Value::Array(elements) => elements.iter().flat_map(|element| find(element, key)).collect(),
        _ => Vec::new(),
    }
}

pub fn strings(value: &Value, key: &str) -> Vec<String> {
    find(value, key).into_iter().filter_map(Value::as_str).map(String::from).collect()
}

pub fn texts(chat: &Value) -> Vec<String> {
    find(chat, "liveChatTextMessageRenderer").into_iter().map(|item| strings(item, "text").concat()).collect()
}

/// The objects in a page's `ytInitialData` and `ytInitialPlayerResponse`.
pub fn page_data(html: &str) -> Vec<Value> {
    let starts = html.match_indices(r#"{"responseContext""#).map(|(start, _)| start);
    let values = starts.filter_map(|start| serde_json::Deserializer::from_str(&html[start..]).into_iter().next()?.ok());
    values.collect()
}
