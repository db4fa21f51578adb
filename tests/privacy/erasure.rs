//! Erasing a person from a running server: what goes, what stays, and what cannot come back.

use std::time::{Duration, UNIX_EPOCH};

use chatspool::store::{Database, Eraser, Pacing, Store};
use fake_youtube::{Action, Author, DEFAULT_CHANNEL, FakeYoutube, State, Video};
use harness::{Api, Postgres, Relay, wait_until};
use serde_json::{Value, json};

use crate::support::{holds, run, stored, texts, until};

const VIDEO: &str = "aaaaaaaaaaa";
const ROOM: &str = "videoId=aaaaaaaaaaa";
const ROOM_PATH: &str = "/v1/rooms/aaaaaaaaaaa";
const NAME: &str = "@annerased";
/// It is in all that she writes.
const WORD: &str = "annsword";

fn ann() -> Author {
    Author::new(NAME)
}

/// Says everything that can be hers or name her, among others' chat. Gives what must be gone after her erasure.
fn chat(video: &Video) -> Vec<String> {
    let text = Action::text(WORD).by(ann().member(3));
    let deleted = Action::text(WORD).by(ann());
    let pin = Action::pin(text.clone());
    let others = Action::text("deleted of another");
    let unknown = json!({ "liveChatNewRenderer": { "id": "new", "giver": { "browseId": ann().channel_id } } });
    let mut traces = vec![NAME.into(), WORD.into(), ann().channel_id];
    video.say("first");
    traces.extend(video.post_all([
        Action::jewels("Rose", Some(10)).by(ann()),
        text,
        deleted.clone(),
        Action::super_chat("$5.00", WORD).by(ann()),
        Action::gift_purchase(2).by(ann()),
        Action::gift_redemption(NAME),
        pin.clone(),
    ]));
    video.post_all([
        Action::unpin(pin.id()),
        Action::delete(deleted.id()),
        Action::raw(json!({ "addChatItemAction": { "item": unknown } })),
        Action::super_chat("$2.00", "paid by another"),
        others.clone(),
        Action::delete(others.id()),
        Action::text("last"),
        Action::ban(ann()),
    ]);
    traces
}

async fn erase(admin: &Api, author: &Author) -> Value {
    admin.send("DELETE", &format!("/v1/authors/{}", author.channel_id), "").await.ok()
}

#[track_caller]
fn assert_gone(traces: &[String], from: &[Value]) {
    let text = json!(from).to_string();
    for trace in traces {
        assert!(!text.contains(trace), "{trace} is in {text}");
    }
}

async fn figures(admin: &Api) -> Value {
    let room = admin.get(ROOM_PATH).await.ok();
    let activity = admin.get(&format!("{ROOM_PATH}/activity")).await.ok();
    json!([room["messages"], room["paid"], activity["buckets"]])
}

#[tokio::test]
async fn all_that_is_theirs_or_names_them_is_erased_under_its_cursor_and_the_rest_stays() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let mut relay = Relay::start(&youtube, "").await;
    let admin = relay.admin();
    // These keep the windows alive.
    let mut connected = relay.api().stream(ROOM).await;
    let mut merged = relay.api().stream(&format!("channel={DEFAULT_CHANNEL}")).await;
    let start = merged.expect("init").await.id.unwrap();
    let traces = chat(&video);
    connected.messages(16).await;
    let before = stored(&admin, VIDEO).await;
    let figures_before = figures(&admin).await;

    let path = format!("/v1/authors/{}", ann().channel_id);
    relay.api().send("DELETE", &path, "").await.assert_error(401, "UNAUTHORIZED");
    admin.send("DELETE", "/v1/authors/@annerased", "").await.assert_error(400, "INVALID_REQUEST");
    assert_eq!(erase(&admin, &ann()).await, json!({ "authorId": ann().channel_id, "erased": 11, "rooms": 1 }));

    let after = stored(&admin, VIDEO).await;
    assert_gone(&traces, &after);
    assert_eq!(after.len(), before.len());
    let mut kept = Vec::new();
    for (old, new) in before.iter().zip(&after) {
        let mut blank = json!({ "type": "erased", "id": new["id"], "author": "", "message": "" });
        for field in ["videoId", "cursor", "timestamp"].into_iter().filter(|field| old.get(field).is_some()) {
            blank[field] = old[field].clone();
        }
        if *new != blank {
            assert_eq!(new, old);
            kept.push(old["message"].as_str().unwrap());
        }
    }
    assert_eq!(kept, ["first", "paid by another", "deleted of another", "", "last"]);
    assert_eq!(figures(&admin).await, figures_before);
    for query in [format!("{ROOM}&after=0"), format!("channel={DEFAULT_CHANNEL}&after={start}")] {
        let frames = relay.api().stream(&query).await.messages(15).await;
        assert_gone(&traces, &frames.into_iter().map(|frame| frame.data).collect::<Vec<_>>());
    }

    video.post_all([Action::text("back again").by(ann()), Action::ban(ann())]);
    let later = connected.messages(2).await;
    assert_eq!([later[0].text("author"), later[1].text("type")], [NAME, "ban"]);
    assert_eq!(erase(&admin, &ann()).await["erased"], 2);
    relay.stop().await;
    if !harness::is_on_postgres() {
        assert!(run(&youtube, relay.folder(), "check").await.status.success());
    }
}

