//! All requests to YouTube share one budget.

use std::{ops::Range, time::Duration};

use fake_youtube::{Action, Endpoint, FakeYoutube, Fault, Rate, State, Video};
use futures_util::future::join_all;
use harness::{Events, Relay};
use tokio::time::{Instant, sleep};

use crate::support::*;

/// The harness would otherwise speed these two up.
const DEFAULTS: &str = "--poll-interval 1s --upstream-rate 10/1s";

/// All at once, each from its own address.
async fn open_rooms(relay: &Relay, numbers: Range<usize>) -> Vec<Events> {
    let open = async |number: usize| relay.api().from_host(number as u8 + 2).stream(&room(number)).await;
    // The disk works in real time. Left behind, it would hold back the polls that lookups must compete with.
    let wait_for_the_disk = async {
        loop {
            tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_millis(2))).await.unwrap();
            sleep(Duration::from_millis(50)).await;
        }
    };
    fast_forward(async {
        tokio::select! { streams = join_all(numbers.map(open)) => streams, never = wait_for_the_disk => never }
    })
    .await
}

/// Every chat gets a message each `every` seconds. Gives the requests per second that YouTube saw meanwhile.
async fn chat(youtube: &FakeYoutube, videos: &[Video], every: u64, total: u64) -> f64 {
    let before = youtube.count(Endpoint::Any);
    for _ in 0..total / every {
        videos.iter().for_each(|video| drop(video.say("hi")));
        fast_forward(sleep(seconds(every))).await;
    }
    (youtube.count(Endpoint::Any) - before) as f64 / total as f64
}

#[tokio::test]
async fn fifty_rooms_draw_no_429_and_settle_below_a_halved_rate_losing_nothing() {
    let (youtube, videos, relay) = serve(50, DEFAULTS).await;
    // Shorter backlogs than YouTube's, for chats that are slower too, keep this quick.
    videos.iter().for_each(|video| video.set(|video| video.backlog = 4));
    youtube.set(|site| {
        site.rate = Some(Rate::per_second(10.0));
        site.latency = Duration::from_millis(100);
    });
    let mut streams = open_rooms(&relay, 0..50).await;
    let full_pace = chat(&youtube, &videos, 10, 30).await;
    assert!((9.0..=10.1).contains(&full_pace), "{full_pace}");
    assert_eq!(youtube.rate_limited(), 0);

    youtube.set(|site| site.rate = Some(Rate::per_second(5.0)));
    chat(&youtube, &videos, 30, 120).await;
    let settling = youtube.rate_limited();
    let settled_pace = chat(&youtube, &videos, 30, 360).await;
    let later = youtube.rate_limited() - settling;
    assert!((1..=4).contains(&settling) && later <= 1, "{settling} 429s, then {later}");
    assert!((2.5..5.0).contains(&settled_pace), "{settled_pace}");

    videos.iter().for_each(|video| drop(video.say("last")));
    fast_forward(sleep(seconds(45))).await;
    for (stream, video) in streams.iter_mut().zip(&videos) {
        assert_eq!(stream.texts(video.texts().len()).await, video.texts());
    }
}

#[tokio::test]
async fn a_crowd_of_new_rooms_opens_beside_running_ones() {
    let (youtube, videos, relay) = serve(50, DEFAULTS).await;
    youtube.set(|site| site.latency = Duration::from_millis(100));
    let _running = open_rooms(&relay, 0..25).await;
    chat(&youtube, &videos[..25], 1, 5).await;
    open_rooms(&relay, 25..50).await;
    assert_eq!(youtube.count(Endpoint::Next), 50);
}

