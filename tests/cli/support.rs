use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use fake_youtube::{Action, FakeYoutube, State, Video};
use harness::{Process, in_time, json_lines, send_signal};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStdout, Command},
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
/// The files that a clean stop leaves.
pub const CLOSED_DATA_FOLDER: [&str; 3] = ["admin-token", "chatspool.redb", "chatspool.redb-closed"];

/// Runs commands against a fake YouTube, in a working folder that has the data folder inside it.
pub struct Cli {
    pub youtube: FakeYoutube,
    pub server: Option<Process>,
    home: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub struct Running {
    pub child: Child,
    out: Option<BufReader<ChildStdout>>,
}

impl Cli {
    pub async fn new() -> Self {
        Self { youtube: FakeYoutube::start().await, server: None, home: tempfile::tempdir().unwrap() }
    }

    pub async fn with_and_without_server() -> [Self; 2] {
        let mut served = Self::new().await;
        served.serve("").await;
        [served, Self::new().await]
    }

    pub async fn serve(&mut self, flags: &str) {
        self.server = Some(Process::start(BINARY, &self.youtube.url(), &self.path("data"), flags).await);
    }

    pub async fn stop(&mut self) {
        assert!(self.server.take().unwrap().terminate().await.success());
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn replay(&self, id: &str, messages: usize) -> Video {
        let video = self.youtube.add(id, State::Replay);
        video.post_all((0..messages).map(|number| Action::text(&format!("message {number}"))));
        video
    }

    /// Makes a `partial` room of one message, five seconds into the video if it has an offset.
    pub async fn import_one(&self, video: &str, has_offset: bool) {
        let line = json!({
            "type": "chat", "id": "m", "timestamp": "2026-02-17T12:00:05Z", "author": "@ada", "message": "hello",
            "offsetMs": has_offset.then_some(5000),
        });
        std::fs::write(self.path("in.jsonl"), line.to_string()).unwrap();
        self.ok(&format!("import {video} in.jsonl")).await;
        std::fs::remove_file(self.path("in.jsonl")).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        self.program(BINARY, words)
    }

    pub fn program(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(self.home.path()).env_clear().envs([
            ("CHATSPOOL_DATA_DIR", self.path("data").to_str().unwrap()),
            ("CHATSPOOL_UPSTREAM_URL", self.youtube.url().as_str()),
            ("CHATSPOOL_POLL_INTERVAL", "20ms"),
            ("CHATSPOOL_UPSTREAM_RATE", "2000/1s"),
            ("CHATSPOOL_MIN_FREE_SPACE", "0"),
            // The fake forwards nothing, so a command that used this for its own server would fail.
            ("HTTP_PROXY", self.youtube.url().as_str()),
        ]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub fn start(&self, words: &str) -> Running {
        Running::new(&mut self.command(words))
    }

    pub async fn run(&self, words: &str) -> Outcome {
        self.start(words).end().await
    }

    /// The output of a command that must succeed.
    pub async fn ok(&self, words: &str) -> String {
        self.run(words).await.exits(0, "").out
    }

    pub async fn json(&self, words: &str) -> Vec<Value> {
        json_lines(&self.ok(words).await)
    }

    pub async fn texts(&self, words: &str) -> Vec<String> {
        let chat = self.json(words).await.into_iter().filter(|row| row["type"] == "chat");
        chat.map(|row| row["message"].as_str().unwrap().into()).collect()
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32, saying: &str) -> Self {
        assert!(self.code == Some(code) && self.err.contains(saying), "wanted {code} and {saying:?}: {self:?}");
        assert!(!self.err.contains("panicked"), "{self:?}");
        self
    }
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self { out: child.stdout.take().map(BufReader::new), child }
    }

    /// The next line that is no notice, as the fake welcomes each new reader.
    pub async fn line(&mut self) -> String {
        loop {
            let mut line = String::new();
            in_time("a line", self.out.as_mut().unwrap().read_line(&mut line)).await.unwrap();
            if !line.contains("notice") {
                return line.trim_end().into();
            }
        }
    }

    pub async fn expect(&mut self, ending: &str) {
        let line = self.line().await;
        assert!(line.ends_with(ending), "{line:?} does not end with {ending:?}");
    }

    pub fn close_output(&mut self) {
        self.out = None;
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.child.id().unwrap(), signal);
    }

    pub async fn interrupt(self) -> Outcome {
        self.signal(Signal::INT);
        self.end().await
    }

    pub async fn end(self) -> Outcome {
        let mut out = String::new();
        let read = async {
            if let Some(mut rest) = self.out {
                rest.read_to_string(&mut out).await.unwrap();
            }
        };
        let (_, ended) =
            in_time("the command to end", async { tokio::join!(read, self.child.wait_with_output()) }).await;
        let ended = ended.unwrap();
        Outcome { code: ended.status.code(), out, err: String::from_utf8(ended.stderr).unwrap() }
    }
}
