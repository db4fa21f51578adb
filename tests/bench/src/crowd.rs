//! Many viewers, each of which checks every message that it gets.

use std::{cell::Cell, rc::Rc};

use anyhow::{Context, Result, bail, ensure};
use fake_youtube::Video;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{sync::Notify, task::JoinSet};

use crate::{
    bench::in_time,
    chat::{Chat, Script},
    subjects::chatspool::Api,
    viewer::{Message, Request, Viewer},
};

#[derive(Clone)]
pub enum Expect {
    /// The script's messages, from this one on.
    Script(Rc<Script>, usize),
    /// Cursors 1, 2, 3 and so on.
    Cursors,
    /// Only their number is checked.
    AnyOrder,
}

impl Expect {
    fn check(&self, message: Message) -> Result<()> {
        let (script, first) = match self {
            Self::Script(script, first) => (script, first),
            Self::Cursors => return message.check_cursor(),
            Self::AnyOrder => return Ok(()),
        };
        let index = first + message.index;
        let (action, payload) =
            script.actions.get(index).zip(script.payloads.get(index)).context("a message too many")?;
        // In `{"type":"…","id":"…"`, the id follows the seventh quote.
        let id = message.data.splitn(8, |&byte| byte == b'"').last().unwrap_or_default();
        let is_right = id.starts_with(action.id().as_bytes()) && message.data.len() == payload.len();
        ensure!(is_right, "expected {payload}, got {}", String::from_utf8_lossy(message.data));
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    deliveries: Cell<usize>,
    bytes: Cell<usize>,
    awaited: Cell<usize>,
    reached: Notify,
}

#[derive(Default)]
pub struct Crowd {
    viewers: JoinSet<Result<()>>,
    tally: Rc<Tally>,
}

impl Crowd {
    /// So many viewers for each video, from its first message.
    pub async fn watching(api: &Api, videos: &[Video], viewers: usize) -> Result<Self> {
        let mut crowd = Self::default();
        for video in videos {
            crowd.gather(viewers, &api.stream(&format!("videoId={}&after=0", video.id())), &Expect::Cursors).await?;
        }
        Ok(crowd)
    }

    /// Each video gets a batch of its chat, and another once all have been delivered, until it has `each` messages.
    pub async fn post_in_turn(
        &mut self,
        videos: &[Video],
        chats: &mut [Chat],
        batch: usize,
        each: usize,
    ) -> Result<()> {
        videos.iter().for_each(|video| video.set(|video| video.keep = 4 * batch));
        for said in (batch..=each).step_by(batch) {
            for (video, chat) in videos.iter().zip(&mut *chats) {
                video.post_all(chat.take(batch).collect::<Result<Vec<_>>>()?);
            }
            self.wait_for(said).await?;
        }
        Ok(())
    }

    /// Connects viewers a few at a time, and returns when all their streams are open.
    pub async fn gather(&mut self, count: usize, request: &Request, expect: &Expect) -> Result<()> {
        let mut opened = stream::iter(0..count).map(|_| Viewer::open(request)).buffer_unordered(16);
        while let Some(viewer) = opened.try_next().await? {
            self.viewers.spawn_local(watch(viewer, expect.clone(), self.tally.clone()));
        }
        Ok(())
    }

    /// Connects viewers all at once.
    pub fn rush(&mut self, count: usize, request: &Request, expect: &Expect) {
        for _ in 0..count {
            let request = request.clone();
            let expect = expect.clone();
            let tally = self.tally.clone();
            self.viewers.spawn_local(async move { watch(Viewer::open(&request).await?, expect, tally).await });
        }
    }

    /// Waits until the viewers have `each` messages apiece. If no more were sent, every viewer has them all.
    pub async fn wait_for(&mut self, each: usize) -> Result<()> {
        let total = each * self.viewers.len();
        self.tally.awaited.set(total);
        in_time("delivery", async {
            while self.deliveries() < total {
                tokio::select! {
                    () = self.tally.reached.notified() => {}
                    Some(ended) = self.viewers.join_next() => { ended??; bail!("a viewer left") }
                }
            }
            self.viewers.try_join_next().map_or(Ok(()), |ended| ended?)
        })
        .await
    }

    pub fn deliveries(&self) -> usize {
        self.tally.deliveries.get()
    }

    pub fn bytes(&self) -> usize {
        self.tally.bytes.get()
    }

    /// Frees the sockets now, since two crowds would not fit in the open-file limit.
    pub async fn leave(mut self) {
        self.viewers.shutdown().await;
    }
}

async fn watch(mut viewer: Viewer, expect: Expect, tally: Rc<Tally>) -> Result<()> {
    loop {
        let count = |message: Message| {
            expect.check(message)?;
            tally.deliveries.update(|count| count + 1);
            if tally.deliveries == tally.awaited {
                tally.reached.notify_one();
            }
            Ok(())
        };
        let bytes = viewer.read_some(count).await?;
        tally.bytes.update(|sum| sum + bytes);
    }
}
