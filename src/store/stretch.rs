//! Some of a room's messages.

use std::ops::RangeInclusive;

use crate::model::{Cursor, VideoId};

#[derive(Clone, Debug)]
pub struct Stretch {
    pub video: VideoId,
    pub cursors: RangeInclusive<Cursor>,
}
