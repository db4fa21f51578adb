//! The fake agrees with what other projects recorded from YouTube.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use fake_youtube::demo::{self, Demo};
use fake_youtube::{Access, Action, Continuation, FakeYoutube, Purpose, Run, State, StreamsTab, Token, View};
use serde_json::{Value, json};

use crate::client::*;

/// No recording holds these: some that other clients' code describes, a decoy, and the demo's unknown renderer.
const UNRECORDED: &[&str] = &[
    "liveChatSponsorshipsGiftRedemptionAnnouncementRenderer",
    "removeChatItemByAuthorAction",
    "replaceLiveChatRendererAction",
    "liveChatRestrictedParticipationRenderer",
    "channelVideoPlayerRenderer",
    "liveChatNotInventedYetRenderer",
];

fn read(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    if path.extension().unwrap() == "html" {
        return page_data(&text);
    }
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

/// The path and wire type of each field in a token, in order, down into its base64 header.
fn layout(token: &str) -> Vec<String> {
    fn varint(bytes: &mut &[u8]) -> u64 {
        let digits = bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80).unwrap()).unwrap();
        digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f))
    }
    fn walk(mut bytes: &[u8], path: &str, fields: &mut Vec<String>) {
        while !bytes.is_empty() {
            let key = varint(&mut bytes);
            let value = varint(&mut bytes);
            let path = format!("{path}/{}", key >> 3);
            fields.push(format!("{path}:{}", key & 7));
            let inner = if key & 7 == 2 { bytes.split_off(..value as usize).unwrap() } else { &[] };
            match std::str::from_utf8(inner) {
                Ok(header) if header.starts_with("Cik") => fields.extend(layout(header)),
                Ok(id) if id.starts_with(char::is_alphanumeric) && !id.contains('\0') => {}
                _ => walk(inner, &path, fields),
            }
        }
    }
    let mut fields = Vec::new();
    walk(&URL_SAFE.decode(token.replace("%3D", "=")).unwrap(), "", &mut fields);
    fields
}

#[tokio::test]
async fn tokens_are_laid_out_as_recorded_ones_are() {
    let Some(corpus) = harness::corpus() else { return };
    let recorded = |file: &str| {
        let mut found = tokens(&read(&corpus.join(file))[0]);
        found.retain(|token| token.starts_with("0ofMyA") || token.starts_with("op2w0w"));
        found
    };
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    for (endpoint, lookup, answer) in [
        (LIVE, "next/next-live-2026.json", "live/first-header-excerpt-2026.json"),
        (REPLAY, "next/next-replay-2026.json", "replay/chain-2022-1.json"),
    ] {
        let ours = bootstrap(&youtube, ID).await;
        let theirs = recorded(lookup);
        assert_eq!((layout(&ours[0]), ours[0].len()), (layout(&theirs[0]), theirs[0].len()));
        assert_eq!(ours[1..], theirs[1..], "the stubs");
        let real = Token::decode(&theirs[0]).unwrap();
        assert_eq!((real.view, real.purpose, real.replay), (View::Top, Purpose::Bootstrap, endpoint == REPLAY));

        // Later tokens leave out some of the session's fields, and the recorded replay predates the header's field 6.
        for (ours, theirs) in tokens(&ask(&youtube, endpoint, &ours[0]).await.chat()).iter().zip(recorded(answer)) {
            let known = layout(&theirs);
            let invented =
                Vec::from_iter(layout(ours).into_iter().filter(|field| !known.contains(field) && field != "/6:0"));
            assert!(invented.is_empty(), "{invented:?}");
            let purpose = |token| std::mem::discriminant(&Token::decode(token).unwrap().purpose);
            assert_eq!(purpose(ours), purpose(&theirs));
        }
        video.finish();
    }
}

