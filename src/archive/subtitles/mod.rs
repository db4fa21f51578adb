//! A chat as subtitles for its video.

mod ass;
mod cue;
mod plain;
mod survey;
mod timeline;
mod timing;
mod wrap;

use self::{
    ass::Column,
    cue::Writer,
    plain::{Dialect, Plain},
};
pub use self::{
    timeline::Timeline,
    timing::{Shift, Timing},
};
use super::{formats::SubtitleFormat, steps::STEP_BYTES};
use crate::model::Error;

pub struct Subtitles {
    timeline: Timeline,
    /// `None` once the file is finished.
    writer: Option<Box<dyn Writer>>,
    unsent: String,
}

impl Subtitles {
    pub fn new(timeline: Timeline, format: SubtitleFormat) -> Self {
        let writer: Box<dyn Writer> = match format {
            SubtitleFormat::Ass => Box::new(Column::default()),
            SubtitleFormat::Srt => Box::new(Plain::new(Dialect::Srt)),
            SubtitleFormat::Vtt => Box::new(Plain::new(Dialect::Vtt)),
        };
        Self { timeline, unsent: writer.header(), writer: Some(writer) }
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        while let Some(writer) = &mut self.writer
            && self.unsent.len() < STEP_BYTES
        {
            match self.timeline.next().await? {
                Some(cue) => writer.push(cue, &mut self.unsent),
                None => {
                    writer.finish(&mut self.unsent);
                    self.writer = None;
                }
            }
        }
        Ok(Some(std::mem::take(&mut self.unsent).into_bytes()).filter(|chunk| !chunk.is_empty()))
    }
}
