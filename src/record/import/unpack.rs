//! Reads a file that may be compressed with gzip or zstd, as it arrives.

use std::{
    io::{self, Cursor, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use flate2::read::MultiGzDecoder;

use crate::model::{Error, ErrorCode};

/// A file may unpack to this many times its size, and `ALLOWANCE` more. Chat unpacks to 10 to 50 times.
const MOST_EXPANSION: u64 = 1000;
const ALLOWANCE: u64 = 64 << 20;
/// 128 MiB of memory, which is what `zstd --ultra` and `--long` use, and the most that `zstd -d` takes unasked.
const LARGEST_WINDOW_LOG: u32 = 27;

pub enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    pub const MAGIC_BYTES: u64 = 4;

    pub fn of(magic: &[u8]) -> Option<Self> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // `pzstd` begins with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// It goes by the first bytes, and not by a name. Past the bound, a read fails with an [`Error`] inside.
pub fn unpack(mut file: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut magic = Vec::new();
    file.by_ref().take(Packing::MAGIC_BYTES).read_to_end(&mut magic)?;
    let packing = Packing::of(&magic);
    let packed = Arc::<AtomicU64>::default();
    let file = Counted { file: Cursor::new(magic).chain(file), count: packed.clone() };
    let decoder: Box<dyn Read + Send> = match packing {
        Some(Packing::Gzip) => Box::new(MultiGzDecoder::new(file)),
        Some(Packing::Zstd) => {
            let mut decoder = zstd::Decoder::new(file)?;
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            Box::new(decoder)
        }
        None => return Ok(Box::new(file)),
    };
    Ok(Box::new(Bounded { decoder, packed, unpacked: 0 }))
}

/// Why a read of an unpacked file failed.
pub fn explain(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::invalid(format!("The compressed file cannot be unpacked: {error}.")))
}

struct Counted<R> {
    file: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|read| _ = self.count.fetch_add(*read as u64, Relaxed))
    }
}

struct Bounded {
    decoder: Box<dyn Read + Send>,
    packed: Arc<AtomicU64>,
    unpacked: u64,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(buffer)?;
        self.unpacked += read as u64;
        if self.unpacked > ALLOWANCE + self.packed.load(Relaxed) * MOST_EXPANSION {
            let message =
                format!("The file unpacks to over {MOST_EXPANSION} times its size. If it is chat, unpack it first.");
            return Err(io::Error::other(Error::new(ErrorCode::TooLarge, message)));
        }
        Ok(read)
    }
}
