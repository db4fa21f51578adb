//! A chat beside its video: offsets, and the formats ass, srt and vtt.

use chatspool::{model::Timestamp, store::Edit};
use fake_youtube::Action;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug)]
struct Cue {
    start: u64,
    end: u64,
    text: String,
}

/// A message this many milliseconds after noon, with these fields besides.
fn at(millis: u64, text: &str, fields: Value) -> Value {
    let mut message = said(0, text);
    message["id"] = json!(format!("m{millis}"));
    message["timestamp"] = json!(Timestamp::from_millis(NOON / 1000 + millis));
    with(message, fields)
}

/// The same, from the replay of a video that began at noon.
fn replayed(millis: u64, text: &str) -> Value {
    at(millis, text, json!({ "offsetMs": millis }))
}

async fn set_start(setup: &Setup, seconds_after_noon: u64) {
    let started_at = Timestamp::from_millis(NOON / 1000 + seconds_after_noon * 1000);
    setup.edit(A, Edit::Dated { started_at, ended_at: None }).await;
}

async fn file(setup: &Setup, query: &str) -> String {
    let answer = setup.admin().get(&format!("/v1/rooms/{A}/export?{query}")).await;
    assert_eq!(answer.status, 200, "{}", answer.text());
    answer.text().into()
}

fn millis(time: &str) -> u64 {
    let seconds = time.split(':').fold(0.0, |sum, part| sum * 60.0 + part.replace(',', ".").parse::<f64>().unwrap());
    (seconds * 1000.0).round() as u64
}

async fn srt(setup: &Setup, query: &str) -> Vec<Cue> {
    let file = file(setup, &format!("format=srt&{query}")).await;
    let read = |(index, block): (usize, &str)| {
        let [number, times, text] = block.lines().collect::<Vec<_>>()[..] else { panic!("no cue: {block:?}") };
        assert_eq!(number, (index + 1).to_string());
        let (start, end) = times.split_once(" --> ").unwrap();
        Cue { start: millis(start), end: millis(end), text: text.replace("@viewer: ", "") }
    };
    file.split_terminator("\n\n").enumerate().map(read).collect()
}

/// Each cue as `start text`.
async fn shown(setup: &Setup, query: &str) -> Vec<String> {
    srt(setup, query).await.iter().map(|cue| format!("{} {}", cue.start, cue.text)).collect()
}

/// The events of one style, without their tags.
fn events(ass: &str, style: &str) -> Vec<Cue> {
    let events = ass.lines().filter_map(|line| line.strip_prefix("Dialogue: "));
    let events = events.map(|event| event.splitn(10, ',').collect::<Vec<_>>()).filter(|fields| fields[3] == style);
    let untagged =
        |text: &str| text.split(['{', '}']).step_by(2).collect::<String>().replace('\u{a0}', "").replace(r"\N", "\n");
    events.map(|fields| Cue { start: millis(fields[1]), end: millis(fields[2]), text: untagged(fields[9]) }).collect()
}

#[tokio::test]
async fn once_the_start_is_known_every_exported_message_has_an_offset() {
    let setup = Setup::new("").await;
    setup.fill(A, [said(5, "waiting"), said(70, "live")]).await;
    let offsets = async || setup.export(A, "").await.iter().map(|row| row["offsetMs"].as_u64()).collect::<Vec<_>>();
    assert_eq!(offsets().await, [None, None]);
    set_start(&setup, 60).await;
    assert_eq!(offsets().await, [Some(0), Some(10_000)]);
    assert!(file(&setup, "format=csv").await.contains("12:01:10.000Z,10000,chat"));
    assert_eq!(shown(&setup, "").await, ["10000 live"]);

    setup.fill(A, [at(80_000, "replayed", json!({ "offsetMs": 17_000 }))]).await;
    assert_eq!(offsets().await[2], Some(17_000));
    assert_eq!(shown(&setup, "").await, ["7000 live", "17000 replayed"], "the replay knows the video better");
}

#[tokio::test]
async fn a_room_with_no_known_start_is_refused_with_the_ways_out() {
    let setup = Setup::new("").await;
    setup.fill(A, counted(10..=11)).await;
    for format in ["ass", "srt", "vtt"] {
        let refusal = setup.admin().get(&format!("/v1/rooms/{A}/export?format={format}")).await;
        refusal.assert_error(400, "INVALID_REQUEST");
        assert!(refusal.text().contains(&format!("chatspool fetch {A}")) && refusal.text().contains("--start"));
    }
    assert_eq!(shown(&setup, "start=2026-02-17T13:00:08+01:00").await, ["2000 10", "3000 11"]);
}

