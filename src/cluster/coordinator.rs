//! Runs a task on one node at a time.

use std::{pin::pin, sync::Arc};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Bid, Load, Node, Work};
use crate::store::Lease;

/// One spell of a task on this server.
pub struct Turn {
    /// The task is to save what the next one needs, and end.
    pub stop: CancellationToken,
    /// `None` where there are no other nodes.
    pub lease: Option<Lease>,
}

pub type Task<'a> = dyn Fn(Turn) -> BoxFuture<'a, ()> + Sync + 'a;

#[async_trait]
pub trait Coordinator: Send + Sync + 'static {
    /// Runs the task whenever this server has the work, until `stop`, or until the task ends by itself.
    async fn run<'a>(&self, work: Work, stop: &CancellationToken, task: &Task<'a>);
}

/// A server with a store of its own, which does all work.
pub struct Alone;

#[async_trait]
impl Coordinator for Alone {
    async fn run<'a>(&self, _: Work, stop: &CancellationToken, task: &Task<'a>) {
        task(Turn { stop: stop.clone(), lease: None }).await;
    }
}

#[async_trait]
impl Coordinator for Arc<Node> {
    async fn run<'a>(&self, work: Work, stop: &CancellationToken, task: &Task<'a>) {
        let mut participant = self.participant(work);
        participant.set_load(Load::Movable);
        participant.bid(Bid::InTurn);
        while let Some(view) =
            stop.run_until_cancelled(participant.wait_for(|view| view.lease.is_some() && !view.is_away)).await
        {
            let lease = view.lease;
            let turn = stop.child_token();
            let mut task = pin!(task(Turn { stop: turn.clone(), lease: lease.clone() }));
            // A node that is cut off cannot tell whether the work is still its own.
            let view = tokio::select! {
                biased;
                view = participant.wait_for(|view| view.lease != lease || view.is_away || view.move_to.is_some()) => view,
                () = &mut task => return,
            };
            turn.cancel();
            tokio::select! {
                biased;
                _ = participant.wait_for(|view| view.lease != lease) => {}
                () = task => {}
            }
            if view.move_to.is_some() {
                participant.release(view.move_to);
            }
        }
    }
}
