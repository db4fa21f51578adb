//! `stream` alone, on a log in memory and with nothing recording: every viewer sees exactly the stored sequence.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use chatspool::{
    demand::{ChannelChecks, Client, Demand, Interest, Repair, RoomActivity, RoomStatus},
    model::{ChannelId, ChannelRef, Ending, Error, Message, MessageType, OnAir, RoomState, VideoId},
    store::{Change, Edit, Filter, Log},
    stream::{Hub, Next, Pieces, Request, Viewer},
};
use fastrand::Rng;
use futures_util::StreamExt;
use harness::Frame;
use tokio::sync::mpsc;

use crate::{memory_log::MemoryLog, server::Visitor, world::video_id};

/// Lets every viewer in, and leaves the rest to the test.
#[derive(Default)]
struct Announcer(Mutex<Vec<mpsc::UnboundedSender<(VideoId, RoomStatus)>>>);

#[async_trait]
impl Demand for Announcer {
    async fn want(&self, _: VideoId, _: Arc<dyn Client>, _: Repair) -> Result<Interest, Error> {
        Ok(Box::new(()))
    }

    fn join(&self, _: VideoId, _: &Arc<dyn Client>, _: Repair) -> Option<Interest> {
        None
    }

    fn await_all(&self) -> Interest {
        Box::new(())
    }

    fn statuses(&self) -> mpsc::UnboundedReceiver<(VideoId, RoomStatus)> {
        let (feed, statuses) = mpsc::unbounded_channel();
        self.0.lock().unwrap().push(feed);
        statuses
    }

    fn activity(&self, _: VideoId) -> Option<RoomActivity> {
        None
    }

    async fn known_channel(&self, _: &ChannelRef) -> Result<Option<ChannelId>, Error> {
        Ok(None)
    }

    async fn on_air(&self, _: &ChannelRef, _: &dyn Client) -> Result<Arc<OnAir>, Error> {
        Err(Error::invalid("There are no channels here."))
    }

    fn watch_channel(&self, _: ChannelId, _: &dyn Client) -> ChannelChecks {
        futures_util::stream::empty().boxed()
    }

    fn check_interval(&self) -> Duration {
        Duration::MAX
    }

    fn has_cookies(&self) -> bool {
        false
    }
}

struct Reader {
    viewer: Viewer,
    types: &'static str,
    /// Of the last frame that was read.
    cursor: u64,
    unread: Vec<Frame>,
}

impl Reader {
    async fn open(hub: &Hub, client: u64, types: &'static str, request: Request) -> Self {
        let subscription = hub.subscribe(video_id(0), Arc::new(Visitor(client)), Repair::Wanted).await.unwrap();
        let mut filter = Filter::default();
        filter.types = types.parse().unwrap();
        let after = request.after;
        let viewer = Viewer::open(subscription, Request { selection: filter.into(), ..request }).await.unwrap();
        let mut reader = Self { viewer, types, cursor: 0, unread: Vec::new() };
        reader.cursor = reader.next().await.unwrap().cursor();
        assert_eq!(reader.cursor, after.unwrap_or(reader.cursor));
        reader
    }

    async fn next_write(&mut self) -> Option<Pieces> {
        let mut changes = self.viewer.room_changes();
        loop {
            match self.viewer.look() {
                Next::Write(pieces) => return Some(pieces),
                Next::CaughtUp => changes.next().await?,
                Next::Behind => self.viewer.read_log().await,
                Next::Over => return None,
            }
        }
    }

    async fn next(&mut self) -> Option<Frame> {
        while self.unread.is_empty() {
            let write: Vec<u8> = self.next_write().await?.iter().flat_map(|piece| piece.plain()).copied().collect();
            let frames = str::from_utf8(&write).unwrap().split_terminator("\n\n").map(Frame::parse);
            self.unread = frames.filter(|frame| !frame.event.is_empty()).collect();
            self.unread.reverse();
        }
        self.unread.pop()
    }