#[tokio::test]
async fn neither_a_backlog_nor_a_repair_nor_an_import_brings_them_back_or_adds_anything() {
    for replay_changes_ids in [false, true] {
        let youtube = FakeYoutube::start().await;
        let video = youtube.live(VIDEO);
        video.set(|video| video.replay_changes_ids = replay_changes_ids);
        video.post_all((0..80).map(|number| Action::text(&format!("early {number}"))));
        let mut relay = Relay::start(&youtube, "").await;
        let mut stream = relay.api().stream(&format!("{ROOM}&backfill=0")).await;
        let traces = chat(&video);
        stream.messages(16).await;
        let old_export = relay.admin().get(&format!("{ROOM_PATH}/export")).await.body;
        erase(&relay.admin(), &ann()).await;
        let erased = stored(&relay.admin(), VIDEO).await;

        relay.stop().await;
        video.expire_tokens();
        relay.restart(&format!("--follow {VIDEO}")).await;
        let admin = relay.admin();
        let mut stream = admin.stream(&format!("{ROOM}&backfill=0")).await;
        video.say("after the restart");
        assert_eq!(stream.texts(1).await, ["after the restart"]);
        video.finish();
        until(&admin, ROOM_PATH, "/coverage", "replay").await;
        let repaired = stored(&admin, VIDEO).await;
        let is_added = |message: &&Value| !erased.iter().any(|old| old["id"] == message["id"]);
        let mut added: Vec<_> = repaired.iter().filter(is_added).map(|it| it["message"].as_str().unwrap()).collect();
        added.sort_unstable();
        assert_eq!(repaired.len(), erased.len() + added.len());
        assert_eq!(added, ["after the restart", "early 0", "early 1", "early 2", "early 3", "early 4"]);

        let new_export = admin.get(&format!("{ROOM_PATH}/export")).await.body;
        for file in [old_export, new_export] {
            assert_eq!(admin.import(VIDEO, file).await.ok()["added"], 0);
        }
        assert_gone(&traces, &stored(&admin, VIDEO).await);
    }
}

#[tokio::test]
async fn a_chat_that_is_fetched_after_the_erasure_has_its_totals_and_nothing_of_theirs() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::Replay);
    let traces = chat(&video);
    let relay = Relay::start(&youtube, "").await;
    assert_eq!(erase(&relay.admin(), &ann()).await["erased"], 0);

    let frames = relay.api().stream(ROOM).await.rest().await;
    assert_gone(&traces, &frames.into_iter().map(|frame| frame.data).collect::<Vec<_>>());
    assert_gone(&traces, &stored(&relay.admin(), VIDEO).await);
    let room = relay.admin().get(ROOM_PATH).await.ok();
    assert_eq!((&room["messages"], &room["paid"]["USD"]), (&json!(16), &json!(7_000_000)));
}

#[tokio::test]
async fn a_later_replay_keeps_its_totals_though_their_bans_and_raids_come_on_later_pages() {
    const START: u64 = 1_771_329_600;
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::Replay);
    video.set(|video| video.started = UNIX_EPOCH + Duration::from_secs(START));
    let round = |_| {
        let hers = [Action::super_chat("$5.00", WORD).by(ann()), Action::raid_in(NAME), Action::ban(ann())];
        (0..60).map(|_| Action::text("of another")).chain(hers)
    };
    video.post_all((0..3).flat_map(round).zip(START..).map(|(action, second)| action.at(second * 1_000_000)));
    let mut totals = Vec::new();
    for is_erased in [false, true] {
        let relay = Relay::start(&youtube, "").await;
        if is_erased {
            erase(&relay.admin(), &ann()).await;
        }
        relay.api().stream(ROOM).await.rest().await;
        assert_eq!(json!(stored(&relay.admin(), VIDEO).await).to_string().contains(NAME), !is_erased);
        totals.push(figures(&relay.admin()).await);
    }
    assert_eq!(totals[1], totals[0]);
}

