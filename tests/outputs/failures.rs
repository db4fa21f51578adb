//! Receivers that fail.

use chatspool::{record::retention::collapse_runs, store::Change};
use fake_youtube::{Action, Author, FakeYoutube};
use harness::Process;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    receiver::{Receiver, Reply, SECRET},
    support::*,
};

#[tokio::test]
async fn an_outage_shows_everywhere_outlasts_a_restart_and_loses_nothing() {
    let Setup { video, mut relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    receiver.set(Reply::Status(503));
    video.say("one");
    let refused = receiver.next().await;
    video.say("two");
    video.say("three");
    let listed = listed_with(&relay.admin(), "behind", 3).await;
    assert_eq!(listed_with(&relay.admin(), "state", "retrying").await["error"]["code"], "OUTPUT_FAILED");
    assert_eq!(listed["url"], format!("http://{}", receiver.address));
    assert_eq!(problems(&relay.api()).await, json!(["output_failing"]));
    assert!(relay.admin().get("/metrics").await.text().contains(r#"chatspool_problem{problem="output_failing"} 1"#));

    relay.restart("--limit read=off").await;
    assert_eq!(problems(&relay.api()).await, json!(["output_failing"]));
    receiver.set(Reply::Status(200));
    loop {
        let retry = receiver.next().await;
        assert_eq!((retry.id(), &retry.body), (refused.id(), &refused.body));
        if retry.status == Some(200) {
            break;
        }
    }
    assert_eq!(receiver.events(2).await, ["two", "three"]);
    assert_eq!(listed_with(&relay.admin(), "behind", 0).await["error"], Value::Null);
    assert_eq!(problems(&relay.api()).await, Value::Null);
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_a_corrected_url_gets_what_waited() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    receiver.set(Reply::Status(307));
    video.say("waiting");
    let error = listed_with(&relay.admin(), "state", "retrying").await["error"].take();
    assert!(error["message"].as_str().unwrap().contains("Redirects are not followed"), "{error}");

    let mut corrected = Receiver::start().await;
    put(&relay.admin(), "hook", chat_of_video(&corrected)).await;
    assert_eq!(corrected.events(1).await, ["waiting"]);
    while !receiver.has_nothing_more() {
        assert_ne!(receiver.next().await.target, "/elsewhere");
    }
}

#[tokio::test]
async fn a_message_that_is_erased_between_two_attempts_is_not_sent() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    let ann = Author::new("@ann");
    receiver.set(Reply::Status(503));
    video.post_all([Action::text("hers").by(ann.clone()), Action::text("another's")]);
    assert_eq!(receiver.next().await.events(), ["hers", "another's"]);
    video.post(Action::text("hers too").by(ann.clone()));
    video.say("last");
    listed_with(&relay.admin(), "behind", 4).await;
    relay.admin().send("DELETE", &format!("/v1/authors/{}", ann.channel_id), "").await.ok();
    receiver.set(Reply::Status(200));
    assert_eq!(receiver.events(2).await, ["another's", "last"]);
}

#[tokio::test]
async fn a_410_disables_an_output_until_a_test_is_delivered() {
    let Setup { video, mut relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    receiver.set(Reply::Status(410));
    video.say("one");
    listed_with(&relay.admin(), "state", "disabled").await;
    relay.restart("--limit read=off").await;
    let admin = relay.admin();
    admin.send("POST", "/v1/outputs/hook/test", "").await.assert_error(502, "OUTPUT_FAILED");
    receiver.set(Reply::Status(200));
    video.say("two");
    assert_eq!(listed_with(&admin, "behind", 2).await["state"], "disabled");
    assert_eq!(problems(&admin).await, json!(["output_failing"]));

    admin.send("POST", "/v1/outputs/hook/test", "").await.ok();
    assert_eq!(receiver.events(3).await, ["output.test", "one", "two"]);
    assert_eq!(problems(&admin).await, Value::Null);
}

#[tokio::test]
async fn a_receiver_that_hangs_delays_no_viewer_and_no_other_output() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    let mut quick = Receiver::start().await;
    put(&relay.admin(), "quick", chat_of_video(&quick)).await;
    let mut stream = relay.api().stream(&format!("videoId={VIDEO}")).await;
    receiver.set(Reply::Silent);
    for text in ["one", "two", "three"] {
        video.say(text);
        assert_eq!(stream.texts(1).await, [text]);
        assert_eq!(quick.events(1).await, [text]);
    }
    assert_eq!(receiver.next().await.events(), ["one"]);
    assert!(receiver.has_nothing_more());
}

#[tokio::test]
async fn the_url_is_in_no_log_and_no_answer_and_no_proxy_sees_it() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let folder = tempfile::tempdir().unwrap();
    let mut receiver = Receiver::start().await;
    let proxy = Receiver::start().await;
    let mut command = Command::new(BINARY);
    command.env("RUST_LOG", "trace").env("HTTP_PROXY", format!("http://{}", proxy.address));
    // Requests to YouTube may heed the environment.
    command.env("NO_PROXY", "localhost").env("no_proxy", "localhost");
    let upstream = youtube.url().replace("127.0.0.1", "localhost");
    let mut server = Process::start_with(command, &upstream, folder.path(), "--limit read=off").await;
    let admin = server.admin();

    receiver.set(Reply::Status(404));
    let mut shown = put(&admin, "a", chat_of_video(&receiver)).await.to_string();
    // Neither speaks TLS or MQTT.
    for (name, scheme) in [("b", "https"), ("c", "mqtt"), ("d", "mqtts")] {
        let url = format!("{scheme}://user:{SECRET}@{}/{SECRET}{name}", youtube.address());
        shown += &put(&admin, name, json!({ "url": url })).await.to_string();
    }
    video.say("hello");
    receiver.next().await;
    for name in ["a", "b", "c", "d"] {
        shown +=
            admin.send("POST", &format!("/v1/outputs/{name}/test"), "").await.assert_error(502, "OUTPUT_FAILED").text();
    }
    server.wait_for_log("the output is failing").await;
    for path in ["/v1/outputs", "/v1/status", "/metrics", "/healthz"] {
        shown += admin.get(path).await.text();
    }
    server.terminate().await;
    shown += &server.log();
    assert!(proxy.has_nothing_more());
    assert_eq!(shown.lines().find(|line| line.contains(SECRET)), None);
}

#[tokio::test]
async fn an_outage_that_outlasts_retention_still_brings_the_end_of_the_stream() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    receiver.set(Reply::Status(503));
    for count in 1..=3 {
        video.say("expires");
        listed_with(&relay.admin(), "behind", count).await;
    }
    video.finish();
    listed_with(&relay.admin(), "behind", 4).await;
    let room = VIDEO.parse().unwrap();
    relay.log().commit(Change::removing(room, 3)).await.unwrap();
    collapse_runs(relay.log()).await.unwrap();
    assert_eq!(relay.log().runs(room, 0, 10).await.unwrap().len(), 2);

    receiver.set(Reply::Status(200));
    let gap = "Messages 1 to 3 of this chat were removed before they could be sent.";
    assert_eq!(receiver.events(2).await, [gap, "stream.ended"]);
}
