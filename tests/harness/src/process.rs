//! A server as users run it: the binary, in a process of its own.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::watch,
};

use crate::{Api, in_time};

/// It is killed when this is dropped.
pub struct Process {
    child: Child,
    address: SocketAddr,
    folder: PathBuf,
    log: watch::Receiver<String>,
}

impl Process {
    /// `binary` is `env!("CARGO_BIN_EXE_chatspool")` in a test.
    pub async fn start(binary: impl AsRef<Path>, upstream: &str, folder: &Path, flags: &str) -> Self {
        Self::start_with(Command::new(binary.as_ref()), upstream, folder, flags).await
    }

    /// `command` ends with the binary, and may set its environment or wrap it.
    pub async fn start_with(mut command: Command, upstream: &str, folder: &Path, flags: &str) -> Self {
        command.arg("serve").args(crate::flags(upstream, folder, "127.0.0.1:0", flags));
        let mut child = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let (written, mut log) = watch::channel(String::new());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                written.send_modify(|log| log.extend([&line, "\n"]));
            }
        });

        const LISTENING: &str = "listening on http://";
        let _ = in_time("the server to listen", log.wait_for(|log| log.contains(LISTENING))).await;
        let address = {
            let log = log.borrow();
            let (_, rest) = log.split_once(LISTENING).unwrap_or_else(|| panic!("the server did not start:\n{}", *log));
            rest.split([' ', '\n', '"']).next().unwrap().parse().unwrap()
        };
        Self { child, address, folder: folder.into(), log }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn id(&self) -> u32 {
        self.child.id().expect("the server has exited")
    }

    pub fn api(&self) -> Api {
        Api::new(self.address)
    }

    pub fn admin_token(&self) -> String {
        std::fs::read_to_string(self.folder.join("admin-token")).unwrap().trim().into()
    }

    pub fn admin(&self) -> Api {
        self.api().bearer(&self.admin_token())
    }

    pub fn log(&self) -> String {
        self.log.borrow().clone()
    }

    pub async fn wait_for_log(&mut self, text: &str) {
        let found = in_time(text, self.log.wait_for(|log| log.contains(text))).await.is_ok();
        assert!(found, "the log never said {text:?}:\n{}", self.log());
    }

    /// SIGTERM. The log is whole afterwards.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.end(Signal::TERM).await
    }

    /// SIGKILL.
    pub async fn kill(&mut self) {
        self.end(Signal::KILL).await;
    }

    async fn end(&mut self, signal: Signal) -> ExitStatus {
        send_signal(self.id(), signal);
        let status = in_time("the server to exit", self.child.wait()).await.unwrap();
        while self.log.changed().await.is_ok() {}
        status
    }
}

pub fn send_signal(process_id: u32, signal: Signal) {
    kill_process(Pid::from_raw(process_id as i32).unwrap(), signal).unwrap();
}
