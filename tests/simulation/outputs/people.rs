//! ntfy and Discord: their limits, and what people read.

use chatspool::{
    model::{Ending, Gift, Message, MessageType},
    outputs::OutputState,
    store::Edit,
};
use serde_json::{Value, json};

use super::setup::{Reply, Setup, chat, paid, pauses, status};
use crate::world::{now, until};

const LINK: &str = "https://www.youtube.com/watch?v=video000000";

fn ntfy(events: &str) -> Value {
    json!({ "url": "http://127.0.0.1/ntfy/topic?auth=x", "format": "ntfy", "events": events })
}

fn discord(events: &str) -> Value {
    json!({ "url": "http://127.0.0.1/api/webhooks/1/token?thread_id=2", "format": "discord", "events": events })
}

/// Two payments a second.
async fn pay_for(setup: &Setup, seconds: usize) -> Vec<String> {
    for number in 0..seconds * 2 {
        setup.store(0, [paid(number)]);
        until(now() + 0.5).await;
    }
    until(now() + 30.0).await;
    (0..seconds * 2).map(|number| format!("@ada sent $5.00: {number}")).collect()
}

fn lines(posts: Vec<String>) -> Vec<String> {
    posts.iter().flat_map(|post| post.lines()).filter(|line| line.starts_with('@')).map(String::from).collect()
}

