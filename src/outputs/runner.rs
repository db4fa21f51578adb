//! Runs one output: reads from its place, delivers, moves the place, and retries for as long as it takes.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::time::{sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    destination::Destination,
    event::{Event, Kind},
    failure::Failure,
    mqtt::Mqtt,
    people::{Discord, NotificationSink, Ntfy},
    progress::{self, LatestProgress, Progress},
    reader::{Reader, advance_past},
    settings::Output,
    sink::{Sent, Sink},
    webhook::Webhook,
};
use crate::{merged::Place, model::Backoff, store::FailureRow};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// Public services ban an address that keeps knocking.
const LONGEST_RETRY_FOR_PEOPLE: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);
/// For the answer to a delivery that is under way at a stop. Without it, the next start sends that again.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

struct Runner {
    context: Context,
    output: Arc<Output>,
    reader: Reader,
    sink: Box<dyn Sink>,
    progress: Progress,
    backoff: Backoff,
}

enum Wait {
    No,
    For(Duration),
    ForNews,
    ForEver,
}

pub fn open_sink(context: &Context, output: &Arc<Output>) -> Box<dyn Sink> {
    let http = context.http.clone();
    match &output.destination {
        Destination::Webhook(url) => Box::new(Webhook::new(context.clone(), output.clone(), url.clone())),
        Destination::Ntfy { server, topic } => {
            Box::new(NotificationSink::new(Ntfy::new(http, server.clone(), topic.clone())))
        }
        Destination::Discord(url) => Box::new(NotificationSink::new(Discord::new(http, url.clone()))),
        Destination::Mqtt(broker) => Box::new(Mqtt::new(context.clone(), output.clone(), broker.clone())),
    }
}

/// It starts from the stored progress, so it may be dropped at any moment and run again, here or elsewhere.
pub async fn run(context: Context, output: Arc<Output>, latest: LatestProgress, stop: CancellationToken) {
    let longest = if output.destination.is_for_people() { LONGEST_RETRY_FOR_PEOPLE } else { LONGEST_RETRY };
    let mut backoff = Backoff::new(FIRST_RETRY, longest);
    let load = async {
        loop {
            match progress::load(&context, &output).await {
                Ok(row) => return row,
                Err(error) => tracing::warn!(output = output.name, "cannot read the output's position: {error}"),
            }
            sleep(backoff.fail()).await;
        }
    };
    let Some(row) = stop.run_until_cancelled(load).await else { return };
    let mut runner = Runner {
        reader: Reader::new(context.clone(), output.clone()),
        sink: open_sink(&context, &output),
        progress: Progress::new(context.log.clone(), output.name.clone(), row, latest),
        backoff,
        context,
        output,
    };
    let out_of_patience = async {
        stop.cancelled().await;
        sleep(STOP_PATIENCE).await;
    };
    tokio::select! {
        () = runner.run(&stop) => {}
        () = out_of_patience => {}
    }
    runner.progress.finish().await;
}

impl Runner {
    async fn run(&mut self, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            let wait = match self.progress.is_disabled() {
                true => Wait::ForEver,
                false => self.step().await.unwrap_or_else(|failure| self.fail(failure)),
            };
            self.progress.publish();
            self.wait(wait, stop).await;
        }
        self.sink.close().await;
    }

    async fn step(&mut self) -> Result<Wait, Failure> {
        let batch_limit = self.sink.batch_limit(&mut self.progress).await;
        let batch = self.reader.read(&self.progress, batch_limit).await?;
        if batch.events.is_empty() {
            self.advance(&[], batch.end);
            if !batch.is_last {
                return Ok(Wait::No);
            }
            self.progress.missed.clear();
            self.sink.caught_up().await?;
            self.recover();
            return Ok(Wait::ForNews);
        }
        match self.sink.send(&batch.events, &mut self.progress).await? {
            Sent::NotBefore(wait) => Ok(Wait::For(wait)),
            Sent::Events(count) => {
                let (sent, left) = batch.events.split_at(count);
                self.advance(sent, if left.is_empty() { batch.end } else { sent[count - 1].end });
                self.progress.deliveries += 1;
                self.recover();
                Ok(Wait::No)
            }
        }
    }

    fn advance(&mut self, sent: &[Event], place: Place) {
        for event in sent {
            if let Kind::Missed(_, gap) = &event.kind {
                tracing::warn!(output = self.output.name, video = %event.video, "{}", gap.message);
            }
        }
        advance_past(&mut self.progress, sent, place);
        self.progress.unanswered = None;
    }

    fn recover(&mut self) {
        self.backoff.reset();
        if self.progress.failure.take().is_some() {
            tracing::info!(output = self.output.name, "the output delivers again");
        }
    }

    fn fail(&mut self, Failure { message, retry_after, is_final }: Failure) -> Wait {
        let output = &self.output.name;
        if is_final {
            tracing::error!(
                output,
                "the output is failing, and is disabled until it is tested or added again: {message}"
            );
        } else if self.backoff.failures() == 0 {
            tracing::warn!(output, "the output is failing; retrying: {message}");
        }
        self.progress.failure = Some(FailureRow { revision: self.output.row.revision, message, is_final });
        Wait::For(self.backoff.fail().max(retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER)))
    }

    async fn wait(&mut self, wait: Wait, stop: &CancellationToken) {
        let Self { context, sink, progress, .. } = self;
        let place = progress.place.into();
        let mut over = std::pin::pin!(async {
            match wait {
                Wait::No => tokio::task::yield_now().await,
                Wait::For(time) => sleep(time).await,
                Wait::ForEver => pending().await,
                Wait::ForNews => tokio::select! {
                    () = context.merged.wait_beyond(place) => {}
                    () = sink.needs_attention() => {}
                },
            }
        });
        loop {
            let save_by = progress.save_by();
            tokio::select! {
                biased;
                () = stop.cancelled() => return,
                Some(()) = async { sleep_until(save_by?).await; Some(()) } => progress.save_if_needed().await,
                () = &mut over => return,
            }
        }
    }
}
