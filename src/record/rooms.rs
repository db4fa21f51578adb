//! Gives commands to rooms, and starts the task of one that has none.

use std::{pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{
    command::{Command, Reply, Upload},
    import::{ImportOptions, ImportReport},
    registry::{Inbox, Registration},
    room,
    services::Services,
    shared::{Host, run_agent},
    wants::Want,
};
use crate::{
    cluster::{Alone, Coordinator},
    demand::{Client, Repair},
    model::{Error, ErrorCode, VideoId},
    youtube::LOOKUP_DEADLINE,
};

/// A viewer's own lookup fails sooner. This is for one that waits for a follow's, or for an import.
const OPEN_DEADLINE: Duration = LOOKUP_DEADLINE.saturating_add(Duration::from_secs(5));

#[derive(Clone)]
pub struct Rooms {
    pub services: Arc<Services>,
    /// Only in a cluster.
    pub host: Option<Arc<Host>>,
}

impl Rooms {
    pub async fn open(&self, video: VideoId, client: Arc<dyn Client>, repair: Repair) -> Result<Registration, Error> {
        let registration =
            self.services.registry.register(video, Want::Viewer(client.id(), repair), Some(client.clone()));
        let opened = timeout(OPEN_DEADLINE, self.ask(video, |reply| Command::Open(client, reply))).await;
        opened.map_err(|_| Error::new(ErrorCode::ServerBusy, "The room is not ready yet. Try again shortly."))??;
        Ok(registration)
    }

    pub fn follow(&self, video: VideoId, want: Want, is_urgent: bool) -> Registration {
        let registration = self.services.registry.register(video, want, None);
        self.send(video, Command::Follow { is_urgent });
        registration
    }

    /// Makes a followed room ask YouTube now.
    pub fn look_again(&self, video: VideoId) {
        self.send(video, Command::Follow { is_urgent: true });
    }

    pub async fn import(
        &self,
        video: VideoId,
        file: impl Stream<Item = Result<Bytes, Error>>,
        options: ImportOptions,
    ) -> Result<ImportReport, Error> {
        let (chunks, received) = mpsc::channel(4);
        let upload = Upload { chunks: received, options: options.into() };
        let send_all = async {
            let mut file = pin!(file);
            loop {
                let chunk = file.try_next().await;
                let is_last = !matches!(chunk, Ok(Some(_)));
                if chunks.send(chunk).await.is_err() || is_last {
                    return std::future::pending().await;
                }
            }
        };
        tokio::select! {
            report = self.ask(video, |reply| Command::Import(upload, reply)) => report,
            never = send_all => never,
        }
    }

    /// Says how many messages it had.
    pub async fn delete(&self, video: VideoId) -> Result<u64, Error> {
        self.ask(video, Command::Delete).await
    }

    async fn ask<T>(&self, video: VideoId, command: impl FnOnce(Reply<T>) -> Command) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        self.send(video, command(reply));
        let stopping = || Error::new(ErrorCode::ServerBusy, "The server is stopping. Try again shortly.");
        self.services.stop.run_until_cancelled(answer).await.and_then(Result::ok).unwrap_or_else(|| Err(stopping()))
    }

    fn send(&self, video: VideoId, command: Command) {
        if let Some(inbox) = self.services.registry.send(video, command) {
            self.start(video, inbox);
        }
    }

    pub fn coordinator(&self) -> Box<dyn Coordinator> {
        self.host.as_ref().map_or(Box::new(Alone), |host| Box::new(host.node.clone()))
    }

    /// For a room that another node wants.
    pub fn attend(&self, video: VideoId) {
        if let Some(inbox) = self.services.registry.attend(video) {
            self.start(video, inbox);
        }
    }

    fn start(&self, video: VideoId, inbox: Inbox) {
        match &self.host {
            None => self.services.spawn(room::run(self.services.clone(), video, inbox)),
            Some(host) => {
                self.services.spawn(Box::pin(run_agent(host.clone(), self.services.registry.clone(), video, inbox)))
            }
        }
    }
}
