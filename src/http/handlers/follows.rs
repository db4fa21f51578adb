//! `/v1/follows` and `/v1/channels`.

use serde_json::json;

use super::{Call, to_the_end};
use crate::{
    http::reply::{self, Response},
    model::{Error, ErrorCode},
};

pub async fn list(call: Call) -> Result<Response, Error> {
    Ok(reply::ok(&json!({ "follows": call.services.follows.list() })))
}

pub async fn add(Call { services, segment, .. }: Call) -> Result<Response, Error> {
    let target = segment.parse()?;
    Ok(reply::ok(&to_the_end(async move { services.follows.add(target).await }).await?))
}

pub async fn remove(Call { services, segment, .. }: Call) -> Result<Response, Error> {
    let target = segment.parse()?;
    match to_the_end(async move { services.follows.remove(&target).await }).await? {
        true => Ok(reply::no_content()),
        false => Err(Error::new(ErrorCode::NotFound, "That is not followed.")),
    }
}

pub async fn channel(call: Call) -> Result<Response, Error> {
    let (channel, pay_for_start, services) = (call.segment.parse()?, call.start_fee(), call.services);
    Ok(reply::ok(&services.channels.on_air(&channel, pay_for_start).await?.status()))
}
