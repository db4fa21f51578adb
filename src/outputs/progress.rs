//! How far a running output has come, and when that is saved.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{context::Context, settings::Output};
use crate::{
    merged::Place,
    model::Error,
    store::{Log, OutputProgressRow, PlaceRow, RowChange},
};

/// Progress is saved with the next commit. If none comes this long after a delivery, it gets one of its own: a power
/// cut next week must not announce again that a stream has ended.
const SAVE_DELIVERY_WITHIN: Duration = Duration::from_secs(60);
/// Other servers of the database see an output's state only in its row.
const SAVE_STATE_WITHIN: Duration = Duration::from_secs(5);

/// The progress of each output that runs here, which is ahead of its row.
#[derive(Clone, Default)]
pub struct LatestProgress(Arc<Mutex<HashMap<String, OutputProgressRow>>>);

pub struct Progress {
    log: Arc<dyn Log>,
    name: String,
    row: OutputProgressRow,
    latest: LatestProgress,
    save_by: Option<Instant>,
}

impl LatestProgress {
    pub fn get(&self, name: &str) -> Option<OutputProgressRow> {
        self.0.lock().get(name).cloned()
    }
}

/// The stored progress as it holds for this output. An output whose row was lost goes on from now.
pub async fn load(context: &Context, output: &Output) -> Result<OutputProgressRow, Error> {
    let stored = context.log.row::<OutputProgressRow>(&output.name).await?;
    let Some(mut row) = stored.filter(|row| row.output == output.row.id) else { return first(context, output).await };
    row.failure.take_if(|failure| failure.revision != output.row.revision);
    Ok(row)
}

pub async fn first(context: &Context, output: &Output) -> Result<OutputProgressRow, Error> {
    context.log.catch_up().await?;
    let place = context.merged.end().await?.into();
    Ok(OutputProgressRow {
        output: output.row.id,
        place,
        sent_until: (context.wall_clock)(),
        ..OutputProgressRow::default()
    })
}

impl Progress {
    pub fn new(log: Arc<dyn Log>, name: String, row: OutputProgressRow, latest: LatestProgress) -> Self {
        latest.0.lock().insert(name.clone(), row.clone());
        Self { log, name, row, latest, save_by: None }
    }

    /// Shows what has changed, and leaves it for the next commit.
    pub fn publish(&mut self) {
        let Some(before) = self.latest.0.lock().insert(self.name.clone(), self.row.clone()) else { return };
        if before == self.row {
            return;
        }
        self.log.defer_row(RowChange::put(&self.name, &self.row));
        let now = Instant::now();
        if before.failure.is_some() != self.row.failure.is_some() || self.is_disabled() {
            self.save_by = Some(self.save_by.unwrap_or(now + SAVE_STATE_WITHIN).min(now + SAVE_STATE_WITHIN));
        } else if before.deliveries != self.row.deliveries && self.save_by.is_none_or(|by| by > now + SAVE_STATE_WITHIN)
        {
            self.save_by = Some(now + SAVE_DELIVERY_WITHIN);
        }
    }

    pub fn is_disabled(&self) -> bool {
        self.row.failure.as_ref().is_some_and(|failure| failure.is_final)
    }

    /// When [`Self::save_if_needed`] is due.
    pub fn save_by(&self) -> Option<Instant> {
        self.save_by
    }

    /// Whether a crash now would repeat nothing, and show the same state.
    pub async fn is_saved(&self) -> bool {
        let is_current =
            |stored: OutputProgressRow| stored.deliveries == self.row.deliveries && stored.failure == self.row.failure;
        self.log.row(&self.name).await.ok().flatten().is_some_and(is_current)
    }

    pub async fn save_if_needed(&mut self) {
        self.save_by = None;
        if !self.is_saved().await {
            self.save().await;
        }
    }

    /// The output's next start, here or elsewhere, reads only what has been committed.
    pub async fn finish(mut self) {
        if self.log.row(&self.name).await.ok().flatten().as_ref() != Some(&self.row) {
            self.save().await;
        }
    }

    /// With a commit of its own. A disk that fails has said so itself, and must not hold up deliveries.
    pub async fn save(&mut self) {
        let saved = self.log.change_rows(vec![RowChange::put(&self.name, &self.row)]).await;
        self.save_by = saved.is_err().then(|| Instant::now() + SAVE_DELIVERY_WITHIN);
    }
}

impl Deref for Progress {
    type Target = OutputProgressRow;

    fn deref(&self) -> &OutputProgressRow {
        &self.row
    }
}

impl DerefMut for Progress {
    fn deref_mut(&mut self) -> &mut OutputProgressRow {
        &mut self.row
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.latest.0.lock().remove(&self.name);
    }
}

impl From<PlaceRow> for Place {
    fn from(PlaceRow { sequence, cursor }: PlaceRow) -> Self {
        Self { sequence, cursor }
    }
}

impl From<Place> for PlaceRow {
    fn from(Place { sequence, cursor }: Place) -> Self {
        Self { sequence, cursor }
    }
}
