//! Drives the fake from tests in other languages: one JSON command on each line in, one JSON answer on each line out.

use std::{
    collections::HashMap,
    io,
    time::{Duration, SystemTime},
};

use fake_youtube::{ALWAYS, Action, DEFAULT_CHANNEL, Endpoint, FakeYoutube, Fault, State, Video};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Line {
    video: String,
    #[serde(flatten)]
    command: Command,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Command {
    GoLive { channel: Option<String>, title: String },
    Say { by: String, texts: Vec<String> },
    SuperChat { by: String, amount: String, text: String },
    Pin { by: String, text: String },
    Delete { id: String },
    Ban { by: String },
    Fail { status: u16 },
    Become { state: Phase },
    SlowReplay,
    Recover,
    Finish,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Upcoming,
    Live,
    ChatDisabled,
    Processing,
}

/// Obeys standard input until it closes. The answer is the id, or the ids, of what was posted.
pub fn obey(youtube: &FakeYoutube) -> io::Result<()> {
    let mut videos: HashMap<String, Video> = HashMap::new();
    for line in io::stdin().lines() {
        let Line { video: id, command } = serde_json::from_str(&line?)?;
        if let Command::GoLive { channel, .. } = &command {
            videos.insert(id.clone(), youtube.channel(channel.as_deref().unwrap_or(DEFAULT_CHANNEL)).live(&id));
        }
        let video = videos.get(&id).ok_or_else(|| io::Error::other(format!("{id} has not gone live")))?;
        println!("{}", run(video, command));
    }
    Ok(())
}

fn run(video: &Video, command: Command) -> Value {
    let post = |action| json!(video.post(action));
    match command {
        Command::Say { by, texts } => {
            return json!(video.post_all(texts.iter().map(|text| Action::rich(text).by(&*by))));
        }
        Command::SuperChat { by, amount, text } => return post(Action::super_chat(&amount, &text).by(&*by)),
        Command::Pin { by, text } => return post(Action::pin(Action::rich(&text).by(&*by))),
        Command::Delete { id } => return post(Action::delete(&id)),
        Command::Ban { by } => return post(Action::ban(&*by)),
        Command::GoLive { title, .. } => video.set(|video| video.title = title),
        Command::Fail { status } => video.fail(Endpoint::Any, ALWAYS, Fault::Status(status)),
        Command::Become { state } => video.set_state(match state {
            Phase::Upcoming => State::Upcoming(SystemTime::now() + Duration::from_secs(60)),
            Phase::ChatDisabled => State::ChatDisabled,
            Phase::Processing => State::Processing,
            Phase::Live => State::Live,
        }),
        Command::SlowReplay => video.fail(Endpoint::Replay, ALWAYS, Fault::Delay(Duration::from_secs(1))),
        Command::Recover => video.clear_faults(),
        Command::Finish => video.finish(),
    }
    Value::Null
}
