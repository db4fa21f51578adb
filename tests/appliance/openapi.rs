//! `/openapi.json` is held to the running server.

use std::{cell::RefCell, collections::BTreeSet};

use chatspool::{
    http::ROUTES,
    model::{ErrorCode, MessageType, RoomState},
    record::FollowState,
};
use fake_youtube::{ALWAYS, Action, Author, DEFAULT_CHANNEL, Endpoint, FakeYoutube, Fault, Poll, State};
use harness::{Answer, Api, Frame, Relay};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    ROOM, VIDEO,
    receiver::{Receiver, Reply},
    schema::{Document, listed},
};

/// Checks every answer against the document, and notes the operations that have succeeded.
struct Auditor {
    document: Document,
    succeeded: RefCell<BTreeSet<String>>,
}

impl Auditor {
    async fn new(relay: &Relay) -> Self {
        Self { document: Document(relay.api().get("/openapi.json").await.ok()), succeeded: RefCell::default() }
    }

    fn operations(&self) -> BTreeSet<String> {
        let paths = self.document.0["paths"].as_object().unwrap();
        let operations = paths.iter().flat_map(|(path, item)| {
            let methods = item.as_object().unwrap().iter().filter(|(_, operation)| operation["summary"].is_string());
            methods.map(move |(method, _)| format!("{} {path}", method.to_uppercase()))
        });
        operations.collect()
    }

    /// `request` is `METHOD /path/{name}?query`, and `segment` stands for the braces.
    async fn ask(&self, api: &Api, request: &str, segment: &str, body: &str, status: u16) -> Answer {
        let (method, target) = request.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let filled: Vec<_> = path.split('/').map(|part| if part.starts_with('{') { segment } else { part }).collect();
        let answer = api.send(method, &format!("{}?{query}", filled.join("/")), body.to_owned()).await;
        assert_eq!(answer.status, status, "{request}: {}", answer.text());

        let operation = &self.document.0["paths"][path][method.to_lowercase()];
        let parameters: Vec<_> =
            listed(&operation["parameters"]).map(|it| &self.document.resolve(it)["name"]).collect();
        for (name, _) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            assert!(parameters.contains(&&json!(name)), "{request}: {name} is not described");
        }
        let described = self.document.resolve(&operation["responses"][status.to_string()]);
        assert!(described.is_object(), "{request}: {status} is not described");
        for (name, _) in described["headers"].as_object().into_iter().flatten() {
            assert!(answer.header(name).is_some(), "{request}: {name} is missing");
        }
        let media = answer.header("content-type").map(|media| media.split(';').next().unwrap());
        let content =
            media.map(|media| described["content"].get(media).unwrap_or_else(|| panic!("{request}: {media}")));
        match media.zip(content) {
            Some(("application/json", content)) if path != "/openapi.json" => {
                self.document.assert_fits(&content["schema"], &answer.json());
            }
            Some(("text/event-stream", _)) => {
                answer.text().split("\n\n").for_each(|text| self.frame(&Frame::parse(text)))
            }
            Some(("application/x-ndjson", _)) => answer.text().lines().for_each(|line| {
                self.document.assert_fits(self.schema("StoredMessage"), &serde_json::from_str(line).unwrap());
            }),
            Some(_) => {}
            None => assert!(described["content"].is_null(), "{request} has no body"),
        }
        if status < 300 {
            self.succeeded.borrow_mut().insert(format!("{method} {path}"));
        }
        answer
    }

    fn frame(&self, frame: &Frame) {
        let stream = &self.document.0["paths"]["/v1/stream"]["get"]["responses"]["200"]["content"]["text/event-stream"];
        if !frame.event.is_empty() {
            self.document.assert_fits(stream["x-events"].get(&frame.event).expect("a described event"), &frame.data);
        }
    }

    fn schema(&self, name: &str) -> &Value {
        self.document.0["components"]["schemas"].get(name).unwrap()
    }
}

fn every_kind_of_event() -> Vec<Action> {
    let chat = Action::rich("hi :wave: https://example.com/").rank(1);
    let pin = Action::pin(Action::text("pinned"));
    let delete = Action::delete(chat.id());
    let unpin = Action::unpin(pin.id());
    let poll = Poll::new("Why?", &["a", "b"]);
    vec![
        chat.by(Author::new("@ada").member(6).moderator()),
        Action::super_chat("$5.00", "thanks"),
        Action::sticker("¥200", "a cat"),
        Action::upgrade("Gold"),
        Action::milestone(3, "Gold", "three!"),
        Action::gift_purchase(5),
        Action::gift_redemption("@ada"),
        Action::jewels("Rose", Some(10)),
        delete,
        Action::ban(Author::new("@ada")),
        pin,
        unpin,
        poll.open(),
        poll.close(&[1, 2]),
        Action::raid_out("Next", "bbbbbbbbbbb"),
        Action::summary("so far"),
        Action::unknown("newRenderer"),
    ]
}

