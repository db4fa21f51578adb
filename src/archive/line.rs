//! One line of an export: a [`Row`](super::row::Row) whose message is still as it is stored.

use crate::{
    model::{Cursor, Message, Timestamp, VideoId},
    store::{JsonWriter, Record, StoreError},
};

pub(super) struct Line<'a> {
    pub video: VideoId,
    pub started_at: Option<Timestamp>,
    pub cursor: Cursor,
    pub record: Record<'a>,
    pub deleted: bool,
}

impl Line<'_> {
    pub fn read_into(&self, message: &mut Message) -> Result<(), StoreError> {
        self.record.read_into(message)?;
        message.offset_ms = message.offset_ms.or(self.offset_by_time());
        Ok(())
    }

    /// What serde would write of the row, in half the time. A test holds the two to the same bytes.
    pub fn write_json(&self, writer: &mut JsonWriter, out: &mut Vec<u8>) -> Result<(), StoreError> {
        let mut parts = self.record.parts()?;
        parts.offset_ms = parts.offset_ms.or(self.offset_by_time());
        for text in [r#"{"videoId":""#, self.video.as_str(), r#"","cursor":"#, itoa::Buffer::new().format(self.cursor)]
        {
            out.extend_from_slice(text.as_bytes());
        }
        // The message's fields go among the row's, so its own braces go.
        let opening_brace = out.len();
        writer.write_parts(&parts, None, out)?;
        out[opening_brace] = b',';
        out.pop();
        if self.deleted {
            out.extend_from_slice(br#","deleted":true"#);
        }
        if parts.is_private()? {
            out.extend_from_slice(br#","private":true"#);
        }
        out.push(b'}');
        Ok(())
    }

    /// The waiting room is at 0, as it is in YouTube's replays.
    fn offset_by_time(&self) -> Option<u64> {
        self.started_at.map(|start| self.record.timestamp.millis().saturating_sub(start.millis()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        archive::row::Row,
        model::{Role, to_json},
        store::Segment,
    };

    #[test]
    fn a_line_of_an_export_is_the_row_of_a_page() {
        let mut random = fastrand::Rng::with_seed(1);
        let video = "aaaaaaaaaaa".parse().unwrap();
        let mut writer = JsonWriter::default();
        for _ in 0..1000 {
            let stored = Message {
                message: ["hi", "\"\u{2028}}"][random.usize(..2)].into(),
                timestamp: Timestamp::from_millis(random.u64(..10_000)).unwrap(),
                roles: random.bool().then_some(Role::Member).into_iter().collect(),
                // With a rank, it is left to serde.
                rank: random.bool().then_some(1),
                private: random.bool(),
                offset_ms: random.bool().then_some(7),
                recovered: random.bool(),
                ..Message::default()
            };
            let segment = Segment::of_messages(0, [(random.u64(..), &stored)]);
            let (cursor, record) = segment.record(0).unwrap();
            let started_at = Timestamp::from_millis(5000).filter(|_| random.bool());
            let line = Line { video, started_at, cursor, record, deleted: random.bool() };

            let mut message = Message::default();
            line.read_into(&mut message).unwrap();
            let row = Row { video_id: video, cursor, message, deleted: line.deleted, private: stored.private };
            let mut written = Vec::new();
            line.write_json(&mut writer, &mut written).unwrap();
            assert_eq!(String::from_utf8(written), String::from_utf8(to_json(&row)));
        }
    }
}
