//! The ways to send a body, good and bad.

use std::io::{self, Write};
use std::time::Duration;

use bytes::Bytes;
use flate2::write::{DeflateEncoder, GzEncoder};
use flate2::{Compression, Crc};
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;

pub(super) type Body = UnsyncBoxBody<Bytes, io::Error>;

pub(super) fn whole(bytes: Bytes) -> Body {
    Full::new(bytes).map_err(|never| match never {}).boxed_unsync()
}

/// `guard` is dropped when the body ends or the client leaves.
pub(super) fn trickle(bytes: Bytes, step: usize, every: Duration, guard: impl Send + 'static) -> Body {
    let pieces = stream::unfold((bytes, guard), move |(mut rest, guard)| async move {
        if rest.is_empty() {
            return None;
        }
        tokio::time::sleep(every).await;
        let piece = rest.split_to(step.clamp(1, rest.len()));
        Some((Ok(Frame::data(piece)), (rest, guard)))
    });
    StreamBody::new(pieces).boxed_unsync()
}

pub(super) fn cut_short(bytes: Bytes) -> Body {
    let pieces = stream::unfold(Some(bytes.slice(..bytes.len() / 2)), |half| async move {
        let Some(half) = half else {
            // Lets hyper send the first half before it sees the error.
            tokio::task::yield_now().await;
            return Some((Err(io::ErrorKind::UnexpectedEof.into()), None));
        };
        Some((Ok(Frame::data(half)), None))
    });
    StreamBody::new(pieces).boxed_unsync()
}

pub(super) fn gzip(bytes: &[u8]) -> io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.into())
}

/// A valid gzip file of spaces. One MiB is compressed, and its blocks are repeated.
pub(super) fn gzip_bomb(mebibytes: usize) -> io::Result<Bytes> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    const LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
    let spaces = vec![b' '; 1 << 20];
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&spaces)?;
    encoder.flush()?;
    let mut one = Crc::new();
    let mut all = Crc::new();
    one.update(&spaces);
    (0..mebibytes).for_each(|_| all.combine(&one));
    let blocks = encoder.get_ref().repeat(mebibytes);
    Ok([&HEADER[..], &blocks, &LAST_BLOCK, &all.sum().to_le_bytes(), &all.amount().to_le_bytes()].concat().into())
}
