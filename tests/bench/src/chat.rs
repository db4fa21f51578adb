//! Realistic chat, in the forms that the subjects take.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    rc::Rc,
};

use anyhow::Result;
use fake_youtube::{Action, Generator};

use crate::{
    bench::Bench,
    chat_file,
    subjects::{Relay, chatspool::LiveRoom},
    viewer::{Message, Viewer},
};

/// A much larger answer could have been cut by YouTube, and may get a `gap`.
const WHOLE_ANSWER: usize = 100;
const DUMP_START_USEC: u64 = 1_780_000_000_000_000;
const DUMP_STEP_MS: u64 = 20;

pub fn generator(bench: &Bench, room: usize) -> Generator {
    Generator::new(bench.options.seed + ((room as u64) << 32)).with_newcomers(bench.options.newcomers)
}

/// The generator's mix without its removals, so that each action is one message with a known id.
pub fn items(bench: &Bench) -> impl Iterator<Item = Action> + use<> {
    generator(bench, 0).filter(is_item)
}

fn is_item(action: &Action) -> bool {
    action.to_json()[0].get("addChatItemAction").is_some()
}

pub type Chat = Box<dyn Iterator<Item = Result<Action>>>;

/// A chat of this length for each of so many live rooms, from `--chat` if that is given.
pub fn of_rooms(bench: &Bench, rooms: usize, length: usize) -> Result<Vec<Chat>> {
    if let Some(path) = &bench.options.chat {
        let mut whole = chat_file::open(path)?;
        return (0..rooms)
            .map(|_| Ok(Box::new(chat_file::next_part(&mut whole, length, &bench.folder)?) as Chat))
            .collect();
    }
    let chat = |room| -> Chat { Box::new(generator(bench, room).filter(is_item).take(length).map(Ok)) };
    Ok((0..rooms).map(chat).collect())
}

/// The same messages for every relay.
pub struct Script {
    pub actions: Vec<Action>,
    /// The JSON that chatspool sends for each.
    pub payloads: Vec<String>,
}

impl Script {
    pub async fn new(bench: &Bench, length: usize) -> Result<Rc<Self>> {
        let actions: Vec<Action> = items(bench).take(length).collect();
        let mut room = LiveRoom::start(bench, bench.scratch()?, "").await?;
        let mut viewer = Viewer::open(&room.stream()).await?;
        let mut payloads = Vec::new();
        for batch in actions.chunks(WHOLE_ANSWER) {
            room.post(batch.iter().cloned()).await?;
            let total = payloads.len() + batch.len();
            let keep = |message: Message| {
                payloads.push(str::from_utf8(message.data)?.into());
                Ok(())
            };
            viewer.read(total, keep).await?;
        }
        Ok(Rc::new(Self { actions, payloads }))
    }
}

/// Writes a yt-dlp `live_chat.json`.
pub fn write_dump(path: &Path, actions: impl Iterator<Item = Action>) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    write_dump_lines(actions.enumerate(), &mut file)?;
    // Or the kernel would be writing it back during a measurement.
    Ok(file.into_inner()?.sync_all()?)
}

/// Each action comes with its place in the chat.
pub fn write_dump_lines(actions: impl Iterator<Item = (usize, Action)>, out: &mut impl Write) -> Result<()> {
    for (index, action) in actions {
        let offset_ms = index as u64 * DUMP_STEP_MS;
        for json in action.at(DUMP_START_USEC + offset_ms * 1000).to_json() {
            let json = serde_json::to_string(&json)?;
            writeln!(out, r#"{{"replayChatItemAction":{{"actions":[{json}],"videoOffsetTimeMsec":"{offset_ms}"}}}}"#)?;
        }
    }
    Ok(())
}
