//! The list of outputs, as the admin manages it. It is kept only in the store.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{
    backlog::{Backlog, WORK_FOR_REQUEST},
    context::Context,
    destination::Destination,
    mqtt, progress,
    runner::open_sink,
    settings::{Output, OutputSettings},
    supervisor::Supervisor,
    webhook,
};
use crate::{
    model::{Error, ErrorCode, Target, Timestamp},
    store::{OutputChannelsRow, OutputProgressRow, OutputRow, RowAction, RowChange},
};

const MOST_OUTPUTS: usize = 100;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Output")]
pub struct OutputInfo {
    pub name: String,
    #[serde(flatten)]
    pub settings: OutputSettings,
    pub created: Timestamp,
    pub state: OutputState,
    /// How many events wait to be sent.
    pub behind: usize,
    /// Otherwise at least that many wait, and the next request counts on.
    pub behind_is_exact: bool,
    pub error: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OutputState {
    Ok,
    Retrying,
    Disabled,
}

#[derive(Serialize, JsonSchema)]
pub struct SavedOutput {
    #[serde(flatten)]
    pub output: OutputInfo,
    /// Verifies the signatures of the format `json`. It stays the same when the output is changed.
    pub secret: Option<String>,
}

pub struct Outputs {
    context: Context,
    supervisor: Arc<Supervisor>,
    /// One change at a time.
    changing: Mutex<()>,
    backlogs: Mutex<HashMap<String, Backlog>>,
}

impl Outputs {
    /// If `paused`, they can be managed and tested, but none runs.
    pub async fn start(context: Context, paused: bool) -> Self {
        let supervisor = Supervisor::start(context.clone(), paused).await;
        Self { context, supervisor, changing: Mutex::default(), backlogs: Mutex::default() }
    }

    pub async fn shut_down(&self) {
        self.supervisor.shut_down().await;
    }

    pub fn is_failing(&self) -> bool {
        self.supervisor.is_failing()
    }

    pub async fn list(&self) -> Result<Vec<OutputInfo>, Error> {
        let rows = self.context.log.rows::<OutputRow>().await?;
        self.backlogs.lock().await.retain(|name, _| rows.iter().any(|(stored, _)| stored == name));
        let work = WORK_FOR_REQUEST / rows.len().max(1);
        let mut list = Vec::new();
        for (name, row) in rows {
            list.push(self.describe(Output::new(name, row)?.into(), work).await?);
        }
        Ok(list)
    }

    /// Makes an output, or changes one, which keeps its position and its secret.
    pub async fn put(&self, name: String, settings: OutputSettings) -> Result<SavedOutput, Error> {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        if !(1..=64).contains(&name.chars().count()) || !name.chars().all(is_plain) || name.starts_with('.') {
            return Err(Error::invalid("An output's name is 1 to 64 letters, digits or any of -_."));
        }
        let new = Output::new(name.clone(), settings.clone().apply_to(self.new_row()?)?)?;
        try_join_all(new.selection.targets().map(async |target| self.verify(target).await)).await?;

        let _guard = self.changing.lock().await;
        self.refuse_shared_topics(&new).await?;
        let output = match self.find(&name).await? {
            Some(old) => self.change(&old, settings).await?,
            None => self.add(new).await?,
        };
        let is_signed = matches!(output.destination, Destination::Webhook(_));
        let secret = is_signed.then(|| webhook::secret(&output.row.key));
        Ok(SavedOutput { output: self.describe(output.into(), WORK_FOR_REQUEST).await?, secret })
    }

    pub async fn remove(&self, name: &str) -> Result<(), Error> {
        let _guard = self.changing.lock().await;
        let output = self.get(name).await?;
        self.store(vec![RowChange::new::<OutputRow>(name, RowAction::Delete)]).await?;
        tracing::info!(output = name, "removed an output");
        self.withdraw(&output).await;
        // Only now, since an output saves its progress as it stops.
        let rest = vec![
            RowChange::new::<OutputProgressRow>(name, RowAction::Delete),
            RowChange::new::<OutputChannelsRow>(name, RowAction::Delete),
        ];
        Ok(self.context.log.change_rows(rest).await?)
    }

    /// An output that has been failing tries again at once if its test is delivered.
    pub async fn test(&self, name: &str) -> Result<(), Error> {
        let tested = open_sink(&self.context, &self.get(name).await?.into()).test().await;
        tested.map_err(|failure| Error::new(ErrorCode::OutputFailed, failure.message))?;
        let _guard = self.changing.lock().await;
        let output = self.get(name).await?;
        self.restart_if_failing(&output).await.map(drop)
    }

    async fn verify(&self, target: Target) -> Result<(), Error> {
        let verified = self.context.demand.verify(&target).await;
        verified.map_err(|error| Error { message: format!("{target}: {}", error.message), ..error })
    }

