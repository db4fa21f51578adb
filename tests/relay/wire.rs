//! The bytes of a stream.

use std::io::Read;

use fake_youtube::{Action, Endpoint, Fault};
use harness::Frame;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const LAST_CHUNK: &str = "\r\n0\r\n\r\n";

/// The head, in lower case, and the body of an answer that ends.
async fn exchange(setup: &Setup, version: &str, encoding: &str) -> (String, Vec<u8>) {
    let mut socket = TcpStream::connect(setup.api().address()).await.unwrap();
    let headers = format!("Host: localhost\r\nConnection: TE, Close\r\nAccept-Encoding: {encoding}");
    let request = format!("GET /v1/stream?{ROOM}&after=0 {version}\r\n{headers}\r\n\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut answer = Vec::new();
    harness::in_time("the stream to close", socket.read_to_end(&mut answer)).await.unwrap();
    let body = answer.split_off(answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
    (String::from_utf8(answer).unwrap().to_lowercase(), body)
}

/// Sends a request, and reads its answer until `end` has come.
async fn ask(socket: &mut TcpStream, request: &str, end: &str) -> String {
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut answer = Vec::new();
    while !String::from_utf8_lossy(&answer).contains(end) {
        let count = harness::in_time("an answer", socket.read_buf(&mut answer)).await.unwrap();
        assert!(count > 0, "closed after {:?}", String::from_utf8_lossy(&answer));
    }
    String::from_utf8(answer).unwrap()
}

fn unchunk(mut body: &[u8]) -> Vec<u8> {
    let mut joined = Vec::new();
    while body != b"0\r\n\r\n" {
        let line = body.iter().position(|byte| *byte == b'\r').unwrap();
        let size = usize::from_str_radix(str::from_utf8(&body[..line]).unwrap(), 16).unwrap();
        assert!(size > 0);
        joined.extend(&body[line + 2..][..size]);
        body = body[line + 2 + size..].strip_prefix(b"\r\n").unwrap();
    }
    joined
}

#[tokio::test]
async fn both_http_versions_carry_the_same_frames_plain_or_gzipped_to_the_trailer() {
    let setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    setup.video.say("a\nb\r\u{85}\u{2028}\u{2029}");
    setup.video.post_all(numbered(2..=120));
    setup.video.finish();
    until_end(&mut stream).await;

    let (_, plain) = exchange(&setup, "HTTP/1.0", "identity").await;
    let text = str::from_utf8(&plain).unwrap();
    assert!(text.starts_with("retry: 3000\n\nevent: init\nid: 0\ndata: {"), "{text}");
    assert!(text.contains("}\n\nevent: message\nid: 1\ndata: {\"type\":\"chat\","));
    assert!(text.contains(r#""a\nb\r\u0085\u2028\u2029""#));
    assert!(text.ends_with("}\n\nevent: end\nretry: 60000\ndata: {\"reason\":\"no more continuations\"}\n\n"));

    for version in ["HTTP/1.0", "HTTP/1.1"] {
        for (encoding, is_gzip) in [("br", false), ("gzip;q=0", false), ("gzip", true), ("br, GZIP;q=0.5", true)] {
            let (head, body) = exchange(&setup, version, encoding).await;
            let is_chunked = version == "HTTP/1.1";
            assert!(head.starts_with(&format!("{} 200 ok\r\n", version.to_lowercase())), "{head}");
            for (line, is_there) in [
                ("content-type: text/event-stream", true),
                ("cache-control: no-cache", true),
                ("x-accel-buffering: no", true),
                ("connection: close", true),
                ("transfer-encoding: chunked", is_chunked),
                ("content-encoding: gzip", is_gzip),
            ] {
                assert_eq!(head.matches(&format!("\r\n{line}\r\n")).count(), usize::from(is_there), "{line} in {head}");
            }
            let mut body = if is_chunked { unchunk(&body) } else { body };
            if is_gzip {
                assert!(body.len() < plain.len() / 3);
                // The decoder checks the trailer's checksum and length.
                let packed = std::mem::take(&mut body);
                flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
            }
            assert!(body == plain, "{version} {encoding}");
        }
    }
}

#[tokio::test]
async fn a_connection_serves_its_next_request_after_a_stream_has_ended() {
    let setup = Setup::new("").await;
    let mut socket = TcpStream::connect(setup.api().address()).await.unwrap();
    let request = format!("GET /v1/stream?{ROOM}&after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n");
    let head = ask(&mut socket, &request, "event: init").await;
    assert!(head.contains("\r\nconnection: keep-alive\r\n"), "{head}");
    setup.video.post_all(numbered(1..=120));
    setup.video.finish();
    assert!(ask(&mut socket, "", LAST_CHUNK).await.contains("event: end"));

    for _ in 0..2 {
        assert_eq!(ask(&mut socket, &request, LAST_CHUNK).await.matches("event: message").count(), 120);
    }
}

#[tokio::test]
async fn ended_streams_add_nothing_to_a_crowd_of_idle_connections() {
    const HEALTH: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
    let setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    setup.video.finish();
    until_end(&mut stream).await;
    let mut idle = Vec::new();
    for _ in 0..256 {
        idle.push(TcpStream::connect(setup.api().address()).await.unwrap());
    }

    let mut socket = TcpStream::connect(setup.api().address()).await.unwrap();
    ask(&mut socket, &format!("GET /v1/stream?{ROOM} HTTP/1.1\r\nHost: localhost\r\n\r\n"), LAST_CHUNK).await;
    assert_eq!(harness::in_time("the close", socket.read(&mut [0])).await.unwrap(), 0);
    // It is older, so it was not the idle timeout that closed the other.
    ask(&mut idle[0], HEALTH, "200 OK").await;
}

#[tokio::test]
async fn an_answer_that_leaves_input_unread_says_that_the_connection_closes() {
    let setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    setup.video.finish();
    until_end(&mut stream).await;

    let stream = format!("GET /v1/stream?{ROOM}");
    let withheld_body = "Content-Length: 13\r\n\r\n";
    for (route, rest) in [
        (stream.as_str(), withheld_body),
        (stream.as_str(), "\r\nGET /healthz HTTP/1.1\r\n"),
        ("POST /v1/keys", withheld_body),
        ("POST /v1/nothing", withheld_body),
    ] {
        let mut socket = TcpStream::connect(setup.api().address()).await.unwrap();
        let request = format!("{route} HTTP/1.1\r\nHost: localhost\r\n{rest}");
        let answer = ask(&mut socket, &request, "\r\n\r\n").await;
        assert!(answer.contains("\r\nconnection: close\r\n"), "{route}: {answer}");
        harness::in_time("the close", socket.read_to_end(&mut Vec::new())).await.unwrap();
    }
}

#[tokio::test]
async fn init_describes_the_room_and_gzip_is_flushed_batch_by_batch() {
    let setup = Setup::new("").await;
    let mut stream = setup.api().gzip().stream(ROOM).await;
    let init = stream.init().await;
    let expected = json!({
        "videoId": ID, "chatType": "liveChatRenderer", "cursor": 0, "epoch": init["epoch"].as_str().unwrap(),
        "state": "live", "title": "Stream aaaaaaaaaaa",
    });
    assert_eq!(init, expected);
    for text in ["short".into(), "long ".repeat(200)] {
        setup.video.post(Action::text(&text));
        assert_eq!(stream.texts(1).await, [text]);
    }
}

#[tokio::test]
async fn a_keepalive_follows_fifteen_seconds_of_silence() {
    let setup = Setup::embedded("--poll-interval 1h").await;
    let mut stream = setup.watch("").await;
    stream.init().await;
    for _ in 0..2 {
        jump_seconds(10).await;
        tokio::select! {
            frame = stream.wait() => panic!("too early: {frame:?}"),
            _ = async { setup.api().get("/healthz").await } => {}
        }
        let due = tokio::time::Instant::now();
        jump_seconds(5).await;
        assert_eq!(stream.frame().await.unwrap(), Frame { comment: Some("keepalive".into()), ..Frame::default() });
        assert!(due.elapsed().as_secs() < 10);
    }
}

#[tokio::test]
async fn status_is_sent_only_when_the_state_changes() {
    let setup = Setup::new("--poll-interval 5ms").await;
    let mut stream = setup.watch("").await;
    stream.init().await;
    setup.video.fail(Endpoint::LiveChat, 2, Fault::Status(503));
    setup.video.fail(Endpoint::LiveChat, 1, Fault::NotJson);
    let retrying = stream.event().await.unwrap();
    assert_eq!((retrying.text("state"), retrying.text("code"), &retrying.id), ("retrying", "UPSTREAM_ERROR", &None));
    assert!(retrying.text("message").contains("503"));
    assert_eq!(stream.event().await.unwrap().data, json!({"state": "live"}));
    setup.video.wait_polls(3).await;
    setup.video.say("next");
    assert_eq!(stream.event().await.unwrap().event, "message");
}

#[tokio::test]
async fn shutdown_closes_a_stream_with_neither_end_nor_error() {
    let mut setup = Setup::new("").await;
    let mut stream = setup.api().gzip().stream(ROOM).await;
    stream.init().await;
    setup.relay.stop().await;
    assert_eq!((stream.rest().await, stream.was_cut), (vec![], false));
}
