//! Every route, with every kind of token.

use chatspool::http::ROUTES;
use fake_youtube::FakeYoutube;
use harness::Process;
use serde_json::json;
use tokio::process::Command;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Needs {
    /// Not even a wrong token is looked at.
    File,
    Nothing,
    /// Any token, if the server is private.
    RoomName,
    Key,
    Admin,
    /// No token will do.
    SignInCode,
}

/// Kept apart from the server's own table on purpose: a new route fails until someone has decided who may call it.
fn needs(method: &str, path: &str) -> Needs {
    match (method, path) {
        ("GET", "/" | "/admin" | "/overlay" | "/wall" | "/client.js" | "/assets/{file}") => Needs::File,
        ("GET", "/healthz" | "/readyz" | "/openapi.json") => Needs::Nothing,
        ("GET", "/v1/stream" | "/v1/messages" | "/v1/stats" | "/v1/channels/{channel}")
        | ("GET", "/v1/rooms/{videoId}" | "/v1/rooms/{videoId}/activity" | "/v1/rooms/{videoId}/export") => {
            Needs::RoomName
        }
        ("GET", "/v1/rooms" | "/metrics") | ("POST", "/v1/download-links") => Needs::Key,
        ("GET", "/v1/keys" | "/v1/follows" | "/v1/backup" | "/v1/status")
        | ("POST", "/v1/keys" | "/v1/sign-in-codes" | "/v1/rooms/{videoId}/import")
        | ("PUT", "/v1/follows/{target}")
        | (_, "/v1/authors/{authorId}")
        | ("GET", "/v1/follows/{channel}/past")
        | ("GET" | "PUT" | "DELETE", "/v1/catalogues/{catalogue}")
        | ("DELETE", "/v1/keys/{name}" | "/v1/follows/{target}" | "/v1/rooms/{videoId}") => Needs::Admin,
        (_, "/v1/outputs" | "/v1/outputs/{name}" | "/v1/outputs/{name}/test") => Needs::Admin,
        ("POST", "/v1/sign-in") => Needs::SignInCode,
        _ => panic!("say here who may call {method} {path}"),
    }
}

/// The refusal of no token, a key in the URL and a key in the header.
fn refusals(needs: Needs, private: bool) -> [Option<u16>; 3] {
    match needs {
        Needs::RoomName if private => [Some(401), None, None],
        Needs::File | Needs::Nothing | Needs::RoomName => [None; 3],
        Needs::Key => [Some(401), Some(403), None],
        Needs::Admin => [Some(401), Some(403), Some(403)],
        Needs::SignInCode => [Some(401); 3],
    }
}

async fn walk(private: bool) {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.live(&id(0)).say("hello");
    let mut command = Command::new(env!("CARGO_BIN_EXE_chatspool"));
    command.env("RUST_LOG", "trace");
    let flags = format!("--limit auth=off,heavy=off {}", if private { "--private" } else { "" });
    let mut server = Process::start_with(command, &youtube.url(), folder.path(), &flags).await;
    let api = server.api();
    let admin = server.admin_token();
    let wrong = "csp_a-wrong-token-with-a-typo";
    let key = server.admin().new_key(json!({ "name": "walker" })).await;

    for route in ROUTES {
        let needs = needs(route.method.as_str(), route.path);
        let [nobody, key_in_url, key_in_header] = refusals(needs, private);
        let mistaken = (!matches!(needs, Needs::File)).then_some(401);
        let segments = route.path.split('/').map(|segment| match segment {
            "{channel}" => fake_youtube::DEFAULT_CHANNEL.into(),
            _ if segment.starts_with('{') => id(0),
            _ => segment.into(),
        });
        let path = segments.collect::<Vec<_>>().join("/");
        let room = if matches!(route.path, "/v1/stream" | "/v1/messages") { ROOM } else { "" };
        for (who, api, token, expected) in [
            ("nobody", api.clone(), "", nobody),
            ("a wrong token", api.bearer(wrong), "", mistaken),
            ("a wrong token in the URL", api.clone(), wrong, mistaken),
            ("the admin token in the URL", api.clone(), &admin, mistaken),
            ("a key in the URL", api.clone(), &key, key_in_url),
            ("a key", api.bearer(&key), "", key_in_header),
            ("the admin", api.bearer(&admin), "", matches!(needs, Needs::SignInCode).then_some(401)),
        ] {
            let answer = api.open(route.method.as_str(), &format!("{path}?{room}&token={token}"), "").await;
            let status = answer.status().as_u16();
            assert!(status < 429, "{} {path} gave {who} {status}", route.method);
            assert_eq!([401, 403].contains(&status).then_some(status), expected, "{} {path} for {who}", route.method);
            if route.path != "/v1/stream" {
                answer.bytes().await.unwrap();
            }
        }
    }
    // Refusals and oddities are what tends to be logged.
    for odd in [api.header("host", "example.com"), api.header("origin", "null"), api.header("x-forwarded-for", "::1")] {
        for method in ["GET", "OPTIONS", "PATCH"] {
            odd.bearer(&admin).send(method, &format!("/v1/stream?videoId=x&token={key}"), "").await;
        }
    }

    server.terminate().await;
    let log = server.log();
    assert!(log.contains("TRACE"), "the log is not at its most verbose");
    for token in [&admin, &key, wrong] {
        assert_eq!(log.lines().find(|line| line.contains(&token[4..])), None);
    }
}

#[tokio::test]
async fn every_route_takes_its_role_and_no_token_is_logged() {
    walk(false).await;
}

#[tokio::test]
async fn a_private_server_shows_no_room_without_a_token() {
    walk(true).await;
}

#[tokio::test]
async fn a_search_of_all_rooms_takes_a_key_in_the_header() {
    let (_youtube, _, relay) = serve(0, "").await;
    let key = relay.admin().new_key(json!({ "name": "a" })).await;
    for query in ["", "q=a", "videoId=", "videoid=video000000&q=a"] {
        let path = format!("/v1/messages?{query}");
        relay.api().get(&path).await.assert_error(401, "UNAUTHORIZED");
        relay.api().get(&format!("{path}&token={key}")).await.assert_error(403, "FORBIDDEN");
        relay.api().bearer(&key).get(&path).await.ok();
    }
}
