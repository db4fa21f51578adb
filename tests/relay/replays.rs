//! A finished stream's replay is read once, from its start to its end.

use std::time::{Duration, SystemTime};

use fake_youtube::{ALWAYS, Endpoint, Fault, Purpose, Token};
use harness::wait_until;

use crate::support::*;

/// A replay of messages a second apart, in pages of ten.
async fn replay(count: u64, flags: &str) -> Setup {
    let setup = Setup::new(flags).await;
    let started = SystemTime::now() - Duration::from_secs(3600);
    setup.video.set(|video| {
        video.replay_page = 10;
        video.started = started;
    });
    let times = (1..).map(|second| fake_youtube::usec(started) + second * 1_000_000);
    setup.video.post_all(numbered(1..=count).zip(times).map(|(action, time)| action.at(time)));
    setup.video.finish();
    setup
}

fn fail_after_first_page(setup: &Setup, times: u64, fault: Fault) {
    setup.video.fail(Endpoint::Replay, 1, Fault::Delay(Duration::ZERO));
    setup.video.fail(Endpoint::Replay, times, fault);
}

#[tokio::test]
async fn a_replay_is_sent_from_its_start_unless_the_viewer_says_otherwise() {
    let setup = replay(120, "").await;
    let mut stream = setup.watch("").await;
    let init = stream.init().await;
    assert_eq!((init["chatType"].as_str(), init["cursor"].as_u64()), (Some("liveChatReplayRenderer"), Some(0)));
    let (messages, _) = until_end(&mut stream).await;
    assert!(messages.iter().map(|message| message.data["offsetMs"].as_u64().unwrap()).eq((1..=120).map(|n| n * 1000)));
    for (query, first) in [("", 1), ("backfill=2", 119), ("after=100", 101)] {
        assert_eq!(texts_until_end(&mut setup.watch(query).await).await, numbers(first..=120));
    }
}

#[tokio::test]
async fn a_replay_carries_on_after_a_restart_even_if_its_token_has_expired() {
    for expires in [false, true] {
        let mut setup = replay(45, "").await;
        fail_after_first_page(&setup, 1, Fault::Hang);
        let mut stream = setup.watch("").await;
        assert_eq!(stream.texts(10).await, numbers(1..=10));
        setup.video.wait_faults_used().await;
        setup.restart().await;
        if expires {
            setup.video.expire_tokens();
        }
        assert_eq!(texts_until_end(&mut setup.watch("").await).await, numbers(1..=45));
        let pages = setup.video.requests(Endpoint::Replay);
        let purposes = pages.iter().map(|page| Token::decode(page.token.as_deref().unwrap()).unwrap().purpose);
        assert_eq!(purposes.filter(|purpose| *purpose == Purpose::Bootstrap).count(), 1 + usize::from(expires));
    }
}

#[tokio::test]
async fn a_replay_rests_while_nobody_watches() {
    let setup = replay(100, "").await;
    fail_after_first_page(&setup, 1, Fault::Delay(Duration::from_secs(5)));
    let stream = setup.watch("").await;
    setup.video.wait_count(Endpoint::Replay, 2).await;
    drop(stream);
    let head = async || setup.relay.log().room(ID.parse().unwrap()).await.unwrap().head;
    setup.relay.wait_for_viewers(ID, 0).await;
    jump_seconds(5).await;
    wait_until("the second page", async || head().await == 20).await;
    assert_eq!(setup.video.count(Endpoint::Replay), 2);
    assert_eq!(texts_until_end(&mut setup.watch("").await).await, numbers(1..=100));
}

#[tokio::test]
async fn faults_and_empty_answers_do_not_cut_a_replay_short() {
    for (times, fault) in [(2, Fault::Status(503)), (1, Fault::Status(400)), (1, Fault::Hiccup), (5, Fault::Hiccup)] {
        let setup = replay(30, "--poll-interval 2ms").await;
        fail_after_first_page(&setup, times, fault.clone());
        assert_eq!(texts_until_end(&mut setup.watch("").await).await, numbers(1..=30), "{times} of {fault:?}");
    }
}

#[tokio::test]
async fn a_replay_that_stops_making_progress_ends_with_a_gap_that_passes_every_filter() {
    for is_circle in [true, false] {
        let setup = replay(30, "--poll-interval 2ms").await;
        if is_circle {
            setup.video.set(|video| video.replay_repeats_page = Some(0));
        } else {
            fail_after_first_page(&setup, ALWAYS, Fault::Hiccup);
        }
        let texts = texts_until_end(&mut setup.watch("").await).await;
        assert_eq!(texts, [numbers(1..=10), vec!["<gap>".into()]].concat());
        let (gaps, _) = until_end(&mut setup.watch("types=superchat").await).await;
        assert!(gaps.len() == 1 && gaps[0].data["gap"]["from"].is_string() && gaps[0].data["gap"]["to"].is_string());
    }
}
