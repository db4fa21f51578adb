//! Data goes to standard output, and all else to standard error. Nothing printed here can act on a terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::LazyLock,
    time::Duration,
};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;

use crate::{
    archive::text::inert,
    model::{Timestamp, to_json},
};

pub const DIM: Style = Style::new().dimmed();
pub const BYTES_BAR: &str = "{prefix} {bar:30.cyan/dim} {bytes} of {total_bytes}, {eta} left";
pub const BYTES_SPINNER: &str = "{spinner:.cyan} {prefix} {bytes}";

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A reader that has seen enough, like `head`, is no failure, and there is nothing to say about it.
#[derive(Debug, thiserror::Error)]
#[error("")]
pub struct ReaderGone;

pub fn write_failure(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => ReaderGone.into(),
        _ => anyhow::Error::new(error).context("cannot write the output"),
    }
}

pub fn print_now(data: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(data.as_ref()).and_then(|()| out.flush()).map_err(write_failure)
}

/// On another thread, so that Ctrl-C works while a pipe is full.
pub async fn print(data: impl AsRef<[u8]> + Send + 'static) -> anyhow::Result<()> {
    tokio::task::spawn_blocking(move || print_now(data)).await?
}

/// The same JSON as one line, with escapes for what a terminal would act on.
pub fn json_line(json: &str) -> String {
    let inert_json = inert(json);
    let mut line = String::with_capacity(json.len() + 1);
    for (given, shown) in json.chars().zip(inert_json.chars()) {
        match given == shown || given.is_ascii_whitespace() {
            true => line.push(shown),
            false => line.push_str(&format!("\\u{:04x}", u32::from(given))),
        }
    }
    line + "\n"
}

/// For standard output. The text must be inert already.
pub fn paint(style: Style, text: impl Display) -> String {
    static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);
    if *HAS_COLOUR { format!("{style}{text}{style:#}") } else { text.to_string() }
}

pub fn note(text: impl Display) {
    print_to_stderr(Style::new(), "", text);
}

/// A note that only someone at a terminal needs.
pub fn hint(text: impl Display) {
    if io::stderr().is_terminal() {
        print_to_stderr(DIM, &inert(&text.to_string()), "");
    }
}

pub fn warn(text: impl Display) {
    print_to_stderr(AnsiColor::Yellow.on_default().bold(), "chatspool: warning: ", text);
}

pub fn print_error(text: impl Display) {
    print_to_stderr(AnsiColor::Red.on_default().bold(), "chatspool: ", text);
}

fn print_to_stderr(style: Style, label: &str, text: impl Display) {
    let line = format!("{style}{label}{style:#}{}\n", inert(&text.to_string()));
    let _ = BARS.suspend(|| anstream::stderr().write_all(line.as_bytes()));
}

/// Shown only on a terminal, and gone when it is dropped.
pub fn progress(template: &str, prefix: impl Display) -> ProgressBar {
    let bar = ProgressBar::hidden().with_prefix(inert(&prefix.to_string()).into_owned());
    let bar = BARS.add(bar.with_style(style(template)).with_finish(ProgressFinish::AndClear));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("templates are constants").progress_chars("━╸─")
}

/// Aligned under a header on a terminal, and bare with tabs in a pipe.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| inert(cell))).collect();
    if !io::stdout().is_terminal() || rows.is_empty() {
        return rows.iter().map(|row| row.join("\t") + "\n").collect();
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).fold(header[column].len(), usize::max).min(60)
    });
    let align = |cells: [&str; N]| {
        let padded = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        padded.collect::<String>().trim_end().to_owned()
    };
    let body = rows.iter().map(|row| align(row.each_ref().map(|cell| &**cell)) + "\n");
    paint(DIM, align(header)) + "\n" + &body.collect::<String>()
}

pub fn local_time(time: Timestamp, format: &str) -> String {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);
    let instant = jiff::Timestamp::from_millisecond(time.millis() as i64).unwrap_or_default();
    instant.to_zoned_datetime(ZONE.clone()).strftime(format).to_string()
}

/// `1 message`, `1,200 messages`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

pub fn as_json_line(value: &impl serde::Serialize) -> String {
    json_line(&String::from_utf8_lossy(&to_json(value)))
}
