//! Live chat and replays.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use fake_youtube::demo::{self, Demo};
use fake_youtube::{Action, Ending, Endpoint, FakeYoutube, Fault, Generator, Poll, Rewrite, State, replay_id, usec};
use harness::jump;
use serde_json::json;

use crate::client::*;

/// The token that follows the backlog.
async fn polling_token(youtube: &FakeYoutube) -> String {
    tokens(&ask(youtube, LIVE, &bootstrap(youtube, ID).await[0]).await.chat()).remove(0)
}

#[tokio::test]
async fn spam_shows_only_after_a_switch_to_all_chat() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    video.post_all([Action::text("ham"), Action::text("spam").spam()]);
    let first = bootstrap(&youtube, ID).await;
    let top = ask(&youtube, LIVE, &first[0]).await.chat();
    assert_eq!(texts(&top), ["ham"]);
    assert_eq!(ask(&youtube, LIVE, &first[2]).await.status, 400, "a stub");
    assert_eq!(ask(&youtube, REPLAY, &first[0]).await.status, 400, "the wrong endpoint");
    assert_eq!(texts(&ask(&youtube, LIVE, &rewritten(&first[0])).await.chat()), ["ham", "spam"]);

    video.set(|video| video.rewrite = Rewrite::Ignored);
    assert_eq!(texts(&ask(&youtube, LIVE, &rewritten(&first[0])).await.chat()), ["ham"]);
    video.set(|video| video.rewrite = Rewrite::Refused);
    assert_eq!(ask(&youtube, LIVE, &rewritten(&first[0])).await.status, 400);
    assert_eq!(texts(&ask(&youtube, LIVE, &tokens(&top)[2]).await.chat()), ["ham", "spam"]);
}

#[tokio::test]
async fn an_old_token_delivers_again_until_it_expires() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    let token = polling_token(&youtube).await;
    assert_eq!(ask(&youtube, LIVE, &token).await.chat().get("actions"), None);
    video.post_all(["a", "b", "c"].map(Action::text));

    video.fail(Endpoint::LiveChat, 1, Fault::Actions(Action::text("scripted").to_json()));
    let scripted = ask(&youtube, LIVE, &token).await.chat();
    assert_eq!(texts(&scripted), ["scripted"]);
    let caught_up = ask(&youtube, LIVE, &tokens(&scripted)[0]).await.chat();
    assert_eq!(texts(&caught_up), ["a", "b", "c"]);
    video.wait_fetched().await;
    let (_, quiet) =
        tokio::join!(video.wait_acknowledged(), async { ask(&youtube, LIVE, &tokens(&caught_up)[0]).await });
    assert_eq!(quiet.chat().get("actions"), None);

    video.set(|video| video.reach = 2);
    assert_eq!(texts(&ask(&youtube, LIVE, &token).await.chat()), ["b", "c"]);
    video.expire_tokens();
    assert_eq!(ask(&youtube, LIVE, &token).await.status, 400);
    assert_eq!(ask(&youtube, LIVE, &bootstrap(&youtube, ID).await[0]).await.status, 200);
}

#[tokio::test]
async fn a_poll_reaches_back_only_so_long() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    video.set(|video| video.reach_time = Duration::from_secs(60));
    let token = polling_token(&youtube).await;
    video.say("old");
    jump(Duration::from_secs(61)).await;
    video.say("new");
    assert_eq!(texts(&ask(&youtube, LIVE, &token).await.chat()), ["new"]);
}

#[tokio::test]
async fn a_deaf_token_and_its_descendants_deliver_nothing_until_a_reload() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    let first = bootstrap(&youtube, ID).await.remove(0);
    let mut deaf = tokens(&ask(&youtube, LIVE, &first).await.chat()).remove(0);
    video.deafen_tokens();
    let working = tokens(&ask(&youtube, LIVE, &first).await.chat()).remove(0);
    video.say("hello");
    for _ in 0..3 {
        let quiet = ask(&youtube, LIVE, &deaf).await.chat();
        assert_eq!(quiet.get("actions"), None);
        deaf = tokens(&quiet).remove(0);
    }
    assert_eq!(texts(&ask(&youtube, LIVE, &working).await.chat()), ["hello"]);
}

#[tokio::test]
async fn a_reload_repeats_the_backlog_and_what_is_still_up() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    video.set(|video| video.backlog = 1);
    let poll = Poll::new("Which?", &["this", "that"]);
    let ids = video.post_all([Action::super_chat("$5.00", ""), Action::pin(Action::text("pinned")), poll.open()]);
    video.say("last");
    let token = bootstrap(&youtube, ID).await.remove(0);
    let first = ask(&youtube, LIVE, &token).await.chat();
    assert_eq!(texts(&first), ["last", "pinned"]);
    assert_eq!(find(&first, "liveChatTickerPaidMessageItemRenderer")[0]["id"], ids[0]);
    assert_eq!(strings(&first, "liveChatPollId"), [poll.id()]);

    video.post_all([Action::unpin(&ids[1]), poll.close(&[1, 2]), Action::text("later")]);
    jump(Duration::from_secs(121)).await;
    let second = ask(&youtube, LIVE, &token).await.chat();
    assert_eq!(second["actions"].as_array().unwrap().len(), 2, "one line and the welcome");
    let welcome = |chat| find(chat, "liveChatViewerEngagementMessageRenderer")[0]["id"].clone();
    assert_ne!(welcome(&first), welcome(&second));
}

