//! A stream's socket, taken back from hyper. Every write goes one way: chunked for HTTP/1.1, close-delimited for
//! HTTP/1.0, and as one system call however many pieces it has.

use std::{
    io::{self, IoSlice},
    time::SystemTime,
};

use http::{Version, header, response::Parts};
use smallvec::SmallVec;
use tokio::net::TcpStream;

use super::connection_limit::ConnectionPermit;
use crate::stream::{Chunk, Pieces};

/// No name and no time.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const GZIP_LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];

pub struct Socket {
    tcp: TcpStream,
    is_chunked: bool,
    /// The checksum and length of what has been sent, if it is gzipped.
    gzip: Option<(crc32fast::Hasher, u32)>,
    /// What a viewer sends is thrown away, up to a point.
    ignored: u16,
    /// The write under way: what is this viewer's alone, then what it shares.
    own: Vec<u8>,
    pieces: Pieces,
    written: usize,
    _permit: ConnectionPermit,
}

impl Socket {
    /// The answer's head goes out with the first write.
    pub fn new(tcp: TcpStream, head: &Parts, permit: ConnectionPermit) -> Self {
        let is_chunked = head.version != Version::HTTP_10;
        let framing =
            if is_chunked { "connection: keep-alive\r\ntransfer-encoding: chunked" } else { "connection: close" };
        let date = httpdate::HttpDate::from(SystemTime::now());
        let mut own = format!("{:?} 200 OK\r\n{framing}\r\ndate: {date}\r\n", head.version).into_bytes();
        for (name, value) in &head.headers {
            [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]
                .iter()
                .for_each(|part| own.extend_from_slice(part));
        }
        own.extend_from_slice(b"\r\n");

        let gzip = head.headers.contains_key(header::CONTENT_ENCODING).then(Default::default);
        let mut socket =
            Self { tcp, is_chunked, gzip, ignored: 0, own, pieces: Pieces::new(), written: 0, _permit: permit };
        if socket.gzip.is_some() {
            socket.queue_own(&GZIP_HEADER);
        }
        socket
    }

    /// Queues the next write. The one before must be flushed.
    pub fn queue(&mut self, pieces: Pieces) {
        if let Some((checksum, len)) = &mut self.gzip {
            for piece in &pieces {
                checksum.combine(piece.checksum());
                *len = len.wrapping_add(piece.plain().len() as u32);
            }
        }
        self.pieces = pieces;
    }

    /// Queues what makes the answer whole. The write before must be flushed.
    pub fn queue_end(&mut self) {
        if let Some((checksum, len)) = self.gzip.take() {
            self.queue_own(&[&GZIP_LAST_BLOCK[..], &checksum.finalize().to_le_bytes(), &len.to_le_bytes()].concat());
        }
        // An empty chunk is the last.
        self.queue_own(b"");
    }

    fn queue_own(&mut self, bytes: &[u8]) {
        self.own.extend_from_slice(Chunk::new(bytes).bytes(self.is_chunked));
    }

    /// Writes as much as the kernel takes. Says whether that was all.
    pub fn try_flush(&mut self) -> io::Result<bool> {
        let shared = self.pieces.iter().map(|piece| piece.chunk(self.gzip.is_some()).bytes(self.is_chunked));
        let mut slices: SmallVec<[IoSlice; 32]> = [&self.own[..]].into_iter().chain(shared).map(IoSlice::new).collect();
        let mut left = &mut slices[..];
        let mut written = self.written;
        IoSlice::advance_slices(&mut left, written);
        while !left.is_empty() {
            let outcome = match &*left {
                // The usual case, and the cheaper system call.
                [only] => self.tcp.try_write(only),
                several => self.tcp.try_write_vectored(several),
            };
            match outcome {
                Ok(count) => {
                    written += count;
                    IoSlice::advance_slices(&mut left, count);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        let is_flushed = left.is_empty();
        drop(slices);
        self.written = written;
        if is_flushed {
            self.own = Vec::new();
            self.pieces = Pieces::new();
            self.written = 0;
        }
        Ok(is_flushed)
    }

    pub fn writable(&self) -> impl Future<Output = io::Result<()>> {
        std::future::poll_fn(|context| self.tcp.poll_write_ready(context))
    }

    /// Finishes when the viewer hangs up.
    pub fn closed(&mut self) -> impl Future<Output = ()> {
        std::future::poll_fn(|context| {
            while std::task::ready!(self.tcp.poll_read_ready(context)).is_ok() {
                match self.tcp.try_read(&mut [0; 512]).map(|count| (count, self.ignored.checked_add(count as u16))) {
                    Ok((1.., Some(ignored))) => self.ignored = ignored,
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    _ => break,
                }
            }
            std::task::Poll::Ready(())
        })
    }

    /// Closing will free the kernel's buffers at once, and not try to deliver them.
    pub fn abort(&self) {
        let _ = socket2::SockRef::from(&self.tcp).set_linger(Some(std::time::Duration::ZERO));
    }
}
