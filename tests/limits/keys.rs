//! The admin token and API keys.

use std::{fs, os::unix::fs::PermissionsExt};

use fake_youtube::FakeYoutube;
use harness::{Process, Relay, in_time};
use serde_json::json;
use tokio::process::Command;

use crate::support::*;

#[tokio::test]
async fn a_key_is_one_client_wherever_it_calls_from_and_keeps_its_own_limits() {
    let flags = "--room-quota 0 --max-client-streams 1 --limit stream=1/1h";
    let (_youtube, _, mut relay) = serve(3, flags).await;
    let own = json!({ "name": "own", "limits": { "stream": "6/1h" }, "roomQuota": 2, "maxStreams": 3 });
    let own = relay.admin().new_key(own).await;
    let plain = relay.admin().new_key(json!({ "name": "plain" })).await;
    relay.restart(flags).await;
    let from = |host, key: &str| relay.api().from_host(host).bearer(key);

    let _two = [from(2, &own).stream(ROOM).await, from(3, &own).stream(&room(1)).await];
    from(4, &own).refused(&room(2)).await.assert_error(429, "QUOTA_EXCEEDED");
    let _third = relay.api().stream(&format!("{ROOM}&token={own}")).await;
    for code in ["TOO_MANY_STREAMS", "TOO_MANY_STREAMS", "RATE_LIMITED"] {
        from(5, &own).refused(ROOM).await.assert_error(429, code);
    }

    from(2, &plain).stream(ROOM).await;
    from(3, &plain).refused(ROOM).await.assert_error(429, "RATE_LIMITED");
    relay.api().from_host(2).stream(ROOM).await;
}

#[tokio::test]
async fn a_token_is_shown_once_and_stored_only_as_a_hash() {
    let (_youtube, _, mut relay) = serve(0, "").await;
    let token = relay.admin().new_key(json!({ "name": "findable-name" })).await;
    let list = relay.admin().get("/v1/keys").await;
    assert_eq!(list.ok()["keys"][0]["name"], "findable-name");
    assert!(!list.text().contains(&token));

    let admin_token = relay.server().admin_token().to_owned();
    let backup = relay.admin().get("/v1/backup").await.body;
    relay.stop().await;
    let store =
        if harness::is_on_postgres() { backup } else { fs::read(relay.folder().join("chatspool.redb")).unwrap() };
    let holds = |text: &str| memchr::memmem::find(&store, text.as_bytes()).is_some();
    assert!(holds("findable-name") && !holds(&token[8..]) && !holds(&admin_token[8..]));
}

#[tokio::test]
async fn revoking_a_key_closes_its_streams_and_no_others_for_good() {
    let (_youtube, videos, mut relay) = serve(1, "--private").await;
    let gone = relay.admin().new_key(json!({ "name": "José s" })).await;
    let kept = relay.admin().new_key(json!({ "name": "kept" })).await;
    let in_url = format!("{ROOM}&token={gone}");
    let closing = [relay.api().bearer(&gone).stream(ROOM).await, relay.api().stream(&in_url).await];
    let mut staying = relay.api().bearer(&kept).stream(ROOM).await;

    relay.admin().send("DELETE", "/v1/keys/Jos%C3%A9%20s", "").await.ok();
    videos[0].say("secret");
    for mut stream in closing {
        assert!(stream.rest().await.iter().all(|frame| frame.event != "message"));
    }
    assert_eq!(staying.texts(1).await, ["secret"]);
    relay.api().refused(&in_url).await.assert_error(401, "UNAUTHORIZED");

    relay.restart("--private").await;
    relay.api().refused(&in_url).await.assert_error(401, "UNAUTHORIZED");
    relay.admin().send("DELETE", "/v1/keys/Jos%C3%A9%20s", "").await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_restore_brings_no_revoked_key_back_and_its_name_stays_free() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::embedded(&youtube);
    relay.restart("").await;
    let gone = relay.admin().new_key(json!({ "name": "gone" })).await;
    let kept = relay.admin().new_key(json!({ "name": "kept" })).await;
    let backup = relay.admin().get("/v1/backup").await.body;
    relay.admin().send("DELETE", "/v1/keys/gone", "").await.ok();
    relay.stop().await;
    fs::write(relay.folder().join("chatspool.redb"), backup).unwrap();

    relay.restart("").await;
    relay.api().bearer(&gone).get("/v1/rooms").await.assert_error(401, "UNAUTHORIZED");
    let successor = relay.admin().new_key(json!({ "name": "gone" })).await;
    relay.restart("").await;
    for token in [kept, successor] {
        relay.api().bearer(&token).get("/v1/rooms").await.ok();
    }
}

#[tokio::test]
async fn a_bad_key_is_refused_and_not_made() {
    let (_youtube, _, relay) = serve(0, "").await;
    relay.admin().new_key(json!({ "name": "taken" })).await;
    let names = ["", "taken", "a/b", "..", "a\nb", &"a".repeat(65)].map(|name| json!({ "name": name }));
    let limits = [json!({ "read": "0/1m" }), json!({ "reed": "1/1m" }), json!({ "auth": "off" })];
    let others = [json!({ "name": "a", "roomQuota": -1 }), json!({ "name": "a", "room_quota": 1 }), json!(null)];
    for body in names.into_iter().chain(limits.map(|limits| json!({ "name": "a", "limits": limits }))).chain(others) {
        relay.admin().send("POST", "/v1/keys", body.to_string()).await.assert_error(400, "INVALID_REQUEST");
    }
    relay.admin().send("POST", "/v1/keys", " ".repeat(20_000)).await.assert_error(413, "TOO_LARGE");
    assert_eq!(relay.admin().get("/v1/keys").await.ok()["keys"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn guessing_locks_no_right_token_out() {
    let (_youtube, _, relay) = serve(1, "--limit auth=1/1h").await;
    let key = relay.admin().new_key(json!({ "name": "a" })).await;
    relay.api().bearer("guess").refused(ROOM).await.assert_error(401, "UNAUTHORIZED");
    relay.api().refused(&format!("{ROOM}&token=guess")).await.assert_error(429, "RATE_LIMITED");
    for api in [relay.admin(), relay.api().bearer(&key), relay.api()] {
        api.stream(ROOM).await;
    }
}

#[tokio::test]
async fn the_admin_token_is_made_once_for_its_owners_eyes() {
    let (_youtube, _, mut relay) = serve(0, "").await;
    let file = relay.folder().join("admin-token");
    let token = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert!(token.len() >= 24);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    relay.restart("").await;
    relay.api().bearer(&token).get("/v1/keys").await.ok();
    let (_youtube, _, another) = serve(0, "").await;
    another.api().bearer(&token).get("/v1/keys").await.assert_error(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn an_admin_token_from_the_environment_has_at_least_24_characters() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let with_token = |token: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chatspool"));
        command.env("CHATSPOOL_ADMIN_TOKEN", token).kill_on_drop(true);
        command
    };
    let short = "s".repeat(23);
    let long = "l".repeat(24);
    let mut refusing = with_token(&short);
    refusing
        .args(["serve", "--listen", "127.0.0.1:0", "--upstream-url", &youtube.url(), "--data-dir"])
        .arg(folder.path());
    let output = in_time("the server to refuse", refusing.output()).await.unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && said.contains("CHATSPOOL_ADMIN_TOKEN") && !said.contains(&short), "{said}");

    let server = Process::start_with(with_token(&long), &youtube.url(), folder.path(), "").await;
    server.api().bearer(&long).get("/v1/keys").await.ok();
    assert!(!folder.path().join("admin-token").exists());
}
