//! The container of a block: a directory, then each column's compressed parts. It knows nothing of messages.

use std::{
    cell::RefCell,
    ops::{BitOrAssign, Range, Shl},
};

use bincode::{Decode, Encode};
use zstd::bulk::{Compressor, Decompressor};

use super::layout::{Column, ColumnSet};
use crate::store::{StoreError, rows::BINCODE};

/// Well above what sealing makes, and low enough that a bad block cannot ask for much memory.
const MOST_ROWS: usize = 1 << 16;
const MOST_BYTES: u64 = 64 << 20;

/// Where a block's bytes are. A search asks only for the columns that it needs.
pub trait Source {
    /// Appends that range of the block to `out`.
    fn read(&self, range: Range<usize>, out: &mut Vec<u8>) -> Result<(), StoreError>;

    /// Says that these ranges, which hold these columns, are about to be read.
    fn read_ahead(&self, _ranges: &[Range<usize>], _columns: ColumnSet) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Source for &[u8] {
    fn read(&self, range: Range<usize>, out: &mut Vec<u8>) -> Result<(), StoreError> {
        out.extend_from_slice(self.get(range).ok_or_else(malformed)?);
        Ok(())
    }
}

pub fn malformed() -> StoreError {
    StoreError::damaged("a block makes no sense")
}

#[derive(Debug, Default, Encode, Decode)]
struct Directory {
    rows: u32,
    authors: u32,
    parts: Vec<Part>,
}

/// A column of bytes has one part. A column of numbers has one for each byte of its largest, lowest first, since
/// the high bytes are nearly all alike. An empty column, or one of zeros, has none.
#[derive(Debug, Encode, Decode)]
struct Part {
    column: u8,
    len: u32,
    /// Equal to `len` where compression gained nothing.
    stored_len: u32,
}

pub struct Writer {
    directory: Directory,
    data: Vec<u8>,
    compressor: Compressor<'static>,
}

impl Writer {
    pub fn new(rows: usize, authors: usize) -> Result<Self, StoreError> {
        let directory = Directory { rows: rows as u32, authors: authors as u32, parts: Vec::new() };
        Ok(Self { directory, data: Vec::new(), compressor: Compressor::new(1)? })
    }

    pub(super) fn bytes(&mut self, column: Column, bytes: &[u8], level: i32) -> Result<(), StoreError> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.compressor.set_compression_level(level)?;
        let compressed = self.compressor.compress(bytes)?;
        let stored = if compressed.len() < bytes.len() { &compressed } else { bytes };
        let part = Part { column: column as u8, len: bytes.len() as u32, stored_len: stored.len() as u32 };
        self.directory.parts.push(part);
        self.data.extend_from_slice(stored);
        Ok(())
    }

