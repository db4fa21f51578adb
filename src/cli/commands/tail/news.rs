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
struct News {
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
pub struct Narrator {
    /// With several targets, each line says which it is about.
    pub names_rooms: bool,
    /// Each room's channel as it was named, or else its id.
    names: HashMap<VideoId, String>,
    troubled: HashSet<String>,
    /// Each event up to the first `init` says so.
    is_reset: bool,
}

impl Narrator {
    pub fn new(names_rooms: bool) -> Self {
        Self { names_rooms, ..Self::default() }
    }

    pub fn name_of(&self, video: VideoId) -> String {
        self.names.get(&video).cloned().unwrap_or_else(|| video.to_string())
    }

    /// Gives the store's epoch, if the event names it.
    pub fn hear(&mut self, event: &str, data: &str) -> anyhow::Result<Option<String>> {
        let news: News = serde_json::from_str(data).unwrap_or_default();
        let was_reset = std::mem::replace(&mut self.is_reset, news.reset);
        if news.reset && !was_reset {
            output::note("The store does not know the position to resume at, so messages may repeat or be missing.");
        }
        match event {
            "error" => return Err(serde_json::from_str::<Error>(data)?.into()),
            "end" if news.reason == "no more continuations" => output::aside("The chat has ended."),
            "end" => output::note(format_args!("The chat has ended: {}.", news.reason)),
            "init" => self.hear_init(&news),
            "status" => self.hear_state(&news),
            _ => {}
        }
        Ok(news.epoch)
    }

    fn hear_init(&mut self, news: &News) {
        if news.missed > 0 {
            output::note(format_args!("Retention has removed {}.", output::count(news.missed, "message")));
        }
        if let Some(video) = news.video_id {
            let name = news.channel.clone().unwrap_or_else(|| video.to_string());
            if self.names.insert(video, name).is_none() {
                output::aside(format_args!("{} · youtu.be/{video}", news.title.as_deref().unwrap_or("Untitled")));
            }
        }
        self.hear_state(news);
    }

    fn hear_state(&mut self, news: &News) {
        let name = news.video_id.map(|video| self.name_of(video)).or(news.channel.clone());
        let about = name.filter(|_| self.names_rooms).map(|name| format!("{name}: ")).unwrap_or_default();
        let was_troubled = self.troubled.remove(&about);
        match (&news.message, news.state.as_str()) {
            (Some(message), state) => {
                output::note(format_args!("{about}{state}: {message}"));
                self.troubled.insert(about);
            }
            (None, "offline") => {
                output::aside(format_args!("{about}The channel is offline. Waiting for its next stream…"))
            }
            (None, "upcoming") => {
                output::aside(format_args!("{about}The stream has not started. This is its waiting room."))
            }
            (None, "ended") if self.names_rooms => output::aside(format_args!("{about}The stream has ended.")),
            (None, _) if was_troubled => output::note(format_args!("{about}Reading the chat again.")),
            (None, _) => {}
        }
    }
}