#[tokio::test(start_paused = true)]
async fn ntfy_is_told_of_a_stream_with_a_link() {
    let setup = Setup::with_output(ntfy(""), |_| status(200)).await;
    setup.edit(0, Edit::WentLive);
    until(1.0).await;
    setup.store(0, [paid("two\nlines\u{202e}"), chat("not paid")]);
    setup.store(1, [Message { r#type: MessageType::Membership, ..chat("Welcome!") }]);
    setup.edit(0, Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true });
    until(2.0).await;
    let post = |title: &str, message: &str, tag: &str| json!({ "topic": "topic", "title": title, "message": message, "tags": [tag], "click": LINK });
    let expected = [
        post("Channel 0 is live", "Title 0", "red_circle"),
        post("Channel 0", "@ada sent $5.00: two lines\u{fffd}\n\nChannel 1\n@ada became a member", "speech_balloon"),
        post("Channel 0 has ended a stream", "Title 0", "checkered_flag"),
    ];
    assert_eq!(setup.posts().into_iter().map(|post| post.body).collect::<Vec<_>>(), expected);
    assert_eq!(setup.posts()[0].url, "http://127.0.0.1/ntfy/?auth=x");
}

#[tokio::test(start_paused = true)]
async fn ntfy_never_has_cause_to_refuse_and_gets_every_line() {
    let setup = Setup::with_output(ntfy("superchat"), |_| status(200)).await;
    let expected = pay_for(&setup, 3600).await;
    assert_eq!(lines(setup.delivered("message")), expected);
    for (count, post) in setup.posts().iter().enumerate() {
        assert!(count as f64 <= 60.0 + post.at / 5.0);
    }
}

#[tokio::test(start_paused = true)]
async fn the_public_ntfy_gets_under_250_a_day() {
    // No request leaves the simulation.
    let setup = Setup::with_output(json!({ "url": "https://ntfy.sh/topic", "format": "ntfy" }), |_| status(200)).await;
    for minute in 0..1440 {
        setup.store(0, [paid(minute)]);
        until(f64::from(minute + 1) * 60.0).await;
    }
    assert!(setup.posts().len() < 250);
    until(now() + 600.0).await;
    assert_eq!(lines(setup.delivered("message")).len(), 1440);
}

#[tokio::test(start_paused = true)]
async fn the_longest_texts_fit_either_service() {
    for (settings, field) in [(ntfy("chat"), "message"), (discord("chat"), "content")] {
        let setup = Setup::with_output(settings, |_| status(200)).await;
        setup.edit(0, Edit::Described { title: None, channel: Some("*😀".repeat(500)), channel_id: None });
        setup.store(0, ["😀", "*", "\""].iter().cycle().take(60).map(|text| chat(text.repeat(5000))));
        until(600.0).await;
        assert_eq!(lines(setup.delivered(field)).len(), 60);
        for post in setup.posts() {
            let text = post.body[field].as_str().unwrap();
            let fits = if field == "content" { text.encode_utf16().count() <= 2000 } else { text.len() <= 4096 };
            assert!(fits && post.body.to_string().len() < 8192, "{field}: {}", text.len());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_jewels_combo_is_one_push_with_its_total() {
    let setup = Setup::with_output(ntfy(""), |_| status(200)).await;
    let rose = |id: &str, count, replaces| {
        let gift = Some(Gift { name: Some("Rose".into()), count: Some(count), ..Gift::default() }.into());
        Message { r#type: MessageType::Jewels, gift, replaces, ..chat(id) }
    };
    // YouTube tells of the further gifts with a growing count, or as items of their own.
    for step in 1..=10 {
        setup.store(0, [if step <= 7 { rose("first", step, step > 1) } else { rose(&step.to_string(), 1, false) }]);
        until(now() + 3.0).await;
    }
    until(100.0).await;
    assert_eq!(setup.delivered("message"), ["@ada sent 10 × Rose"]);

    for step in 1..=30 {
        setup.store(0, [rose("long", step, step > 1)]);
        until(now() + 3.0).await;
    }
    until(300.0).await;
    assert_eq!(setup.delivered("message")[1..], ["@ada sent 22 × Rose", "@ada has now sent 30 × Rose"]);
}

#[tokio::test(start_paused = true)]
async fn chat_stays_text_in_discord() {
    let setup = Setup::with_output(discord("chat"), |_| status(200)).await;
    setup.store(0, [chat("@everyone <@1> **a** `b` [c](http://d/) ||e||\n# f\\")]);
    until(1.0).await;
    let text = r"@ada: @everyone \<@1\> \*\*a\*\* \`b\` \[c\](http:\/\/d\/) \|\|e\|\| \# f\\";
    let content = format!("**Channel 0** {LINK}\n{text}");
    assert_eq!(setup.posts()[0].body, json!({ "content": content, "allowed_mentions": { "parse": [] }, "flags": 4 }));
    assert_eq!(setup.posts()[0].url, "http://127.0.0.1/api/webhooks/1/token?thread_id=2&wait=true");
}

#[tokio::test(start_paused = true)]
async fn discord_is_paced_by_its_headers_and_its_429_is_no_failure() {
    let mut count = 0;
    let script = move |_: &Value| {
        count += 1;
        let headers = vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset-after", "7.5".into())];
        match count {
            1 => Reply { headers, ..status(200) },
            2 => Reply { body: json!({ "retry_after": 12.25 }), ..status(429) },
            _ => status(200),
        }
    };
    let setup = Setup::with_output(discord("superchat"), script).await;
    let during_the_429 = async {
        until(10.0).await;
        setup.info().await.state
    };
    let (expected, state) = tokio::join!(pay_for(&setup, 600), during_the_429);
    assert_eq!(state, OutputState::Ok);
    assert_eq!(lines(setup.delivered("content")), expected);
    let posts = setup.posts();
    assert_eq!(pauses(&posts)[..2].iter().map(|pause| (pause * 4.0).round() / 4.0).collect::<Vec<_>>(), [7.5, 12.25]);
    assert!(posts.windows(31).all(|posts| posts[30].at - posts[0].at > 60.0));
}

#[tokio::test(start_paused = true)]
async fn a_post_that_discord_blocks_holds_up_nothing_and_a_404_stops_it_for_good() {
    let script = |body: &Value| match body["content"].as_str().unwrap() {
        text if text.contains("rude") => Reply { body: json!({ "code": 200_000 }), ..status(400) },
        text if text.contains("last") => status(404),
        _ => status(200),
    };
    let setup = Setup::with_output(discord("chat"), script).await;
    for text in ["rude", "kind", "last"] {
        setup.store(0, [chat(text)]);
        until(now() + 10.0).await;
    }
    until(86_400.0).await;
    let delivered = setup.delivered("content");
    assert!(delivered[0].contains("blocked") && delivered[1].ends_with("kind"), "{delivered:?}");
    assert_eq!((setup.posts().len(), setup.info().await.state), (4, OutputState::Disabled));
}
