//! What takes too long to wait for with a real broker.

use std::time::Duration;

use bytes::BytesMut;
use fake_youtube::FakeYoutube;
use harness::{Relay, in_time, jump};
use rumqttc::Packet;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    sync::watch,
    time::{Instant, timeout},
};

use crate::support::*;

/// Acknowledges everything, and keeps each payload of a channel's topic `live`.
async fn broker(listener: TcpListener, live: watch::Sender<Vec<String>>) {
    while let Ok((mut socket, _)) = listener.accept().await {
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
}

#[tokio::test]
async fn a_stream_that_nobody_records_any_more_turns_off_after_two_minutes() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    put(&relay.admin(), "home", json!({ "url": format!("mqtt://{}", listener.local_addr().unwrap()) })).await;
    let (keep, mut live) = watch::channel(Vec::new());
    tokio::spawn(broker(listener, keep));
    let is = |state: &'static str| move |live: &Vec<String>| live.last().is_some_and(|last| last == state);

    let follow = format!("/v1/follows/{VIDEO}");
    relay.admin().send("PUT", &follow, "").await.ok();
    in_time("ON", live.wait_for(is("ON"))).await.unwrap();
    relay.admin().send("DELETE", &follow, "").await.ok();
    let unfollowed = Instant::now();
    // Between jumps, the sockets and the disk get a moment of real time.
    while timeout(Duration::from_millis(20), live.wait_for(is("OFF"))).await.is_err() {
        assert!(unfollowed.elapsed() < Duration::from_secs(3600), "it is still ON");
        jump(Duration::from_secs(4)).await;
    }
    assert!(unfollowed.elapsed() >= Duration::from_secs(120), "OFF after {:?}", unfollowed.elapsed());
}
