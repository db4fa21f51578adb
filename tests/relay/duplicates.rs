//! Each real event is stored once, across reloads and restarts.

use fake_youtube::{Action, Endpoint, Fault, Poll};
use harness::Events;
use serde_json::json;

use crate::support::*;

/// Makes the server read a backlog in each way that it can come to, and checks that nothing is added.
async fn assert_backlogs_add_nothing(setup: &mut Setup, mut stream: Events) {
    setup.video.fail(Endpoint::LiveChat, 1, Fault::ReloadOnly);
    setup.video.wait_faults_used().await;
    for (restarts, expires) in [(false, false), (false, true), (true, false), (true, true)] {
        if restarts {
            setup.restart().await;
        }
        if expires {
            setup.video.expire_tokens();
        }
        if restarts {
            stream = setup.watch("backfill=0").await;
        }
        for text in ["next", "and next"] {
            setup.video.say(text);
            assert_eq!(stream.texts(1).await, [text], "restarts: {restarts}, expires: {expires}");
        }
    }
}

/// Scripted items are served once, to whichever request comes next, so the server may put a `gap` before them.
async fn skip_chat(stream: &mut Events, mut count: usize) {
    while count > 0 {
        let texts = stream.texts(count).await;
        assert!(texts.iter().all(|text| text == "<gap>" || !text.starts_with('<')), "an event was repeated");
        count = texts.iter().filter(|text| *text == "<gap>").count();
    }
}

#[tokio::test]
async fn no_kind_of_event_is_repeated_by_a_backlog() {
    let mut setup = Setup::new("--poll-interval 5ms").await;
    let mut stream = setup.watch("").await;
    let first = Action::text("first");
    let poll = Poll::new("Tea?", &["yes", "no"]);
    let actions = [
        first.clone(),
        Action::super_chat("$5.00", "paid"),
        Action::gift_purchase(5),
        Action::jewels("Rose", None),
        Action::pin(first.clone()),
        Action::replace(first.id(), Action::text("changed")),
        Action::delete(first.id()),
        Action::ban("@viewer"),
        Action::text("back again"),
        Action::ban("@viewer"),
        Action::raid_in("@bo"),
        Action::raw(json!({"newAction": {}})),
        poll.open(),
        poll.update(&[2, 1]),
    ];
    let count = setup.video.post_all(actions).len();
    assert_eq!(stream.texts(count).await.iter().filter(|text| *text == "<ban>").count(), 2);
    assert_backlogs_add_nothing(&mut setup, stream).await;
}

#[tokio::test]
async fn a_ticker_a_pin_and_a_poll_that_outlive_thousands_of_messages_are_stored_once() {
    let mut setup = Setup::new("--poll-interval 5ms").await;
    let mut stream = setup.watch("").await;
    setup.video.post_all([Action::super_chat("$500.00", "big").tier(7), Action::pin(Action::text("rules"))]);
    let poll = Poll::new("Tea?", &["yes", "no"]);
    setup.video.post_all([poll.open(), poll.update(&[2, 1])]);
    assert_eq!(stream.texts(4).await, ["<superchat>", "<pin>", "<poll>", "<poll>"]);
    // Bare items, as there must be more of them than the server remembers.
    for batch in 0..3 {
        let item =
            |n| json!({"addChatItemAction": {"item": {"liveChatTextMessageRenderer": {"id": format!("{batch}-{n}")}}}});
        setup.video.fail(Endpoint::LiveChat, 1, Fault::Actions((0..3600).map(item).collect()));
        skip_chat(&mut stream, 3600).await;
    }
    setup.video.post_all(numbered(1..=80));
    skip_chat(&mut stream, 80).await;
    assert_backlogs_add_nothing(&mut setup, stream).await;
}

#[tokio::test]
async fn a_ticker_alone_counts_and_is_one_payment_with_its_item() {
    let setup = Setup::new("--poll-interval 5ms").await;
    let mut stream = setup.watch("").await;
    let [item, ticker] = Action::super_chat("$5.00", "paid").to_json().try_into().unwrap();
    // Without its copy of the item, a sponsor's ticker does not say which kind of membership event it stands for.
    let gift = Action::gift_purchase(5).without_ticker();
    let bare =
        json!({"addLiveChatTickerItemAction": {"item": {"liveChatTickerSponsorItemRenderer": {"id": gift.id()}}}});
    for action in [Action::raw(ticker), Action::raw(item), gift, Action::raw(bare), Action::text("next")] {
        setup.video.post(action);
        setup.video.wait_acknowledged().await;
    }
    assert_eq!(stream.texts(3).await, ["<superchat>", "<gift>", "next"]);
}
