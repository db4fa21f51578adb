//! `/v1/outputs`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    http::{
        answer::{Json, NoContent},
        call::{Call, uncancellable},
        extract::OutputName,
        query::NoQuery,
    },
    model::Error,
    outputs::{OutputInfo, OutputSettings, SavedOutput},
};

#[derive(Serialize, JsonSchema)]
pub struct OutputList {
    outputs: Vec<OutputInfo>,
}

pub async fn list(Call { services, .. }: Call) -> Result<Json<OutputList>, Error> {
    Ok(Json(OutputList { outputs: services.outputs.list().await? }))
}

pub async fn put(
    Call { services, path: OutputName(name), body: Json(settings), .. }: Call<
        OutputName,
        NoQuery,
        Json<OutputSettings>,
    >,
) -> Result<Json<SavedOutput>, Error> {
    uncancellable(async move { services.outputs.put(name, settings).await }).await.map(Json)
}

pub async fn remove(Call { services, path: OutputName(name), .. }: Call<OutputName>) -> Result<NoContent, Error> {
    uncancellable(async move { services.outputs.remove(&name).await }).await.map(|()| NoContent)
}

pub async fn test(Call { services, path: OutputName(name), .. }: Call<OutputName>) -> Result<NoContent, Error> {
    uncancellable(async move { services.outputs.test(&name).await }).await.map(|()| NoContent)
}
