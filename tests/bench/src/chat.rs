//! Realistic chat, in the forms that the subjects take.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::Result;
use fake_youtube::{Action, Generator};

use crate::{
    lab::Lab,
    subjects::{Relay, chatspool::LiveRoom},
    viewer::Viewer,
};

const DUMP_START_USEC: u64 = 1_780_000_000_000_000;
const DUMP_STEP_MS: u64 = 20;

/// The generator's mix without its removals, so that each action is one message with a known id.
pub fn items(seed: u64) -> impl Iterator<Item = Action> {
    Generator::new(seed).filter(|action| action.to_json()[0].get("addChatItemAction").is_some())
}

/// The same messages for every relay.
pub struct Script {
    pub actions: Vec<Action>,
    /// The JSON that chatspool sends for each.
    pub payloads: Vec<String>,
}

impl Script {
    pub async fn new(lab: &Lab, length: usize) -> Result<Rc<Self>> {
        let actions: Vec<Action> = items(lab.options.seed).take(length).collect();
        let mut room = LiveRoom::start(lab, lab.scratch()?, "").await?;
        let mut viewer = Viewer::open(&room.stream()).await?;
        room.post(actions.iter().cloned()).await?;
        let mut payloads = Vec::new();
        let keep = |message: crate::viewer::Message| {
            payloads.push(str::from_utf8(message.data)?.into());
            Ok(())
        };
        viewer.read(length, keep).await?;
        Ok(Rc::new(Self { actions, payloads }))
    }
}

/// Writes a yt-dlp `live_chat.json`.
pub fn write_dump(path: &Path, actions: impl Iterator<Item = Action>) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    for (action, offset_ms) in actions.zip((0..).step_by(DUMP_STEP_MS as usize)) {
        for json in action.at(DUMP_START_USEC + offset_ms * 1000).to_json() {
            let json = serde_json::to_string(&json)?;
            writeln!(file, r#"{{"replayChatItemAction":{{"actions":[{json}],"videoOffsetTimeMsec":"{offset_ms}"}}}}"#)?;
        }
    }
    // Or the kernel would be writing it back during a measurement.
    Ok(file.into_inner()?.sync_all()?)
}

/// A dump of the whole mix, kept for later runs, since making it takes longer than importing it.
pub fn kept_dump(lab: &Lab, size: usize) -> Result<PathBuf> {
    let path = lab.folder.join(format!("seed-{}-{size}.live_chat.json", lab.options.seed));
    if !path.exists() {
        eprintln!("writing {}", path.display());
        let partial = path.with_extension("part");
        write_dump(&partial, Generator::new(lab.options.seed).take(size))?;
        fs::rename(partial, &path)?;
    }
    Ok(path)
}