    pub(super) fn numbers(&mut self, column: Column, numbers: &[u64]) -> Result<(), StoreError> {
        let bits = u64::BITS - numbers.iter().fold(0, |all, number| all | number).leading_zeros();
        for shift in (0..bits).step_by(8) {
            let plane: Vec<u8> = numbers.iter().map(|number| (number >> shift) as u8).collect();
            self.bytes(column, &plane, 1)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<u8> {
        let directory = bincode::encode_to_vec(&self.directory, BINCODE).expect("a Vec takes every write");
        [&(directory.len() as u16).to_le_bytes()[..], &directory, &self.data].concat()
    }
}

/// An encoded block, of which only the directory has been read.
pub struct Reader<S> {
    source: S,
    directory: Directory,
    data_start: usize,
}

thread_local! {
    /// Making these anew would cost as much as reading a small column.
    static SCRATCH: RefCell<(Decompressor<'static>, Vec<u8>)> = RefCell::default();
}

impl<S: Source> Reader<S> {
    pub fn open(source: S) -> Result<Self, StoreError> {
        let mut bytes = Vec::new();
        source.read(0..2, &mut bytes)?;
        let data_start = 2 + usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
        source.read(2..data_start, &mut bytes)?;
        let directory: Directory = bincode::decode_from_slice(&bytes[2..], BINCODE)?.0;
        let size: u64 = directory.parts.iter().map(|part| u64::from(part.len.max(part.stored_len))).sum();
        if directory.rows as usize > MOST_ROWS || directory.authors > directory.rows || size > MOST_BYTES {
            return Err(malformed());
        }
        Ok(Self { source, directory, data_start })
    }

    pub fn rows(&self) -> usize {
        self.directory.rows as usize
    }

    pub(super) fn authors(&self) -> usize {
        self.directory.authors as usize
    }

    /// Where each is stored, and its length when it is decompressed.
    fn parts(&self, columns: ColumnSet) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut end = self.data_start;
        self.directory.parts.iter().filter_map(move |part| {
            let start = end;
            end += part.stored_len as usize;
            columns.has(part.column).then_some((start..end, part.len as usize))
        })
    }

    /// In rising order.
    pub fn ranges_of(&self, columns: ColumnSet) -> Vec<Range<usize>> {
        self.parts(columns).map(|(stored, _)| stored).collect()
    }

    pub(super) fn read_ahead(&self, columns: ColumnSet) -> Result<(), StoreError> {
        self.source.read_ahead(&self.ranges_of(columns), columns)
    }

    fn parts_to_read(&self, column: Column) -> Result<impl Iterator<Item = (Range<usize>, usize)>, StoreError> {
        let column = ColumnSet::of(&[column]);
        self.read_ahead(column)?;
        Ok(self.parts(column))
    }

    fn read_part(&self, stored: Range<usize>, len: usize, out: &mut Vec<u8>) -> Result<(), StoreError> {
        out.clear();
        out.reserve_exact(len);
        if stored.len() == len {
            return self.source.read(stored, out);
        }
        SCRATCH.with_borrow_mut(|(decompressor, compressed)| {
            compressed.clear();
            self.source.read(stored, compressed)?;
            let written = decompressor.decompress_to_buffer(compressed, out).ok();
            if written == Some(len) { Ok(()) } else { Err(malformed()) }
        })
    }

    pub(super) fn bytes_into(&self, column: Column, out: &mut Vec<u8>) -> Result<(), StoreError> {
        let (stored, len) = self.parts_to_read(column)?.next().unwrap_or((0..0, 0));
        self.read_part(stored, len, out)
    }

    pub(super) fn bytes(&self, column: Column) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        self.bytes_into(column, &mut bytes)?;
        Ok(bytes)
    }

    /// A column with one byte for each of `count` entries.
    pub(super) fn codes(&self, column: Column, count: usize) -> Result<Vec<u8>, StoreError> {
        Some(self.bytes(column)?).filter(|codes| codes.len() == count).ok_or_else(malformed)
    }

    pub(super) fn numbers(&self, column: Column, count: usize) -> Result<Vec<u64>, StoreError> {
        self.numbers_as(column, count)
    }

    /// For a column whose numbers are known to fit a smaller type, which is quicker.
    pub(super) fn numbers_as<N>(&self, column: Column, count: usize) -> Result<Vec<N>, StoreError>
    where
        N: Copy + From<u8> + BitOrAssign + Shl<usize, Output = N>,
    {
        let mut numbers = vec![N::from(0); count];
        let mut plane = Vec::new();
        for ((stored, len), shift) in self.parts_to_read(column)?.zip((0..8 * size_of::<N>()).step_by(8)) {
            if len != count {
                return Err(malformed());
            }
            self.read_part(stored, len, &mut plane)?;
            for (number, byte) in numbers.iter_mut().zip(&plane) {
                *number |= N::from(*byte) << shift;
            }
        }
        Ok(numbers)
    }

    /// A column of strings that each end in [`super::layout::END`].
    pub(super) fn strings(&self, column: Column, count: usize) -> Result<Strings, StoreError> {
        let bytes = self.bytes(column)?;
        let starts = starts_of_strings(&bytes, count);
        if starts.len() != count + 1 {
            return Err(malformed());
        }
        Ok(Strings { bytes, starts, end_len: 1 })
    }

    /// A column of any bytes, with its column of lengths.
    pub(super) fn blobs(&self, column: Column, lengths: Column, count: usize) -> Result<Strings, StoreError> {
        let bytes = self.bytes(column)?;
        let mut starts = vec![0; count + 1];
        let mut end = 0_u64;
        for (next_start, len) in starts[1..].iter_mut().zip(self.numbers(lengths, count)?) {
            end = end.saturating_add(len);
            *next_start = end as u32;
        }
        if end != bytes.len() as u64 {
            return Err(malformed());
        }
        Ok(Strings { bytes, starts, end_len: 0 })
    }
}

/// And where the last ends. Strings are so short that searching for each end by itself takes twice as long.
fn starts_of_strings(bytes: &[u8], count: usize) -> Vec<u32> {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7F; 8]);
    let mut starts = Vec::with_capacity(count + 1);
    starts.push(0);
    for (chunk, at) in bytes.chunks(64).zip((0_u32..).step_by(64)) {
        let mut padded = [0; 64];
        padded[..chunk.len()].copy_from_slice(chunk);
        // One bit for each byte that is END, which is all ones.
        let mut ends = 0;
        for (word, shift) in padded.as_chunks().0.iter().zip((0..64).step_by(8)) {
            let word = u64::from_le_bytes(*word);
            let high_bits = ((word & LOW_BITS) + u64::from_le_bytes([1; 8])) & word & !LOW_BITS;
            ends |= ((high_bits >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << shift;
        }
        while ends != 0 && starts.len() <= count {
            starts.push(at + ends.trailing_zeros() + 1);
            ends &= ends - 1;
        }
    }
    starts
}

pub struct Strings {
    bytes: Vec<u8>,
    starts: Vec<u32>,
    end_len: usize,
}

impl Strings {
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.starts[index] as usize..self.starts[index + 1] as usize - self.end_len]
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.starts)
    }
}
