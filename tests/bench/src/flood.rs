//! Small requests at full speed, on connections that are kept alive.

use std::{io::Write, net::SocketAddr};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpSocket, TcpStream},
};

use crate::bench::in_time;

const CONNECTIONS: usize = 8;
/// Another client than the viewers, who come from 127.0.0.1.
pub const FLOODER: [u8; 4] = [127, 0, 0, 2];

pub struct Flood {
    connections: Vec<BufReader<TcpStream>>,
    address: SocketAddr,
}

impl Flood {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let mut connections = Vec::new();
        for _ in 0..CONNECTIONS {
            let socket = TcpSocket::new_v4()?;
            socket.bind((FLOODER, 0).into())?;
            socket.set_nodelay(true)?;
            connections.push(BufReader::new(socket.connect(address).await?));
        }
        Ok(Self { connections, address })
    }

    /// Sends `total` requests, `depth` at a time on each connection, and checks each answer's head.
    /// `headers` gets the request's number.
    pub async fn send(
        &mut self,
        path: &str,
        total: usize,
        depth: usize,
        headers: impl Fn(usize) -> String,
        is_expected: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let address = self.address;
        let headers = &headers;
        let is_expected = &is_expected;
        let floods = self.connections.iter_mut().enumerate().map(|(lane, connection)| async move {
            let mut requests = Vec::new();
            let mut head = String::new();
            let mut body = Vec::new();
            for first in (lane * depth..total).step_by(CONNECTIONS * depth) {
                let numbers = first..total.min(first + depth);
                requests.clear();
                for number in numbers.clone() {
                    write!(requests, "GET {path} HTTP/1.1\r\nHost: {address}\r\n{}\r\n", headers(number))?;
                }
                connection.write_all(&requests).await?;
                for _ in numbers {
                    head.clear();
                    while !head.ends_with("\r\n\r\n") {
                        ensure!(connection.read_line(&mut head).await? > 0, "the connection closed");
                    }
                    head.make_ascii_lowercase();
                    ensure!(is_expected(&head), "an unexpected answer: {head}");
                    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                    body.resize(length.context("an answer has no length")?.parse()?, 0);
                    connection.read_exact(&mut body).await?;
                }
            }
            Ok(())
        });
        in_time("a flood", try_join_all(floods)).await.map(drop)
    }
}
