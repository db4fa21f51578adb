//! How many events wait.

use chatspool::store::{Change, Edit};
use serde_json::json;

use super::setup::{Setup, chat, paid, status};
use crate::world::{now, until, video_id};

/// As the list shows it: the count, and whether that is all.
async fn behind(setup: &Setup) -> (usize, bool) {
    until(now() + 1.0).await;
    let info = setup.info().await;
    (info.behind, json!(info)["behindIsExact"] == true)
}

#[tokio::test(start_paused = true)]
async fn payments_among_a_day_of_chat_are_counted_and_so_is_what_comes_or_goes_later() {
    let setup = Setup::with_output(json!({ "url": "http://127.0.0.1/hook" }), |_| status(410)).await;
    setup.edit(1, Edit::WentLive);
    for number in 0..86_400 {
        setup.store(number % 2, [if number % 100 == 0 { paid(number) } else { chat(number) }]);
    }
    assert_eq!(behind(&setup).await, (1 + 864, true));
    setup.store(1, [paid("later")]);
    assert_eq!(behind(&setup).await, (2 + 864, true));
    // One gap takes the place of half the payments.
    setup.change(Change::removing(video_id(0), 21_600));
    assert_eq!(behind(&setup).await, (3 + 432, true));
}

#[tokio::test(start_paused = true)]
async fn a_count_that_takes_several_requests_says_so_until_it_is_whole() {
    const MESSAGES: usize = 400_000;
    let settings = json!({ "url": "http://127.0.0.1/hook", "events": ["chat"] });
    let setup = Setup::with_output(settings, |_| status(410)).await;
    // The outputs share the work that one request may do.
    for name in ["b", "c", "d", "e"] {
        setup.put(name, json!({ "url": "http://127.0.0.1/other", "events": ["live"] })).await;
    }
    for change in 0..MESSAGES / 100 {
        setup.store(change % 2, (0..100).map(|number| chat(change * 100 + number)));
    }
    let mut counts = vec![behind(&setup).await];
    while let Some(&(count, false)) = counts.last() {
        counts.push(behind(&setup).await);
        assert!(counts[counts.len() - 1].0 > count, "{counts:?}");
    }
    assert!(counts.len() > 1);
    assert_eq!(counts.last(), Some(&(MESSAGES, true)));
}