/// Collects the path and JSON type of each value, counted from the nearest renderer or action around it.
fn key_paths(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
    match value {
        Value::Array(elements) => elements.iter().for_each(|element| key_paths(element, path, paths)),
        Value::Object(members) => {
            for (key, member) in members {
                let starts_anew = ["Renderer", "ViewModel", "Action", "Command"].iter().any(|end| key.ends_with(end));
                let is_everywhere =
                    ["runs", "thumbnails", "timestampText", "responseContext", "authorBadges"].contains(&key.as_str());
                let path = if starts_anew || is_everywhere { key.clone() } else { format!("{path}.{key}") };
                key_paths(member, &path, paths);
            }
        }
        Value::String(_) => drop(paths.insert(format!("{path}:string"))),
        Value::Number(_) => drop(paths.insert(format!("{path}:number"))),
        Value::Bool(_) | Value::Null => drop(paths.insert(format!("{path}:bool"))),
    }
}

/// An answer of every shape that the fake has.
async fn all_answers() -> Vec<Value> {
    let youtube = FakeYoutube::start().await;
    let demo = Demo::new(&youtube, 0.0, 1);
    demo.replay.post_all([Action::mark_deleted("id"), Action::mark_banned("@x"), Action::donation("$1.00", "a cause")]);
    demo.replay.post(Action::text("").runs(vec![Run::Video(ID.into())]));
    demo.replay.set(|video| video.replay_page = 1000);
    let mut answers = vec![ask(&youtube, REPLAY, &bootstrap(&youtube, demo::REPLAY_VIDEO).await[0]).await.json()];
    for continuation in [Continuation::Invalidation, Continuation::Timed(5000)] {
        demo.live.set(|video| video.continuation = continuation);
        answers.push(ask(&youtube, LIVE, &bootstrap(&youtube, demo::LIVE_VIDEO).await[0]).await.json());
    }
    answers.extend(page_data(&get(&youtube, "/live_chat?is_popout=1&v=demoLive001", BROWSER).await.text()));
    answers
        .push(post(&youtube, "navigation/resolve_url", json!({"url": "https://www.youtube.com/@demo"})).await.json());

    let channel = youtube.channel(demo::CHANNEL);
    let streams = json!({"browseId": channel.id(), "params": "EgdzdHJlYW1z8gYECgJ6AA%3D%3D"});
    let upcoming = State::upcoming_in(Duration::from_secs(60));
    use State::*;
    for state in [
        Live,
        upcoming,
        Replay,
        MembersOnly,
        ChatDisabled,
        ReplayOff,
        NoRecording,
        Processing,
        Removed,
        Private,
        Upload,
    ] {
        demo.live.set_state(state);
        answers.extend(page_data(&get(&youtube, "/watch?v=demoLive001", BROWSER).await.text()));
        for tab in [StreamsTab::Lockup, StreamsTab::VideoRenderer, StreamsTab::Missing] {
            channel.set_streams_tab(tab);
            answers.push(post(&youtube, "browse", streams.clone()).await.json());
        }
    }
    channel.set_streams_tab(StreamsTab::Lockup);
    (0..31).for_each(|number| drop(channel.add(&format!("{number:011}"), Replay)));
    let token = strings(&post(&youtube, "browse", streams.clone()).await.json(), "token").remove(0);
    answers.push(post(&youtube, "browse", json!({"continuation": token})).await.json());
    for access in [Access::Terminated, Access::AgeGated] {
        channel.set_access(access);
        answers.push(post(&youtube, "browse", streams.clone()).await.json());
    }
    answers
}

#[tokio::test]
async fn every_key_path_occurs_in_a_recording() {
    let Some(corpus) = harness::corpus() else { return };
    let mut ours = BTreeSet::new();
    let mut recorded = BTreeSet::new();
    for folder in ["actions", "dumps", "live", "next", "pages", "rare", "replay"] {
        for file in fs::read_dir(corpus.join(folder)).unwrap() {
            read(&file.unwrap().path()).iter().for_each(|value| key_paths(value, "", &mut recorded));
        }
    }
    all_answers().await.iter().for_each(|answer| key_paths(answer, "", &mut ours));
    assert!(ours.len() > 200, "only {} paths were compared", ours.len());
    let is_excused = |path: &str| UNRECORDED.iter().any(|start| path.starts_with(start));
    let invented = Vec::from_iter(ours.difference(&recorded).filter(|path| !is_excused(path)));
    assert!(invented.is_empty(), "{invented:#?}");
}
