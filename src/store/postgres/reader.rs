//! Gives each read its snapshot. The steps of a long read share one, and with it all that it has read ahead.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{link::Link, snapshot::Snapshot};
use crate::store::{
    StoreError,
    backend::{Read, Step},
    tables::publisher::Publisher,
};

/// Each holds a connection of the pool.
const MOST_KEPT: usize = 2;
/// An open transaction keeps the database from freeing old rows.
pub const KEPT_FOR: Duration = Duration::from_secs(1);

pub struct Reader {
    link: Arc<Link>,
    publisher: Arc<Publisher>,
    /// The one that was used last is at the back.
    kept: Mutex<VecDeque<Kept>>,
    /// The serial number of the newest snapshot that has been read, which the feed may not have reached yet.
    newest_read: AtomicU64,
}

struct Kept {
    snapshot: Snapshot,
    begun: Instant,
    /// How many changes had been published before it began.
    changes: u64,
}

impl Reader {
    pub fn new(link: Arc<Link>, publisher: Arc<Publisher>) -> Self {
        Self { link, publisher, kept: Mutex::default(), newest_read: AtomicU64::new(0) }
    }

    pub fn read(&self, read: Read) -> Result<(), StoreError> {
        self.read_from(&Snapshot::begin(&self.link)?, read)
    }

    pub fn read_step(&self, step: &Step, read: Read) -> Result<(), StoreError> {
        let kept = match self.take(step) {
            Some(kept) => kept,
            None => {
                let changes = self.publisher.read_ahead.changes();
                Kept { changes, begun: Instant::now(), snapshot: Snapshot::begin(&self.link)? }
            }
        };
        let outcome = kept.snapshot.expect(step).and_then(|()| self.read_from(&kept.snapshot, read));
        let mut all = self.kept.lock();
        match outcome {
            Ok(()) => all.push_back(kept),
            // Their connections may have broken too.
            Err(_) => all.clear(),
        }
        if all.len() > MOST_KEPT {
            all.pop_front();
        }
        outcome
    }

    pub fn expire(&self) {
        self.kept.lock().retain(|kept| kept.begun.elapsed() < KEPT_FOR);
    }

    fn read_from(&self, snapshot: &Snapshot, read: Read) -> Result<(), StoreError> {
        read(snapshot)?;
        self.newest_read.fetch_max(snapshot.state()?.serial, SeqCst);
        Ok(())
    }

    /// A snapshot that the step goes on from, unless the node knows anything newer of the step's room.
    fn take(&self, step: &Step) -> Option<Kept> {
        let mut all = self.kept.lock();
        let place = all.iter().rposition(|kept| kept.snapshot.leads_to(step))?;
        all.remove(place).filter(|kept| {
            let (_, last_change) = self.publisher.read_ahead.version(step.stretch.video);
            last_change <= kept.changes
                && kept.begun.elapsed() < KEPT_FOR
                && kept.snapshot.state().is_ok_and(|state| state.serial >= self.newest_read.load(SeqCst))
        })
    }
}
