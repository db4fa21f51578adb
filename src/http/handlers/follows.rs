//! `/v1/follows` and `/v1/channels`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogues::parse_since;
use crate::{
    demand::Demand,
    http::{
        answer::{Json, NoContent},
        call::{Call, uncancellable},
        query::NoQuery,
    },
    model::{ChannelRef, ChannelStatus, Error, ErrorCode, Target},
    record::{FollowInfo, Past},
};

#[derive(Serialize, JsonSchema)]
pub struct FollowList {
    follows: Vec<FollowInfo>,
}

pub async fn list(Call { services, .. }: Call) -> Result<Json<FollowList>, Error> {
    services.recorder.follows.catch_up().await?;
    Ok(Json(FollowList { follows: services.recorder.follows.list_with_past().await? }))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowRequest {
    /// Whether to read the channel's past streams too. Left out, that stays as it is.
    past: Option<bool>,
    /// With `past`: leave out streams that began before this day in UTC.
    since: Option<String>,
}

pub async fn add(
    Call { services, path: target, body, .. }: Call<Target, NoQuery, Option<Json<FollowRequest>>>,
) -> Result<Json<FollowInfo>, Error> {
    let request = body.map(|Json(request)| request).unwrap_or_default();
    let past = match (request.past, parse_since(request.since.as_deref())?) {
        (Some(true), since) => Past::Wanted { since },
        (_, Some(_)) => return Err(Error::invalid("`since` goes with `\"past\":true`.")),
        (Some(false), None) => Past::Unwanted,
        (None, None) => Past::Unchanged,
    };
    uncancellable(async move { services.recorder.follows.add_with_past(target, past).await }).await.map(Json)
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