    /// Two such outputs would overwrite and clear each other's retained topics.
    async fn refuse_shared_topics(&self, new: &Output) -> Result<(), Error> {
        let Destination::Mqtt(own) = &new.destination else { return Ok(()) };
        for (name, row) in self.context.log.rows::<OutputRow>().await? {
            if name != new.name
                && let Destination::Mqtt(other) = Output::new(name.clone(), row)?.destination
                && other.host.eq_ignore_ascii_case(&own.host)
                && (other.port, &other.prefix) == (own.port, &own.prefix)
            {
                return Err(Error::invalid(format!(
                    "The output {name} has this broker and prefix already. Give this one another prefix, as its URL's path."
                )));
            }
        }
        Ok(())
    }

    async fn add(&self, output: Output) -> Result<Output, Error> {
        let log = &self.context.log;
        if log.rows::<OutputRow>().await?.len() >= MOST_OUTPUTS {
            return Err(Error::invalid(format!("A server can have {MOST_OUTPUTS} outputs.")));
        }
        // Chat that was read before now may still wait for its commit, and is not this output's.
        log.change_rows(Vec::new()).await?;
        let progress = progress::first(&self.context, &output).await?;
        self.store(vec![RowChange::put(&output.name, &output.row), RowChange::put(&output.name, &progress)]).await?;
        tracing::info!(output = output.name, "added an output");
        Ok(output)
    }

    async fn change(&self, old: &Output, settings: OutputSettings) -> Result<Output, Error> {
        let mut row = settings.apply_to(old.row.clone())?;
        if row == old.row {
            return Output::new(old.name.clone(), self.restart_if_failing(old).await?);
        }
        row.revision += 1;
        // No node may start the output again before its old topics are cleared, or some of the new would be too.
        let halted = self.supervisor.halt(&old.name).await;
        if mqtt::leaves_topics(&old.row, &row) {
            self.withdraw(old).await;
        }
        self.context.log.change_rows(vec![RowChange::put(&old.name, &row)]).await?;
        drop(halted);
        self.supervisor.reload().await?;
        tracing::info!(output = old.name, "changed an output");
        Output::new(old.name.clone(), row)
    }

    async fn restart_if_failing(&self, output: &Output) -> Result<OutputRow, Error> {
        let mut row = output.row.clone();
        if self.supervisor.progress(output).await?.failure.is_some() {
            row.revision += 1;
            self.store(vec![RowChange::put(&output.name, &row)]).await?;
        }
        Ok(row)
    }

    /// Takes back what an output has left with a broker.
    async fn withdraw(&self, output: &Output) {
        if let Destination::Mqtt(broker) = &output.destination
            && let Err(failure) = mqtt::withdraw(&self.context, output, broker).await
        {
            tracing::warn!(output = output.name, "its retained topics stay with the broker: {}", failure.message);
        }
    }

    async fn store(&self, changes: Vec<RowChange>) -> Result<(), Error> {
        self.context.log.change_rows(changes).await?;
        self.supervisor.reload().await
    }

    async fn find(&self, name: &str) -> Result<Option<Output>, Error> {
        self.context.log.row(name).await?.map(|row| Output::new(name.into(), row)).transpose()
    }

    async fn get(&self, name: &str) -> Result<Output, Error> {
        self.find(name).await?.ok_or_else(|| Error::new(ErrorCode::NotFound, "There is no output of that name."))
    }

    async fn describe(&self, output: Arc<Output>, work: usize) -> Result<OutputInfo, Error> {
        let progress = self.supervisor.progress(&output).await?;
        let failure = progress.failure.clone();
        let mut backlogs = self.backlogs.lock().await;
        let backlog = backlogs.entry(output.name.clone()).or_default();
        // Damage to the store stops the output too, which then says so in its error.
        let behind = backlog.count(&self.context, &output, &progress, work).await.unwrap_or_default();
        Ok(OutputInfo {
            name: output.name.clone(),
            settings: output.settings(),
            created: output.row.created,
            state: match &failure {
                None => OutputState::Ok,
                Some(failure) if failure.is_final => OutputState::Disabled,
                Some(_) => OutputState::Retrying,
            },
            behind: behind.events,
            behind_is_exact: behind.is_exact,
            error: failure.map(|failure| Error::new(ErrorCode::OutputFailed, failure.message)),
        })
    }

    fn new_row(&self) -> Result<OutputRow, Error> {
        let no_random = |error| Error::new(ErrorCode::Internal, format!("Cannot make a secret: {error}."));
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(no_random)?;
        let id = getrandom::u64().map_err(no_random)?;
        Ok(OutputRow { id, key, created: (self.context.wall_clock)(), ..OutputRow::default() })
    }
}
