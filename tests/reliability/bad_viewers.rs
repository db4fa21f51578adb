//! Bad viewers delay nobody, and are dropped on time.

use std::{net::SocketAddr, time::Duration};

use fake_youtube::{Action, FakeYoutube};
use harness::{Process, Relay, in_time, jump, small_socket};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    process::Command,
};

use crate::{BINARY, EXEMPT, OTHER, VIDEO};

const STREAM: &str = "GET /v1/stream?videoId=aaaaaaaaaaa HTTP/1.1\r\nhost: localhost\r\n\r\n";
const HALF_SENT: &str = "GET /healthz HTTP/1.1\r\nhost: local";

async fn send(address: SocketAddr, request: &str) -> TcpStream {
    let mut socket = small_socket(address).await.unwrap();
    // The server may hang up before it has all of a request that is too large.
    let _ = socket.write_all(request.as_bytes()).await;
    socket
}

async fn read_until_closed(socket: &mut TcpStream) -> String {
    let mut answer = Vec::new();
    let _ = in_time("the server to hang up", socket.read_to_end(&mut answer)).await;
    String::from_utf8_lossy(&answer).into()
}

#[tokio::test]
async fn a_stalled_viewer_delays_nobody_and_is_dropped_after_the_stall_timeout() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "--stall-timeout 10m").await;
    let mut stalled = send(relay.server().address(), STREAM).await;
    let mut healthy = relay.api().stream(&format!("videoId={VIDEO}")).await;
    relay.wait_for_viewers(VIDEO, 2).await;
    for _ in 0..10 {
        video.post_all((0..20).map(|_| Action::text(&"x".repeat(10_000))));
        healthy.messages(20).await;
    }

    for (seconds, viewers) in [(500, 2), (101, 1)] {
        jump(Duration::from_secs(seconds)).await;
        video.say("still flowing");
        assert_eq!(healthy.texts(1).await, ["still flowing"]);
        relay.wait_for_viewers(VIDEO, viewers).await;
    }
    assert!(!read_until_closed(&mut stalled).await.contains("still flowing"));
}

#[tokio::test]
async fn a_viewer_that_leaves_or_floods_a_silent_stream_gives_up_its_place() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "--keepalive 1h").await;
    let mut sockets = Vec::new();
    for _ in 0..3 {
        sockets.push(send(relay.server().address(), STREAM).await);
        sockets.last().unwrap().readable().await.unwrap();
    }
    drop(sockets.pop());
    relay.wait_for_viewers(VIDEO, 2).await;
    sockets[0].shutdown().await.unwrap();
    relay.wait_for_viewers(VIDEO, 1).await;
    let _ = sockets[1].write_all(&[0; 100_000]).await;
    relay.wait_for_viewers(VIDEO, 0).await;
}

#[tokio::test]
async fn headers_get_ten_seconds_however_they_trickle() {
    let relay = Relay::start(&FakeYoutube::start().await, "").await;
    let address = relay.server().address();
    let mut late = [send(address, "").await, send(address, HALF_SENT).await];
    let mut prompt = send(address, HALF_SENT).await;
    relay.api().get("/healthz").await.ok();

    jump(Duration::from_secs(6)).await;
    late[1].write_all(b"h").await.unwrap();
    prompt.write_all(b"host\r\nconnection: close\r\n\r\n").await.unwrap();
    assert!(read_until_closed(&mut prompt).await.starts_with("HTTP/1.1 200"));

    jump(Duration::from_secs(5)).await;
    relay.api().get("/healthz").await.ok();
    for socket in &mut late {
        let _ = socket.write_all(b"ost\r\nconnection: close\r\n\r\n").await;
        assert_eq!(read_until_closed(socket).await, "");
    }
}

#[tokio::test]
async fn a_body_that_never_comes_holds_no_connection() {
    let relay = Relay::start(&FakeYoutube::start().await, "--stall-timeout 100ms").await;
    let admin = format!("authorization: Bearer {}\r\n", relay.server().admin_token());
    for (route, token) in [("GET /healthz", ""), ("POST /v1/keys", ""), ("POST /v1/keys", &admin)] {
        let request = format!("{route} HTTP/1.1\r\nhost: localhost\r\n{token}content-length: 100\r\n\r\n{{");
        let answer = read_until_closed(&mut send(relay.server().address(), &request).await).await;
        assert!(answer.starts_with("HTTP/1.1 "), "{route}: {answer}");
    }
}

#[tokio::test]
async fn an_oversized_or_senseless_request_is_refused() {
    let relay = Relay::start(&FakeYoutube::start().await, "").await;
    relay.api().header("cookie", &"x".repeat(40_000)).get("/healthz").await.assert_error(413, "TOO_LARGE");
    relay.admin().send("POST", "/v1/keys", "x".repeat(20_000)).await.assert_error(413, "TOO_LARGE");
    for (request, status) in
        [(format!("{HALF_SENT}{}", "x".repeat(1 << 20)), "431"), ("\u{16}\u{3}\u{1}".into(), "400")]
    {
        let answer = read_until_closed(&mut send(relay.server().address(), &request).await).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
    }
}

#[tokio::test]
async fn more_viewers_than_the_open_file_limit_allows_stop_neither_recording_nor_requests() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let video = youtube.live(VIDEO);
    let _other = youtube.live(OTHER);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -Sn 32 && ulimit -Hn 128 && exec "$0" "$@""#, BINARY]);
    let server = Process::start_with(limited, &youtube.url(), folder.path(), EXEMPT).await;

    let mut streams = Vec::new();
    let refusal = loop {
        match server.api().try_stream(&format!("videoId={VIDEO}")).await {
            Ok(stream) => streams.push(stream),
            Err(refusal) => break refusal,
        }
    };
    refusal.assert_error(503, "SERVER_BUSY");
    assert!((33..128).contains(&streams.len()), "{} streams: the soft limit must be raised", streams.len());

    streams.truncate(2);
    let mut idle = Vec::new();
    for _ in 0..150 {
        idle.push(send(server.address(), HALF_SENT).await);
    }
    video.say("crowded");
    assert_eq!(streams[0].texts(1).await, ["crowded"]);
    server.api().stream(&format!("videoId={OTHER}")).await.init().await;
    assert_eq!(read_until_closed(&mut idle[0]).await, "");
}
