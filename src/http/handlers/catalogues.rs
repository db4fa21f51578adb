//! `/v1/catalogues`: fetches of a channel's past streams or of a playlist.

use schemars::JsonSchema;
use serde::Deserialize;

use super::params::parse_time;
use crate::{
    http::{
        answer::{Json, NoContent},
        call::{Call, uncancellable},
        query::NoQuery,
    },
    model::{Catalogue, ChannelRef, Error, ErrorCode, Timestamp},
    record::{CatalogueInfo, Purpose},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CatalogueRequest {
    /// Leave out streams that began before this day in UTC: `2026-02-17`, or a time ago such as `30d`.
    since: Option<String>,
}

pub fn parse_since(since: Option<&str>) -> Result<Option<Timestamp>, Error> {
    since.map(|text| parse_time("since", text)).transpose()
}

pub async fn add(
    Call { services, path, body, .. }: Call<Catalogue, NoQuery, Option<Json<CatalogueRequest>>>,
) -> Result<Json<CatalogueInfo>, Error> {
    let since = parse_since(body.and_then(|Json(body)| body.since).as_deref())?;
    uncancellable(async move { services.recorder.catalogues.add(Purpose::Fetch, path, since).await }).await.map(Json)
}

pub async fn show(Call { services, path, .. }: Call<Catalogue>) -> Result<Json<CatalogueInfo>, Error> {
    services.recorder.catalogues.get(Purpose::Fetch, &path).await?.map(Json).ok_or_else(not_fetched)
}

pub async fn show_of_follow(Call { services, path, .. }: Call<ChannelRef>) -> Result<Json<CatalogueInfo>, Error> {
    let info = services.recorder.catalogues.get(Purpose::Follow, &Catalogue::Channel(path)).await?;
    info.map(Json).ok_or_else(|| Error::new(ErrorCode::NotFound, "That channel is not followed with `past`."))
}

pub async fn remove(Call { services, path, .. }: Call<Catalogue>) -> Result<NoContent, Error> {
    let removed = uncancellable(async move { services.recorder.catalogues.remove(Purpose::Fetch, &path).await });
    if removed.await? { Ok(NoContent) } else { Err(not_fetched()) }
}

fn not_fetched() -> Error {
    Error::new(ErrorCode::NotFound, "That channel or playlist is not being fetched.")
}
