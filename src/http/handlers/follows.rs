//! `/v1/follows` and `/v1/channels`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    demand::Demand,
    http::{
        answer::{Json, NoContent},
        call::{Call, uncancellable},
    },
    model::{ChannelRef, ChannelStatus, Error, ErrorCode, Target},
    record::FollowInfo,
};

#[derive(Serialize, JsonSchema)]
pub struct FollowList {
    follows: Vec<FollowInfo>,
}

pub async fn list(Call { services, .. }: Call) -> Result<Json<FollowList>, Error> {
    Ok(Json(FollowList { follows: services.recorder.follows.list() }))
}

pub async fn add(Call { services, path: target, .. }: Call<Target>) -> Result<Json<FollowInfo>, Error> {
    uncancellable(async move { services.recorder.follows.add(target).await }).await.map(Json)
}

pub async fn remove(Call { services, path: target, .. }: Call<Target>) -> Result<NoContent, Error> {
    match uncancellable(async move { services.recorder.follows.remove(&target).await }).await? {
        true => Ok(NoContent),
        false => Err(Error::new(ErrorCode::NotFound, "That is not followed.")),
    }
}

pub async fn channel(call: Call<ChannelRef>) -> Result<Json<ChannelStatus>, Error> {
    Ok(Json(call.services.recorder.on_air(&call.path, &*call.client()).await?.status()))
}
