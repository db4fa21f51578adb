//! Files come in whole, once, or not at all.

use fake_youtube::{Action, Endpoint, Fault, Generator, Poll, State};
use serde_json::{Value, json};

use crate::support::*;

fn bad_lines(report: &Value) -> Vec<u64> {
    report["errors"].as_array().unwrap().iter().map(|error| error["line"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn a_live_capture_is_read_like_live_chat_and_importing_twice_adds_nothing() {
    let setup = Setup::new("").await;
    let hello = Action::text("hello");
    let poll = Poll::new("Tea?", &["yes", "no"]);
    let file = live_capture([
        hello.clone(),
        Action::super_chat("$5.00", "thanks"),
        hello.clone(),
        Action::delete(hello.id()),
        poll.open(),
        Action::ban("@troll"),
    ]);
    assert_eq!(setup.import(A, &*file).await.ok(), json!({"added": 5, "skipped": 0, "unreadable": 0, "errors": []}));
    assert_eq!(setup.find(&format!("videoId={A}")).await, ["hello", "<superchat>", "<delete>", "<poll>", "<ban>"]);
    assert_has(&setup.import(A, file).await.ok(), json!({"added": 0, "skipped": 5}));
    let room = setup.room(A).await;
    assert_has(&room, json!({"state": "ended", "complete": false, "paid": {"USD": 5_000_000}}));
}

#[tokio::test]
async fn an_export_of_every_kind_of_message_imports_as_the_same_messages() {
    let setup = Setup::new("").await;
    setup.read_replay(A, Generator::new(7).take(400)).await;
    let mut exported = setup.export(A, "").await;
    assert!(exported.len() > 300);
    assert_eq!(setup.import(A, lines(exported.clone())).await.ok()["added"], 0);
    setup.fill(B, exported.clone()).await;
    exported.iter_mut().for_each(|row| row["videoId"] = json!(B));
    assert_eq!(setup.export(B, "").await, exported);
}

#[tokio::test]
async fn a_live_capture_gives_no_position_in_the_video() {
    let setup = Setup::new("").await;
    setup.import(A, live_capture(numbered(1..=1)).replace("-1500", "5000")).await.ok();
    assert_has(&setup.export(A, "").await[0], json!({"message": "1", "offsetMs": null}));
}

/// A file that is imported again after an upgrade must add nothing.
#[tokio::test]
async fn events_without_an_id_get_the_ids_that_the_first_release_gave_them() {
    let setup = Setup::new("").await;
    let hello = json!({"id": "m1", "timestampUsec": NOON.to_string(), "message": {"simpleText": "héllo"}});
    let poll = json!({"liveChatPollId": "p", "choices": [{"voteRatio": 0.25}, {}],
        "header": {"pollHeaderRenderer": {"metadataText": "4 votes"}}});
    let file = lines([
        json!({"addChatItemAction": {"item": {"liveChatTextMessageRenderer": hello}}}),
        json!({"removeChatItemByAuthorAction": {"externalChannelId": "UCtroll"}}),
        json!({"updateLiveChatPollAction": {"pollToUpdate": {"pollRenderer": poll}}}),
        json!({"closeLiveChatActionPanelAction": {"targetPanelId": "p"}}),
        json!({"newAction": {"a": [1, "é"]}}),
    ]);
    setup.import(A, file).await.ok();
    let ids: Vec<Value> = setup.export(A, "").await.iter().map(|row| row["id"].clone()).collect();
    let made = ["ban:497309ce084c9283", "poll:36e4b90b1abe2205", "poll:6b80b5c0215591c8", "unknown:aa9a5bd5d0ec6195"];
    assert_eq!(ids[1..], made);
}

#[tokio::test]
async fn an_export_that_has_been_through_a_data_frame_imports_as_it_was() {
    let setup = Setup::new("").await;
    let clean =
        json!({"rank": 2, "amount": {"text": "$2", "micros": 2_000_000}, "recovered": true, "raw": {"a": null}});
    let framed = json!({"rank": 2.0, "amount": {"text": "$2", "micros": 2e6, "currency": null}, "recovered": 1.0,
        "raw": {"a": null}, "roles": null, "parts": null, "replaces": null});
    setup.fill(A, [with(said(1, "hello"), framed)]).await;
    assert_has(&setup.export(A, "").await[0], clean);
}

#[tokio::test]
async fn a_wrong_field_in_our_own_format_is_named_with_its_line() {
    let setup = Setup::new("").await;
    for (fields, named) in [
        (json!({"rank": 2.5}), "`rank`"),
        (json!({"timestamp": "17/02/2026"}), "`timestamp`"),
        (json!({"timestamp": null}), "`timestamp`"),
        (json!({"type": "shout"}), "`type`"),
        (json!({"id": ""}), "`id`"),
        (json!({"amount": {"text": "$2", "micros": "2"}}), "`amount.micros`"),
    ] {
        let wrong = with(said(2, "hello"), fields);
        let report = setup.import(A, lines([said(1, "hello"), wrong.clone()])).await.ok();
        assert_eq!(bad_lines(&report), [2]);
        assert!(report["errors"][0]["message"].as_str().unwrap().contains(named), "{report}");
        let refusal = setup.import(B, lines([wrong])).await;
        let words = refusal.assert_error(400, "INVALID_REQUEST").text();
        assert!(words.contains("Line 1") && words.contains(named), "{words}");
    }
}

#[tokio::test]
async fn marks_line_endings_and_blank_lines_make_no_difference() {
    let setup = Setup::new("").await;
    let clean = live_capture([Action::text("café"), Action::text("🎉")]);
    let marked = format!("\u{feff}{clean}");
    let files = [
        marked.clone().into_bytes(),
        clean.replace('\n', "\r\n").into(),
        format!("\n \n{}", clean.replace('\n', "\n\r\n")).into(),
        clean.trim_end().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>(),
    ];
    for (index, file) in files.into_iter().enumerate() {
        let video = format!("{index:011}");
        assert_has(&setup.import(&video, file).await.ok(), json!({"added": 2, "unreadable": 0}));
        assert_eq!(setup.chat(&video).await, ["café", "🎉"]);
    }
}

#[tokio::test]
async fn a_cut_off_last_line_is_named_and_keeps_all_before_it() {
    let setup = Setup::new("").await;
    let whole = format!("\n{}", live_capture(numbered(1..=3)));
    for (video, lost) in [(A, 2), (B, 200)] {
        let report = setup.import(video, &whole[..whole.len() - lost]).await.ok();
        assert_eq!((bad_lines(&report), setup.chat(video).await), (vec![4], numbers(1..=2)));
        assert!(report["errors"][0]["message"].as_str().unwrap().contains("cut off"), "{report}");
        assert_has(&setup.import(video, &*whole).await.ok(), json!({"added": 1, "skipped": 2}));
    }
}

#[tokio::test]
async fn overlong_and_damaged_lines_cost_no_neighbour() {
    let setup = Setup::new("").await;
    let long = |mebibytes: usize| lines([said(9, &"x".repeat(mebibytes << 20))]).into_bytes();
    let good = |n| lines(counted(n..=n)).into_bytes();
    let file = [long(1), good(1), long(5), good(2), b"{\"a\xff\":1}\n".into(), good(3), vec![b'x'; 3 << 20]].concat();
    assert_eq!(bad_lines(&setup.import(A, file).await.ok()), [1, 3, 5, 7]);
    assert_eq!(setup.chat(A).await, numbers(1..=3));
}

#[tokio::test]
async fn a_file_of_another_kind_is_named_and_changes_nothing() {
    let setup = Setup::new("").await;
    setup.fill(A, counted(1..=2)).await;
    // The rate is forgotten when the room's task ends, which a node does not wait for.
    let rooms = async || {
        let mut rooms = setup.get("/v1/rooms").await;
        rooms["rooms"][0]["messagesPerMinute"].take();
        rooms
    };
    let before = rooms().await;
    let csv = setup.admin().get(&format!("/v1/rooms/{A}/export?format=csv")).await.body;
    for (file, kind) in [
        (&b""[..], "empty"),
        (&csv, "CSV"),
        (b"<!doctype html>\n<p>hello</p>", "HTML"),
        (b"[{\"message\":\"hello\"}]", "JSON array"),
        (b"{\"id\":\"aaaaaaaaaaa\",\"title\":\"an info.json\"}\n", "JSON of another kind"),
        (b"\x1f\x8b\x08\x00\xff\xfe\x03", "compressed"),
        (b"{\"a\":1}\r{\"a\":2}\r", "CR alone"),
        (b"Dear diary\n", "plain text"),
    ] {
        for video in [A, B] {
            let refusal = setup.import(video, file).await;
            assert!(refusal.assert_error(400, "INVALID_REQUEST").text().contains(kind), "{}", refusal.text());
        }
    }
    assert_eq!(rooms().await, before);
}

#[tokio::test]
async fn a_room_that_is_being_recorded_takes_no_import() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    let mut stream = setup.watch(A, "").await;
    setup.import(A, lines(counted(1..=2))).await.assert_error(400, "INVALID_REQUEST");
    video.say("still here");
    assert_eq!(stream.texts(1).await, ["still here"]);
}

#[tokio::test]
async fn an_import_ends_a_half_read_replay_and_a_follow_then_repeats_nothing() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.add(A, State::Replay);
    let actions = numbered(1..=120).collect::<Vec<_>>();
    video.post_all(actions.clone());
    video.fail(Endpoint::Replay, 1, Fault::Delay(Default::default()));
    video.fail(Endpoint::Replay, fake_youtube::ALWAYS, Fault::Hang);
    setup.watch(A, "").await.messages(50).await;
    setup.restart("").await;
    assert_has(&setup.import(A, live_capture(actions)).await.ok(), json!({"added": 70}));
    assert_has(&setup.room(A).await, json!({"state": "ended", "complete": false}));

    video.clear_faults();
    setup.follow(A).await;
    setup.until_room(A, json!({"complete": true, "messages": 120})).await;
}

#[tokio::test]
async fn a_capture_of_a_stream_that_is_still_on_does_not_end_it_for_its_viewers() {
    for query in [format!("videoId={A}"), "channel=@ann".into()] {
        let setup = Setup::new("--follow-interval 60s").await;
        let video = setup.ann.live(A);
        let captured = Action::text("captured");
        video.post(captured.clone());
        setup.import(A, live_capture([captured])).await.ok();
        let mut stream = setup.admin().stream(&query).await;
        // A channel brings nothing that is imported.
        if query.starts_with("videoId") {
            assert_eq!(stream.texts(1).await, ["captured"]);
        }
        video.say("live");
        assert_eq!(stream.texts(1).await, ["live"], "{query}");
    }
}

#[tokio::test]
async fn an_import_says_how_much_of_it_retain_is_about_to_remove() {
    let setup = Setup::new("--retain 30d").await;
    let report = setup.import(A, live_capture(numbered(1..=2).chain([Action::text("today")]))).await.ok();
    assert_has(&report, json!({"added": 3, "expiring": 2}));
    assert!(report["warning"].as_str().unwrap().contains("--retain (30days)"), "{report}");
    let report = setup.import(B, live_capture([Action::text("today")])).await.ok();
    assert_has(&report, json!({"added": 1, "expiring": null, "warning": null}));
}
