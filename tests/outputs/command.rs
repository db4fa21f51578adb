//! `chatspool outputs`.

use std::{path::Path, process::Stdio};

use fake_youtube::FakeYoutube;
use harness::{Process, in_time};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    receiver::{Receiver, Reply},
    support::*,
};

/// The exit code, and standard output and error.
async fn run(youtube: &FakeYoutube, folder: &Path, words: &str, input: &str) -> (i32, String, String) {
    let mut command = Command::new(BINARY);
    command.arg("outputs").args(words.split_whitespace()).env_clear();
    command.env("CHATSPOOL_DATA_DIR", folder).env("CHATSPOOL_UPSTREAM_URL", youtube.url());
    command.env("CHATSPOOL_MIN_FREE_SPACE", "0");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let ran = in_time(words, child.wait_with_output()).await.unwrap();
    (ran.status.code().unwrap(), String::from_utf8(ran.stdout).unwrap(), String::from_utf8(ran.stderr).unwrap())
}

#[tokio::test]
async fn an_output_that_is_made_without_a_server_sends_once_one_runs() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let folder = tempfile::tempdir().unwrap();
    let mut receiver = Receiver::start().await;
    let outputs = async |words: &str| run(&youtube, folder.path(), words, "").await;

    let add = format!("add hook - --events live --targets {VIDEO}");
    let (code, secret, said) = run(&youtube, folder.path(), &add, &format!("{}\r\n", receiver.url())).await;
    assert!(code == 0 && secret.starts_with("whsec_") && said.contains("nothing is sent until"), "{said}");
    assert_eq!(outputs("test hook").await.0, 0);
    assert_eq!(receiver.events(1).await, ["output.test"]);
    assert_eq!(outputs("").await.1, format!("hook\tidle\t0\tjson\thttp://{}\t{VIDEO}\t\n", receiver.address));

    let _server = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    assert_eq!(receiver.events(1).await, ["stream.live"]);
    assert!(outputs("list --json").await.1.contains(r#""state":"ok""#));
    receiver.set(Reply::Status(401));
    let (code, _, said) = outputs("test hook").await;
    assert!(code == 5 && said.contains("401 Unauthorized. Check the credentials"), "{said}");
    assert_eq!(outputs(&format!("add hook {} --events liev", receiver.url())).await.0, 2);
    assert_eq!(outputs("remove hook").await.0, 0);
    assert_eq!(outputs("remove hook").await.0, 3);
}
