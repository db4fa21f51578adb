//! What was recorded from YouTube goes through the running server.

use std::{collections::BTreeSet, fs, path::Path};

use fake_youtube::{ALWAYS, Endpoint, Fault, State};
use futures_util::future::join_all;
use harness::Frame;
use serde_json::{Deserializer, Value, json};

use crate::support::*;

fn file_names(corpus: &Path, folders: &[&str]) -> Vec<String> {
    let files = |folder| {
        let files = fs::read_dir(corpus.join(folder)).unwrap();
        files.map(move |file| format!("{folder}/{}", file.unwrap().file_name().display()))
    };
    folders.iter().flat_map(files).collect()
}

/// The JSON values of a file, or the data of a page.
fn values(text: &str) -> Vec<Value> {
    let page = text.split_once("ytInitialData\"] = ").or(text.split_once("var ytInitialData = "));
    let values = Deserializer::from_str(page.map_or(text, |(_, data)| data)).into_iter().map(Result::unwrap);
    let values = values.take(if page.is_some() { 1 } else { usize::MAX });
    values.flat_map(|value: Value| value.as_array().cloned().unwrap_or(vec![value])).collect()
}

/// What a recording holds, found by a search of its whole tree.
#[derive(Default)]
struct Expected {
    items: Vec<String>,
    tickers: BTreeSet<String>,
    /// The other events, each with what tells it from the rest of its kind.
    others: BTreeSet<(&'static str, String)>,
}

impl Expected {
    fn add(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|element| self.add(element));
        for (key, value) in value.as_object().into_iter().flatten() {
            let item = value.get("item").or(value.get("replacementItem")).and_then(|it| it.as_object()?.iter().next());
            let mut other = |kind, subject: &Value| self.others.insert((kind, subject.to_string()));
            match (key.as_str(), item) {
                (_, Some((kind, item)))
                    if kind.contains("Placeholder") || item["icon"]["iconType"] == "YOUTUBE_ROUND" => {}
                ("addLiveChatTickerItemAction", Some((_, item))) => _ = self.tickers.insert(id(item)),
                (_, Some((_, item))) if key.ends_with("ChatItemAction") => {
                    if !self.items.contains(&id(item)) {
                        self.items.push(id(item));
                    }
                }
                ("removeChatItemAction" | "markChatItemAsDeletedAction", _) => {
                    _ = other("delete", &value["targetItemId"])
                }
                (key, _) if key.contains("ByAuthor") => _ = other("ban", &value["externalChannelId"]),
                ("liveChatBannerRenderer", _) => _ = other("banner", &value["actionId"]),
                ("removeBannerForLiveChatCommand", _) => _ = other("unpin", value),
                ("pollRenderer" | "closeLiveChatActionPanelAction", _) => _ = other("poll", value),
                _ => self.add(value),
            }
        }
    }

    fn check(&self, name: &str, messages: &[Frame]) {
        assert!(messages.iter().all(|message| !["unknown", "gap"].contains(&message.text("type"))), "{name}");
        assert!(messages.iter().map(Frame::cursor).eq(1..=messages.len() as u64), "{name}");
        let ids: Vec<String> = messages.iter().map(|message| id(&message.data)).collect();
        let items: Vec<String> = ids.iter().filter(|id| self.items.contains(id)).cloned().collect();
        assert_eq!(items, self.items, "{name}");
        for ticker in &self.tickers {
            assert_eq!(ids.iter().filter(|id| *id == ticker).count(), 1, "{name}: the payment {ticker}");
        }
        let others = ids.iter().filter(|id| !self.items.contains(id) && !self.tickers.contains(*id));
        assert_eq!(others.count(), self.others.len(), "{name}: {:?}", self.others);
    }
}

fn id(item: &Value) -> String {
    item["id"].as_str().unwrap().into()
}

#[tokio::test]
async fn every_recorded_chat_is_served_with_nothing_unknown_lost_or_paid_twice() {
    let Some(corpus) = harness::corpus() else { return };
    let setup = Setup::new("--max-rooms 100").await;
    let mut files = file_names(&corpus, &["actions", "dumps", "live", "replay", "pages"]);
    files.retain(|name| !name.starts_with("pages") || name.contains("live_chat"));
    files.retain(|name| !["replay/error-400-2026.json", "replay/chain-2022-4.json"].contains(&name.as_str()));

    let serve = async |(number, name): (usize, &String)| {
        let text = fs::read_to_string(corpus.join(name)).unwrap();
        let values = values(&text);
        let is_replay = name.contains("replay");
        let mut expected = Expected::default();
        values.iter().for_each(|value| expected.add(value));

        let video =
            setup.youtube.add(&format!("video{number:06}"), if is_replay { State::Replay } else { State::Live });
        let api = if is_replay { Endpoint::Replay } else { Endpoint::LiveChat };
        // A recorded token means nothing to the fake, so the server looks the video up again, and finds its end.
        let (endpoint, times, recording) = match name.split_once('/').unwrap().0 {
            "actions" | "dumps" => (api, 2, Fault::Actions(values)),
            "pages" if is_replay => {
                video.set(|video| video.replay_needs_page = true);
                (Endpoint::ReplayPage, 1, Fault::html(text))
            }
            "pages" => {
                video.fail(Endpoint::Next, 1, Fault::Status(400));
                video.fail(Endpoint::WatchPage, 1, Fault::Status(400));
                (Endpoint::PopoutPage, 1, Fault::html(text))
            }
            _ => (api, 1, Fault::json(text)),
        };
        video.fail(endpoint, times, recording);
        let gate = video.hold(endpoint);
        let finish = async {
            gate.wait_held(1).await;
            video.finish();
            gate.open();
        };
        let client = setup.api();
        let query = format!("videoId={}&after=0", video.id());
        let (mut stream, ()) = tokio::join!(client.stream(&query), finish);
        let (messages, _) = until_end(&mut stream).await;
        expected.check(name, &messages);
        messages.len()
    };
    let mut total = 0;
    for files in files.iter().enumerate().collect::<Vec<_>>().chunks(4) {
        total += join_all(files.iter().copied().map(&serve)).await.iter().sum::<usize>();
    }
    assert!(total > 1500, "only {total} messages");
}

