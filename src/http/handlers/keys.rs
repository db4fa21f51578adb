//! `/v1/keys`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    access::{KeyInfo, KeySettings},
    http::{
        answer::{Created, Json, NoContent},
        call::Call,
        extract::KeyName,
        query::NoQuery,
    },
    model::Error,
};

#[derive(Serialize, JsonSchema)]
pub struct KeyList {
    keys: Vec<KeyInfo>,
}

pub async fn list(Call { services, .. }: Call) -> Result<Json<KeyList>, Error> {
    services.limits.keys.catch_up().await?;
    Ok(Json(KeyList { keys: services.limits.keys.list() }))
}

#[derive(Serialize, JsonSchema)]
pub struct NewKey {
    name: String,
    token: String,
}

pub async fn create(
    Call { services, body: Json(settings), .. }: Call<(), NoQuery, Json<KeySettings>>,
) -> Result<Created<NewKey>, Error> {
    let name = settings.name.clone();
    let token = services.limits.keys.create(settings).await?;
    tracing::info!(?name, "made an API key");
    Ok(Created(NewKey { name, token }))
}

pub async fn revoke(Call { services, path: KeyName(name), .. }: Call<KeyName>) -> Result<NoContent, Error> {
    services.limits.keys.revoke(name.clone()).await?;
    tracing::info!(?name, "revoked an API key");
    Ok(NoContent)
}
