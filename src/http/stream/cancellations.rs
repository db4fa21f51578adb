//! Waits for any of a few tokens, each of which many streams share.

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

#[derive(Default)]
pub struct Cancellations {
    /// At most one for each key, and one for the server.
    tokens: Vec<CancellationToken>,
    waits: FuturesUnordered<WaitForCancellationFutureOwned>,
}

impl Cancellations {
    pub fn watch(&mut self, token: &CancellationToken) {
        if !self.tokens.contains(token) {
            self.tokens.push(token.clone());
            self.waits.push(token.clone().cancelled_owned());
        }
    }

    /// `None`, at once, if no token is watched.
    pub async fn next(&mut self) -> Option<()> {
        self.waits.next().await?;
        self.tokens.retain(|token| !token.is_cancelled());
        Some(())
    }
}
