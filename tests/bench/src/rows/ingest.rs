//! The CPU that it takes to read chat and store it.

use std::time::Duration;

use anyhow::{Result, ensure};
use fake_youtube::{Action, FakeYoutube, State};
use reqwest::Method;
use tokio::time::sleep;

use crate::{
    bench::{Bench, in_time},
    chat,
    report::{CHATSPOOL, Target::Beats},
    subjects::{
        chatspool::{Server, UNPACED},
        downloader::{self, DOWNLOADER},
    },
};

const MESSAGES: usize = 50_000;
const IMPORT: &str = "import, CPU per message with storing";
const REPLAY: &str = "reading a replay, CPU per message with storing";

pub async fn run(bench: &Bench) -> Result<()> {
    let add = |subject, work, seconds: f64| {
        bench.report.add(subject, work, seconds * 1e6 / MESSAGES as f64, "µs", &[Beats(DOWNLOADER, 5.0)]);
    };
    let youtube = FakeYoutube::start().await;
    let folder = bench.scratch()?;
    let actions: Vec<Action> = chat::items(bench).take(MESSAGES).collect();
    let dump = folder.path().join("live_chat.json");
    chat::write_dump(&dump, actions.iter().cloned())?;
    youtube.add("benchReplay", State::Replay).post_all(actions);
    let Server { process, api } = Server::start(bench, &youtube, folder.path(), UNPACED).await?;

    let cpu = process.cpu()?;
    let added = in_time("the import", api.import("benchImport", &dump)).await?;
    add(CHATSPOOL, IMPORT, process.cpu_since(&cpu)?);
    ensure!(added == MESSAGES, "the import added {added} of {MESSAGES}");

    let cpu = process.cpu()?;
    api.json(Method::PUT, "/v1/follows/benchReplay").await?;
    let room = in_time("the replay", async {
        loop {
            sleep(Duration::from_millis(100)).await;
            match api.json(Method::GET, "/v1/rooms/benchReplay").await {
                Ok(room) if room["state"] == "ended" => return Ok(room),
                _ => {}
            }
        }
    });
    let room = room.await?;
    add(CHATSPOOL, REPLAY, process.cpu_since(&cpu)?);
    ensure!(room["messages"] == MESSAGES, "the replay left {room}");
    drop(process);

    if let Some(seconds) = downloader::cpu(bench, &dump, MESSAGES).await? {
        add(DOWNLOADER, IMPORT, seconds);
        add(DOWNLOADER, REPLAY, seconds);
    }
    Ok(())
}
