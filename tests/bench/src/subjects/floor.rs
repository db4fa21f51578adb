//! The floor: bare sockets that are written ready-made bytes. It is this program, run again on the server's core.

use std::{cell::RefCell, fs, net::SocketAddr, ops::Range, path::Path, rc::Rc};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    task::spawn_local,
};

use super::{Relay, first_connection, free_address};
use crate::{bench::Bench, chat::Script, process::Process, viewer::Request};

pub const FLOOR: &str = "floor";
/// Names a file that has the address to listen on, and then one payload on each line.
pub const FRAMES_VARIABLE: &str = "BENCH_FLOOR_FRAMES";
const HEAD: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";

pub struct Floor {
    process: Process,
    address: SocketAddr,
    publisher: TcpStream,
    _folder: TempDir,
}

impl Floor {
    pub async fn start(bench: &Bench, script: &Script) -> Result<Option<Self>> {
        if bench.options.only_chatspool {
            return Ok(None);
        }
        let folder = bench.scratch()?;
        let address = free_address()?;
        let file = folder.path().join("frames");
        fs::write(&file, format!("{address}\n{}", script.payloads.join("\n")))?;
        let mut process = Process::spawn(bench.pinned(std::env::current_exe()?).env(FRAMES_VARIABLE, file))?;
        let publisher = first_connection(&mut process, address).await?;
        Ok(Some(Self { process, address, publisher, _folder: folder }))
    }
}

impl Relay for Floor {
    const NAME: &str = FLOOR;

    fn process(&self) -> &Process {
        &self.process
    }

    fn stream(&self) -> Request {
        Request::new(self.address, "/")
    }

    async fn publish(&mut self, _: &Script, batch: Range<usize>) -> Result<()> {
        Ok(self.publisher.write_u64(batch.end as u64).await?)
    }
}

#[derive(Default)]
struct Room {
    frames: Vec<u8>,
    /// Where each frame starts, and where the last ends.
    offsets: Vec<usize>,
    published: usize,
    arrivals: Vec<TcpStream>,
}

/// The first connection is the publisher's, and sends how many frames are out. Viewers join between batches.
pub async fn serve(file: &Path) -> Result<()> {
    let text = fs::read_to_string(file)?;
    let mut lines = text.lines();
    let socket = TcpSocket::new_v4()?;
    socket.bind(lines.next().context("no address")?.parse()?)?;
    socket.set_nodelay(true)?;
    let mut room = Room { offsets: vec![0], ..Room::default() };
    for (payload, cursor) in lines.zip(1..) {
        room.frames.extend(format!("event: message\nid: {cursor}\ndata: {payload}\n\n").bytes());
        room.offsets.push(room.frames.len());
    }
    let listener = socket.listen(65535)?;
    let room = Rc::new(RefCell::new(room));
    spawn_local(fan_out(listener.accept().await?.0, room.clone()));
    loop {
        spawn_local(greet(listener.accept().await?.0, room.clone()));
    }
}

async fn greet(mut tcp: TcpStream, room: Rc<RefCell<Room>>) -> Result<()> {
    let mut request = Vec::with_capacity(256);
    while !request.ends_with(b"\r\n\r\n") {
        ensure!(tcp.read_buf(&mut request).await? > 0, "the viewer left");
    }
    let after = str::from_utf8(&request)?.lines().find_map(|line| line.strip_prefix("Last-Event-ID: "));
    let after: usize = after.unwrap_or("0").parse()?;
    let answer = {
        let room = room.borrow();
        [HEAD, &room.frames[room.offsets[after]..room.offsets[room.published]]].concat()
    };
    tcp.write_all(&answer).await?;
    room.borrow_mut().arrivals.push(tcp);
    Ok(())
}

async fn fan_out(mut publisher: TcpStream, room: Rc<RefCell<Room>>) -> Result<()> {
    let mut viewers = Vec::new();
    loop {
        let published = publisher.read_u64().await? as usize;
        let batch = {
            let room = &mut *room.borrow_mut();
            viewers.append(&mut room.arrivals);
            let before = std::mem::replace(&mut room.published, published);
            room.frames[room.offsets[before]..room.offsets[published]].to_vec()
        };
        for viewer in &mut viewers {
            viewer.write_all(&batch).await?;
        }
    }
}
