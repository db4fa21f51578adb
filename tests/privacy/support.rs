use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Output,
};

use fake_youtube::{Account, Control, Endpoint, FakeYoutube, Request, State, Video};
use harness::{Api, Relay, in_time, wait_until};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
pub const VIDEO: &str = "membersOnly";
pub const ROOM: &str = "videoId=membersOnly";
/// It is in the value of every cookie.
pub const SECRET: &str = "c00kieS3cret";
/// The file in the data folder that outlasts a restore.
pub const LIST: &str = "erased-and-revoked";

/// A fake YouTube at which a member is signed in, and the file with that member's cookies.
pub struct Site {
    pub youtube: FakeYoutube,
    folder: TempDir,
}

impl Site {
    pub async fn start() -> Self {
        let site = Self { youtube: FakeYoutube::start().await, folder: tempfile::tempdir().unwrap() };
        site.sign_in(Account::member(SECRET));
        site
    }

    /// Any earlier sign-in expires.
    pub fn sign_in(&self, account: Account) {
        let file = account.cookie_file();
        self.youtube.set(|site| site.accounts = vec![account]);
        fs::write(self.path("new.txt"), file).unwrap();
        fs::set_permissions(self.path("new.txt"), fs::Permissions::from_mode(0o600)).unwrap();
        fs::rename(self.path("new.txt"), self.path("cookies.txt")).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn flags(&self, others: &str) -> String {
        format!("--cookies {} {others}", self.path("cookies.txt").display())
    }

    pub async fn relay(&self, flags: &str) -> Relay {
        Relay::start(&self.youtube, &self.flags(flags)).await
    }

    pub fn members_video(&self, state: State) -> Video {
        let video = self.youtube.add(VIDEO, state);
        video.set(|video| video.members_only = true);
        video
    }
}

/// The requests that had anything of an account on them.
pub fn signed(control: &Control) -> Vec<Request> {
    let is_signed = |request: &Request| {
        request.header("authorization").is_some() || request.header("cookie").is_some_and(|sent| sent != "SOCS=CAI")
    };
    control.requests(Endpoint::Any).into_iter().filter(is_signed).collect()
}

/// Waits until the answer to `path` has this value at `pointer`.
pub async fn until(api: &Api, path: &str, pointer: &str, value: impl Into<Value>) {
    let value = value.into();
    let is_there = async || api.get(path).await.json().pointer(pointer) == Some(&value);
    wait_until(&format!("{path} to have {value} at {pointer}"), is_there).await;
}

pub async fn stored(api: &Api, video: &str) -> Vec<Value> {
    api.export(video, "").await
}

pub async fn texts(api: &Api, video: &str) -> Vec<String> {
    stored(api, video).await.iter().map(|message| message["message"].as_str().unwrap().into()).collect()
}

pub async fn run(youtube: &FakeYoutube, folder: &Path, words: &str) -> Output {
    let mut command = tokio::process::Command::new(BINARY);
    command.args(words.split_whitespace()).env_clear().kill_on_drop(true);
    command.env("CHATSPOOL_DATA_DIR", folder).env("CHATSPOOL_UPSTREAM_URL", youtube.url());
    command.env("CHATSPOOL_POLL_INTERVAL", "20ms").env("CHATSPOOL_MIN_FREE_SPACE", "0");
    command.env("CHATSPOOL_LISTEN", "127.0.0.1:0");
    in_time(words, command.output()).await.unwrap()
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}
