//! How commands find a server, and what they leave alone without one.

use std::fs;

use fake_youtube::{Action, Endpoint, State};
use harness::in_time;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::{
    OTHER, VIDEO,
    support::{Cli, Running},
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
    let mut cli = Cli::new().await;
    cli.serve("").await;
    let server = cli.server.as_ref().unwrap();
    cli.ok(&format!("keys --server localhost:{}", server.address().port())).await;
    let token = server.admin_token();

    let stranger = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = stranger.local_addr().unwrap();
    let refusal = "HTTP/1.0 401 No\r\n\r\n{\"code\":\"UNAUTHORIZED\",\"message\":\"no\\u001b[2J\"}";
    for is_stale in [false, true] {
        if is_stale {
            cli.stop().await;
            fs::write(cli.path("data/server-address"), address.to_string()).unwrap();
        }
        let keys = Running::new(cli.command(&format!("keys --server {address}")).env("CHATSPOOL_ADMIN_TOKEN", &token));
        assert!(!answer(&stranger, refusal).await.contains(&token));
        keys.end().await.exits(6, "no\u{fffd}[2J");
    }
    // The stranger would never answer.
    cli.ok("keys").await;
}

#[tokio::test]
async fn a_download_that_is_cut_short_fails_and_leaves_no_file() {
    let cli = Cli::new().await;
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for words in [&format!("export {VIDEO}"), &format!("export {VIDEO} -o chat.jsonl"), "backup copy.redb"] {
        let command = cli.start(&format!("{words} --server {}", server.local_addr().unwrap()));
        answer(&server, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n").await;
        command.end().await.exits(5, "cut short");
        assert!(cli.files_in(".").is_empty());
    }
}

#[tokio::test]
async fn reading_makes_no_store_asks_youtube_nothing_and_removes_nothing() {
    let cli = Cli::new().await;
    let export = format!("export {VIDEO}");
    let readers = ["rooms", "search old", &export, "follow", "keys", "backup copy.redb", "check"];
    for words in readers {
        cli.run(words).await.exits(3, "there is no store");
    }
    assert!(cli.files_in(".").is_empty());

    cli.youtube.add(VIDEO, State::Replay).post(Action::text("old").at(1_600_000_000_000_000));
    cli.youtube.add(OTHER, State::Processing);
    cli.ok(&format!("fetch {VIDEO}")).await;
    cli.ok(&format!("follow {OTHER}")).await;
    let lookups = cli.youtube.count(Endpoint::Next);
    for words in readers {
        Running::new(cli.command(words).env("CHATSPOOL_RETAIN", "1s")).end().await.exits(0, "");
    }
    assert_eq!(cli.texts(&export).await, ["old"]);
    assert_eq!(cli.youtube.count(Endpoint::Next), lookups);
}

#[tokio::test]
async fn many_commands_at_once_share_a_folder_with_no_server() {
    let cli = Cli::new().await;
    let video = cli.replay(VIDEO, 700);
    let fetch = format!("fetch {VIDEO}");
    futures_util::future::join_all([&fetch, "keys add a", &fetch, "keys add b"].map(|words| cli.ok(words))).await;
    let export = format!("export {VIDEO}");
    for texts in futures_util::future::join_all((0..6).map(|_| cli.texts(&export))).await {
        assert_eq!(texts, video.texts());
    }
    assert_eq!((cli.json("keys --json").await.len(), cli.ok("follow").await), (2, String::new()));
}

#[tokio::test]
async fn advice_to_start_a_server_names_the_folder_that_the_command_used() {
    let cli = Cli::new().await;
    cli.youtube.live(VIDEO);
    let advice = format!("`chatspool serve --data-dir {}`", cli.path("data").display());
    cli.run(&format!("follow {}", fake_youtube::DEFAULT_CHANNEL)).await.exits(0, &advice);
    cli.run("dashboard").await.exits(5, &advice);
}