    fn due<'a>(&self, stored: &'a [Message]) -> impl Iterator<Item = (u64, &'a Message)> + use<'a> {
        let types = self.types;
        let rest = (1..).zip(stored).skip(self.cursor as usize);
        rest.filter(move |(_, message)| types.is_empty() || types == message.r#type.name())
    }

    async fn read(&mut self, stored: &[Message], most: usize, seed: u64) {
        for (cursor, message) in self.due(stored).take(most) {
            let frame = self.next().await.unwrap();
            assert_eq!((frame.cursor(), frame.text("id")), (cursor, &*message.id), "seed {seed}");
            self.cursor = cursor;
        }
    }
}

async fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let log: Arc<dyn Log> = Arc::new(MemoryLog::default());
    let announcer = Arc::new(Announcer::default());
    let mut hub = Hub::start(log.clone(), announcer.clone());
    log.commit(Change::appending(video_id(0), Vec::new(), Vec::new())).await.unwrap();
    let mut stored = Vec::<Message>::new();
    let mut readers = vec![Reader::open(&hub, 1, "", Request::default()).await];
    let resume = |cursor| Request { after: Some(cursor), ..Request::default() };
    for _ in 0..200 {
        let pick = rng.usize(..readers.len());
        match rng.u8(..100) {
            roll @ 0..35 => {
                // A few batches are far larger than the window.
                let text = "x".repeat(if roll < 2 { 40_000 } else { 20 });
                let message = |number: usize| Message {
                    r#type: if rng.u8(..5) == 0 { MessageType::Superchat } else { MessageType::Chat },
                    id: number.to_string(),
                    message: text.clone(),
                    ..Message::default()
                };
                let batch: Vec<_> = (stored.len()..stored.len() + 1 + usize::from(roll % 3) * 9).map(message).collect();
                stored.extend(batch.clone());
                log.commit(Change::appending(video_id(0), batch, Vec::new())).await.unwrap();
            }
            35..50 if readers.len() < 6 => {
                let types = rng.choice(["", "", "superchat", "chat"]).unwrap();
                let count = rng.u64(..=stored.len() as u64);
                let is_backfill = rng.bool();
                let request =
                    if is_backfill { Request { backfill: Some(count), ..Request::default() } } else { resume(count) };
                let reader = Reader::open(&hub, rng.u64(..3), types, request).await;
                let of_type =
                    stored.iter().filter(|message| types.is_empty() || types == message.r#type.name()).count();
                assert!(!is_backfill || reader.due(&stored).count() == of_type.min(count as usize), "seed {seed}");
                readers.push(reader);
            }
            50..55 if readers.len() > 1 => drop(readers.swap_remove(pick)),
            roll @ 55..70 => {
                // As after a restart.
                if roll < 58 {
                    hub = Hub::start(log.clone(), announcer.clone());
                }
                let Reader { types, cursor, .. } = readers.swap_remove(pick);
                readers.push(Reader::open(&hub, 1, types, resume(cursor)).await);
            }
            _ => readers[pick].read(&stored, rng.usize(1..40), seed).await,
        }
    }
    let ended = Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true };
    log.commit(Change::editing(video_id(0), ended)).await.unwrap();
    for feed in announcer.0.lock().unwrap().iter() {
        let _ = feed.send((video_id(0), RoomStatus { state: RoomState::Ended, error: None, is_closed: true }));
    }
    for mut reader in readers {
        reader.read(&stored, usize::MAX, seed).await;
        assert_eq!((reader.next().await.unwrap().event, reader.next().await), ("end".into(), None), "seed {seed}");
    }
}

#[tokio::test]
async fn random_appends_joins_lags_and_resumes_show_every_viewer_the_sequence_of_a_log_in_memory() {
    for seed in 1..=20 {
        harness::in_time("a round", play(seed)).await;
    }
}

#[tokio::test]
async fn a_client_whose_streams_stall_while_catching_up_pins_a_few_large_chunks_and_slows_no_other() {
    let log: Arc<dyn Log> = Arc::new(MemoryLog::default());
    let message = |number: usize| Message { id: number.to_string(), message: "x".repeat(300), ..Message::default() };
    log.commit(Change::appending(video_id(0), (0..5000).map(message).collect(), Vec::new())).await.unwrap();
    let hub = Hub::start(log, Arc::new(Announcer::default()));
    let mut stalled = Vec::new();
    let mut first_chunk = async |client| {
        let mut reader = Reader::open(&hub, client, "", Request { after: Some(0), ..Request::default() }).await;
        let bytes: usize = reader.next_write().await.unwrap().iter().map(|piece| piece.plain().len()).sum();
        stalled.push(reader);
        bytes
    };
    let mut pinned = 0;
    for _ in 0..32 {
        pinned += first_chunk(1).await;
    }
    assert!(pinned < 1600 << 10, "{pinned}");
    assert!(first_chunk(2).await > 200 << 10);
}
