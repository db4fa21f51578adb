//! Compares what the server stored and asked with what really happened.

use chatspool::model::{Coverage, Message, MessageType};

use crate::{
    server::Server,
    world::{Stream, video_id},
    youtube::Asked,
};

#[derive(Debug, Default)]
pub struct Room {
    pub coverage: Option<Coverage>,
    pub gaps: usize,
    /// Between the first and the last message that were recorded live.
    pub lost_live: usize,
    /// The largest hole among those with no `gap`.
    pub largest_silent_hole: usize,
    /// Lost with no `gap`, and not recovered either.
    pub lost_in_silence: usize,
    /// Of all that was said, and of what the replay has.
    pub missing: usize,
    pub missing_from_replay: usize,
}

impl Server {
    /// Panics if the room repeats or reorders a message, or if its coverage is too good.
    pub fn audit(&self, number: usize) -> Room {
        let stream = &self.youtube.world.streams[number];
        let read = self.log.inspect(video_id(number), |record, messages| Room {
            coverage: Some(record.coverage()),
            ..compare(number, stream, messages)
        });
        let room = read.unwrap_or_else(|| compare(number, stream, &[]));
        match room.coverage {
            Some(Coverage::Live) => assert_eq!((room.missing, room.gaps), (0, 0), "{number} is not whole: {room:?}"),
            Some(Coverage::Replay) => assert_eq!(room.missing_from_replay, 0, "{number} is not whole: {room:?}"),
            _ => {}
        }
        room
    }

    /// Lost messages and gaps, of all these rooms together.
    pub fn losses(&self, streams: impl IntoIterator<Item = usize>) -> (usize, usize) {
        let rooms = streams.into_iter().map(|number| self.audit(number));
        rooms.fold((0, 0), |(lost, gaps), room| (lost + room.lost_live, gaps + room.gaps))
    }

    /// The longest time without this request between `from` and `to`.
    pub fn longest_wait(&self, asked: Asked, from: f64, to: f64) -> f64 {
        longest_wait(&self.youtube.times(asked), from, to)
    }

    /// No second has more than the default ten requests, and none is sent while YouTube has asked for a pause.
    pub fn assert_budget_held(&self) {
        let requests = self.youtube.requests.lock().unwrap();
        for eleven in requests.windows(11) {
            assert!(eleven[10].0 - eleven[0].0 > 0.99, "{eleven:?}");
        }
        for pause in self.youtube.pauses.lock().unwrap().iter() {
            assert_eq!(requests.iter().find(|(time, _)| pause.contains(time)), None, "within {pause:?}");
        }
    }
}

pub fn longest_wait(times: &[f64], from: f64, to: f64) -> f64 {
    let within = times.iter().copied().filter(|time| (from..to).contains(time));
    let times: Vec<f64> = [from].into_iter().chain(within).chain([to]).collect();
    times.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max)
}

fn compare(number: usize, stream: &Stream, messages: &[Message]) -> Room {
    let mut room = Room::default();
    let mut is_stored = vec![false; stream.said.len()];
    let mut silent_holes = Vec::new();
    let mut next = None;
    let mut is_after_gap = false;
    for message in messages {
        if message.r#type == MessageType::Gap {
            room.gaps += 1;
            is_after_gap = true;
            continue;
        }
        let index: usize = message.id.parse().unwrap();
        assert!(!std::mem::replace(&mut is_stored[index], true), "{number} has message {index} twice");
        if message.recovered {
            continue;
        }
        let hole = next.unwrap_or(index)..index;
        assert!(hole.start <= hole.end, "{number} has message {index} out of order");
        room.lost_live += hole.len();
        if !is_after_gap {
            room.largest_silent_hole = room.largest_silent_hole.max(hole.len());
            silent_holes.push(hole);
        }
        next = Some(index + 1);
        is_after_gap = false;
    }
    let missing = |indexes: std::ops::Range<usize>| indexes.filter(|index| !is_stored[*index]).count();
    room.lost_in_silence = silent_holes.into_iter().map(missing).sum();
    room.missing = missing(0..stream.said.len());
    room.missing_from_replay = missing(stream.said_by(stream.on_air.start)..stream.said.len());
    room
}
