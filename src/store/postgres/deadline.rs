//! A server that is frozen, or a proxy before it, still acknowledges packets. Only a deadline finds that out.

use std::{pin::pin, time::Duration};

use tokio::time::timeout;

use crate::store::StoreError;

/// Counts a second at a time, so that the time for which this node itself was frozen counts as only one.
pub async fn within<T>(seconds: u32, answer: impl Future<Output = T>) -> Result<T, StoreError> {
    let mut answer = pin!(answer);
    for _ in 0..seconds {
        if let Ok(answer) = timeout(Duration::from_secs(1), &mut answer).await {
            return Ok(answer);
        }
    }
    Err(StoreError::Unreachable(format!("no answer within {seconds}s")))
}
