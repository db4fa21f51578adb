//! Sees an erasure through, in steps that leave the writer to recording in between.

mod survey;

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use tokio::{sync::Mutex, time::sleep};

use self::survey::{IsErased, Step};
use crate::{
    model::{Cursor, Timestamp, VideoId},
    store::{
        Change, Erasures, Log, Priority, RowAction, RowChange, Store, StoreError, TombstoneFile, Tombstones,
        erasure::id_hash, tables::snapshot::Snapshot,
    },
};

const RESUME_EVERY: Duration = Duration::from_secs(60);

pub struct Eraser {
    store: Store,
    file: Option<TombstoneFile>,
    /// One at a time, as each reads the whole store. Nothing depends on it: every step can be made twice.
    running: Mutex<()>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erased {
    pub messages: u64,
    pub rooms: u64,
}

impl Eraser {
    pub fn new(store: Store) -> Self {
        Self { store, file: None, running: Mutex::default() }
    }

    pub fn with_file(self, file: Option<TombstoneFile>) -> Self {
        Self { file, ..self }
    }

    fn log(&self) -> &dyn Log {
        &self.store
    }

    pub async fn erase(&self, author_id: &str) -> Result<Erased, StoreError> {
        let _running = self.running.lock().await;
        let mut person = self.log().erasures().await?.begin(author_id, Timestamp::now());
        // This comes after all that is queued, and what is queued later is screened.
        self.save(&person).await?;
        // This is far quicker than hashing every author's id to look it up in the list.
        let author_id = author_id.to_owned();
        let is_erased: Arc<IsErased> = Arc::new(move |id| id == author_id.as_bytes());
        let newest = self.learn_names(&mut person, &is_erased).await?;
        // This server's clock may be behind YouTube's.
        person.extend_until(newest);
        self.finish(person, &is_erased).await
    }

    /// For a store from before their erasure.
    pub(super) async fn erase_again(&self, people: &Erasures) -> Result<(), StoreError> {
        self.save(people).await?;
        // A change waits for as long as the disk fails, and a start or a command must not.
        let mut health = self.log().health();
        let fault = async { health.wait_for(|health| health.fault.is_some()).await.ok()?.fault.clone() };
        tokio::select! {
            outcome = self.resume() => outcome,
            Some(fault) = fault => Err(fault),
        }
    }

    /// Finishes the erasures that a crash or a fault has cut short.
    pub async fn resume(&self) -> Result<(), StoreError> {
        let _running = self.running.lock().await;
        let mut people = self.log().erasures().await?.unfinished();
        if !people.is_empty() {
            tracing::info!("taking up an erasure that is not finished");
            let list = people.clone();
            let is_erased: Arc<IsErased> = Arc::new(move |id| str::from_utf8(id).is_ok_and(|id| list.has_author(id)));
            self.learn_names(&mut people, &is_erased).await?;
            self.finish(people, &is_erased).await?;
        }
        Ok(())
    }

    /// What was cut short can be another node's erasure. What `lock` gives keeps the other nodes from erasing.
    pub async fn keep_resuming<F: Future>(&self, lock: impl Fn() -> F) {
        loop {
            let held = lock().await;
            if let Err(error) = self.resume().await {
                tracing::warn!(%error, "cannot finish an erasure");
            }
            drop(held);
            sleep(RESUME_EVERY).await;
        }
    }

    async fn save(&self, people: &Erasures) -> Result<(), StoreError> {
        let merge = RowAction::MergeErasures(people.clone());
        self.store.change_rows(vec![RowChange::new::<Erasures>(Erasures::NAME, merge)]).await?;
        if let Some(file) = &self.file {
            file.add(Tombstones { people: people.clone(), ..Tombstones::default() }).await;
        }
        Ok(())
    }

    async fn rooms(&self) -> Result<Vec<VideoId>, StoreError> {
        Ok(self.store.directory().await?.iter().filter(|room| !room.deleted).map(|room| room.video).collect())
    }

    /// A gift in one room may name them by a handle that only another room shows to be theirs. Gives the time of
    /// their newest message.
    async fn learn_names(&self, people: &mut Erasures, is_erased: &Arc<IsErased>) -> Result<Timestamp, StoreError> {
        let mut newest = Timestamp::default();
        for video in self.rooms().await? {
            let learn = |step: Step| {
                for (_, message) in step.candidates {
                    if people.learn_name(video, &message) {
                        newest = newest.max(message.timestamp);
                    }
                }
            };
            self.survey(video, is_erased, learn).await?;
        }
        Ok(newest)
    }

    async fn finish(&self, mut people: Erasures, is_erased: &Arc<IsErased>) -> Result<Erased, StoreError> {
        // The names are saved before the messages that they were learned from are gone.
        self.save(&people).await?;
        // Changing a row of format 1 would hide damage to its page. Damage that is found is no reason to stop.
        let _ = self.store.verify().await;
        let mut erased = Erased::default();
        let mut met_damage = !self.store.damaged_rooms().await?.is_empty();
        for video in self.rooms().await? {
            let mut found = Found::default();
            self.survey(video, is_erased, |step| found.add(video, &people, step)).await?;
            met_damage |= found.met_damage;
            let steps = found.into_steps();
            erased.rooms += u64::from(!steps.is_empty());
            for cursors in steps {
                erased.messages += cursors.len() as u64;
                self.log().commit(Change::erasing(video, cursors)).await?;
            }
        }
        people.set_done();
        self.save(&people).await?;
        tracing::info!(messages = erased.messages, rooms = erased.rooms, "erased a person");
        match met_damage {
            true => Err(StoreError::damaged("the person is erased from all but the messages that cannot be read")),
            false => Ok(erased),
        }
    }

    async fn survey(
        &self,
        video: VideoId,
        is_erased: &Arc<IsErased>,
        mut visit: impl FnMut(Step),
    ) -> Result<(), StoreError> {
        let mut next = Some(0);
        while let Some(after) = next {
            let is_erased = is_erased.clone();
            let read = move |snapshot: &Snapshot| survey::step(snapshot, video, after, &*is_erased);
            let step = self.store.read(Priority::Bulk, read).await?;
            next = step.stopped_at;
            visit(step);
        }
        Ok(())
    }
}

/// What is to be erased in one room, by the steps of its survey.
#[derive(Default)]
struct Found {
    covered: Vec<Vec<Cursor>>,
    /// Hashes of their ids.
    ids: HashSet<u64>,
    /// Each other message that names a message, with the hash of that id. A recovered one lies behind its `delete`.
    references: Vec<Vec<(Cursor, u64)>>,
    met_damage: bool,
}

impl Found {
    fn add(&mut self, video: VideoId, people: &Erasures, step: Step) {
        let mut covered = Vec::new();
        let mut references = Vec::new();
        for (cursor, message) in step.candidates {
            if people.covers(video, &message) {
                covered.push(cursor);
                self.ids.insert(id_hash(&message.id));
            } else if let Some(target) = &message.target_id {
                references.push((cursor, id_hash(target)));
            }
        }
        self.covered.push(covered);
        self.references.push(references);
        self.met_damage |= step.met_damage;
    }

    /// What names their messages goes first: after a crash, only those messages can tell what does.
    fn into_steps(self) -> Vec<Vec<Cursor>> {
        let naming_theirs = |references: Vec<(Cursor, u64)>| {
            references.into_iter().filter(|(_, id)| self.ids.contains(id)).map(|(cursor, _)| cursor).collect::<Vec<_>>()
        };
        self.references.into_iter().map(naming_theirs).chain(self.covered).filter(|step| !step.is_empty()).collect()
    }
}
