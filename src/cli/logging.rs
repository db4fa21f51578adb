//! Logs go to standard error. `RUST_LOG` chooses how much.

use std::{
    fmt,
    io::{IsTerminal, stderr},
};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    EnvFilter,
    filter::LevelFilter,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use crate::config::LogFormat;

pub fn init(default: LevelFilter) {
    init_as(LogFormat::Text, default);
}

pub fn init_as(format: LogFormat, default: LevelFilter) {
    let filter = EnvFilter::builder().with_default_directive(default.into()).from_env_lossy();
    // It logs topics, whose start is a part of an output's secret URL.
    let filter = filter.add_directive("rumqttc=off".parse().expect("it is a directive"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_target(false);
    let logs = logs.with_ansi(stderr().is_terminal()).log_internal_errors(false);
    match (format, goes_to_journal()) {
        (LogFormat::Text, false) => logs.init(),
        (LogFormat::Text, true) => logs.without_time().with_level(false).map_event_format(WithPriority).init(),
        (LogFormat::Json, false) => logs.json().flatten_event(true).init(),
        (LogFormat::Json, true) => logs.json().flatten_event(true).map_event_format(WithPriority).init(),
    }
}

/// The variable alone is not enough, as a shell that systemd started hands it on to commands that write elsewhere.
pub fn goes_to_journal() -> bool {
    let stream = rustix::fs::fstat(stderr()).map(|file| format!("{}:{}", file.st_dev, file.st_ino));
    stream.is_ok_and(|stream| std::env::var("JOURNAL_STREAM") == Ok(stream))
}

/// journald takes a line's priority from this prefix, and strips it.
struct WithPriority<Format>(Format);

impl<S, Fields, Format> FormatEvent<S, Fields> for WithPriority<Format>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    Fields: for<'a> FormatFields<'a> + 'static,
    Format: FormatEvent<S, Fields>,
{
    fn format_event(&self, context: &FmtContext<S, Fields>, mut line: Writer, event: &Event) -> fmt::Result {
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "<3>",
            Level::WARN => "<4>",
            Level::INFO => "<6>",
            _ => "<7>",
        })?;
        self.0.format_event(context, line, event)
    }
}
