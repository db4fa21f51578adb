//! Reads blocks ahead of a long read, many to a statement.
//!
//! One statement fetches the first pieces of the next blocks. Those say where each column lies, so a second can fetch
//! just the pieces that have the columns which the read has needed so far.

use std::collections::{BTreeMap, VecDeque};

use tokio_postgres::Row;

use super::{
    key::{Key, KeyArrays},
    layout,
    session::{Arriving, Session},
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Order, StoreError, Stretch,
        backend::Step,
        block::ColumnSet,
        tables::{
            chunks::{Span, pieces_with},
            schema::BLOCKS,
            table::{PieceKey, VideoKey},
        },
    },
};

const MOST_BLOCKS: usize = 32;
/// About 2 MB. No more are asked for, but of the block that is in use.
const MOST_PIECES: usize = 128;

/// A block is stored under its last cursor, so the last that a stretch needs may lie beyond it.
const FIRST_PIECES: &str = "
    select found.* from unnest($1::text[], $2::bigint[], $3::bigint[]) as asked (owner, lowest, highest), lateral (
        select * from blocks where video = owner and piece = 0 and last_cursor between lowest and coalesce(
            (select min(last_cursor) from blocks where video = owner and last_cursor >= highest), highest
        ) order by last_cursor {direction}
    ) as found limit $4";

pub struct Blocks {
    step: Option<Step>,
    /// The one that is in use, and those that are expected after it.
    window: VecDeque<Block>,
    /// How many were fetched last. It doubles for as long as all of them are used.
    batch_len: usize,
    /// What has been read of the block in use, and of the two before it.
    used: [ColumnSet; 3],
    arriving: Option<Arriving>,
}

struct Block {
    video: VideoKey,
    last: Cursor,
    /// If its first piece is here, and sound.
    span: Option<Span>,
    /// Those that were asked for. One is `None` until it arrives, and for good if it is missing.
    pieces: BTreeMap<u16, Option<Vec<u8>>>,
}

impl Default for Blocks {
    fn default() -> Self {
        // So nothing is expected of the first block, and of the second what was read of the first.
        let used = [ColumnSet::ALL, ColumnSet::NONE, ColumnSet::NONE];
        Self { step: None, window: VecDeque::new(), batch_len: 0, used, arriving: None }
    }
}

impl Blocks {
    pub fn expect(&mut self, step: &Step) {
        self.step = Some(step.clone());
    }

    pub fn leads_to(&self, step: &Step) -> bool {
        let Some(last) = self.step.as_ref().filter(|last| last.order == step.order) else { return false };
        let Stretch { video, cursors } = &step.stretch;
        let start = if step.order == Order::OldestFirst { cursors.start() } else { cursors.end() };
        let mut spans = self.window.iter().filter(|block| block.video == video.bytes()).filter_map(|block| block.span);
        spans.any(|span| (span.after..=span.last.saturating_add(1)).contains(start))
            || last.next.iter().any(|next| next.video == *video)
    }

    /// Of the sound block that covers the cursor, with its last cursor.
    pub fn first_piece(
        &mut self,
        session: &Session,
        video: VideoKey,
        cursor: Cursor,
    ) -> Result<Option<(Cursor, Vec<u8>)>, StoreError> {
        let covers = |block: &&Block| block.video == video && block.span.is_some_and(|span| span.covers(cursor));
        if !self.window.iter().any(|block| covers(&block)) {
            self.fetch_first_pieces(session, video, cursor)?;
        }
        let Some(last) = self.window.iter().find(covers).map(|block| block.last) else { return Ok(None) };
        Ok(self.piece(session, (video, last, 0))?.map(|piece| (last, piece)))
    }

    pub fn piece(&mut self, session: &Session, key: PieceKey) -> Result<Option<Vec<u8>>, StoreError> {
        self.ask_for(session, &[key], ColumnSet::NONE)?;
        loop {
            let piece = self.window[0].pieces.get(&key.2).cloned().flatten();
            if piece.is_some() || !self.receive(session)? {
                return Ok(piece);
            }
        }
    }

    /// The pieces are of one block, which is in use from now on, and they hold these columns.
    pub fn ask_for(&mut self, session: &Session, keys: &[PieceKey], columns: ColumnSet) -> Result<(), StoreError> {
        let Some(&(video, last, _)) = keys.first() else { return Ok(()) };
        self.move_to(video, last);
        self.used[0] = self.used[0].or(columns);
        let mut asked = self.window[0].mark_as_asked(keys.iter().map(|key| key.2));
        if asked.is_empty() {
            return Ok(());
        }
        // A search reads all of a block that has a match, which says little of the next.
        let usual = self.used[1].and(self.used[2]);
        for place in 0..self.window.len() {
            if self.window.iter().map(|block| block.pieces.len()).sum::<usize>() >= MOST_PIECES {
                break;
            }
            let block = &mut self.window[place];
            asked.extend(block.mark_as_asked(block.pieces_with(usual)));
        }

        while self.receive(session)? {}
        let asked: KeyArrays = asked.iter().collect();
        self.arriving = Some(session.start_query(&layout::select_asked(BLOCKS.layout), &asked.values())?);
        Ok(())
    }

