//! Reads the values of settings, and says what is wrong with a bad one.

use std::{ffi::OsStr, net::SocketAddr, time::Duration};

use bytesize::ByteSize;
use clap::{
    Arg, Command,
    builder::{BoolishValueParser, TypedValueParser},
    error::{ContextKind, ContextValue},
};
use url::Url;

use crate::{
    access::{Class, Limit},
    model::parse_duration,
    store::DatabaseUrl,
};

pub fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = parse_duration(text)?;
    let sane = Duration::from_millis(1)..=Duration::from_secs(30 * 86_400);
    if sane.contains(&interval) { Ok(interval) } else { Err("it must be between 1ms and 30d".into()) }
}

/// What is removed is gone, so anything that could be meant as a longer time than it says is refused.
pub fn parse_retain(text: &str) -> Result<Duration, String> {
    let retain = parse_duration(text).map_err(|why| format!("{why}. Months and years read like 6months and 1year"))?;
    let spelled_with = |unit: &str| {
        let runs = text.trim().as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic());
        let runs = runs.map(|run| if run == b"m" { unit.as_bytes() } else { run });
        String::from_utf8_lossy(&runs.collect::<Vec<_>>().concat()).into_owned()
    };
    if spelled_with("min") != text.trim() {
        return Err(format!(
            "m could mean months or minutes. Write {} or {}",
            spelled_with("months"),
            spelled_with("min")
        ));
    }
    // Elsewhere 0 often means "no limit".
    if retain < Duration::from_secs(1) {
        return Err(
            "it would remove everything. Write a time such as 6months, or leave it out to keep everything".into()
        );
    }
    Ok(retain)
}

/// A bare `10` that was meant as gigabytes must not empty the store.
pub fn parse_store_size(text: &str) -> Result<ByteSize, String> {
    let size = text.trim().parse().ok().filter(|size| *size >= ByteSize::kib(16));
    size.ok_or_else(|| "it must be a size such as 20GiB, and at least 16KiB; leave it out to keep everything".into())
}

pub fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let address = text.trim().replace("localhost:", "127.0.0.1:");
    address
        .parse()
        .map_err(|_| "it must be an address and port such as 127.0.0.1:3000, 0.0.0.0:3000 or [::]:3000".into())
}

pub fn parse_limit(text: &str) -> Result<(Class, Limit), String> {
    let (name, limit) = text.split_once('=').ok_or("it must be NAME=COUNT/PERIOD, such as read=600/1m, or NAME=off")?;
    Ok((name.parse()?, limit.parse()?))
}

pub fn parse_version(text: &str) -> Result<String, String> {
    let is_dotted_number = text.split('.').all(|part| part.parse::<u32>().is_ok());
    is_dotted_number.then(|| text.to_owned()).ok_or_else(|| "it must look like 2.20260708.00.00".into())
}

pub fn parse_switch(text: &str) -> Result<bool, &'static str> {
    BoolishValueParser::new()
        .parse_ref(&Command::default(), None, text.as_ref())
        .map_err(|_| "it must be true or false")
}

/// Takes a URL with one of these schemes. Its errors hide the value, which may hold a password.
#[derive(Clone)]
pub struct UrlWith(pub &'static [&'static str]);

impl TypedValueParser for UrlWith {
    type Value = Url;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, text: &OsStr) -> Result<Url, clap::Error> {
        let schemes = self.0;
        let parse = move |text: &str| {
            let url = Url::parse(text).ok().filter(|url| schemes.contains(&url.scheme()) && url.has_host());
            url.ok_or_else(|| format!("it must be a URL that starts with {}://", schemes.join(":// or ")))
        };
        parse.parse_ref(command, flag, text).map_err(hide_value)
    }
}

/// Its errors hide the value too.
#[derive(Clone)]
pub struct DatabaseUrlParser;

impl TypedValueParser for DatabaseUrlParser {
    type Value = DatabaseUrl;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, text: &OsStr) -> Result<DatabaseUrl, clap::Error> {
        str::parse::<DatabaseUrl>.parse_ref(command, flag, text).map_err(hide_value)
    }
}

fn hide_value(mut error: clap::Error) -> clap::Error {
    error.insert(ContextKind::InvalidValue, ContextValue::String("***".into()));
    error
}