#[tokio::test]
async fn a_later_import_keeps_its_totals_however_its_times_run_and_adds_nothing_twice() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    erase(&relay.admin(), &ann()).await;
    // More than is stored in one step.
    let line = |number| {
        let time = "2026-02-17T12:00:00Z";
        let id = format!("id{number}");
        let message = json!({ "type": "chat", "id": id, "timestamp": time, "author": NAME, "message": WORD, "authorId": ann().channel_id });
        format!("{message}\n")
    };
    let file: String = (0..8200).map(line).collect();
    for added in [8200, 0] {
        assert_eq!(relay.admin().import(VIDEO, file.clone()).await.ok()["added"], added);
    }
    assert_gone(&[NAME.into(), WORD.into()], &stored(&relay.admin(), VIDEO).await);
}

#[tokio::test]
async fn a_handle_is_erased_from_every_room_and_a_common_name_only_where_they_used_it() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    let line = |id: &str, author: &str, author_id: Option<&str>| {
        let kind = if author_id.is_some() { "chat" } else { "jewels" };
        let time = "2026-02-17T12:00:00Z";
        let message = json!({ "type": kind, "id": id, "timestamp": time, "author": author, "message": id, "authorId": author_id });
        format!("{message}\n")
    };
    let gifts = line("by handle", "@john", None) + &line("by name", "John", None);
    let own =
        line("old", "John", Some("john")) + &line("new", "@john", Some("john")) + &line("other", "John", Some("jon"));
    for (video, file) in [("withoutJohn", gifts.clone()), ("withJohnToo", gifts + &own)] {
        relay.admin().import(video, file).await.ok();
    }
    relay.admin().send("DELETE", "/v1/authors/john", "").await.ok();
    assert_eq!(texts(&relay.admin(), "withoutJohn").await, ["", "by name"]);
    assert_eq!(texts(&relay.admin(), "withJohnToo").await, ["", "", "", "", "other"]);
}

#[tokio::test]
async fn the_command_erases_without_a_server_and_says_what_it_did() {
    let youtube = FakeYoutube::start().await;
    chat(&youtube.add(VIDEO, State::Replay));
    let folder = tempfile::tempdir().unwrap();
    let command = async |words: &str| run(&youtube, folder.path(), words).await;
    assert!(command(&format!("fetch {VIDEO}")).await.status.success());
    let by_name = command(&format!("erase {NAME}")).await;
    assert!(by_name.status.code() == Some(2) && holds(&by_name.stderr, "authorId"), "{by_name:?}");
    let erased = command(&format!("erase https://www.youtube.com/channel/{}", ann().channel_id)).await;
    assert!(erased.status.success() && holds(&erased.stderr, "11 messages erased in 1 room"), "{erased:?}");
    let export = command(&format!("export {VIDEO}")).await.stdout;
    assert!(holds(&export, "first") && !holds(&export, WORD));
}

#[tokio::test]
async fn a_node_erases_from_a_room_that_another_node_is_recording() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let relay = Relay::start(&youtube, &format!("--database-url {url}")).await;
    let mut connected = relay.api().stream(ROOM).await;
    // Enough for a block.
    for _ in 0..10 {
        video.post_all((0..30).map(|number| Action::text(WORD).by(if number < 10 { ann() } else { "@bo".into() })));
        connected.messages(30).await;
    }
    let traces = [NAME.into(), ann().channel_id];
    chat(&video);
    connected.messages(16).await;

    let database = Database::open(&url.parse().unwrap()).await.unwrap();
    let pacing = Pacing { poll_interval: Duration::from_millis(20), min_free_space: 0 };
    let other_node = Store::connect(database, pacing).await.unwrap();
    let eraser = Eraser::new(other_node.clone());
    let recording = async {
        for _ in 0..20 {
            video.say("meanwhile");
            connected.messages(1).await;
        }
    };
    let author = ann().channel_id;
    let (erased, ()) = tokio::join!(eraser.erase(&author), recording);
    assert_eq!(erased.unwrap().messages, 111);
    other_node.close().await;

    let history = stored(&relay.admin(), VIDEO).await;
    assert_eq!(history.len(), 336);
    assert_gone(&traces, &history);
    let window_is_dropped = async || {
        let frames = relay.api().stream(&format!("{ROOM}&after=299")).await.messages(37).await;
        frames.iter().all(|frame| frame.data["author"] != NAME)
    };
    wait_until("the recording node to drop its window", window_is_dropped).await;
}
