//! Moving a store into a database and out of it, and the other commands on a node.

use std::{fs, path::Path};

use chatspool::store::{FILE_NAME, Log};
use fake_youtube::FakeYoutube;
use harness::{Postgres, Process};
use tokio::process::Command;

use crate::support::*;

/// In a working folder that has the data folder inside it.
fn chatspool(home: &Path, youtube: &FakeYoutube) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(home).env_clear().env("CHATSPOOL_DATA_DIR", home.join("data"));
    command.env("CHATSPOOL_UPSTREAM_URL", youtube.url().as_str()).env("CHATSPOOL_ADMIN_TOKEN", TOKEN);
    command
}

/// Gives its exit code, and all that it has printed.
async fn run(mut command: Command, words: &str) -> (i32, String) {
    let output = command.args(words.split_whitespace()).output().await.unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_of_format_1_goes_into_a_database_and_comes_out_whole() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let youtube = FakeYoutube::start().await;
    let home = tempfile::tempdir().unwrap();
    let run = async |words: &str| run(chatspool(home.path(), &youtube), words).await;
    let original = tempfile::tempdir().unwrap();
    fs::write(original.path().join(FILE_NAME), fixture("1")).unwrap();
    let original = open_file(original.path());
    let expected = Contents::of(&original).await;
    assert!(!expected.rooms.is_empty());

    fs::write(home.path().join("old.redb"), fixture("1")).unwrap();
    postgres.sql(&url, "create database latin encoding 'LATIN1' template template0");
    let (code, said) = run(&format!("restore old.redb --database-url {}", postgres.url("latin"))).await;
    assert!(code == 1 && said.contains("UTF8"), "{said}");
    let restore = format!("restore old.redb --database-url {url}");
    let (code, said) = run(&restore).await;
    assert!(code == 0 && said.starts_with("Restored"), "{said}");
    assert!(fs::read(home.path().join("old.redb")).unwrap() == fixture("1"));
    let (code, said) = run(&restore).await;
    assert!(code == 1 && said.contains("holds a store already"), "{said}");
    let store = connect(&url).await;
    assert_eq!(Contents::of(&store).await, expected);
    assert_ne!(store.epoch(), original.epoch());

    let flags = format!("--database-url {url}");
    let node = chatspool(home.path(), &youtube);
    let mut node = Process::start_with(node, &youtube.url(), &home.path().join("data"), &flags).await;
    let (code, said) = run("backup new.redb").await;
    assert_eq!(code, 0, "{said}");
    assert!(node.terminate().await.success());
    let (code, said) = run("restore new.redb").await;
    assert_eq!(code, 0, "{said}");
    let moved_back = open_file(&home.path().join("data"));
    assert_eq!(Contents::of(&moved_back).await, expected);
    assert_ne!(moved_back.epoch(), store.epoch());
}

#[tokio::test(flavor = "multi_thread")]
async fn commands_go_through_a_node_and_never_make_a_store_of_their_own() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let youtube = FakeYoutube::start().await;
    youtube.live("aaaaaaaaaaa");
    let home = tempfile::tempdir().unwrap();
    let command = || {
        let mut command = chatspool(home.path(), &youtube);
        command.env("CHATSPOOL_DATABASE_URL", &url);
        command
    };
    for (words, advice) in
        [("keys add bot", "--server"), ("backup b.redb", "--server"), ("compact", "only on a store's file")]
    {
        let (code, said) = run(command(), words).await;
        assert!(code == 2 && said.contains("PostgreSQL") && said.contains(advice), "{words}: {said}");
    }

    let mut node = Process::start_with(command(), &youtube.url(), &home.path().join("data"), "").await;
    for words in ["keys add bot", "follow aaaaaaaaaaa", "rooms", "search hello", "backup b.redb", "check b.redb"] {
        let (code, said) = run(command(), words).await;
        assert_eq!(code, 0, "{words}: {said}");
    }
    let elsewhere = tempfile::tempdir().unwrap();
    let mut remote = chatspool(elsewhere.path(), &youtube);
    remote.env("CHATSPOOL_TOKEN", TOKEN);
    let (code, said) = run(remote, &format!("keys --server {}", node.address())).await;
    assert!(code == 0 && said.contains("bot"), "{said}");
    let status = node.api().bearer(TOKEN).get("/v1/status").await.ok();
    assert!(status["store"]["bytes"].as_u64() > Some(0), "{status}");
    assert!(node.terminate().await.success());
    assert!(!home.path().join("data").join(FILE_NAME).exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_warns_of_settings_that_could_lose_a_commit_and_changes_nothing() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let youtube = FakeYoutube::start().await;
    let home = tempfile::tempdir().unwrap();
    let doctor = async |url: &str| run(chatspool(home.path(), &youtube), &format!("doctor --database-url {url}")).await;

    let (_, said) = doctor(&url).await;
    assert!(
        said.contains("with no store yet") && said.contains("`fsync` is off") && !said.contains("standby"),
        "{said}"
    );
    assert_eq!(postgres.sql(&url, "select count(*) from pg_namespace where nspname = 'chatspool'"), "0");
    let (_, said) = doctor(&url_of(&[postgres, postgres], "postgres")).await;
    assert!(said.contains("No standby is synchronous"), "{said}");
    let (code, said) = doctor(&postgres.url("absent").replace('@', ":secret@")).await;
    assert!(code == 1 && said.contains("does not exist") && !said.contains("secret"), "{said}");
}
