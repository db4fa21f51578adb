//! Which stored rooms a caller means, and may see.

use crate::{
    archive::{Scope, Visibility},
    demand::Demand,
    http::call::Call,
    model::{ChannelId, ChannelRef, Error},
};

pub fn visibility<P, Q>(call: &Call<P, Q>) -> Visibility {
    Visibility::of_caller(call.caller.has_token())
}

pub async fn scope<P, Q>(call: &Call<P, Q>, channel: Option<&ChannelRef>) -> Result<Scope, Error> {
    let channel = match channel {
        Some(channel) => Some(channel_id(call, channel).await?),
        None => None,
    };
    Ok(Scope { channel })
}

/// Rooms know their channel only by its id, so YouTube is asked, once, for that of a handle that is new to the store.
pub async fn channel_id<P, Q>(call: &Call<P, Q>, channel: &ChannelRef) -> Result<ChannelId, Error> {
    if let ChannelRef::Id(id) = channel {
        return Ok(*id);
    }
    let demand: &dyn Demand = &*call.services.recorder;
    if let Some(id) = demand.known_channel(channel).await? {
        return Ok(id);
    }
    let on_air = demand.on_air(channel, &*call.client()).await;
    on_air.map(|on_air| on_air.id).map_err(|mut error| {
        error.message += " A channel's UC… id, which each of its rooms shows, works without YouTube.";
        error
    })
}
