//! Server-Sent Events, encoded once and compressed at most once however many viewers read them.

use std::sync::{Arc, LazyLock, OnceLock};

use flate2::{Compress, Compression, FlushCompress};
use parking_lot::Mutex;
use serde::Serialize;
use zlib_rs::crc32::{crc32, crc32_combine_gen, crc32_combine_op};

use crate::model::{Cursor, Error, VideoId, write_json};

/// The most that one write carries, and so about the most that a stalled viewer pins.
pub const WRITE_BYTES: usize = 256 << 10;
pub const WRITE_PIECES: usize = 128;

/// What one write to a viewer carries.
pub type Pieces = smallvec::SmallVec<[Arc<Piece>; 2]>;

/// What a viewer has to send.
#[derive(Debug)]
pub enum Next {
    Write(Pieces),
    CaughtUp,
    /// It must read the log first.
    Behind,
    Over,
}

/// Bytes with the framing of one HTTP chunk around them, so that a batch is one plain write for every kind of viewer.
#[derive(Debug)]
pub struct Chunk {
    framed: Box<[u8]>,
    start: usize,
}

impl Chunk {
    pub fn new(bare: &[u8]) -> Self {
        let size = format!("{:x}\r\n", bare.len());
        Self { framed: [size.as_bytes(), bare, b"\r\n"].concat().into(), start: size.len() }
    }

    pub fn bytes(&self, framed: bool) -> &[u8] {
        if framed { &self.framed } else { &self.framed[self.start..self.framed.len() - 2] }
    }
}

/// Whole frames, ready for any socket.
#[derive(Debug)]
pub struct Piece {
    plain: Chunk,
    deflated: OnceLock<Deflated>,
}

/// Deflate blocks that refer to nothing before them, so that they fit into any viewer's gzip stream.
#[derive(Debug)]
struct Deflated {
    blocks: Chunk,
    checksum: u32,
    /// Moves a checksum past this many bytes. It is most of the work of joining two, and the same for every viewer.
    shift: u32,
}

impl Piece {
    pub fn new(frames: &[u8]) -> Arc<Self> {
        Arc::new(Self { plain: Chunk::new(frames), deflated: OnceLock::new() })
    }

    pub fn frame(head: std::fmt::Arguments, data: &impl Serialize) -> Arc<Self> {
        let mut frame = Vec::new();
        write_frame(&mut frame, head, data);
        Self::new(&frame)
    }

    pub fn error(error: &Error) -> Arc<Self> {
        Self::frame(format_args!("event: error"), error)
    }

    pub fn keepalive() -> Arc<Self> {
        static KEEPALIVE: LazyLock<Arc<Piece>> = LazyLock::new(|| Piece::new(b": keepalive\n\n"));
        KEEPALIVE.clone()
    }

    pub fn plain(&self) -> &[u8] {
        self.plain.bytes(false)
    }

    pub fn chunk(&self, deflated: bool) -> &Chunk {
        if deflated { &self.deflated().blocks } else { &self.plain }
    }

    /// The CRC-32 of a text that had this one, once the plain frames follow it.
    pub fn extend_checksum(&self, before: u32) -> u32 {
        let Deflated { checksum, shift, .. } = *self.deflated();
        crc32_combine_op(before, checksum, shift)
    }

    fn deflated(&self) -> &Deflated {
        self.deflated.get_or_init(|| Deflated {
            blocks: Chunk::new(&deflate(self.plain())),
            checksum: crc32(0, self.plain()),
            shift: crc32_combine_gen(self.plain().len() as u64),
        })
    }
}

/// An empty stored block. Go's decoder, and so Caddy, hands nothing on until it meets one.
const FLUSH_MARKER: [u8; 5] = [0, 0, 0, 0xff, 0xff];

fn deflate(plain: &[u8]) -> Vec<u8> {
    // Setting a compressor up costs more than using it on a batch. There is at most one for each async thread.
    static IDLE: Mutex<Vec<Compress>> = Mutex::new(Vec::new());
    // A frame or two has nothing to gain, and the `init` of each new viewer would pay for a cleared hash table.
    const WORTH_COMPRESSING: usize = 300;

    if let Ok(len) = u16::try_from(plain.len())
        && plain.len() < WORTH_COMPRESSING
    {
        return [&[0][..], &len.to_le_bytes(), &(!len).to_le_bytes(), plain, &FLUSH_MARKER].concat();
    }
    let idle = IDLE.lock().pop();
    let mut compressor = idle.unwrap_or_else(|| Compress::new(Compression::new(3), false));
    let mut blocks = Vec::with_capacity(plain.len() + plain.len() / 8 + 64);
    compressor.compress_vec(plain, &mut blocks, FlushCompress::Full).expect("the output has room for any input");
    compressor.reset();
    IDLE.lock().push(compressor);
    blocks
}

/// `head` is the frame's lines before the data.
pub fn write_frame(out: &mut Vec<u8>, head: std::fmt::Arguments, data: &impl Serialize) {
    out.extend_from_slice(format!("{head}\ndata: ").as_bytes());
    write_json(out, data);
    out.extend_from_slice(b"\n\n");
}

/// Appends a `message` frame, whose JSON `write_data` supplies. On a merged stream, its id and data name the video.
pub fn write_message(out: &mut Vec<u8>, video: Option<VideoId>, cursor: Cursor, write_data: impl FnOnce(&mut Vec<u8>)) {
    let mut digits = itoa::Buffer::new();
    let cursor = digits.format(cursor).as_bytes();
    let mut write = |parts: &[&[u8]]| parts.iter().for_each(|part| out.extend_from_slice(part));
    match video.map(VideoId::bytes) {
        None => write(&[b"event: message\nid: ", cursor, b"\ndata: "]),
        Some(video) => {
            write(&[b"event: message\nid: ", &video, b":", cursor]);
            write(&[b"\ndata: {\"videoId\":\"", &video, b"\",\"cursor\":", cursor]);
        }
    }
    let opening_brace = out.len();
    write_data(out);
    if video.is_some() {
        out[opening_brace] = b',';
    }
    out.extend_from_slice(b"\n\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_of_any_size_ends_with_a_flush_marker() {
        for piece in [Piece::keepalive(), Piece::new(&[b'a'; 299]), Piece::new(&[b'a'; 300])] {
            assert!(piece.chunk(true).bytes(false).ends_with(&FLUSH_MARKER[1..]), "{} bytes", piece.plain().len());
        }
    }
}
