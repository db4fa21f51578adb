//! Compresses a download chunk by chunk.

use std::{
    io::{self, Write},
    mem,
};

use clap::ValueEnum;
use flate2::write::GzEncoder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Compression {
    #[value(alias = "gzip")]
    Gz,
    #[value(alias = "zstd")]
    Zst,
}

pub enum Encoder {
    Gz(GzEncoder<Vec<u8>>),
    Zst(zstd::Encoder<'static, Vec<u8>>),
}

impl Compression {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Gz => "gz",
            Self::Zst => "zst",
        }
    }

    pub fn encoder(self) -> io::Result<Encoder> {
        Ok(match self {
            Self::Gz => Encoder::Gz(GzEncoder::new(Vec::new(), flate2::Compression::default())),
            Self::Zst => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Encoder::Zst(encoder)
            }
        })
    }
}

impl Encoder {
    /// Gives the compressed bytes that are ready.
    pub fn push(&mut self, chunk: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gz(encoder) => encoder.write_all(chunk).map(|()| mem::take(encoder.get_mut())),
            Self::Zst(encoder) => encoder.write_all(chunk).map(|()| mem::take(encoder.get_mut())),
        }
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gz(encoder) => encoder.finish(),
            Self::Zst(encoder) => encoder.finish(),
        }
    }
}
