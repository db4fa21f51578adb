//! `/v1/messages`, and the parameters that it shares with exports.

use super::Call;
use crate::{
    archive::{self, Filter, Seek},
    http::{
        reply::{self, Response},
        request::Request,
    },
    model::{Error, Timestamp, parse_duration},
};

pub async fn page(Call { services, request, .. }: Call) -> Result<Response, Error> {
    #[derive(serde::Serialize)]
    struct Page<Rows> {
        messages: Rows,
        next: Option<String>,
    }

    let (video, limit) = (request.parsed("videoId")?, limit(&request)?);
    let seek = Seek { video, after: request.parsed("after")?, before: request.parsed("before")?, limit };
    let page = archive::page(services.hub.store(), seek, filter(&request)?).await?;
    let direction = if seek.after.is_some() { "after" } else { "before" };
    let next = page.next.map(|position| request.url_with(direction, &position.to_string()));
    Ok(reply::ok(&Page { messages: page.rows, next }))
}

pub fn limit(request: &Request) -> Result<usize, Error> {
    match request.param("limit").map(|limit| limit.trim().parse::<u128>()) {
        None => Ok(100),
        Some(Ok(limit @ 1..)) => Ok(limit.min(1000) as usize),
        Some(_) => Err(Error::invalid("`limit` takes a whole number from 1 to 1000.")),
    }
}

pub fn filter(request: &Request) -> Result<Filter, Error> {
    let mut filter = Filter::new(request.param("author").as_deref(), request.param("q").as_deref())?;
    filter.types = request.parsed("types")?.unwrap_or_default();
    (filter.since, filter.until) = (time(request, "since")?, time(request, "until")?);
    Ok(filter)
}

/// An instant, a day in UTC, or a time ago.
fn time(request: &Request, name: &str) -> Result<Option<Timestamp>, Error> {
    let Some(text) = request.param(name) else { return Ok(None) };
    let text = text.trim();
    // An offset's `+` that was not escaped arrives as a space.
    let spellings = [text.to_owned(), text.replace(' ', "+"), format!("{text}T00:00Z")];
    let instant = spellings.iter().find_map(|spelling| spelling.parse().ok());
    let time = instant.or_else(|| parse_duration(text).ok().map(|ago| Timestamp::now().before(ago)));
    let expected = "a time with its zone (2026-02-17T12:00:00Z), a day in UTC (2026-02-17) or a time ago (90m)";
    time.map(Some).ok_or_else(|| Error::invalid(format!("`{name}` takes {expected}.")))
}
