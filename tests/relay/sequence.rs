//! Every viewer sees exactly the stored sequence after its `init` cursor, whatever it and the chat do.

use std::time::Duration;

use fake_youtube::{Action, FakeYoutube, Generator, State};
use fastrand::Rng;
use harness::{Events, Frame, Relay};

use crate::support::*;

/// Sockets hold about 400 KB for a reader that stalls, a write 256 KiB, and the window as much again.
const FLOOD_BYTES: usize = 2 << 20;
const LONG: usize = 32 << 10;

/// Text that gzip cannot shrink much.
fn flood(rng: &mut Rng) -> impl Iterator<Item = String> {
    let text: String = (0..LONG).map(|_| rng.alphanumeric()).collect();
    (0..FLOOD_BYTES / LONG)
        .map(move |number| format!("{number} {text}").chars().cycle().skip(number * 499).take(LONG).collect())
}

#[tokio::test]
async fn a_lagging_viewer_falls_out_of_the_window_and_rejoins_without_a_gap() {
    let setup = Setup::new("--poll-interval 5ms").await;
    setup.video.set_state(State::upcoming_in(Duration::from_secs(60)));
    let mut slow = setup.watch("").await;
    let mut quick = setup.watch("").await;
    let mut said = Vec::new();
    for text in flood(&mut Rng::with_seed(1)).collect::<Vec<_>>().chunks(8) {
        setup.video.post_all(text.iter().map(|text| Action::text(text)));
        said.extend(quick.messages(text.len()).await);
    }
    setup.video.set_state(State::Live);
    quick.state("live").await;

    // A status goes out at once, so what follows it is what the server had not yet written: its real lag.
    let mut seen = Vec::new();
    slow.init().await;
    while let Some(message) = slow.event().await.filter(|event| event.event != "status") {
        seen.push(message);
    }
    let lag = said.len() - seen.len();
    assert!(lag * LONG > 512 << 10, "a lag of {lag} messages is within the window");
    setup.video.say("live again");
    said.extend(quick.messages(1).await);
    seen.extend(slow.messages(lag + 1).await);
    assert!(seen == said);
}

/// What the chat was told, which is what the store must hold: the message with cursor `n` is at `n - 1`.
type Model = Vec<(&'static str, String)>;

struct Reader {
    stream: Events,
    types: &'static str,
    gzip: bool,
    cursor: u64,
}

impl Reader {
    async fn open(setup: &Setup, types: &'static str, gzip: bool, query: &str, resume: Option<u64>) -> Self {
        let api = if gzip { setup.api().gzip() } else { setup.api() };
        let api = resume.iter().fold(api, |api, cursor| api.header("last-event-id", &cursor.to_string()));
        let mut stream = api.stream(&format!("{ROOM}&types={types}&{query}")).await;
        let cursor = stream.init().await["cursor"].as_u64().unwrap();
        assert_eq!(cursor, resume.unwrap_or(cursor));
        Self { stream, types, gzip, cursor }
    }

    fn due<'a>(&self, model: &'a Model) -> Vec<(u64, &'a str)> {
        let rest = (1..).zip(model).skip(self.cursor as usize);
        let wanted = rest.filter(|(_, (kind, _))| self.types.is_empty() || self.types.split(',').any(|it| it == *kind));
        wanted.map(|(cursor, (_, text))| (cursor, text.as_str())).collect()
    }

    async fn read(&mut self, model: &Model, most: usize, seed: u64) {
        for (cursor, text) in self.due(model).into_iter().take(most) {
            let message: Frame = self.stream.expect("message").await;
            assert_eq!((message.cursor(), message.text("message") == text), (cursor, true), "seed {seed}");
            self.cursor = cursor;
        }
    }
}

async fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut setup = Setup::new("--poll-interval 2ms").await;
    let mut readers = vec![Reader::open(&setup, "", false, "", None).await];
    let mut model = Model::new();
    let flood_at = rng.usize(30..90);
    for step in 0..150 {
        let pick = rng.usize(..readers.len());
        match rng.u8(..100) {
            _ if step == flood_at => {
                let texts: Vec<String> = flood(&mut rng).collect();
                for texts in texts.chunks(16) {
                    setup.video.post_all(texts.iter().map(|text| Action::text(text)));
                    setup.video.wait_acknowledged().await;
                }
                model.extend(texts.into_iter().map(|text| ("chat", text)));
            }
            0..35 => {
                for _ in 0..rng.usize(1..12) {
                    let text = format!("message {}", model.len() + 1);
                    let is_paid = rng.u8(..5) == 0;
                    setup.video.post(if is_paid { Action::super_chat("$5.00", &text) } else { Action::text(&text) });
                    model.push((if is_paid { "superchat" } else { "chat" }, text));
                }
            }
            35..50 if readers.len() < 6 => {
                let types = rng.choice(["", "", "superchat", "chat", "chat,superchat"]).unwrap();
                let query = format!("{}={}", rng.choice(["after", "backfill"]).unwrap(), rng.usize(..=model.len()));
                readers.push(Reader::open(&setup, types, rng.bool(), &query, None).await);
            }
            50..55 if readers.len() > 1 => drop(readers.swap_remove(pick)),
            55..68 => {
                let Reader { types, gzip, cursor, .. } = readers.swap_remove(pick);
                readers.push(Reader::open(&setup, types, gzip, "", Some(cursor)).await);
            }
            68..70 => {
                setup.video.wait_acknowledged().await;
                setup.restart().await;
                for Reader { types, gzip, cursor, .. } in std::mem::take(&mut readers) {
                    readers.push(Reader::open(&setup, types, gzip, "", Some(cursor)).await);
                }
            }
            _ => readers[pick].read(&model, rng.usize(1..40), seed).await,
        }
    }
    setup.video.wait_acknowledged().await;
    setup.video.finish();
    readers.push(Reader::open(&setup, "", false, "", Some(0)).await);
    for mut reader in readers {
        reader.read(&model, usize::MAX, seed).await;
        assert_eq!(until_end(&mut reader.stream).await, (vec![], FINISHED.into()), "seed {seed}");
    }
}

#[tokio::test]
async fn random_appends_joins_lags_and_resumes_show_every_viewer_the_stored_sequence() {
    for seed in 1..=3 {
        play(seed).await;
    }
}

#[tokio::test]
async fn a_viewer_reads_a_chat_to_its_end_and_a_later_one_reads_the_same_from_the_store() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    video.say("before");
    let mut relay = Relay::start(&youtube, "").await;
    let mut stream = relay.api().stream(ROOM).await;
    assert_eq!(stream.texts(1).await, ["before"]);
    let mut chat = Generator::new(1);
    // No answer is so large that it could have been cut, which would have the later viewer repair the room.
    for _ in 0..20 {
        video.post_all(chat.by_ref().take(100));
        video.wait_polls(2).await;
    }
    video.finish();
    let events = stream.rest().await;
    assert_eq!(events.last().unwrap().data["reason"], FINISHED);
    assert!(events.len() > 1900 && !stream.was_cut);

    relay.restart("").await;
    let mut later = relay.api().gzip().stream(&format!("{ROOM}&after=1")).await;
    assert_eq!(later.init().await["state"], "ended");
    assert_eq!(later.rest().await, events);
    assert!(!later.was_cut);
}
