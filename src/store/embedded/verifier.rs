//! Has the pages that no envelope covers verified between commits, for the migration and for whoever asks.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::{
    checksums::{Damage, Verification},
    engine::Engine,
    upgrade::{self, DAMAGE_ROW, has_old_rows, noted_damage},
};
use crate::store::{
    StoreError,
    rows::encode_row,
    tables::{schema::CATALOG, snapshot::Snapshot},
};

pub type Verdict = Result<(), StoreError>;

impl Snapshot<'_> {
    pub fn has_old_rows(&self) -> Result<bool, StoreError> {
        has_old_rows(self.tables)
    }

    /// Fails with the damage that was once found in what format 1 wrote.
    pub fn earlier_verdict(&self) -> Verdict {
        match noted_damage(self.tables)? {
            Some(damage) if self.has_old_rows()? => Err(StoreError::Damaged(damage.what)),
            _ => Ok(()),
        }
    }
}

fn begin(engine: &Engine) -> Result<Verification, StoreError> {
    engine.snapshots().read(|snapshot| {
        snapshot.earlier_verdict()?;
        Ok(upgrade::verification(snapshot.has_old_rows()?))
    })
}

/// All at once, for a store that no server has open.
pub fn verify(engine: &Engine) -> Verdict {
    begin(engine)?.finish(engine.file())
}

#[derive(Default)]
pub struct Verifier {
    due: Option<Instant>,
    running: Option<Verification>,
    waiting: Vec<oneshot::Sender<Verdict>>,
}

impl Verifier {
    pub fn start(&mut self, reply: Option<oneshot::Sender<Verdict>>) {
        self.due = Some(Instant::now());
        self.waiting.extend(reply);
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Gives the verdict once there is one. If the disk failed, it tries again after `retry`.
    pub fn step(&mut self, engine: &mut Engine, retry: Duration) -> Option<Verdict> {
        let verdict = match self.advance(engine) {
            Ok(false) => return None,
            finished => finished.map(drop),
        };
        self.due = None;
        let found = self.running.take().and_then(|verification| verification.damage);
        match &verdict {
            Ok(()) => {}
            Err(StoreError::Damaged(what)) => {
                engine.readers().report_damage(what.clone());
                if let Some(Err(error)) = found.map(|damage| remember(engine, &damage)) {
                    tracing::warn!(%error, "cannot note the damage in the store");
                    self.due = Some(Instant::now() + retry);
                }
            }
            Err(error) => {
                tracing::warn!(%error, "cannot verify the store just now");
                self.due = Some(Instant::now() + retry);
            }
        }
        self.waiting.drain(..).for_each(|reply| drop(reply.send(verdict.clone())));
        Some(verdict)
    }

    fn advance(&mut self, engine: &Engine) -> Result<bool, StoreError> {
        // A checkpoint that failed may have left half of its pages, which is no damage.
        if engine.needs_reopening() {
            return Err(StoreError::Closed);
        }
        let verification = self.running.take().map_or_else(|| begin(engine), Ok)?;
        self.running.insert(verification).step(engine.file())
    }
}

fn remember(engine: &mut Engine, damage: &Damage) -> Result<(), StoreError> {
    engine.commit(|transaction| {
        let tables = &mut transaction.tables;
        if has_old_rows(tables.read())? && CATALOG.stored(tables.read(), DAMAGE_ROW)?.is_none() {
            tables.put(&CATALOG, DAMAGE_ROW, &encode_row(damage))?;
        }
        Ok(())
    })
}
