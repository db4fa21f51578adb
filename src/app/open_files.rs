//! How many connections and streams the open-file limit allows.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::config::variables::setting_name;

/// Raises the open-file limit as far as it goes, and gives the most connections and streams that it allows. What is
/// left over keeps recording going, and keeps plain requests answered when streams are at their limit.
pub fn connection_limits(wanted_streams: Option<u32>) -> (usize, u32) {
    let limit = getrlimit(Resource::Nofile);
    let raised = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let files = if raised.is_ok() { limit.maximum } else { limit.current };
    let files = files.and_then(|files| u32::try_from(files).ok()).unwrap_or(u32::MAX);
    let connections = files - (files / 2).min(64);
    let streams = connections - (connections / 4).min(256);
    if wanted_streams.is_some_and(|wanted| wanted > streams) {
        tracing::warn!(files, streams, "the open-file limit allows fewer streams than {}", setting_name("max-streams"));
    }
    (connections as usize, wanted_streams.unwrap_or(streams).min(streams))
}
