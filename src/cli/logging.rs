//! Logs go to standard error. `RUST_LOG` chooses how much.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{EnvFilter, filter::LevelFilter};

pub fn init(default: LevelFilter) {
    let filter = EnvFilter::builder().with_default_directive(default.into()).from_env_lossy();
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_target(false);
    logs.with_ansi(stderr().is_terminal()).log_internal_errors(false).init();
}