#[tokio::test]
async fn every_route_is_described_and_answers_as_described() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    let audit = Auditor::new(&relay).await;
    let admin = relay.admin();
    let routes: BTreeSet<_> = ROUTES.iter().map(|route| format!("{} {}", route.method, route.path)).collect();
    assert_eq!(audit.operations(), routes);

    let mut channel = relay.api().stream(&format!("channel={DEFAULT_CHANNEL}")).await;
    audit.frame(&channel.expect("init").await);
    audit.ask(&admin, "GET /v1/channels/{channel}", DEFAULT_CHANNEL, "", 200).await;
    audit.ask(&admin, "PUT /v1/follows/{target}", DEFAULT_CHANNEL, "", 200).await;
    audit.ask(&admin, "PUT /v1/follows/{target}", DEFAULT_CHANNEL, r#"{"past":true}"#, 200).await;
    audit.ask(&admin, "GET /v1/follows/{channel}/past", DEFAULT_CHANNEL, "", 200).await;
    audit.ask(&admin, "PUT /v1/catalogues/{catalogue}", DEFAULT_CHANNEL, r#"{"since":"30d"}"#, 200).await;
    audit.ask(&admin, "GET /v1/catalogues/{catalogue}", DEFAULT_CHANNEL, "", 200).await;
    audit.ask(&admin, "DELETE /v1/catalogues/{catalogue}", DEFAULT_CHANNEL, "", 204).await;
    audit.ask(&admin, "GET /v1/follows", "", "", 200).await;
    audit.ask(&admin, "DELETE /v1/follows/{target}", DEFAULT_CHANNEL, "", 204).await;
    video.post_all(every_kind_of_event());
    video.wait_acknowledged().await;
    video.finish();
    harness::in_time("the channel to go offline", async {
        while channel.event().await.inspect(|frame| audit.frame(frame)).unwrap().data["state"] != "offline" {}
    })
    .await;

    let whole = audit.ask(&admin, &format!("GET /v1/stream?{ROOM}&after=0"), "", "", 200).await;
    for (_, name) in
        MessageType::NAMED.iter().filter(|(kind, _)| !matches!(kind, MessageType::Gap | MessageType::Erased))
    {
        assert!(whole.text().contains(&format!(r#""type":"{name}""#)), "no {name} was tried");
    }
    let export = audit.ask(&admin, "GET /v1/rooms/{videoId}/export", VIDEO, "", 200).await;
    let gap = r#"{"type":"gap","id":"g","timestamp":"2026-02-17T12:00:00Z","author":"","message":"",
        "gap":{"from":"2026-02-17T11:00:00Z","to":"2026-02-17T12:00:00Z"}}"#;
    let file = format!("{}{}\nnot JSON\n", export.text(), gap.replace('\n', ""));
    let key = json!({ "name": "a", "limits": { "read": "off" }, "roomQuota": 1, "maxStreams": 1 }).to_string();
    let filters = "after=0&before=99&types=chat&author=ada&q=hi&since=1d&until=2999-01-01";
    for (request, segment, body, status) in [
        ("POST /v1/rooms/{videoId}/import", "imported000", &*file, 200),
        ("GET /v1/stream?videoId=imported000&after=999&backfill=99&epoch=old&types=gap", "", "", 200),
        (&format!("GET /v1/stream?{ROOM}&backfill=99"), "", "", 200),
        ("GET /v1/messages", "", "", 200),
        (&format!("GET /v1/messages?{ROOM}&limit=1&{filters}"), "", "", 200),
        (&format!("GET /v1/stats?{ROOM}&limit=5&currency=USD"), "", "", 200),
        ("GET /v1/rooms?limit=1", "", "", 200),
        ("GET /v1/rooms/{videoId}", VIDEO, "", 200),
        ("GET /v1/rooms/{videoId}/activity?bucket=5m&since=1d", VIDEO, "", 200),
        (&format!("GET /v1/rooms/{{videoId}}/export?format=csv&{filters}"), VIDEO, "", 200),
        ("GET /v1/rooms/{videoId}/export?format=txt", VIDEO, "", 200),
        ("DELETE /v1/authors/{authorId}", &Author::new("@ada").channel_id, "", 200),
        (&format!("GET /v1/stream?{ROOM}&after=0&types=erased"), "", "", 200),
        ("DELETE /v1/rooms/{videoId}", "imported000", "", 200),
        ("POST /v1/keys", "", &key, 201),
        ("GET /v1/keys", "", "", 200),
        ("DELETE /v1/keys/{name}", "a", "", 204),
        ("GET /assets/{file}", "base.css", "", 200),
    ] {
        audit.ask(&admin, request, segment, body, status).await;
    }
    for path in [
        "/v1/status",
        "/healthz",
        "/readyz",
        "/metrics",
        "/openapi.json",
        "/",
        "/admin",
        "/overlay",
        "/wall",
        "/client.js",
        "/v1/backup",
    ] {
        audit.ask(&admin, &format!("GET {path}"), "", "", 200).await;
    }
    let receiver = Receiver::start().await;
    let output = json!({ "url": receiver.url(), "events": ["chat"], "q": ["hi"] }).to_string();
    audit.ask(&admin, "PUT /v1/outputs/{name}", "a", &output, 200).await;
    audit.ask(&admin, "POST /v1/outputs/{name}/test", "a", "", 204).await;
    receiver.set(Reply::Status(500));
    audit.ask(&admin, "POST /v1/outputs/{name}/test", "a", "", 502).await;
    audit.ask(&admin, "GET /v1/outputs", "", "", 200).await;
    audit.ask(&admin, "DELETE /v1/outputs/{name}", "a", "", 204).await;
    audit.ask(&admin, "POST /v1/download-links", "", r#"{"url":"/v1/backup"}"#, 201).await;
    let code = audit.ask(&admin, "POST /v1/sign-in-codes", "", "", 201).await.json();
    for status in [200, 401] {
        audit.ask(&relay.api().bearer(code["code"].as_str().unwrap()), "POST /v1/sign-in", "", "", status).await;
    }
    assert_eq!(*audit.succeeded.borrow(), routes);
}

#[tokio::test]
async fn refusals_are_as_described() {
    let youtube = FakeYoutube::start().await;
    youtube.add("members0000", State::MembersOnly);
    youtube.live("blocked0000").fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    youtube.live("throttled00").fail(Endpoint::Any, ALWAYS, Fault::RetryAfter(600));
    let relay = Relay::start(&youtube, "--limit heavy=1/1h").await;
    let audit = Auditor::new(&relay).await;
    let api = relay.api();
    let admin = relay.admin();
    for (api, request, segment, status) in [
        (&api, "GET /v1/stream", "", 400),
        (&api, "GET /v1/stream?videoId=members0000", "", 403),
        (&api, "GET /v1/stream?videoId=missing0000", "", 404),
        (&api, "GET /v1/channels/{channel}", "@nobody", 404),
        (&api, "GET /v1/stream?videoId=blocked0000", "", 502),
        (&api, "GET /v1/stream?videoId=throttled00", "", 503),
        (&api, "GET /v1/stream?videoId=throttled00&errors=inband", "", 200),
        (&api, "GET /healthz", "", 200),
        (&api, "GET /v1/rooms", "", 401),
        (&api, "GET /v1/rooms/{videoId}/export", VIDEO, 404),
        (&api, "GET /v1/rooms/{videoId}/export", VIDEO, 429),
        (&api.header("origin", "null"), "GET /healthz", "", 403),
        (&api.header("host", "example.com"), "GET /", "", 421),
        (&api.header("cookie", &"x".repeat(40_000)), "GET /", "", 413),
        (&admin, "POST /v1/keys", "", 400),
        (&admin, "DELETE /v1/keys/{name}", "nobody", 404),
    ] {
        audit.ask(api, request, segment, "", status).await;
    }
    let full = Relay::start(&youtube, "--min-free-space 1000PB").await;
    audit.ask(&full.api(), &format!("GET /v1/stream?{ROOM}"), "", "", 507).await;
}

/// serde names them all when it meets one that it does not know.
fn variants<T: DeserializeOwned>() -> BTreeSet<String> {
    let complaint = serde_json::from_value::<T>(json!("?")).err().unwrap().to_string();
    complaint.split('`').skip(3).step_by(2).map(String::from).collect()
}

#[tokio::test]
async fn every_error_code_state_and_type_is_listed() {
    let youtube = FakeYoutube::start().await;
    let audit = Auditor::new(&Relay::start(&youtube, "").await).await;
    let names = |schema: &Value| {
        listed(&schema["enum"]).map(|name| name.as_str().unwrap().into()).collect::<BTreeSet<String>>()
    };
    assert_eq!(names(audit.schema("ErrorCode")), variants::<ErrorCode>());
    assert_eq!(names(audit.schema("RoomState")), variants::<RoomState>());
    assert_eq!(names(audit.schema("MessageType")), variants::<MessageType>());
    assert_eq!(names(audit.schema("FollowState")), variants::<FollowState>());
    for name in variants::<ErrorCode>() {
        let status = serde_json::from_value::<ErrorCode>(json!(name)).unwrap().status().to_string();
        let described = &audit.document.0["components"]["responses"][status]["content"]["application/json"]["schema"];
        assert!(names(&described["allOf"][1]["properties"]["code"]).contains(&name), "{name} is under another status");
        assert!(include_str!("../../docs/deploy.md").contains(&name), "docs/deploy.md says nothing of {name}");
    }
}
