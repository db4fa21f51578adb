//! What a commit has changed, as it is stored for the other nodes. It holds the messages themselves, as by the time
//! that a node reads it they may be sealed or removed.

use std::{collections::BTreeSet, sync::Arc};

use bincode::{Decode, Encode};

use crate::{
    model::VideoId,
    store::{Committed, Record, RoomRecord, Run, Sequence, StoreError, record, rows::BINCODE, tables::publisher::News},
};

#[derive(Encode, Decode)]
struct StoredNews {
    rooms: Vec<RoomNews>,
    changes_directory: bool,
    row_kinds: BTreeSet<String>,
}

#[derive(Encode, Decode)]
struct RoomNews {
    video: VideoId,
    records: Vec<Vec<u8>>,
    room: RoomRecord,
    run: Option<Run>,
    is_rewritten: bool,
}

pub fn encode(news: News) -> Result<Vec<u8>, StoreError> {
    let encode_room = |committed: &Arc<Committed>| {
        let Committed { video, messages, room, run, is_rewritten } = &**committed;
        let mut records = vec![Vec::new(); messages.len()];
        messages.iter().zip(&mut records).for_each(|(message, out)| record::encode(message, out));
        RoomNews { video: *video, records, room: room.clone(), run: *run, is_rewritten: *is_rewritten }
    };
    let rooms = news.rooms.iter().map(encode_room).collect();
    let stored = StoredNews { rooms, changes_directory: news.changes_directory, row_kinds: news.row_kinds };
    Ok(zstd::bulk::compress(&bincode::encode_to_vec(stored, BINCODE).expect("a Vec takes every write"), 1)?)
}

/// `shift` is added to its sequence numbers.
pub fn decode(bytes: &[u8], shift: Sequence) -> Result<News, StoreError> {
    let bytes = zstd::decode_all(bytes)?;
    // One change may be larger than any row.
    let (stored, _): (StoredNews, _) = bincode::decode_from_slice(&bytes, BINCODE.with_no_limit())?;
    let decode_room = |RoomNews { video, records, room, run, is_rewritten }| {
        let messages = records.iter().map(|record| Record::read(record)?.message()).collect::<Result<_, _>>()?;
        let run = run.map(|run| Run { sequence: run.sequence + shift, ..run });
        Ok(Arc::new(Committed { video, messages, room, run, is_rewritten }))
    };
    let rooms = stored.rooms.into_iter().map(decode_room).collect::<Result<_, StoreError>>()?;
    Ok(News { rooms, changes_directory: stored.changes_directory, row_kinds: stored.row_kinds })
}
