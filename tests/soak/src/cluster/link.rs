//! The network between one node and one database server. While it is cut, nothing passes and nothing is refused.

use std::{io, net::Ipv4Addr};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// Gives the port at the node's end. It lasts as long as the run.
pub async fn open(server_port: watch::Receiver<u16>, is_cut: watch::Receiver<bool>) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((node, _)) = listener.accept().await {
            tokio::spawn(connect(node, *server_port.borrow(), is_cut.clone()));
        }
    });
    port
}

async fn connect(mut node: TcpStream, server_port: u16, mut is_cut: watch::Receiver<bool>) -> io::Result<()> {
    let _ = is_cut.wait_for(|is_cut| !is_cut).await;
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port)).await?;
    node.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_node, to_node) = node.split();
    let (from_server, to_server) = server.split();
    tokio::select! {
        outcome = carry(from_node, to_server, is_cut.clone()) => outcome,
        outcome = carry(from_server, to_node, is_cut) => outcome,
    }
}

/// What was sent during a cut arrives after it, however late.
async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 << 10];
    loop {
        let read = from.read(&mut buffer).await;
        let _ = is_cut.wait_for(|is_cut| !is_cut).await;
        match read? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count]).await?,
        }
    }
}
