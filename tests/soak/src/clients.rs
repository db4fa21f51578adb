//! Clients who do not behave.

use std::{io, time::Duration};

use harness::{PATIENCE, small_socket};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::world::World;

/// Asks for all of the busiest room and reads nothing. It never hangs up, so unless the server drops it, the server's
/// descriptors grow.
pub async fn stall(world: &World) -> io::Result<()> {
    let _stream = send(world, "Host: localhost\r\n\r\n").await?;
    world.pause(world.options.time.as_secs_f64()).await;
    Ok(())
}

/// Resets its connection in the middle of a stream.
pub async fn vanish(world: &World) -> io::Result<()> {
    let mut stream = send(world, "Host: localhost\r\n\r\n").await?;
    timeout(Duration::from_secs(5), stream.read_exact(&mut [0; 1000])).await??;
    stream.set_zero_linger()
}

pub async fn half_send(world: &World) -> io::Result<()> {
    expect_refusal(world, "half a request", "Host: local").await
}

pub async fn oversize(world: &World) -> io::Result<()> {
    let headers = format!("Host: localhost\r\nCookie: {}\r\n\r\n", "a".repeat(1 << 20));
    expect_refusal(world, "a megabyte of headers", &headers).await
}

async fn expect_refusal(world: &World, what: &str, headers: &str) -> io::Result<()> {
    let mut answer = Vec::new();
    let exchange = async { send(world, headers).await?.take(4096).read_to_end(&mut answer).await };
    if timeout(PATIENCE, exchange).await.is_err() {
        world.violation(format!("{what} held its connection for {PATIENCE:?}"));
    } else if !answer.is_empty() && !answer.starts_with(b"HTTP/1.1 4") {
        world.violation(format!("{what} got {:?}", String::from_utf8_lossy(&answer).lines().next()));
    }
    Ok(())
}

async fn send(world: &World, headers: &str) -> io::Result<TcpStream> {
    let address = world.address().ok_or(io::ErrorKind::NotConnected)?;
    let request = format!("GET /v1/stream?videoId={}&after=0 HTTP/1.1\r\n{headers}", world.on_air.lock()[0].video.id());
    let mut stream = small_socket(address).await?;
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}
