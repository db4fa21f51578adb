//! Sees an erasure through, in steps that leave the writer to recording in between.

mod survey;

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{Instant, sleep_until},
};

use self::survey::Step;
use crate::{
    model::{Cursor, Timestamp, VideoId},
    store::{
        Change, ErasureFile, Erasures, Log, Priority, Row, RowAction, RowChange, Store, StoreError, erasure::id_hash,
    },
};

const RESUME_EVERY: Duration = Duration::from_secs(60);

pub struct Eraser {
    store: Store,
    file: Option<ErasureFile>,
    /// One at a time, as each reads the whole store. Nothing depends on it: every step can be made twice.
    running: Mutex<()>,
    writing_file: Mutex<()>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erased {
    pub messages: u64,
    pub rooms: u64,
}

impl Eraser {
    pub fn new(store: Store) -> Self {
        Self { store, file: None, running: Mutex::default(), writing_file: Mutex::default() }
    }

    pub fn with_file(self, file: Option<ErasureFile>) -> Self {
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
        let newest = self.learn_names(&mut person).await?;
        // This server's clock may be behind YouTube's.
        person.extend_until(newest);
        self.finish(person).await
    }

    /// Erases those of the file whom the store does not know of, as after a restore. If this fails, the store may
    /// still hold their messages, and must not be served.
    pub async fn catch_up_with_file(&self) -> Result<(), StoreError> {
        let Some(file) = self.file.clone() else { return Ok(()) };
        let known = match spawn_blocking(move || file.read()).await.map_err(|_| StoreError::Closed)? {
            // No later start would know more.
            Err(StoreError::Damaged(what)) => {
                tracing::error!("the data folder is damaged: {what}. After a restore, erase those people again");
                return Ok(());
            }
            known => known?,
        };
        match self.catch_up_with(&known).await {
            // What cannot be read is not served either.
            Err(StoreError::Damaged(_)) if known.lacking_in(&self.log().erasures().await?).is_empty() => Ok(()),
            outcome => outcome,
        }
    }

    pub async fn catch_up_with(&self, known: &Erasures) -> Result<(), StoreError> {
        if known.is_empty() {
            return Ok(());
        }
        let lacking = known.lacking_in(&self.log().erasures().await?);
        if lacking.is_empty() {
            return Ok(());
        }
        tracing::warn!(people = lacking.count(), "the store is from before an erasure, so that is made again");
        self.save(&lacking).await?;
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
            self.learn_names(&mut people).await?;
            self.finish(people).await?;
        }
        Ok(())
    }

    /// Finishes what was cut short, and keeps the file up to date. Either can be about another node's erasure.
    /// What `lock` gives keeps the other nodes from erasing.
    pub async fn keep_resuming<F: Future>(&self, lock: impl Fn() -> F) {
        let mut changes = self.log().row_changes(Erasures::KIND);
        let mut next_resume = Instant::now();
        loop {
            if let Ok(people) = self.log().erasures().await {
                self.add_to_file(people).await;
            }
            tokio::select! {
                Ok(()) = changes.changed() => continue,
                () = sleep_until(next_resume) => {}
            }
            let _lock = lock().await;
            if let Err(error) = self.resume().await {
                tracing::warn!(%error, "cannot finish an erasure");
            }
            next_resume = Instant::now() + RESUME_EVERY;
        }
    }

    async fn save(&self, people: &Erasures) -> Result<(), StoreError> {
        let merge = RowAction::MergeErasures(people.clone());
        self.store.change_rows(vec![RowChange::new::<Erasures>(Erasures::NAME, merge)]).await?;
        self.add_to_file(people.clone()).await;
        Ok(())
    }

    /// A folder that takes no file must not keep anyone from being erased. It is tried again every minute.
    async fn add_to_file(&self, people: Erasures) {
        let Some(file) = self.file.clone() else { return };
        let _writing = self.writing_file.lock().await;
        let add = move || {
            if let Err(error) = file.add(&people) {
                let file = file.path().display();
                tracing::warn!(%error, %file, "cannot note who is erased, so a restore could bring them back");
            }
        };
        let _ = spawn_blocking(add).await;
    }

    async fn rooms(&self) -> Result<Vec<VideoId>, StoreError> {
        Ok(self.store.directory().await?.iter().filter(|room| !room.deleted).map(|room| room.video).collect())
    }

    /// A gift in one room may name them by a handle that only another room shows to be theirs. Gives the time of
    /// their newest message.
    async fn learn_names(&self, people: &mut Erasures) -> Result<Timestamp, StoreError> {
        let wanted = Arc::new(people.clone());
        let mut newest = Timestamp::default();
        for video in self.rooms().await? {
            let learn = |step: Step| {
                for (_, message) in step.candidates {
                    if people.learn_name(video, &message) {
                        newest = newest.max(message.timestamp);
                    }
                }
            };
            self.survey(video, &wanted, learn).await?;
        }
        Ok(newest)
    }

    async fn finish(&self, mut people: Erasures) -> Result<Erased, StoreError> {
        // The names are saved before the messages that they were learned from are gone.
        self.save(&people).await?;
        // Changing a row of format 1 would hide damage to its page. Damage that is found is no reason to stop.
        let _ = self.store.verify().await;
        let wanted = Arc::new(people.clone());
        let mut erased = Erased::default();
        let mut met_damage = !self.store.damaged_rooms().await?.is_empty();
        for video in self.rooms().await? {
            let found = self.find(video, &wanted).await?;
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

    async fn find(&self, video: VideoId, people: &Arc<Erasures>) -> Result<Found, StoreError> {
        let mut found = Found::default();
        self.survey(video, people, |step| found.add(video, people, step)).await?;
        Ok(found)
    }

    async fn survey(
        &self,
        video: VideoId,
        people: &Arc<Erasures>,
        mut visit: impl FnMut(Step),
    ) -> Result<(), StoreError> {
        let mut next = Some(0);
        while let Some(after) = next {
            let people = people.clone();
            let step = self.store.read(Priority::Bulk, move |snapshot| survey::step(snapshot, video, after, &people));
            let step = step.await?;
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
