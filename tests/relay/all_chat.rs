//! The server reads all chat, though YouTube starts everyone on Top chat.

use fake_youtube::{ALWAYS, Action, Endpoint, Fault, Rewrite};

use crate::support::*;

/// The first message, and every second one after it, is hidden from Top chat.
fn half_spam(numbers: std::ops::RangeInclusive<u64>) -> impl Iterator<Item = Action> {
    numbered(numbers).enumerate().map(|(index, action)| if index % 2 == 0 { action.spam() } else { action })
}

const REWRITES: [Rewrite; 3] = [Rewrite::Honoured, Rewrite::Refused, Rewrite::Ignored];

#[tokio::test]
async fn a_live_chat_keeps_its_spam_from_the_backlog_on_and_across_reloads() {
    for (rewrite, by_popout) in REWRITES.into_iter().flat_map(|rewrite| [(rewrite, false), (rewrite, true)]) {
        let setup = Setup::new("--poll-interval 5ms").await;
        setup.video.set(|video| video.rewrite = rewrite);
        setup.video.fail(Endpoint::Next, by_popout.into(), Fault::Blocked);
        setup.video.fail(Endpoint::WatchPage, by_popout.into(), Fault::Blocked);
        setup.video.post_all(half_spam(1..=5));
        let mut stream = setup.watch("").await;
        setup.video.post_all(half_spam(6..=10));
        assert_eq!(stream.texts(10).await, numbers(1..=10), "{rewrite:?}");
        setup.video.expire_tokens();
        setup.video.post_all(half_spam(11..=15));
        assert_eq!(stream.texts(5).await, numbers(11..=15), "{rewrite:?}");
        setup.video.post_all(half_spam(16..=20));
        assert_eq!(stream.texts(5).await, numbers(16..=20), "{rewrite:?}");
    }
}

#[tokio::test]
async fn a_replay_keeps_its_spam_however_it_is_entered() {
    for rewrite in REWRITES {
        for (seek, page) in [(false, false), (true, false), (false, true)] {
            let setup = Setup::new("--poll-interval 5ms").await;
            setup.video.set(|video| {
                video.rewrite = rewrite;
                video.replay_page = 7;
                video.replay_starts_with_seek = seek;
                video.replay_needs_page = page;
            });
            setup.video.post_all(half_spam(1..=20));
            setup.video.finish();
            let texts = texts_until_end(&mut setup.watch("").await).await;
            assert_eq!(texts, numbers(1..=20), "{rewrite:?}, seek first: {seek}, by page: {page}");
        }
    }
}

#[tokio::test]
async fn a_hiccup_at_the_switch_does_not_leave_a_room_on_top_chat() {
    let setup = Setup::new("").await;
    setup.video.set(|video| video.rewrite = Rewrite::Ignored);
    setup.video.fail(Endpoint::LiveChat, 1, Fault::Actions(vec![]));
    setup.video.fail(Endpoint::LiveChat, 1, Fault::Hiccup);
    let mut stream = setup.watch("").await;
    setup.video.post_all(half_spam(1..=2));
    assert_eq!(stream.texts(1).await, ["1"]);
}

#[tokio::test]
async fn a_replay_whose_reload_tokens_are_all_refused_switches_by_its_page() {
    let setup = Setup::new("").await;
    setup.video.post_all(half_spam(1..=4));
    setup.video.finish();
    setup.video.fail(Endpoint::Replay, ALWAYS, Fault::Status(400));
    assert_eq!(setup.watch("").await.texts(1).await, ["1"]);
}
