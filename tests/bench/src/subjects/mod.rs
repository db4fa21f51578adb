//! The programs that are measured.

pub mod chatspool;
pub mod downloader;
pub mod floor;
pub mod nginx;
pub mod nodes;
mod python;
pub mod stores;

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    ops::Range,
    time::Duration,
};

use anyhow::{Result, ensure};
use tokio::{net::TcpStream, time::sleep};

use crate::{bench::in_time, chat::Script, process::Process, viewer::Request};

/// A server that passes one room's messages on to its viewers.
pub trait Relay {
    const NAME: &str;

    fn process(&self) -> &Process;

    /// Opens the stream from its first message.
    fn stream(&self) -> Request;

    /// The other nodes of a cluster, and a broker between them.
    fn other_processes(&self) -> Vec<&Process> {
        Vec::new()
    }

    /// Seconds so far.
    fn database_cpu(&self) -> Result<f64> {
        Ok(0.0)
    }

    /// The same stream on the other node.
    fn other_stream(&self) -> Request {
        self.stream()
    }

    /// Waits until `publish` would go out at once.
    async fn ready(&mut self) -> Result<()> {
        Ok(())
    }

    async fn publish(&mut self, script: &Script, batch: Range<usize>) -> Result<()>;
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// Connects as soon as the process listens.
async fn first_connection(process: &mut Process, address: SocketAddr) -> Result<TcpStream> {
    in_time("starting", async {
        loop {
            ensure!(process.child.try_wait()?.is_none(), "the server exited");
            if let Ok(tcp) = TcpStream::connect(address).await {
                tcp.set_nodelay(true)?;
                return Ok(tcp);
            }
            sleep(Duration::from_millis(1)).await;
        }
    })
    .await
}
