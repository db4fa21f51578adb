//! What takes too long to wait for with a real broker.

use std::time::Duration;

use bytes::BytesMut;
use fake_youtube::{ALWAYS, Endpoint, FakeYoutube, Fault, State};
use harness::{Relay, in_time, jump};
use rumqttc::Packet;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{Instant, timeout},
};

use crate::{receiver::Receiver, support::*};

async fn broker(listener: TcpListener, live: watch::Sender<Vec<String>>) {
    while let Ok((socket, _)) = listener.accept().await {
        tokio::spawn(serve(socket, live.clone()));
    }
}

/// Acknowledges everything, and keeps each payload of a channel's topic `live`.
async fn serve(mut socket: TcpStream, live: watch::Sender<Vec<String>>) {
    socket.set_nodelay(true).unwrap();
    let mut bytes = BytesMut::new();
    while socket.read_buf(&mut bytes).await.is_ok_and(|read| read > 0) {
        while let Ok(packet) = Packet::read(&mut bytes, 1 << 20) {
            let answer = match packet {
                Packet::Connect(_) => vec![0x20, 2, 0, 0],
                Packet::PingReq => vec![0xd0, 0],
                Packet::Publish(publish) => {
                    if publish.retain && publish.topic.ends_with("/live") {
                        live.send_modify(|live| live.push(String::from_utf8_lossy(&publish.payload).into()));
                    }
                    [[0x40, 2], publish.pkid.to_be_bytes()].concat()
                }
                _ => Vec::new(),
            };
            let _ = socket.write_all(&answer).await;
        }
    }
}

/// A server with an output to a broker, and what that broker is told of whether channels are live.
async fn start(youtube: &FakeYoutube) -> (Relay, String, watch::Receiver<Vec<String>>) {
    let relay = Relay::start(youtube, "").await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    put(&relay.admin(), "home", json!({ "url": url })).await;
    let (keep, live) = watch::channel(Vec::new());
    tokio::spawn(broker(listener, keep));
    (relay, url, live)
}

fn is(state: &'static str) -> impl Fn(&Vec<String>) -> bool {
    move |live| live.last().is_some_and(|last| last == state)
}

/// Lets time pass until the topic says this, and gives how much has.
async fn time_until(live: &mut watch::Receiver<Vec<String>>, state: &'static str) -> Duration {
    let start = Instant::now();
    // Between jumps, the sockets and the disk get a moment of real time.
    while timeout(Duration::from_millis(20), live.wait_for(is(state))).await.is_err() {
        assert!(start.elapsed() < Duration::from_secs(3600), "it never says {state:?}");
        jump(Duration::from_secs(4)).await;
    }
    start.elapsed()
}

#[tokio::test]
async fn a_stream_that_nobody_records_any_more_turns_off_after_two_minutes() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let (relay, _, mut live) = start(&youtube).await;
    let follow = format!("/v1/follows/{VIDEO}");
    relay.admin().send("PUT", &follow, "").await.ok();
    in_time("ON", live.wait_for(is("ON"))).await.unwrap();
    relay.admin().send("DELETE", &follow, "").await.ok();
    let time = time_until(&mut live, "OFF").await;
    assert!(time >= Duration::from_secs(120), "OFF after {time:?}");
}

#[tokio::test]
async fn a_channel_is_a_device_for_as_long_as_it_is_followed() {
    let youtube = FakeYoutube::start().await;
    youtube.channel("@ann");
    let (relay, _, mut live) = start(&youtube).await;
    for _ in 0..2 {
        relay.admin().send("PUT", "/v1/follows/@ann", "").await.ok();
        time_until(&mut live, "OFF").await;
        relay.admin().send("DELETE", "/v1/follows/@ann", "").await.ok();
        let time = time_until(&mut live, "").await;
        assert!(time >= Duration::from_secs(120), "cleared after {time:?}");
    }
}

#[tokio::test]
async fn a_channel_that_only_another_output_named_goes_with_that_output() {
    let youtube = FakeYoutube::start().await;
    youtube.channel("@ann");
    let (relay, _, mut live) = start(&youtube).await;
    let receiver = Receiver::start().await;
    put(&relay.admin(), "hook", json!({ "url": receiver.url(), "targets": ["@ann"] })).await;
    time_until(&mut live, "OFF").await;
    relay.admin().send("DELETE", "/v1/outputs/hook", "").await.ok();
    time_until(&mut live, "").await;
}

#[tokio::test]
async fn a_channel_that_is_no_longer_a_target_is_cleared_and_not_shown_again() {
    let youtube = FakeYoutube::start().await;
    youtube.channel("@ann").live(VIDEO);
    youtube.channel("@bob");
    let (relay, url, mut live) = start(&youtube).await;
    put(&relay.admin(), "home", json!({ "url": url, "targets": ["@ann"] })).await;
    time_until(&mut live, "ON").await;
    let before = live.borrow().len();
    put(&relay.admin(), "home", json!({ "url": url, "targets": ["@bob"] })).await;
    time_until(&mut live, "OFF").await;
    let since = live.borrow()[before..].to_vec();
    assert!(since[0].is_empty() && !since.contains(&"ON".into()), "{since:?}");
}

#[tokio::test]
async fn a_followed_stream_whose_chat_cannot_be_read_is_on_until_it_ends() {
    for (state, target) in [(State::MembersOnly, "@ann"), (State::ChatDisabled, VIDEO)] {
        let youtube = FakeYoutube::start().await;
        let video = youtube.channel("@ann").add(VIDEO, state);
        let (relay, _, mut live) = start(&youtube).await;
        relay.admin().send("PUT", &format!("/v1/follows/{target}"), "").await.ok();
        time_until(&mut live, "ON").await;
        for _ in 0..50 {
            assert!(timeout(Duration::from_millis(20), live.wait_for(is("OFF"))).await.is_err(), "{state:?}");
            jump(Duration::from_secs(4)).await;
        }
        video.set_state(State::ReplayOff);
        time_until(&mut live, "OFF").await;
    }
}

#[tokio::test]
async fn a_followed_channel_stays_a_device_if_youtube_is_away_after_a_restart() {
    let youtube = FakeYoutube::start().await;
    youtube.channel("@ann");
    let (mut relay, _, mut live) = start(&youtube).await;
    relay.admin().send("PUT", "/v1/follows/@ann", "").await.ok();
    time_until(&mut live, "OFF").await;
    youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(500));
    relay.restart("").await;
    for _ in 0..100 {
        let cleared = timeout(Duration::from_millis(20), live.wait_for(|live| live.contains(&String::new()))).await;
        assert!(cleared.is_err(), "its topics were cleared");
        drop(cleared);
        jump(Duration::from_secs(4)).await;
    }
    relay.admin().send("DELETE", "/v1/follows/@ann", "").await.ok();
    time_until(&mut live, "").await;
}

#[tokio::test]
async fn two_outputs_cannot_have_the_same_topics_at_one_broker() {
    let (relay, url, _live) = start(&FakeYoutube::start().await).await;
    let same = json!({ "url": format!("{url}/chatspool"), "events": ["chat"] });
    relay.admin().send("PUT", "/v1/outputs/second", same.to_string()).await.assert_error(400, "INVALID_REQUEST");
    put(&relay.admin(), "home", same).await;
    put(&relay.admin(), "second", json!({ "url": format!("{url}/other") })).await;
}