#[tokio::test]
async fn requests_are_evenly_paced_and_a_replay_keeps_a_fifth() {
    let (youtube, videos, relay) = serve(5, "--upstream-rate 10/1s").await;
    let replay = youtube.add(&id(5), State::Replay);
    replay.set(|video| video.replay_page = 1);
    replay.post_all((0..500).map(|_| Action::text("hi")));
    let _streams = open_rooms(&relay, 0..6).await;
    let pages = replay.count(Endpoint::Replay);
    let started = Instant::now();
    chat(&youtube, &videos, 1, 10).await;
    assert!((18..=22).contains(&(replay.count(Endpoint::Replay) - pages)));
    let arrivals: Vec<Instant> =
        youtube.requests(Endpoint::Any).iter().map(|request| request.at).filter(|at| *at > started).collect();
    assert!(arrivals.len() >= 95 && arrivals.windows(4).all(|four| four[3] - four[0] >= Duration::from_millis(200)));
}

#[tokio::test]
async fn a_slow_youtube_never_has_more_than_16_requests_in_flight() {
    let (youtube, _, relay) = serve(30, "").await;
    youtube.set(|site| site.latency = seconds(1));
    open_rooms(&relay, 0..30).await;
    assert_eq!(youtube.most_in_flight(), 16);
}

#[tokio::test]
async fn retry_after_in_seconds_or_as_a_date_pauses_every_room() {
    for fault in [Fault::RetryAfter(40), Fault::RetryAfterDate(40)] {
        let (youtube, videos, relay) = serve(4, DEFAULTS).await;
        let mut streams = open_rooms(&relay, 0..3).await;
        videos[0].fail(Endpoint::LiveChat, 1, fault.clone());
        chat(&youtube, &videos[..3], 5, 5).await;

        let refused = relay.api().refused(&room(3)).await;
        refused.assert_error(503, "UPSTREAM_RATE_LIMITED");
        assert!((25..=41).contains(&header_number(&refused, "retry-after")), "{}", refused.text());
        assert_eq!(relay.api().get("/healthz").await.ok()["status"], "degraded");
        chat(&youtube, &videos[..3], 5, 50).await;

        let requests = youtube.requests(Endpoint::Any);
        let limited = requests.iter().position(|request| request.status == Some(429)).unwrap();
        let pause = requests[limited + 1].at - requests[limited].at;
        // A date has whole seconds.
        assert!((seconds(39)..seconds(43)).contains(&pause), "{fault:?}: {pause:?}");
        for stream in &mut streams {
            assert_eq!(stream.texts(11).await, ["hi"; 11]);
        }
    }
}

#[tokio::test]
async fn on_a_short_budget_a_followed_room_is_polled_no_sooner_than_the_others_and_none_is_late() {
    let (youtube, videos, relay) = serve(13, "--poll-interval 1s --upstream-rate 3/1s").await;
    let _streams = open_rooms(&relay, 0..13).await;
    fast_forward(relay.admin().follow(&id(0))).await;
    chat(&youtube, &videos, 1, 10).await;
    let polls = || videos.iter().map(|video| video.count(Endpoint::LiveChat)).collect::<Vec<_>>();
    let before = polls();
    chat(&youtube, &videos, 1, 30).await;
    let polls: Vec<u64> = polls().iter().zip(before).map(|(after, before)| after - before).collect();
    assert!(polls.iter().all(|polls| (6..=8).contains(polls)), "{polls:?}");
}

#[tokio::test]
async fn a_busy_chat_that_the_budget_holds_up_misses_nothing_without_a_gap() {
    // The pace that each of 50 rooms has by default.
    let (_youtube, videos, relay) = serve(1, "--poll-interval 1s --upstream-rate 1/5s").await;
    videos[0].set(|video| video.reach = 150);
    videos[0].say("first");
    let mut stream = open_rooms(&relay, 0..1).await.remove(0);
    videos[0].post_all((0..200).map(|nth| Action::text(&nth.to_string())));
    fast_forward(sleep(seconds(15))).await;
    let texts = stream.texts(2).await;
    assert!(texts[1] == "0" || texts[1] == "<gap>", "{texts:?}");
}
