//! A data folder with a store of made-up chat, whose files a test can search and damage.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use chatspool::{
    model::{Amount, Message, MessageType, Timestamp, VideoId},
    store::{self, Change, FILE_NAME, FileDisk, Log, Pacing, Store},
};
use fake_youtube::FakeYoutube;
use memchr::memmem;

use crate::support::{holds, run};

/// A block keeps an id of this form as text, where it can be searched for.
pub const ID: &str = "erasedAuthorsId";
pub const NAME: &str = "@annerased";
/// It is in the text and the id of all that she writes.
pub const WORD: &str = "annsword";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const ENVELOPE_MAGIC: [u8; 4] = [0x02, 0xFF, 0xC5, 0x9B];
pub const ROOMS_TABLE: u8 = 1;
pub const BLOCKS_TABLE: u8 = 4;

pub fn room(number: usize) -> VideoId {
    VideoId::exact(format!("room{number:07}")).unwrap()
}

pub fn log(store: &Store) -> &dyn Log {
    store
}

/// Every tenth is hers, and every fourth is paid.
pub fn chat(numbers: std::ops::Range<u64>) -> Vec<Message> {
    let message = |number: u64| {
        let (author, id, text) = if number.is_multiple_of(10) { (NAME, ID, WORD) } else { ("@bo", "bo", "hello") };
        let amount = Amount { text: "$1".into(), micros: Some(1_000_000), currency: Some("USD".into()) };
        let is_paid = number.is_multiple_of(4);
        Message {
            r#type: if is_paid { MessageType::Superchat } else { MessageType::Chat },
            id: format!("{text}-{number}"),
            timestamp: Timestamp::from_millis(1_771_329_600_000 + 100 * number).unwrap(),
            author: author.into(),
            author_id: Some(id.into()),
            message: text.into(),
            amount: is_paid.then(|| amount.into()),
            ..Message::default()
        }
    };
    numbers.map(message).collect()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self) -> PathBuf {
        self.path().join(FILE_NAME)
    }

    /// What is queued lazily stays queued for the length of a test.
    pub fn open(&self) -> Store {
        let pacing = Pacing { poll_interval: Duration::from_secs(8), min_free_space: 0 };
        Store::open(FileDisk::open_or_create(self.path()).unwrap(), pacing).unwrap()
    }

    /// Rooms with her messages in a full block, in a small one, and in the tail.
    pub async fn filled(&self, rooms: usize) -> Store {
        let store = self.open();
        for video in (0..rooms).map(room) {
            for numbers in [0..8192, 8192..8500, 8500..8520] {
                log(&store).commit(Change::appending(video, chat(numbers), Vec::new())).await.unwrap();
            }
        }
        store.close().await;
        self.open()
    }

    pub async fn compact(&self) {
        let output = run(&FakeYoutube::start().await, self.path(), "compact").await;
        assert!(output.status.success(), "{output:?}");
    }

    pub fn assert_sound(&self) {
        assert_eq!(store::check(FileDisk::open(&self.file(), false).unwrap(), |_, _| {}).unwrap().problems, [""; 0]);
    }

    pub fn salvaged(&self) -> (Self, store::Salvaged) {
        let new = Self::new();
        let file = File::create_new(new.file()).unwrap();
        let report = store::salvage(FileDisk::open(&self.file(), false).unwrap(), file, |_| {}).unwrap();
        (new, report)
    }

    /// Whether any file has the text, as it is or in any zstd frame, in use or not.
    pub fn has(&self, text: &str) -> bool {
        let has = |bytes: Vec<u8>| holds(&bytes, text) || frames(&bytes).any(|frame| holds(&frame, text));
        self.path().read_dir().unwrap().any(|file| has(fs::read(file.unwrap().path()).unwrap()))
    }

    /// Spoils the checksum of every value of a table, in use or not.
    pub fn damage(&self, table: u8) {
        let mut bytes = fs::read(self.file()).unwrap();
        let places: Vec<_> = memmem::find_iter(&bytes, &ENVELOPE_MAGIC).filter(|at| bytes[at + 8] == table).collect();
        assert!(!places.is_empty());
        places.into_iter().for_each(|at| bytes[at + 4] ^= 0xFF);
        fs::write(self.file(), bytes).unwrap();
    }
}

/// As much of each as can be read.
fn frames(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    memmem::find_iter(bytes, &ZSTD_MAGIC).map(|at| {
        let mut frame = Vec::new();
        let _ = zstd::Decoder::with_buffer(&bytes[at..]).unwrap().single_frame().read_to_end(&mut frame);
        frame
    })
}