#[tokio::test]
async fn a_shift_moves_the_chat_and_nothing_piles_up_at_the_first_frame() {
    let setup = Setup::new("").await;
    let waiting = (1..=3).map(|n| at(n * 10_000, &format!("wait{n}"), json!({ "offsetMs": 0 })));
    let live = [2000, 100_000].map(|offset| at(32_000 + offset, "live", json!({ "offsetMs": offset })));
    setup.fill(A, waiting.chain(live)).await;

    assert_eq!(shown(&setup, "").await, ["2000 live", "100000 live"]);
    assert_eq!(shown(&setup, "shift=-4s").await, ["96000 live"]);
    assert_eq!(shown(&setup, "shift=-1:30.5").await, ["9500 live"]);
    assert_eq!(shown(&setup, "shift=+2500ms").await, ["500 wait3", "4500 live", "102500 live"]);
    assert_eq!(shown(&setup, "q=wait&shift=12s").await, ["0 wait2", "10000 wait3"]);
    assert_eq!(shown(&setup, "start=2026-02-17T12:02:00Z").await, ["12000 live"]);
    for bad in
        ["format=srt&shift=4", "format=srt&shift=--4s", "format=ass&shift=99y", "format=vtt&start=noon", "shift=4s"]
    {
        setup.admin().get(&format!("/v1/rooms/{A}/export?{bad}")).await.assert_error(400, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn a_chat_that_lies_wholly_before_the_first_frame_is_refused_and_one_that_has_nothing_to_show_is_not() {
    let setup = Setup::new("").await;
    setup.fill(A, [at(0, "wait", json!({ "offsetMs": 0 })), at(40_000, "live", json!({ "offsetMs": 10_000 }))]).await;
    for (query, by) in [("shift=-1:01:11", "1:01:01"), ("start=2026-02-17T12:01:00Z", "0:00:20"), ("q=wait", "0:00:30")]
    {
        let answer = setup.admin().get(&format!("/v1/rooms/{A}/export?format=ass&{query}")).await;
        answer.assert_error(400, "INVALID_REQUEST");
        assert!(answer.text().contains(&format!("last message by {by}")), "{}", answer.text());
    }
    assert_eq!(shown(&setup, "shift=-10s").await, ["0 live"]);
    assert_eq!(file(&setup, "format=srt&q=nothing&shift=-1h").await.trim_start_matches('\u{feff}'), "");
}

#[tokio::test]
async fn what_was_removed_is_left_out_and_what_was_replaced_is_shown_once() {
    let setup = Setup::new("").await;
    let rose = |count: u32| json!({ "type": "jewels", "id": "rose", "gift": { "name": "Rose", "count": count }, "replaces": count > 1 });
    let messages = [
        at(1000, "oops", json!({})),
        at(2000, "rude", json!({ "author": "@troll", "authorId": "UCtrolltrolltrolltroll00" })),
        at(3000, "first words", json!({})),
        at(4000, "sent Rose", rose(1)),
        at(4000, "sent Rose", rose(3)),
        at(5000, "oops", json!({ "type": "pin", "targetId": "m1000" })),
        at(6000, "", json!({ "type": "erased", "author": "", "authorId": null })),
        at(7000, "thanks", json!({ "type": "superchat", "amount": { "text": "$5.00" } })),
        at(8000, "", json!({ "type": "delete", "targetId": "m1000" })),
        at(9000, "", json!({ "type": "ban", "targetAuthorId": "UCtrolltrolltrolltroll00" })),
        at(3000, "second thoughts", json!({ "replaces": true })),
    ];
    setup.fill(A, messages).await;
    set_start(&setup, 0).await;
    assert_eq!(shown(&setup, "").await, ["3000 second thoughts", "4000 [3 × Rose] @viewer", "7000 [$5.00] thanks"]);
    assert!(shown(&setup, "q=first").await.is_empty());
    let column = events(&file(&setup, "format=ass").await, "Chat").pop().unwrap().text;
    assert_eq!(column, "@viewer: second thoughts\n3 × Rose @viewer\n$5.00 @viewer: thanks");
}

#[tokio::test]
async fn no_text_becomes_markup() {
    let setup = Setup::new("").await;
    let text = "{\\an8}\\N<b>&lt;\r\n\n1\n0:09 --> \u{202e}x\u{2067}\u{200f}\0\\";
    let fields = json!({ "type": "superchat", "offsetMs": 1000, "author": "{<i>", "amount": { "text": "}\n\\h" }, "color": "#}{\\b1}" });
    setup.fill(A, [at(1000, text, fields)]).await;
    assert_eq!(
        file(&setup, "format=srt").await,
        "1\n00:00:01,000 --> 00:00:06,000\n[｝ ＼h] ｛‹i›: ｛＼an8｝＼N‹b›&lt; 1 0:09 --› x＼\n\n"
    );
    assert_eq!(
        file(&setup, "format=vtt").await,
        "WEBVTT\n\n00:00:01.000 --> 00:00:06.000\n[｝ ＼h] ｛&lt;i&gt;: ｛＼an8｝＼N&lt;b&gt;&amp;lt; 1 0:09 --&gt; x＼\n\n"
    );
    let frames = events(&file(&setup, "format=ass").await, "Chat");
    assert_eq!(frames.len(), 1);
    assert_eq!(frames[0].text.replace(['\n', ' '], ""), "｝＼h｛<i>:｛＼an8｝＼N<b>&lt;10:09-->x＼");
}

#[tokio::test]
async fn a_repaired_room_is_in_the_order_of_the_video() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=300).step_by(10));
    // A backlog can end with the ticker of a payment from long before.
    video.post(Action::super_chat("$1.00", "old").at(NOON + SECOND / 2));
    let mut stream = setup.watch(A, "").await;
    video.finish();
    stream.rest().await;
    setup.fill(A, (1..=300).map(|second| replayed(second * 1000, &second.to_string()))).await;

    let mut expected = vec!["500 [$1.00] old".to_owned()];
    expected.extend((1..=300).map(|second| format!("{second}000 {second}")));
    assert_eq!(shown(&setup, "").await, expected);
}

