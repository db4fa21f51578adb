//! New rooms per day: reserved before the lookup, refunded if it fails, and kept in the store.

use std::time::SystemTime;

use fake_youtube::{ALWAYS, Endpoint, Fault, State};
use futures_util::future::join_all;
use harness::wait_until;

use crate::support::*;

const ONE_SLOT: &str = "--room-quota 1 --max-client-streams 200 --max-rooms 200 --limit start=off,stream=off";

#[tokio::test]
async fn a_hundred_requests_for_the_last_slot_start_one_room() {
    let (youtube, _, relay) = serve(100, ONE_SLOT).await;
    let api = relay.api();
    let outcomes = join_all((0..100).map(async |number| api.try_stream(&room(number)).await)).await;
    let refusals = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    assert_eq!(refusals.inspect(|refusal| _ = refusal.assert_error(429, "QUOTA_EXCEEDED")).count(), 99);
    assert_eq!(youtube.count(Endpoint::Next), 1);
}

#[tokio::test]
async fn a_lookup_that_fails_in_any_way_gives_the_slot_back() {
    let (_youtube, videos, relay) = serve(6, ONE_SLOT).await;
    videos[1].set_state(State::Removed);
    videos[2].set_state(State::Upload);
    videos[3].fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    videos[4].fail(Endpoint::LiveChat, ALWAYS, Fault::Status(400));
    let api = relay.api();
    for (video, status) in [(1, 404), (2, 404), (3, 502), (4, 502)] {
        assert_eq!(api.refused(&room(video)).await.status, status, "{video}");
    }
    api.stream(ROOM).await;
    api.refused(&room(5)).await.assert_error(429, "QUOTA_EXCEEDED");
}

#[tokio::test]
async fn a_double_click_and_a_second_client_spend_one_slot_between_them() {
    let (youtube, _, relay) = serve(4, "--room-quota 2").await;
    let first = relay.api().from_host(2);
    let second = relay.api().from_host(3);
    let gate = youtube.hold(Endpoint::Next);
    let join_the_lookup = async {
        gate.wait_held(1).await;
        let all_are_waiting = async {
            let limits = &relay.server().services().limits;
            wait_until("all three requests", async || limits.open_streams() == 3).await;
            gate.open();
        };
        tokio::join!(second.stream(ROOM), all_are_waiting)
    };
    tokio::join!(first.stream(ROOM), first.stream(ROOM), join_the_lookup);
    assert_eq!(youtube.count(Endpoint::Next), 1);

    first.stream(&room(1)).await;
    first.refused(&room(2)).await.assert_error(429, "QUOTA_EXCEEDED");
    second.stream(&room(2)).await;
    second.stream(&room(3)).await;
}

#[tokio::test]
async fn hanging_up_during_the_lookup_wins_no_free_room() {
    let (youtube, videos, relay) = serve(2, ONE_SLOT).await;
    let api = relay.api();
    let gate = youtube.hold(Endpoint::Next);
    tokio::select! { _ = api.stream(ROOM) => unreachable!(), () = gate.wait_held(1) => gate.open() }
    videos[0].wait_count(Endpoint::LiveChat, 2).await;
    api.refused(&room(1)).await.assert_error(429, "QUOTA_EXCEEDED");
}

#[tokio::test]
async fn the_quota_survives_a_restart_and_lasts_until_midnight_utc() {
    let (_youtube, _, mut relay) = serve(3, "--room-quota 2").await;
    relay.api().stream(ROOM).await;
    relay.api().refused(&room(7)).await.assert_error(404, "VIDEO_NOT_FOUND");
    relay.restart("--room-quota 2").await;
    relay.api().stream(&room(1)).await;
    relay.restart("--room-quota 2").await;

    let to_midnight = || 86_400 - SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() % 86_400;
    let at_most = to_midnight();
    let refused = relay.api().refused(&room(2)).await;
    assert_says(refused.assert_error(429, "QUOTA_EXCEEDED"), "--room-quota");
    assert!((to_midnight()..=at_most).contains(&header_number(&refused, "retry-after")));
    relay.api().stream(ROOM).await;
    relay.api().from_host(2).stream(&room(2)).await;
}

#[tokio::test]
async fn a_refused_request_writes_nothing() {
    let flags = "--room-quota 1 --limit start=2/1h,stream=6/1h,auth=1/1h --max-client-streams 1";
    let (_youtube, _, relay) = serve(2, flags).await;
    let spent = relay.api().from_host(2);
    let api = relay.api();
    let _only_stream = api.from_host(3).stream(ROOM).await;
    spent.stream(&room(1)).await;
    let files = || {
        let files = std::fs::read_dir(relay.folder()).unwrap().map(|file| file.unwrap().path());
        files
            .map(|path| (path.metadata().unwrap().modified().unwrap(), std::fs::read(path).unwrap()))
            .collect::<Vec<_>>()
    };
    let before = files();

    let mut codes = std::collections::BTreeSet::new();
    let foreign = api.header("origin", "https://example.com");
    for client in [&api, &spent, &api.from_host(3), &api.bearer("wrong"), &foreign] {
        for video in 10..18 {
            codes.insert(client.refused(&room(video)).await.json()["code"].as_str().unwrap().to_owned());
        }
    }
    let expected =
        ["ORIGIN_NOT_ALLOWED", "QUOTA_EXCEEDED", "RATE_LIMITED", "TOO_MANY_STREAMS", "UNAUTHORIZED", "VIDEO_NOT_FOUND"];
    assert_eq!(Vec::from_iter(codes), expected);
    // A write that was waiting to be batched would be made now, as the writer takes its commands in order.
    relay.log().hurry();
    relay.server().services().store.verify().await.unwrap();
    assert!(files() == before, "the data folder changed");
}
