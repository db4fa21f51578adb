//! SIGTERM stores what is pending, and closes streams so that their clients come back.

use std::time::Instant;

use chatspool::store::FILE_NAME;
use fake_youtube::{Endpoint, FakeYoutube};
use harness::{Process, in_time};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{BINARY, EXEMPT, OTHER, VIDEO, disk::TestDisk, setting, witness::stored};

#[tokio::test]
async fn sigterm_stores_what_is_pending_and_closes_every_stream() {
    let streams = setting("STREAMS", 100);
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let unwatched = youtube.live(VIDEO);
    let watched = youtube.live(OTHER);
    let flags = format!("{EXEMPT} --poll-interval 300ms --grace 10m");
    let mut server = Process::start(BINARY, &youtube.url(), folder.path(), &flags).await;

    let mut sockets = Vec::new();
    for _ in 0..streams {
        let mut socket = TcpStream::connect(server.address()).await.unwrap();
        let request = format!("GET /v1/stream?videoId={OTHER} HTTP/1.1\r\nhost: localhost\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut status = [0; 12];
        in_time("a stream", socket.read_exact(&mut status)).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        sockets.push(socket);
    }
    // Neither a request that YouTube leaves hanging nor one that a client never finishes holds the exit up.
    let _gate = watched.hold(Endpoint::Any);
    let _silent = TcpStream::connect(server.address()).await.unwrap();
    server.api().stream(&format!("videoId={VIDEO}")).await.init().await;
    unwatched.say("pending");
    unwatched.wait_acknowledged().await;

    let signalled = Instant::now();
    assert!(server.terminate().await.success());
    println!("exited {:?} after SIGTERM, with {streams} open streams", signalled.elapsed());
    let disk = TestDisk::holding(std::fs::read(folder.path().join(FILE_NAME)).unwrap());
    assert_eq!(stored(&disk, VIDEO).await[0]["message"], "pending");
    for mut socket in sockets {
        let mut rest = String::new();
        socket.read_to_string(&mut rest).await.unwrap();
        assert!(rest.ends_with("0\r\n\r\n") && !rest.contains("event: e"), "{rest}");
    }
    let next = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    assert!(!next.log().contains("recovering"), "{}", next.log());
}
