//! `/v1/keys`.

use http::StatusCode;
use serde_json::json;

use super::Call;
use crate::{
    access::KeySettings,
    http::reply::{self, Response},
    model::Error,
};

pub async fn list(call: Call) -> Result<Response, Error> {
    Ok(reply::ok(&json!({ "keys": call.services.limits.keys.list() })))
}

pub async fn create(mut call: Call) -> Result<Response, Error> {
    let settings: KeySettings = call.body.json().await?;
    let name = settings.name.clone();
    let token = call.services.limits.keys.create(settings).await?;
    tracing::info!(?name, "made an API key");
    Ok(reply::json(StatusCode::CREATED, &json!({ "name": name, "token": token })))
}

pub async fn revoke(call: Call) -> Result<Response, Error> {
    call.services.limits.keys.revoke(call.segment.clone()).await?;
    tracing::info!(name = ?call.segment, "revoked an API key");
    Ok(reply::no_content())
}
