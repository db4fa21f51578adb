//! The bytes of a stream's answer. Every write goes one way: chunked for HTTP/1.1, close-delimited for HTTP/1.0, and
//! as one system call however many pieces it has.

use std::{
    io::{self, IoSlice, Write},
    net::TcpStream,
    time::SystemTime,
};

use http::{Version, header, response::Parts};
use smallvec::{SmallVec, smallvec};

use crate::stream::{Chunk, Piece, Pieces};

/// No name and no time.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const GZIP_LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];

pub struct Body {
    is_chunked: bool,
    is_ended: bool,
    gzip: Option<GzipTrailer>,
    /// The write under way: what is this viewer's alone, then what it shares.
    own: Vec<u8>,
    pieces: Pieces,
    written: usize,
}

/// Of the plain text so far.
#[derive(Default)]
struct GzipTrailer {
    checksum: u32,
    len: u32,
}

impl Body {
    /// The answer's head goes out with the first write.
    pub fn new(head: &Parts) -> Self {
        let is_chunked = head.version != Version::HTTP_10;
        let framing = if is_chunked { "transfer-encoding: chunked\r\n" } else { "" };
        let date = httpdate::HttpDate::from(SystemTime::now());
        let mut own = format!("{:?} 200 OK\r\n{framing}date: {date}\r\n", head.version).into_bytes();
        for (name, value) in &head.headers {
            for part in [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"] {
                own.extend_from_slice(part);
            }
        }
        own.extend_from_slice(b"\r\n");

        let gzip = head.headers.contains_key(header::CONTENT_ENCODING).then(GzipTrailer::default);
        let mut body = Self { is_chunked, is_ended: false, gzip, own, pieces: Pieces::new(), written: 0 };
        if body.gzip.is_some() {
            body.queue_own(&GZIP_HEADER);
        }
        body
    }

    /// Whether a write is under way. No other may be queued until it is flushed.
    pub fn is_queued(&self) -> bool {
        self.is_ended || !self.pieces.is_empty()
    }

    pub fn is_ended(&self) -> bool {
        self.is_ended
    }

    pub fn queue(&mut self, pieces: Pieces) {
        if let Some(GzipTrailer { checksum, len }) = &mut self.gzip {
            for piece in &pieces {
                *checksum = piece.extend_checksum(*checksum);
                *len = len.wrapping_add(piece.plain().len() as u32);
            }
        }
        self.pieces = pieces;
    }

    /// A write that is under way serves as well.
    pub fn queue_keepalive(&mut self) {
        if !self.is_queued() {
            self.queue(smallvec![Piece::keepalive()]);
        }
    }

    /// Queues what makes the answer whole.
    pub fn queue_end(&mut self) {
        if let Some(GzipTrailer { checksum, len }) = self.gzip.take() {
            self.queue_own(&[&GZIP_LAST_BLOCK[..], &checksum.to_le_bytes(), &len.to_le_bytes()].concat());
        }
        // An empty chunk is the last.
        self.queue_own(b"");
        self.is_ended = true;
    }

    fn queue_own(&mut self, bytes: &[u8]) {
        self.own.extend_from_slice(Chunk::new(bytes).bytes(self.is_chunked));
    }

    /// Writes as much as the kernel takes. Says whether that was all.
    pub fn try_flush(&mut self, mut tcp: &TcpStream) -> io::Result<bool> {
        let shared = self.pieces.iter().map(|piece| piece.chunk(self.gzip.is_some()).bytes(self.is_chunked));
        let mut slices: SmallVec<[IoSlice; 32]> = [&self.own[..]].into_iter().chain(shared).map(IoSlice::new).collect();
        let mut left = &mut slices[..];
        IoSlice::advance_slices(&mut left, self.written);
        while !left.is_empty() {
            let outcome = match &*left {
                // The usual case, and the cheaper system call.
                [only] => tcp.write(only),
                several => tcp.write_vectored(several),
            };
            match outcome {
                Ok(count) => {
                    self.written += count;
                    IoSlice::advance_slices(&mut left, count);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        drop(slices);
        self.own = Vec::new();
        self.pieces = Pieces::new();
        self.written = 0;
        Ok(true)
    }
}
