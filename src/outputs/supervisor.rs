//! Keeps the outputs that run here in step with the stored ones, which another server of the database may change.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    progress::{self, LatestProgress},
    runner,
    settings::Output,
};
use crate::{
    cluster::{Turn, Work},
    model::{Error, Message, VideoId},
    store::{OutputProgressRow, OutputRow, RoomRecord, Row},
};

/// For the state of outputs that run elsewhere, and channels that YouTube has confirmed meanwhile.
const RELOAD_EVERY: Duration = Duration::from_secs(5);

pub struct Supervisor {
    context: Context,
    /// Outputs are only listed, as in the server of a command.
    is_paused: bool,
    stop: CancellationToken,
    running: tokio::sync::Mutex<BTreeMap<String, Running>>,
    latest: LatestProgress,
    /// Whether each output was failing at the last reload.
    was_failing: Mutex<BTreeMap<String, bool>>,
}

struct Running {
    output: Arc<Output>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Supervisor {
    pub async fn start(context: Context, is_paused: bool) -> Arc<Self> {
        let supervisor = Arc::new(Self {
            context,
            is_paused,
            stop: CancellationToken::new(),
            running: Default::default(),
            latest: LatestProgress::default(),
            was_failing: Mutex::default(),
        });
        if let Err(error) = supervisor.reload().await {
            tracing::error!("cannot read the outputs; retrying: {error}");
        }
        tokio::spawn(supervisor.clone().keep_reloading());
        supervisor
    }

    async fn keep_reloading(self: Arc<Self>) {
        let mut changes = self.context.log.row_changes(OutputRow::KIND);
        loop {
            tokio::select! {
                () = self.stop.cancelled() => return,
                () = tokio::time::sleep(RELOAD_EVERY) => {}
                Ok(()) = changes.changed() => {}
            }
            // A store that fails has said so itself.
            let _ = self.reload().await;
        }
    }

    pub async fn reload(&self) -> Result<(), Error> {
        let mut running = self.running.lock().await;
        if self.is_paused || self.stop.is_cancelled() {
            return Ok(());
        }
        let stored: BTreeMap<String, OutputRow> = self.context.log.rows().await?.into_iter().collect();
        let outdated = running.extract_if(.., |name, running| stored.get(name) != Some(&running.output.row));
        join_all(outdated.map(|(_, running)| running.stop()).collect::<Vec<_>>()).await;
        for (name, row) in stored {
            if running.get(&name).is_none_or(|running| running.task.is_finished()) {
                running.insert(name.clone(), self.run(Output::new(name, row)?.into()));
            }
        }
        self.update_demand(running.values().map(|running| running.output.clone()).collect()).await
    }

    /// Stops an output. The first reload after the guard is dropped starts it again.
    pub async fn halt(&self, name: &str) -> impl Send {
        let mut running = self.running.lock().await;
        if let Some(output) = running.remove(name) {
            output.stop().await;
        }
        running
    }

    fn run(&self, output: Arc<Output>) -> Running {
        let stop = self.stop.child_token();
        let task = tokio::spawn(run_in_turn(self.context.clone(), output.clone(), self.latest.clone(), stop.clone()));
        Running { output, stop, task }
    }

    async fn update_demand(&self, outputs: Vec<Arc<Output>>) -> Result<(), Error> {
        let targets = outputs.iter().flat_map(|output| output.selection.targets()).collect();
        let mut was_failing = BTreeMap::new();
        let mut enabled = Vec::new();
        for output in outputs {
            output.selection.resolve_channels(&*self.context.demand).await?;
            output.selection.note_follows(&*self.context.demand);
            let failure = self.progress(&output).await?.failure;
            was_failing.insert(output.name.clone(), failure.is_some());
            enabled.extend(failure.is_none_or(|failure| !failure.is_final).then_some(output));
        }
        *self.was_failing.lock() = was_failing;
        let is_awaited = move |video: VideoId, room: &RoomRecord, messages: &[Message]| {
            let selections = enabled.iter().map(|output| &output.selection);
            let mut of_room = selections.filter(|selection| selection.takes_record(video, room));
            of_room.any(|selection| messages.iter().any(|message| selection.takes_message(message)))
        };
        self.context.demand.want_for_outputs(targets, Box::new(is_awaited));
        Ok(())
    }

    pub async fn progress(&self, output: &Output) -> Result<OutputProgressRow, Error> {
        match self.latest.get(&output.name).filter(|row| row.output == output.row.id) {
            Some(row) => Ok(row),
            None => progress::load(&self.context, output).await,
        }
    }

    pub fn is_failing(&self) -> bool {
        let is_failing = |(name, was_failing): (&String, &bool)| {
            self.latest.get(name).map_or(*was_failing, |progress| progress.failure.is_some())
        };
        self.was_failing.lock().iter().any(is_failing)
    }

    /// Waits briefly for deliveries that are under way, and saves every position.
    pub async fn shut_down(&self) {
        self.stop.cancel();
        let running = std::mem::take(&mut *self.running.lock().await);
        join_all(running.into_values().map(Running::stop)).await;
    }
}

async fn run_in_turn(context: Context, output: Arc<Output>, latest: LatestProgress, stop: CancellationToken) {
    let run = |Turn { stop, lease }| {
        let log = lease.and_then(|lease| context.log.fenced(lease)).unwrap_or_else(|| context.log.clone());
        runner::run(Context { log, ..context.clone() }, output.clone(), latest.clone(), stop).boxed()
    };
    context.coordinator.run(Work::output(&output.name), &stop, &run).await;
}

impl Running {
    async fn stop(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}
