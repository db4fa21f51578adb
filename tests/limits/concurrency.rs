//! What is open at once is bounded, and a permit always comes back.

use fake_youtube::{Endpoint, Generator};
use harness::{Api, Events, eventually, jump, small_socket, wait_until};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

async fn wait_for_permit(api: &Api, query: &str) -> Events {
    eventually("a permit to come back", async || api.try_stream(query).await.ok()).await
}

/// A request whose answer nobody reads.
async fn send_request(api: &Api, path: &str) -> TcpStream {
    let mut socket = small_socket(api.address()).await.unwrap();
    socket.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).await.unwrap();
    socket
}

async fn open_and_stall(api: &Api, path: &str) -> TcpStream {
    let mut socket = send_request(api, path).await;
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(str::from_utf8(&status), Ok("HTTP/1.1 200"));
    socket
}

#[tokio::test]
async fn a_client_has_32_streams_and_the_server_its_max_streams() {
    let (_youtube, _, relay) = serve(1, "--max-streams 34").await;
    let api = relay.api();
    let other = relay.api().from_host(2);
    let mut streams = Vec::new();
    for _ in 0..32 {
        streams.push(api.stream(ROOM).await);
    }
    assert_says(api.refused(ROOM).await.assert_error(429, "TOO_MANY_STREAMS"), "--max-client-streams");
    let _others = [other.stream(ROOM).await, other.stream(ROOM).await];
    for latecomer in [&other, &relay.admin()] {
        assert_says(latecomer.refused(ROOM).await.assert_error(503, "SERVER_BUSY"), "--max-streams");
    }
    api.get("/healthz").await.ok();
    streams.pop();
    wait_for_permit(&other, ROOM).await;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Closed,
    Reset,
    HalfClosed,
    GoneDuringLookup,
    FailedLookup,
    ChatOver,
    Stalled,
}

#[tokio::test]
async fn a_permit_comes_back_however_its_connection_ends() {
    use Ending::*;
    for ending in [Closed, Reset, HalfClosed, GoneDuringLookup, FailedLookup, ChatOver, Stalled] {
        let (_youtube, videos, relay) = serve(2, "--max-client-streams 1 --limit stream=off --stall-timeout 1h").await;
        let api = relay.api();
        let path = format!("/v1/stream?{}", room(1));
        let _keeps_the_room = relay.admin().stream(ROOM).await;
        let gate = videos[1].hold(Endpoint::Next);
        let mut socket = send_request(&api, &path).await;
        gate.wait_held(1).await;
        api.refused(ROOM).await.assert_error(429, "TOO_MANY_STREAMS");
        if ending == FailedLookup {
            videos[1].set_state(fake_youtube::State::Removed);
        }
        // Dropping the gate lets the lookup through.
        let gate = (ending == GoneDuringLookup).then_some(gate);
        if gate.is_none() {
            socket.read_u8().await.unwrap();
        }
        match ending {
            Closed | GoneDuringLookup => drop(socket),
            Reset => {
                socket.set_zero_linger().unwrap();
                drop(socket);
            }
            HalfClosed => socket.shutdown().await.unwrap(),
            ChatOver => videos[1].finish(),
            Stalled => {
                videos[1].post_all(Generator::new(1).take(2000));
                videos[1].wait_acknowledged().await;
                let give_up = async || {
                    jump(seconds(3600)).await;
                    api.try_stream(ROOM).await.ok()
                };
                eventually("the stalled reader to be dropped", give_up).await;
            }
            FailedLookup => {}
        }
        let _only_permit =
            eventually(&format!("the permit: {ending:?}"), async || api.try_stream(ROOM).await.ok()).await;
        assert_eq!(videos[1].count(Endpoint::WatchPage), 0, "{ending:?}: the permit waited for the lookup to time out");
        api.refused(ROOM).await.assert_error(429, "TOO_MANY_STREAMS");
    }
}

#[tokio::test]
async fn at_max_rooms_only_a_poller_in_its_grace_gives_way() {
    let (_youtube, videos, relay) = serve(3, "--max-rooms 2 --room-quota 3 --limit stream=off").await;
    let api = relay.api();
    let mut watched = api.stream(ROOM).await;
    let leaving = open_and_stall(&api, &format!("/v1/stream?{}", room(1))).await;
    assert_says(api.refused(&room(2)).await.assert_error(503, "SERVER_BUSY"), "--max-rooms");
    assert_eq!(videos[2].count(Endpoint::LiveChat), 0);
    api.stream(ROOM).await;

    drop(leaving);
    let _third = wait_for_permit(&api, &room(2)).await;
    videos[0].say("still here");
    assert_eq!(watched.texts(1).await, ["still here"]);
    api.refused(&room(1)).await.assert_error(503, "SERVER_BUSY");
}

#[tokio::test]
async fn the_streams_of_the_admin_and_of_keys_do_not_count_against_their_address() {
    let (_youtube, _, relay) = serve(1, "--max-client-streams 1").await;
    let key = relay.admin().new_key(serde_json::json!({ "name": "a" })).await;
    let _theirs = [relay.admin().stream(ROOM).await, relay.api().bearer(&key).stream(ROOM).await];
    relay.api().stream(ROOM).await;
}

#[tokio::test]
async fn a_client_runs_two_heavy_requests_until_their_bodies_are_sent() {
    let (_youtube, videos, relay) = serve(1, "--limit heavy=off").await;
    let api = relay.api();
    let mut stream = relay.api().stream(ROOM).await;
    // Far more than the buffers between the two ends hold.
    videos[0].post_all((0..1500).map(|_| fake_youtube::Action::text(&"long ".repeat(400))));
    stream.messages(1500).await;
    let [export, activity] = ["export", "activity"].map(|route| format!("/v1/rooms/{}/{route}", id(0)));
    let _stalled = open_and_stall(&api, &export).await;
    let abandoned = open_and_stall(&api, &export).await;
    api.get(&activity).await.assert_error(429, "RATE_LIMITED");
    api.get(&format!("/v1/messages?{ROOM}")).await.ok();
    api.from_host(2).get(&activity).await.ok();
    relay.admin().get(&activity).await.ok();

    drop(abandoned);
    wait_until("the permit to come back", async || api.get(&activity).await.status == 200).await;
    for _ in 0..3 {
        assert_eq!(api.get("/v1/rooms/unknown0000/export").await.status, 404);
    }
}

#[tokio::test]
async fn at_max_rooms_a_followed_live_room_displaces_an_unfollowed_one_and_a_replay_needs_no_place() {
    let (youtube, videos, relay) = serve(2, "--max-rooms 1").await;
    let replay = youtube.add(&id(2), fake_youtube::State::Replay);
    replay.say("long ago");
    let mut displaced = relay.api().stream(ROOM).await;
    relay.admin().follow(&id(2)).await;
    replay.wait_replay_read(1).await;
    videos[0].wait_polls(5).await;

    relay.admin().follow(&id(1)).await;
    assert_eq!(displaced.expect("error").await.text("code"), "SERVER_BUSY");
    videos[1].wait_polls(5).await;
    relay.api().refused(ROOM).await.assert_error(503, "SERVER_BUSY");
}
