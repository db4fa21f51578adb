//! Making, changing and removing outputs.

use fake_youtube::FakeYoutube;
use harness::Relay;
use serde_json::{Value, json};

use crate::{
    receiver::{Receiver, SECRET},
    support::*,
};

#[tokio::test]
async fn a_mistake_is_refused_with_its_cause_and_without_the_url() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    let receiver = Receiver::start().await;
    let url = receiver.url();
    let at = |start: &str, end: &str| format!("{start}{}{end}", receiver.address);
    for (name, settings, cause) in [
        ("a", json!({}), "url"),
        ("a", json!({ "url": at("", "/hunter2") }), "must be http"),
        ("a", json!({ "url": at("ftp://", "/hunter2") }), "must be http"),
        ("a", json!({ "url": at("mqtt://user:12#hunter2@", "") }), "%23"),
        ("a", json!({ "url": at("mqtt://", "/hunter2/+") }), "no +"),
        ("a", json!({ "url": at("mqtt://:hunter2@", "") }), "user name"),
        ("a", json!({ "url": at("mqtt://", ""), "format": "ntfy" }), "no `format`"),
        ("a", json!({ "url": at("http://", ""), "format": "ntfy" }), "topic"),
        ("a", json!({ "url": url, "format": "slack" }), "discord"),
        ("a", json!({ "url": url, "events": ["live", "superchats"] }), "superchat, sticker"),
        ("a", json!({ "url": url, "events": ["erased"] }), "not an event"),
        ("a", json!({ "url": url, "event": ["live"] }), "unknown field"),
        ("a", json!({ "url": url, "roles": ["admin"] }), "moderator"),
        ("a", json!({ "url": url, "q": "x".repeat(501) }), "500"),
        ("a", json!({ "url": url, "events": ["live"], "q": "hello" }), "no type of message"),
        ("a", json!({ "url": url, "targets": ["no such thing"] }), "no YouTube video or channel"),
        ("a%20b", json!({ "url": url }), "name"),
    ] {
        let answer = relay.admin().send("PUT", &format!("/v1/outputs/{name}"), settings.to_string()).await;
        let text = answer.assert_error(400, "INVALID_REQUEST").text();
        assert!(text.contains(cause) && !text.contains(SECRET), "{settings}: {text}");
    }
    let settings = json!({ "url": url, "targets": ["@nobody"] }).to_string();
    let answer = relay.admin().send("PUT", "/v1/outputs/a", settings).await;
    assert!(answer.assert_error(404, "CHANNEL_NOT_FOUND").text().contains("@nobody"));
    assert_eq!(relay.admin().get("/v1/outputs").await.ok(), json!({ "outputs": [] }));
    relay.admin().send("POST", "/v1/outputs/a/test", "").await.assert_error(404, "NOT_FOUND");
    relay.admin().send("DELETE", "/v1/outputs/a", "").await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_change_keeps_the_secret_and_a_new_output_of_that_name_does_not() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    let admin = relay.admin();
    let receiver = Receiver::start().await;
    let first = put(&admin, "hook", json!({ "url": receiver.url() })).await;
    let events = json!(["live", "ended", "superchat", "sticker", "membership", "milestone", "gift", "jewels"]);
    assert_eq!((&first["format"], &first["events"], &first["state"]), (&json!("json"), &events, &json!("ok")));
    assert!(first["secret"].as_str().unwrap().starts_with("whsec_"));

    let link = format!("https://youtu.be/{VIDEO}");
    let changed =
        put(&admin, "hook", json!({ "url": receiver.url(), "events": "Chat, chat", "targets": [link] })).await;
    assert_eq!((&changed["events"], &changed["targets"]), (&json!(["chat"]), &json!([VIDEO])));
    assert_eq!(changed["secret"], first["secret"]);
    assert_eq!(listed_with(&admin, "name", "hook").await["secret"], Value::Null);

    admin.send("DELETE", "/v1/outputs/hook", "").await.ok();
    assert_ne!(put(&admin, "hook", json!({ "url": receiver.url() })).await["secret"], first["secret"]);
}
