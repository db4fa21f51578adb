//! A live viewer whose delay shows whether other work holds it up.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::Result;
use fake_youtube::Generator;
use memchr::memmem::Finder;
use tokio::time::sleep;

use crate::{
    bench::{Bench, in_time},
    subjects::{Relay, chatspool::LiveRoom},
    viewer::Viewer,
};

pub struct Probe {
    viewer: Viewer,
    chat: Generator,
}

impl Probe {
    /// The room must have no messages yet.
    pub async fn join(bench: &Bench, room: &mut LiveRoom) -> Result<Self> {
        let viewer = Viewer::open(&room.stream()).await?;
        let mut probe = Self { viewer, chat: Generator::new(bench.options.seed) };
        probe.delay_ms(room).await?;
        Ok(probe)
    }

    /// Does the work while messages come one after another, and returns the worst delay in milliseconds.
    pub async fn during<T>(&mut self, room: &mut LiveRoom, work: impl Future<Output = Result<T>>) -> Result<(T, f64)> {
        let is_done = Cell::new(false);
        room.ready().await?;
        let watch = async {
            let mut worst = self.delay_ms(room).await?;
            while !is_done.get() {
                sleep(Duration::from_millis(20)).await;
                worst = worst.max(self.delay_ms(room).await?);
            }
            Ok(worst)
        };
        tokio::try_join!(async { in_time("the job", work).await.inspect(|_| is_done.set(true)) }, watch)
    }

    /// Counts from the posting, so that a poller that is kept from polling shows too.
    async fn delay_ms(&mut self, room: &mut LiveRoom) -> Result<f64> {
        let start = Instant::now();
        let action = self.chat.text();
        let id = Finder::new(action.id()).into_owned();
        room.post([action]).await?;
        // In a restored store, a gap may come before it.
        self.viewer.read_until(|message| id.find(message.data).is_some()).await?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }
}
