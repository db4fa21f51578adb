//! How commands find a server, and what they leave alone without one.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
};

use fake_youtube::{Action, Endpoint, State};
use harness::in_time;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::{
    OTHER, VIDEO,
    support::{Desk, Running},
};

/// Answers one request, and gives its headers.
async fn answer(listener: &TcpListener, response: &str) -> String {
    let mut socket = BufReader::new(in_time("a request", listener.accept()).await.unwrap().0);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert!(socket.read_line(&mut head).await.unwrap() > 0);
    }
    socket.write_all(response.as_bytes()).await.unwrap();
    head
}

#[tokio::test]
async fn the_admin_token_goes_to_the_folders_own_server_and_no_other() {
    let mut desk = Desk::new().await;
    desk.serve("").await;
    let server = desk.server.as_ref().unwrap();
    desk.ok(&format!("keys --server localhost:{}", server.address().port())).await;
    let token = server.admin_token();

    let stranger = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = stranger.local_addr().unwrap();
    let refusal = "HTTP/1.0 401 No\r\n\r\n{\"code\":\"UNAUTHORIZED\",\"message\":\"no\\u001b[2J\"}";
    for is_stale in [false, true] {
        if is_stale {
            desk.stop().await;
            fs::write(desk.path("data/server-address"), address.to_string()).unwrap();
        }
        let keys = Running::new(desk.command(&format!("keys --server {address}")).env("CHATSPOOL_ADMIN_TOKEN", &token));
        assert!(!answer(&stranger, refusal).await.contains(&token));
        keys.end().await.exits(6, "no\u{fffd}[2J");
    }
    // The stranger would never answer.
    desk.ok("keys").await;
}

#[tokio::test]
async fn a_download_that_is_cut_short_fails_and_leaves_no_file() {
    let desk = Desk::new().await;
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for words in [&format!("export {VIDEO}"), &format!("export {VIDEO} -o chat.jsonl"), "backup copy.redb"] {
        let command = desk.start(&format!("{words} --server {}", server.local_addr().unwrap()));
        answer(&server, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n").await;
        command.end().await.exits(5, "cut short");
        assert!(desk.files_in(".").is_empty());
    }
}

#[tokio::test]
async fn reading_makes_no_store_asks_youtube_nothing_and_removes_nothing() {
    let desk = Desk::new().await;
    let export = format!("export {VIDEO}");
    let readers = ["rooms", "search old", &export, "follow", "keys", "backup copy.redb", "check"];
    for words in readers {
        desk.run(words).await.exits(3, "there is no store");
    }
    assert!(desk.files_in(".").is_empty());

    desk.youtube.add(VIDEO, State::Replay).post(Action::text("old").at(1_600_000_000_000_000));
    desk.youtube.add(OTHER, State::Processing);
    desk.ok(&format!("fetch {VIDEO}")).await;
    desk.ok(&format!("follow {OTHER}")).await;
    let lookups = desk.youtube.count(Endpoint::Next);
    for words in readers {
        Running::new(desk.command(words).env("CHATSPOOL_RETAIN", "1s")).end().await.exits(0, "");
    }
    assert_eq!(desk.texts(&export).await, ["old"]);
    assert_eq!(desk.youtube.count(Endpoint::Next), lookups);
}

#[tokio::test]
async fn many_commands_at_once_share_a_folder_with_no_server() {
    let desk = Desk::new().await;
    let video = desk.replay(VIDEO, 700);
    let fetch = format!("fetch {VIDEO}");
    futures_util::future::join_all([&fetch, "keys add a", &fetch, "keys add b"].map(|words| desk.ok(words))).await;
    let export = format!("export {VIDEO}");
    for texts in futures_util::future::join_all((0..6).map(|_| desk.texts(&export))).await {
        assert_eq!(texts, video.texts());
    }
    assert_eq!((desk.json("keys --json").await.len(), desk.ok("follow").await), (2, String::new()));
}

#[tokio::test]
async fn root_leaves_only_the_owners_files_in_a_folder_and_still_reaches_its_own() {
    const OWNER: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return harness::skip("only root can act as another user");
    }
    let desk = Desk::new().await;
    fs::create_dir(desk.path("data")).unwrap();
    chown(desk.path("data"), Some(OWNER), Some(OWNER)).unwrap();
    desk.replay(VIDEO, 2);
    for words in [
        &format!("fetch {VIDEO}"),
        &format!("export {VIDEO} -o chat.jsonl"),
        &format!("import {OTHER} chat.jsonl"),
        "backup copy.redb",
        "compact",
    ] {
        desk.ok(words).await;
    }
    let owner = |name| fs::metadata(desk.path(name)).map(|file| (file.uid(), file.gid())).unwrap();
    assert_eq!(desk.files_in("data"), ["admin-token", "chatspool.redb", "chatspool.redb-closed"]);
    assert_eq!(["data/admin-token", "data/chatspool.redb"].map(owner), [(OWNER, OWNER); 2]);
    assert_eq!(["chat.jsonl", "copy.redb"].map(owner), [(0, 0); 2]);

    let mut desk = Desk::new().await;
    fs::create_dir(desk.path("data")).unwrap();
    chown(desk.path("data"), Some(OWNER), Some(OWNER)).unwrap();
    desk.serve("").await;
    for name in desk.files_in("data") {
        assert_eq!(fs::metadata(desk.path("data").join(&name)).unwrap().uid(), OWNER, "{name}");
    }
    desk.stop().await;
    chown(desk.path("data/chatspool.redb"), Some(0), Some(0)).unwrap();
    desk.run("serve --listen 127.0.0.1:0").await.exits(6, "sudo chown -R");
}

#[tokio::test]
async fn advice_to_start_a_server_names_the_folder_that_the_command_used() {
    let desk = Desk::new().await;
    desk.youtube.live(VIDEO);
    let advice = format!("`chatspool serve --data-dir {}`", desk.path("data").display());
    desk.run(&format!("follow {}", fake_youtube::DEFAULT_CHANNEL)).await.exits(0, &advice);
    desk.run("dashboard").await.exits(5, &advice);
}

#[tokio::test]
async fn a_bad_setting_that_may_be_secret_ends_the_server_as_bad_usage_and_is_not_repeated() {
    let desk = Desk::new().await;
    for (name, value, named) in [
        ("CHATSPOOL_ADMIN_TOKEN", "hunter2", "CHATSPOOL_ADMIN_TOKEN"),
        ("CHATSPOOL_UPSTREAM_PROXY", "socks://ada:hunter2@127.0.0.1:1", "CHATSPOOL_UPSTREAM_PROXY (--upstream-proxy)"),
    ] {
        for words in ["serve --listen 127.0.0.1:0", "serve --listen 127.0.0.1:0 --log-format json", "keys add bot"] {
            let ran = Running::new(desk.command(words).env(name, value)).end().await.exits(2, named);
            assert!(!ran.err.contains("hunter2"), "{ran:?}");
        }
    }
}
