//! Two sources of one chat make one room, in order, with nothing counted twice.

use std::{
    collections::BTreeMap,
    time::{Duration, UNIX_EPOCH},
};

use fake_youtube::{Action, Author, State};
use serde_json::{Value, json};

use crate::support::*;

fn at(second: u64, action: Action) -> (u64, Action) {
    (second, action.at(NOON + second * SECOND))
}

/// As yt-dlp writes it for a stream that began at noon.
fn replay_file(actions: &[(u64, Action)], has_other_ids: bool) -> String {
    let line = |(second, action): &(u64, Action)| {
        let action = if has_other_ids { action.clone().with_id(&format!("r{second}")) } else { action.clone() };
        json!({"replayChatItemAction": {"actions": action.to_json(), "videoOffsetTimeMsec": (second * 1000).to_string()}})
    };
    lines(actions.iter().map(line))
}

fn capture_file(actions: &[(u64, Action)]) -> String {
    live_capture(actions.iter().map(|(_, action)| action.clone()))
}

/// The room's Jewels gifts, after replacements.
async fn gifts(setup: &Setup, video: &str) -> Vec<Value> {
    let by_id = setup.export(video, "types=jewels").await.into_iter().map(|row| (row["id"].to_string(), row));
    let mut gifts: Vec<Value> = by_id.collect::<BTreeMap<_, _>>().into_values().collect();
    gifts.sort_by_key(|row| row["timestamp"].to_string());
    gifts
}

#[tokio::test]
async fn a_live_capture_and_a_replay_merge_in_either_order_with_any_ids() {
    let setup = Setup::new("").await;
    let both = [at(20, Action::super_chat("$5.00", "both")), at(21, Action::jewels("Rose", None))];
    let live_only = [at(29, Action::jewels("Star", None)), at(30, Action::text("live only"))];
    let capture = capture_file(&[&both[..], &live_only].concat());
    let replayed = [&[at(10, Action::text("early"))], &both[..], &[at(40, Action::text("late"))]].concat();
    for (index, (has_other_ids, first)) in [(false, 0), (false, 1), (true, 0), (true, 1)].into_iter().enumerate() {
        let video = format!("{index:011}");
        let mut files = [capture.clone(), replay_file(&replayed, has_other_ids)];
        files.rotate_left(first);
        for file in &files {
            setup.import(&video, &**file).await.ok();
        }
        let merged = texts(&setup.export(&video, "").await);
        assert_eq!(
            merged,
            ["early", "<superchat>", "<jewels>", "<jewels>", "live only", "late"],
            "{has_other_ids} {first}"
        );
        assert_has(&setup.room(&video).await, json!({"paid": {"USD": 5_000_000}}));
        for file in files {
            assert_eq!(setup.import(&video, file).await.ok()["added"], 0);
        }
    }
}

#[tokio::test]
async fn the_rest_of_a_file_follows_its_start_as_if_it_had_come_whole() {
    let setup = Setup::new("").await;
    let first = Action::text("first").at(NOON);
    let card = |combo| Action::gift_card("combo", "Rose", combo);
    let last = Action::text("last").at(NOON + SECOND);
    let whole = live_capture([first, card(1), Action::ban("@troll"), card(7), Action::delete("unseen"), last]);
    setup.import(A, &*whole).await.ok();
    for cut in 1..=6 {
        let video = format!("{cut:011}");
        setup.import(&video, whole.split_inclusive('\n').take(cut).collect::<String>()).await.ok();
        setup.import(&video, &*whole).await.ok();
        let mut exported = setup.export(&video, "").await;
        exported.iter_mut().for_each(|row| row["videoId"] = json!(A));
        assert_eq!(exported, setup.export(A, "").await, "cut after line {cut}");
    }
}

#[tokio::test]
async fn a_combo_counts_each_gift_and_is_one_payment() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    let mut stream = setup.watch(A, "").await;
    let rose = Action::jewels("Rose", Some(10));
    let card = |combo| Action::gift_card(rose.id(), "Rose", combo);
    for answer in [vec![rose.clone(), card(1)], vec![card(2)], vec![card(2), card(7)]] {
        video.post_all(answer);
        stream.messages(1).await;
    }
    let [gift] = &gifts(&setup, A).await[..] else { panic!("not one gift") };
    assert_has(gift, json!({"authorId": Author::new("@viewer").channel_id, "replaces": true}));
    assert_has(&gift["gift"], json!({"name": "Rose", "jewels": 10, "count": 7}));
    let text = setup.admin().get(&format!("/v1/rooms/{A}/export?format=txt")).await.text().to_owned();
    assert!(text.contains("[jewels 7 × Rose in all] @viewer"), "{text}");
    let activity = setup.get(&format!("/v1/rooms/{A}/activity")).await;
    assert_eq!(activity["buckets"][0]["payments"], 1);
}

#[tokio::test]
async fn repair_brings_the_first_of_two_equal_gifts_and_no_mode_change_twice() {
    for changes_ids in [false, true] {
        let setup = Setup::new("").await;
        let video = setup.ann.live(A);
        video.set(|video| {
            video.started = UNIX_EPOCH + Duration::from_micros(NOON);
            video.replay_changes_ids = changes_ids;
            video.replay_page = 3;
        });
        let slow_mode = || Action::mode_change("SLOW_MODE", "Slow mode is on", "60 s");
        let rose = || Action::jewels("Rose", Some(10));
        video.post_all(from_second(1, [Action::text("a"), slow_mode(), rose(), rose()]));
        video.post_all(numbered(5..=77).chain(from_second(600, [slow_mode()])));
        setup.follow(A).await;
        setup.until_room(A, json!({"messages": 75})).await;
        video.set_state(State::Processing);
        setup.until_room(A, json!({"state": "ended"})).await;
        video.finish();
        setup.until_follow(json!({"state": "done"})).await;

        for kind in ["jewels", "notice"] {
            let mut rows = setup.export(A, &format!("types={kind}")).await;
            rows.retain(|row| row["type"] == kind);
            rows.sort_by_key(|row| row["timestamp"].to_string());
            let recovered: Vec<bool> = rows.iter().map(|row| row["recovered"] == true).collect();
            assert_eq!(recovered, [true, false], "{changes_ids}: {rows:?}");
        }
    }
}

#[tokio::test]
async fn what_a_ban_removed_comes_back_from_a_capture_only_as_deleted() {
    let setup = Setup::new("").await;
    let later = at(30, Action::text("sorry").by("@troll"));
    let capture =
        capture_file(&[at(20, Action::text("abuse").by("@troll")), at(21, Action::ban("@troll")), later.clone()]);
    let replay = replay_file(&[at(10, Action::text("early")), later], false);
    for (video, files) in [(A, [&capture, &replay]), (B, [&replay, &capture])] {
        for file in files {
            setup.import(video, &**file).await.ok();
        }
        let rows = setup.export(video, "types=chat").await;
        let deleted: Vec<bool> = rows.iter().map(|row| row["deleted"] == true).collect();
        assert_eq!(texts(&rows), ["early", "abuse", "sorry"]);
        assert_eq!(deleted, [false, true, false], "{video}");
    }
}