#[tokio::test]
async fn a_recorded_replay_is_read_from_its_watch_page_to_its_last_page() {
    let Some(corpus) = harness::corpus() else { return };
    let setup = Setup::new("").await;
    let read = |name: &str| fs::read_to_string(corpus.join(name)).unwrap();
    let mut expected = Expected::default();
    let mut script = |endpoint, times, name: &str| {
        expected.add(&values(&read(name))[0]);
        setup.youtube.fail(endpoint, times, Fault::json(read(name)));
    };
    setup.youtube.fail(Endpoint::Next, ALWAYS, Fault::Status(400));
    setup.youtube.fail(Endpoint::WatchPage, ALWAYS, Fault::html(read("pages/watch-replay-2022.html")));
    setup.youtube.fail(Endpoint::Replay, 2, Fault::Status(400));
    script(Endpoint::ReplayPage, 1, "pages/live_chat_replay-2022.html");
    (1..=3).for_each(|page| script(Endpoint::Replay, 1, &format!("replay/chain-2022-{page}.json")));
    script(Endpoint::Replay, ALWAYS, "replay/chain-2022-4.json");

    let (messages, reason) = until_end(&mut setup.api().stream("videoId=CxNm-3EedyA").await).await;
    expected.check("the chain", &messages);
    assert_eq!(reason, FINISHED);
    assert!(messages.len() > 100 && messages.is_sorted_by_key(|message| message.data["offsetMs"].as_u64().unwrap()));
}

#[tokio::test]
async fn every_recorded_lookup_gives_its_state_or_its_error() {
    let Some(corpus) = harness::corpus() else { return };
    let expected = [
        ("next/next-live-2026.json", Ok("live")),
        ("next/next-plain-video-2026.json", Err((404, "CHAT_UNAVAILABLE", "ordinary upload"))),
        ("next/next-replay-2026.json", Ok("replay")),
        ("next/next-unavailable-2026.json", Err((404, "VIDEO_NOT_FOUND", ""))),
        ("pages/watch-freechat-de-2026.html", Ok("upcoming")),
        ("pages/watch-invalid-video-id-2021.html", Err((404, "VIDEO_NOT_FOUND", ""))),
        ("pages/watch-live-2026.html", Ok("live")),
        ("pages/watch-members-only-de-2026.html", Err((403, "MEMBERS_ONLY", ""))),
        ("pages/watch-no-chat-replay-2021.html", Err((404, "CHAT_UNAVAILABLE", "no chat replay yet"))),
        ("pages/watch-no-recording-available-2021.html", Err((404, "CHAT_UNAVAILABLE", "switched off"))),
        ("pages/watch-private-2021.html", Err((404, "VIDEO_NOT_FOUND", "private"))),
        ("pages/watch-replay-2022.html", Ok("replay")),
        ("pages/watch-upcoming-2026.html", Ok("upcoming")),
    ];
    let mut recorded = file_names(&corpus, &["next", "pages"]);
    recorded.retain(|name| name.contains("/next-") || name.contains("/watch-"));
    recorded.sort();
    assert_eq!(recorded, expected.map(|(name, _)| name));

    for (name, outcome) in expected {
        let setup = Setup::new("").await;
        let body = fs::read(corpus.join(name)).unwrap();
        if name.ends_with("html") {
            setup.youtube.fail(Endpoint::Next, 1, Fault::Blocked);
            setup.youtube.fail(Endpoint::WatchPage, 1, Fault::html(body));
        } else {
            setup.youtube.fail(Endpoint::Next, 1, Fault::json(body));
        }
        match outcome {
            Ok(state) => {
                let is_replay = state == "replay";
                let endpoint = if is_replay { Endpoint::Replay } else { Endpoint::LiveChat };
                let next = json!([{"timedContinuationData": {"continuation": "more"}}]);
                let quiet = json!({"continuationContents": {"liveChatContinuation": {"continuations": next}}});
                setup.youtube.fail(endpoint, 1, Fault::json(quiet.to_string()));
                setup.youtube.fail(endpoint, ALWAYS, Fault::Hang);
                let init = setup.watch("").await.init().await;
                assert_eq!((init["state"].as_str(), init["title"].is_string()), (Some(state), true), "{name}");
                assert_eq!(init["chatType"] == "liveChatReplayRenderer", is_replay, "{name}");
            }
            Err((status, code, words)) => {
                let refusal = setup.api().refused(ROOM).await;
                assert!(refusal.assert_error(status, code).text().contains(words), "{name}: {}", refusal.text());
            }
        }
    }
}
