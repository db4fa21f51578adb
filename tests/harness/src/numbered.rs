//! Videos and texts for tests that need many, and tell them apart by number.

use std::ops::RangeInclusive;

/// A video's id.
pub fn id(number: usize) -> String {
    format!("video{number:06}")
}

/// The query that names that video's room.
pub fn room(number: usize) -> String {
    format!("videoId={}", id(number))
}

/// Each number as text.
pub fn numbers(numbers: RangeInclusive<u64>) -> Vec<String> {
    numbers.map(|number| number.to_string()).collect()
}