#[tokio::test]
async fn a_finished_chat_delivers_its_last_words_and_then_ends() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(ID);
    let token = polling_token(&youtube).await;
    video.say("bye");
    video.finish();
    let last = ask(&youtube, LIVE, &token).await.chat();
    assert_eq!(texts(&last), ["bye"]);
    for (ending, sign) in [
        (Ending::Empty, r#""loggedOut":true}}}"#),
        (Ending::Disabled, "Chat is disabled"),
        (Ending::Unavailable, "currently unavailable"),
        (Ending::NoContinuations, r#""liveChatContinuation":{}"#),
        (Ending::BadRequest, "INVALID_ARGUMENT"),
        (Ending::Never, "invalidationContinuationData"),
    ] {
        video.set(|video| video.ending = ending);
        assert!(ask(&youtube, LIVE, &tokens(&last)[0]).await.text().contains(sign), "{ending:?}");
    }
    assert!(
        get(&youtube, &format!("/live_chat?is_popout=1&v={ID}"), BROWSER).await.text().contains("Chat is disabled")
    );
}

#[tokio::test]
async fn replay_pages_hold_everything_once_and_seeks_overlap() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(ID, State::Replay);
    let started = SystemTime::now();
    video.set(|video| video.started = started);
    video.post_all((0..130).map(|n| Action::text(&n.to_string()).at(usec(started) + n * 1_000_000 - 2_000_000)));
    let first = ask(&youtube, REPLAY, &bootstrap(&youtube, ID).await[0]).await.chat();
    assert_eq!(find(&first, "timestampText")[0]["simpleText"], "-0:02");
    assert_eq!(strings(&first, "videoOffsetTimeMsec")[..5], ["0", "0", "0", "0", "1000"]);

    let mut page = first.clone();
    let mut seen = Vec::new();
    while page.get("actions").is_some() {
        seen.extend(texts(&page));
        page = ask(&youtube, REPLAY, &tokens(&page)[0]).await.chat();
    }
    assert_eq!(seen, video.texts());
    assert_eq!((tokens(&page).len(), find(&page, "playerSeekContinuationData").len()), (1, 1));
    video.wait_replay_read(1).await;

    let seek = json!({"continuation": tokens(&page)[0], "currentPlayerState": {"playerOffsetMs": "70000"}});
    assert_eq!(texts(&post(&youtube, REPLAY, seek).await.chat())[0], "22");
}

#[tokio::test]
async fn a_replay_can_need_its_page_start_with_a_seek_change_ids_and_repeat_a_page() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(ID, State::Replay);
    let id = video.say("only");
    video.set(|video| {
        video.replay_needs_page = true;
        video.replay_starts_with_seek = true;
        video.replay_changes_ids = true;
        video.replay_repeats_page = Some(0);
    });
    let token = bootstrap(&youtube, ID).await.remove(0);
    assert_eq!(ask(&youtube, REPLAY, &token).await.status, 400);
    let opening = page_data(&get(&youtube, &format!("/live_chat_replay?continuation={token}"), BROWSER).await.text());
    assert!(find(&opening[0], "actions").is_empty());
    let mut token = tokens(&opening[0]).remove(0);
    for _ in 0..3 {
        let page = ask(&youtube, REPLAY, &token).await.chat();
        assert_eq!(find(&page, "liveChatTextMessageRenderer")[0]["id"], replay_id(&id));
        token = tokens(&page).remove(0);
    }
}

#[tokio::test]
async fn the_generator_repeats_for_a_seed_and_old_chat_can_be_trimmed() {
    let youtube = FakeYoutube::start().await;
    let whole = youtube.live(ID);
    let trimmed = youtube.live("bbbbbbbbbbb");
    trimmed.set(|video| video.keep = 100);
    whole.post_all(Generator::new(7).take(2000));
    trimmed.post_all(Generator::new(7).take(2000));
    let words =
        |video: &fake_youtube::Video| Vec::from_iter(video.said().into_iter().map(|said| (said.author, said.text)));
    assert_eq!(words(&trimmed), words(&whole)[1900..]);
    assert!(words(&whole).iter().map(|(author, _)| author).collect::<HashSet<_>>().len() > 1000);
}

#[tokio::test(start_paused = true)]
async fn the_demo_keeps_talking_at_its_rate() {
    let youtube = FakeYoutube::start().await;
    let demo = Demo::new(&youtube, 2.0, 1);
    let live = demo.live.clone();
    assert_eq!((live.id(), demo.replay.id()), (demo::LIVE_VIDEO, demo::REPLAY_VIDEO));
    tokio::time::timeout(Duration::from_secs(180), demo.run()).await.unwrap_err();
    let said = live.said().len();
    assert!((3 * 120..3 * 180).contains(&said), "{said}");
}