    fn move_to(&mut self, video: VideoKey, last: Cursor) {
        match self.window.iter().position(|block| (block.video, block.last) == (video, last)) {
            Some(0) => return,
            Some(place) => drop(self.window.drain(..place)),
            None => self.window = [Block { video, last, span: None, pieces: BTreeMap::new() }].into(),
        }
        self.begin_block();
    }

    fn begin_block(&mut self) {
        self.used = [ColumnSet::NONE, self.used[0], self.used[1]];
    }

    fn fetch_first_pieces(&mut self, session: &Session, video: VideoKey, cursor: Cursor) -> Result<(), StoreError> {
        self.batch_len = if self.window.len() > 1 { 1 } else { (2 * self.batch_len).clamp(1, MOST_BLOCKS) };
        self.window.clear();
        self.begin_block();

        let ends = |video, lowest, highest| (Key::of_room(video, lowest), Key::of_room(video, highest));
        let is_within = |step: &&Step| step.stretch.video.bytes() == video && step.stretch.cursors.contains(&cursor);
        let step = self.step.as_ref().filter(is_within);
        let (own, direction) = match step {
            Some(Step { stretch, order: Order::OldestFirst, .. }) => (ends(video, cursor, *stretch.cursors.end()), ""),
            Some(Step { stretch, .. }) => (ends(video, *stretch.cursors.start(), cursor), "desc"),
            None => (ends(video, cursor, cursor), ""),
        };
        let next = step.iter().flat_map(|step| step.next.iter());
        let next = next.map(|Stretch { video, cursors }| ends(video.bytes(), *cursors.start(), *cursors.end()));
        let (lowest, highest): (Vec<Key>, Vec<Key>) = [own].into_iter().chain(next).unzip();
        let lowest: KeyArrays = lowest.iter().collect();
        let highest: KeyArrays = highest.iter().collect();

        let sql = FIRST_PIECES.replace("{direction}", direction);
        let most = self.batch_len as i64;
        for row in session.query(&sql, &[&lowest.owners, &lowest.numbers, &highest.numbers, &most])? {
            let (key @ (video, last, _), piece) = read_piece(&row)?;
            let span = BLOCKS.verify(&key, &piece).and_then(|envelope| Span::split_from(envelope.value));
            let span = span.ok().map(|(span, _)| span);
            self.window.push_back(Block { video, last, span, pieces: [(0, Some(piece))].into() });
        }
        Ok(())
    }

    /// Waits for one more piece, and says whether any was on its way.
    fn receive(&mut self, session: &Session) -> Result<bool, StoreError> {
        let Some(row) = self.arriving.as_mut().map(|rows| session.next_row(rows)).transpose()?.flatten() else {
            self.arriving = None;
            return Ok(false);
        };
        let ((video, last, number), piece) = read_piece(&row)?;
        if let Some(block) = self.window.iter_mut().find(|block| (block.video, block.last) == (video, last)) {
            block.pieces.insert(number, Some(piece));
        }
        Ok(true)
    }
}

impl Block {
    /// Damage is for the read itself to meet.
    fn pieces_with(&self, columns: ColumnSet) -> Vec<u16> {
        let Some(Some(first)) = self.pieces.get(&0) else { return Vec::new() };
        pieces_with((self.video, self.last, 0), first, columns).unwrap_or_default()
    }

    /// Gives the keys of those that had not been asked for.
    fn mark_as_asked(&mut self, numbers: impl IntoIterator<Item = u16>) -> Vec<Key> {
        let new: Vec<u16> = numbers.into_iter().filter(|number| !self.pieces.contains_key(number)).collect();
        self.pieces.extend(new.iter().map(|number| (*number, None)));
        new.into_iter().map(|number| Key::of_piece((self.video, self.last, number))).collect()
    }
}

fn read_piece(row: &Row) -> Result<(PieceKey, Vec<u8>), StoreError> {
    let key = Key::read(BLOCKS.layout.shape, row)?;
    let video = VideoId::exact(&key.owner).ok_or_else(|| StoreError::damaged("a bad video id"))?;
    Ok(((video.bytes(), key.number as u64, key.piece as u16), row.try_get("value")?))
}
