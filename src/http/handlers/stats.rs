//! `/v1/stats`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    params::{Limit, MessageFilter, Targets},
    scope::{channel_id, visibility},
};
use crate::{
    archive::{self, Stats, StatsRequest},
    http::{
        answer::Json,
        call::Call,
        query::{not_a_filter, parsed},
    },
    model::{Error, Target},
};

const DEFAULT_LIMIT: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct StatsQuery {
    #[serde(flatten)]
    targets: Targets,
    /// How many people to rank. More than 1000 means 1000.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "usize", range(min = 1), extend("default" = DEFAULT_LIMIT), transform = not_a_filter)]
    limit: Option<Limit>,
    /// Ranks supporters by what they paid in this currency, and not by their number of payments.
    #[schemars(extend("example" = "USD"), transform = not_a_filter)]
    currency: Option<String>,
    #[serde(flatten)]
    filter: MessageFilter,
}

pub async fn show(call: Call<(), StatsQuery>) -> Result<Json<Stats>, Error> {
    let query = &call.query;
    let mut request = StatsRequest {
        videos: Vec::new(),
        channels: Vec::new(),
        visibility: visibility(&call),
        filter: query.filter.to_filter()?,
        limit: query.limit.map_or(DEFAULT_LIMIT, |Limit(limit)| limit),
        currency: query.currency.as_deref().map(currency_code).transpose()?,
    };
    let targets = query.targets.to_list()?;
    if targets.is_empty() {
        return Err(Error::invalid(
            "Say whose figures you want: add ?videoId= and a video, or ?channel= and a channel.",
        ));
    }
    for target in targets {
        match target {
            Target::Video(video) => request.videos.push(video),
            Target::Channel(channel) => request.channels.push(channel_id(&call, &channel).await?),
        }
    }
    archive::stats(&call.services.store, request).await.map(Json)
}

fn currency_code(text: &str) -> Result<String, Error> {
    let code = Some(text.trim()).filter(|code| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic()));
    code.map(str::to_ascii_uppercase).ok_or_else(|| Error::invalid("`currency` takes a code such as USD or JPY."))
}
