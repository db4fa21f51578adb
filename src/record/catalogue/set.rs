//! The catalogues that have been asked for, and their tasks.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::FutureExt;
use tokio::{
    sync::{Mutex, Semaphore},
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    progress::{self, CatalogueInfo, CatalogueState},
    run::{Run, VIDEOS_AT_ONCE},
};
use crate::{
    cluster::{Turn, Work},
    model::{Catalogue, Error, Timestamp},
    record::rooms::Rooms,
    store::{CatalogueRow, ProgressRow, Row, RowAction, RowChange},
};

const MOST_FETCHES: usize = 1000;

/// A channel can have a catalogue for each, so that a fetch neither changes nor ends its follow's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Follow,
    Fetch,
}

impl Purpose {
    fn name(self, catalogue: &Catalogue) -> String {
        match self {
            Self::Follow => format!("follow {catalogue}"),
            Self::Fetch => format!("fetch {catalogue}"),
        }
    }

    fn parse(name: &str) -> Option<(Self, Catalogue)> {
        let (purpose, catalogue) = name.split_once(' ')?;
        Some((if purpose == "follow" { Self::Follow } else { Self::Fetch }, catalogue.parse().ok()?))
    }
}

type Tasks = BTreeMap<String, (CatalogueRow, AbortOnDropHandle<()>)>;

pub struct Catalogues {
    rooms: Rooms,
    permits: Arc<Semaphore>,
    /// Held through each change, so that the store and the tasks agree.
    tasks: Mutex<Tasks>,
}

impl Catalogues {
    /// If `paused`, the stored ones wait until they are asked for again.
    pub(in crate::record) async fn start(rooms: Rooms, paused: bool) -> Result<Self, Error> {
        let catalogues = Self { rooms, permits: Arc::new(Semaphore::new(VIDEOS_AT_ONCE)), tasks: Mutex::default() };
        if !paused {
            catalogues.reload().await?;
        }
        Ok(catalogues)
    }

    /// Makes the tasks match the stored requests.
    pub async fn reload(&self) -> Result<(), Error> {
        let mut tasks = self.tasks.lock().await;
        let requests: BTreeMap<String, CatalogueRow> = self.rooms.services.log.rows().await?.into_iter().collect();
        tasks.retain(|name, (request, _)| requests.get(name) == Some(request));
        for (name, request) in requests {
            if let Some((purpose, catalogue)) = Purpose::parse(&name).filter(|_| !tasks.contains_key(&name)) {
                self.run(&mut tasks, purpose, catalogue, request);
            }
        }
        Ok(())
    }

    /// For a node of a cluster, whose other nodes take requests too.
    pub(in crate::record) async fn keep_synced(self: Arc<Self>) {
        let services = &self.rooms.services;
        let mut changes = services.log.row_changes(CatalogueRow::KIND);
        loop {
            while self.reload().await.is_err() {
                sleep(services.settings.poll_interval).await;
            }
            let Ok(()) = changes.changed().await else { return };
        }
    }

    /// Lists it afresh if it was asked for before. What is complete costs no request.
    pub async fn add(
        &self,
        purpose: Purpose,
        catalogue: Catalogue,
        since: Option<Timestamp>,
    ) -> Result<CatalogueInfo, Error> {
        let services = &self.rooms.services;
        let name = purpose.name(&catalogue);
        let mut tasks = self.tasks.lock().await;
        if purpose == Purpose::Fetch {
            self.make_room_for_fetch(&mut tasks, &name).await?;
        }
        let request = CatalogueRow { asked_at: services.now().wall, since };
        services.log.change_rows(vec![RowChange::put(&name, &request)]).await?;
        self.run(&mut tasks, purpose, catalogue.clone(), request);
        Ok(progress::read(&*services.log, &name, catalogue, request).await?)
    }

    pub async fn get(&self, purpose: Purpose, catalogue: &Catalogue) -> Result<Option<CatalogueInfo>, Error> {
        let log = &*self.rooms.services.log;
        let name = purpose.name(catalogue);
        let Some(request) = log.row(&name).await? else { return Ok(None) };
        Ok(Some(progress::read(log, &name, catalogue.clone(), request).await?))
    }

    pub async fn list(&self, wanted: Purpose) -> Result<Vec<CatalogueInfo>, Error> {
        let log = &*self.rooms.services.log;
        let mut listed = Vec::new();
        for (name, request) in log.rows().await? {
            if let Some((_, catalogue)) = Purpose::parse(&name).filter(|(purpose, _)| *purpose == wanted) {
                listed.push(progress::read(log, &name, catalogue, request).await?);
            }
        }
        Ok(listed)
    }

    /// Says whether there was one. What it has stored stays.
    pub async fn remove(&self, purpose: Purpose, catalogue: &Catalogue) -> Result<bool, Error> {
        self.forget(&mut *self.tasks.lock().await, &purpose.name(catalogue)).await
    }

    async fn forget(&self, tasks: &mut Tasks, name: &str) -> Result<bool, Error> {
        let log = &self.rooms.services.log;
        if log.row::<CatalogueRow>(name).await?.is_none() {
            return Ok(false);
        }
        log.change_rows(vec![RowChange::new::<CatalogueRow>(name, RowAction::Delete)]).await?;
        // A task that still ran could store its progress again.
        if let Some((_, task)) = tasks.remove(name) {
            task.abort();
            let _ = task.await;
        }
        log.change_rows(vec![RowChange::new::<ProgressRow>(name, RowAction::Delete)]).await?;
        Ok(true)
    }

    /// Finished fetches that their clients have not removed give way.
    async fn make_room_for_fetch(&self, tasks: &mut Tasks, name: &str) -> Result<(), Error> {
        let fetches = self.list(Purpose::Fetch).await?;
        if fetches.len() < MOST_FETCHES || fetches.iter().any(|fetch| Purpose::Fetch.name(&fetch.target) == name) {
            return Ok(());
        }
        let is_over =
            |fetch: &&CatalogueInfo| matches!(fetch.progress.state, CatalogueState::Done | CatalogueState::Failed);
        let full =
            || Error::invalid(format!("A server can fetch {MOST_FETCHES} catalogues at once. Wait for one to finish."));
        let finished = fetches.iter().find(is_over).ok_or_else(full)?;
        self.forget(tasks, &Purpose::Fetch.name(&finished.target)).await.map(drop)
    }

    fn run(&self, tasks: &mut Tasks, purpose: Purpose, catalogue: Catalogue, request: CatalogueRow) {
        let services = &self.rooms.services;
        let name = purpose.name(&catalogue);
        tasks.remove(&name);
        let run = Run {
            rooms: self.rooms.clone(),
            permits: self.permits.clone(),
            name: name.clone(),
            catalogue,
            request,
            retries: purpose == Purpose::Follow,
        };
        let stop = services.stop.clone();
        let task = services.tasks.spawn(async move {
            let in_turn = |turn: Turn| turn.stop.run_until_cancelled_owned(run.run()).map(drop).boxed();
            run.rooms.coordinator().run(Work::catalogue(&run.name), &stop, &in_turn).await;
        });
        tasks.insert(name, (request, AbortOnDropHandle::new(task)));
    }
}