#[tokio::test]
async fn a_shuffled_room_that_overflows_the_sorting_buffer_comes_out_whole_and_in_order() {
    const COUNT: u64 = 9000;
    let setup = Setup::new("").await;
    let mut seconds: Vec<_> = (1..=COUNT).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut seconds);
    let padding = "語".repeat(480);
    setup.fill(A, seconds.iter().map(|second| replayed(second * 1000, &format!("{second} {padding}")))).await;
    let starts: Vec<_> = srt(&setup, "").await.iter().map(|cue| cue.start / 1000).collect();
    assert!(starts.iter().copied().eq(1..=COUNT), "{} cues", starts.len());
}

#[tokio::test]
async fn the_column_shows_all_of_a_moderate_chat_on_time_and_clears_in_a_long_silence() {
    let setup = Setup::new("").await;
    let times: Vec<_> = (1..=200).map(|n| n * 200).chain([41_000, 500_000]).collect();
    setup.fill(A, times.iter().map(|&millis| replayed(millis, &format!("<{millis}>")))).await;
    let ass = file(&setup, "format=ass").await;
    let frames = events(&ass, "Chat");
    for millis in times {
        let first = frames.iter().find(|frame| frame.text.contains(&format!("<{millis}>"))).unwrap();
        assert!((millis..millis + 500).contains(&first.start), "{millis} is shown at {}", first.start);
    }
    assert!(events(&ass, "Note").is_empty());
    let [.., before, last] = &frames[..] else { panic!("too few frames") };
    assert_eq!((before.end - before.start, last.text.as_str()), (60_000, "@viewer: <500000>"));
    assert!(frames[..frames.len() - 1].is_sorted_by(|one, next| one.end == next.start));
}

#[tokio::test]
async fn a_hundred_messages_a_second_stay_readable_and_no_payment_is_lost() {
    const SECONDS: u64 = 60;
    let setup = Setup::new("").await;
    let message = |n: u64| match n % 100 {
        0 => at(
            n * 10,
            &format!("<{n}>"),
            json!({ "offsetMs": n * 10, "type": "superchat", "amount": { "text": "¥200" } }),
        ),
        _ => replayed(n * 10, &format!("<{n}> {}", "草".repeat(n as usize % 40))),
    };
    setup.fill(A, (1..=SECONDS * 100).map(message)).await;
    let ass = file(&setup, "format=ass").await;
    let frames = events(&ass, "Chat");
    assert!(ass.len() < 5000 * SECONDS as usize, "{} bytes", ass.len());
    assert!(frames.iter().all(|frame| frame.end - frame.start >= 500));
    assert!(events(&ass, "Note").len() > frames.len() * 9 / 10);
    for n in (100..=SECONDS * 100).step_by(100) {
        let on_screen = |frame: &&Cue| frame.text.lines().rev().take(30).any(|line| line.contains(&format!("<{n}>")));
        let time: u64 = frames.iter().filter(on_screen).map(|frame| frame.end - frame.start).sum();
        assert!(time >= 2000, "payment {n} is shown for {time} ms");
    }

    let cues = srt(&setup, "").await;
    assert_eq!(cues.len() as u64, SECONDS * 100);
    assert!(cues.windows(6).all(|cues| cues[0].start < cues[0].end && cues[0].end <= cues[5].start));
}

#[tokio::test]
async fn long_text_is_broken_to_the_column_and_no_emoji_is_split() {
    let setup = Setup::new("").await;
    let family = "👨‍👩‍👧‍👦";
    let texts = [
        "日本語。".repeat(30),
        "word ".repeat(40),
        family.repeat(40),
        "w".repeat(100_000),
        format!("z{}", "\u{301}".repeat(99)),
    ];
    setup.fill(A, (1..).zip(&texts).map(|(n, text)| replayed(n * 100_000, text))).await;
    let frames = events(&file(&setup, "format=ass").await, "Chat");
    let lines = |index: usize| frames[index].text.trim_start_matches("@viewer:").trim().lines().collect::<Vec<_>>();

    assert_eq!(lines(0).concat(), texts[0]);
    assert!(lines(0).iter().all(|line| line.chars().count() <= 19 && !line.starts_with('。')));
    assert_eq!(lines(1).join(" "), texts[1].trim());
    assert!(lines(1).len() > 5);
    assert!(lines(2).len() > 1 && lines(2).iter().all(|line| line.replace(family, "").is_empty()));
    assert!(lines(3).len() == 12 && frames[3].text.ends_with('…'));
    assert_eq!(lines(4), [format!("z{}", "\u{301}".repeat(6))]);
}
