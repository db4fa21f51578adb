//! Messages to put in a store of either kind, and what it holds.

use std::{collections::BTreeMap, fs::File, io::Read, path::PathBuf, time::Duration};

use chatspool::{
    model::{Cursor, Message, MessageType, Timestamp, VideoId},
    store::{Log, Order, Pacing, QuotaRow, Store, StoreError},
};
use fastrand::Rng;
use flate2::read::GzDecoder;

pub const PACING: Pacing = Pacing { poll_interval: Duration::from_millis(20), min_free_space: 0 };
/// 2026-02-17T12:00:00Z.
pub const NOON_MS: u64 = 1_771_329_600_000;

pub fn log(store: &Store) -> &dyn Log {
    store
}

pub fn room(number: usize) -> VideoId {
    VideoId::exact(format!("room{number:07}")).unwrap()
}

pub fn fixture_path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/reliability/formats").join(name)
}

pub fn fixture(name: &str) -> Vec<u8> {
    unpack(&format!("{name}.redb.gz"))
}

pub fn unpack(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(fixture_path(name)).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Mostly chat, with text that hardly compresses. Each has an id of its own.
pub fn messages(random: &mut Rng, count: usize) -> Vec<Message> {
    let message = |_| {
        let author = random.u8(..20);
        let chat = Message {
            id: format!("{:016x}", random.u64(..)),
            timestamp: Timestamp::from_millis(NOON_MS + random.u64(..300_000)).unwrap(),
            author: format!("@viewer{author}"),
            author_id: Some(format!("UC{author:021}A")),
            message: format!("{:x} {:x}", random.u128(..), random.u128(..)),
            ..Message::default()
        };
        match random.u8(..50) {
            0 => Message { r#type: MessageType::Superchat, ..chat },
            1 => Message { r#type: MessageType::Delete, target_id: Some("another".into()), ..chat },
            _ => chat,
        }
    };
    (0..count).map(message).collect()
}

pub type Messages = BTreeMap<Cursor, Message>;

pub async fn read_room(store: &Store, video: VideoId, order: Order) -> Result<Messages, StoreError> {
    let mut messages = Messages::new();
    let mut unread = 0..=Cursor::MAX;
    loop {
        let segment = store.segment(video, unread.clone(), order, 1000).await?;
        let Some(read) = segment.cursors() else { return Ok(messages) };
        for record in segment.records() {
            let (cursor, record) = record?;
            assert!(messages.insert(cursor, record.message()?).is_none(), "{video}: cursor {cursor} came twice");
        }
        unread = match order {
            Order::OldestFirst => read.end() + 1..=Cursor::MAX,
            Order::NewestFirst => 0..=read.start() - 1,
        };
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Contents {
    /// Each room's head and messages. Rooms that never had a message are left out.
    pub rooms: BTreeMap<VideoId, (Cursor, Messages)>,
    pub quotas: BTreeMap<String, QuotaRow>,
}

impl Contents {
    pub async fn of(store: &Store) -> Self {
        let mut contents = Self { quotas: log(store).rows().await.unwrap().into_iter().collect(), ..Self::default() };
        for video in store.directory().await.unwrap().iter().map(|entry| entry.video) {
            if let head @ 1.. = store.room(video).await.unwrap().head {
                contents.rooms.insert(video, (head, read_room(store, video, Order::OldestFirst).await.unwrap()));
            }
        }
        contents
    }
}

impl std::fmt::Debug for Contents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rooms = self.rooms.iter().map(|(video, (head, messages))| (video, (head, messages.len())));
        f.debug_map().entries(rooms).entries(&self.quotas).finish()
    }
}
