//! What `tail` says on standard error about the events that are no messages.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::{
    cli::output,
    model::{Error, VideoId},
};

/// The fields of `init`, `status` and `end`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct EventFields {
    video_id: Option<VideoId>,
    channel: Option<String>,
    epoch: Option<String>,
    title: Option<String>,
    state: String,
    message: Option<String>,
    reason: String,
    reset: bool,
    missed: u64,
}

#[derive(Default)]
pub struct StatusPrinter {
    /// With several targets, each line says which it is about.
    pub names_rooms: bool,
    /// Each room's channel as it was named, or else its id.
    names: HashMap<VideoId, String>,
    troubled: HashSet<String>,
    /// Each event up to the first `init` says so.
    is_reset: bool,
}

impl StatusPrinter {
    pub fn new(names_rooms: bool) -> Self {
        Self { names_rooms, ..Self::default() }
    }

    pub fn name_of(&self, video: VideoId) -> String {
        self.names.get(&video).cloned().unwrap_or_else(|| video.to_string())
    }

    /// Gives the store's epoch, if the event names it.
    pub fn print_event(&mut self, event: &str, data: &str) -> anyhow::Result<Option<String>> {
        let fields: EventFields = serde_json::from_str(data).unwrap_or_default();
        let was_reset = std::mem::replace(&mut self.is_reset, fields.reset);
        if fields.reset && !was_reset {
            output::note("The store does not know the position to resume at, so messages may repeat or be missing.");
        }
        match event {
            "error" => return Err(serde_json::from_str::<Error>(data)?.into()),
            "end" if fields.reason == "no more continuations" => output::hint("The chat has ended."),
            "end" => output::note(format_args!("The chat has ended: {}.", fields.reason)),
            "init" => self.print_init(&fields),
            "status" => self.print_state(&fields),
            _ => {}
        }
        Ok(fields.epoch)
    }

    fn print_init(&mut self, fields: &EventFields) {
        if fields.missed > 0 {
            output::note(format_args!("Retention has removed {}.", output::count(fields.missed, "message")));
        }
        if let Some(video) = fields.video_id {
            let name = fields.channel.clone().unwrap_or_else(|| video.to_string());
            if self.names.insert(video, name).is_none() {
                output::hint(format_args!("{} · youtu.be/{video}", fields.title.as_deref().unwrap_or("Untitled")));
            }
        }
        self.print_state(fields);
    }

    fn print_state(&mut self, fields: &EventFields) {
        let name = fields.video_id.map(|video| self.name_of(video)).or(fields.channel.clone());
        let about = name.filter(|_| self.names_rooms).map(|name| format!("{name}: ")).unwrap_or_default();
        let was_troubled = self.troubled.remove(&about);
        match (&fields.message, fields.state.as_str()) {
            (Some(message), state) => {
                output::note(format_args!("{about}{state}: {message}"));
                self.troubled.insert(about);
            }
            (None, "offline") => {
                output::hint(format_args!("{about}The channel is offline. Waiting for its next stream…"))
            }
            (None, "upcoming") => {
                output::hint(format_args!("{about}The stream has not started. This is its waiting room."))
            }
            (None, "ended") if self.names_rooms => output::hint(format_args!("{about}The stream has ended.")),
            (None, _) if was_troubled => output::note(format_args!("{about}Reading the chat again.")),
            (None, _) => {}
        }
    }
}
