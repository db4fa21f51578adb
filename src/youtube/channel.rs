//! From a channel's name to its streams.

use serde_json::json;

use super::{
    asker::Asker,
    fault::Fault,
    parse,
    transport::{Route, YouTube},
};
use crate::model::{ChannelId, ChannelRef, Listing};

const STREAMS_TAB: &str = "EgdzdHJlYW1z8gYECgJ6AA%3D%3D";

/// The channel's id and its streams, or `None` if there is no such channel.
pub async fn streams(
    youtube: &YouTube,
    asker: &Asker,
    channel: &ChannelRef,
) -> Result<Option<(ChannelId, Listing)>, Fault> {
    let fault = match streams_tab(youtube, asker, channel).await {
        Ok(found) => return Ok(Some(found)),
        Err(Fault::Refused(404)) => return Ok(None),
        Err(fault) if !fault.has_fallback() => return Err(fault),
        Err(fault) => fault,
    };
    // The /live page names one stream at most, and may prefer a waiting room to it.
    let (path, known_id) = match channel {
        ChannelRef::Id(id) => (format!("channel/{id}/live"), Some(*id)),
        ChannelRef::Name(name) => (format!("{name}/live"), None),
    };
    match youtube.ask(asker, Route::Page(path, Vec::new()), None, parse::live_page).await {
        Ok(listing) => Ok(Some((known_id.or(listing.channel_id).ok_or(fault)?, listing))),
        Err(Fault::Refused(404)) if matches!(fault, Fault::Refused(_) | Fault::Changed(_)) => Ok(None),
        Err(page_fault) => Err(if page_fault.is_block() { page_fault } else { fault }),
    }
}

async fn streams_tab(youtube: &YouTube, asker: &Asker, channel: &ChannelRef) -> Result<(ChannelId, Listing), Fault> {
    let id = match channel {
        ChannelRef::Id(id) => *id,
        ChannelRef::Name(name) => {
            let fields = json!({ "url": format!("https://www.youtube.com/{name}") });
            let route = || Route::Api("navigation/resolve_url", fields.clone());
            asker.retry(|| youtube.ask(asker, route(), None, parse::resolved_channel)).await?
        }
    };
    let route = || Route::Api("browse", json!({ "browseId": id, "params": STREAMS_TAB }));
    Ok((id, asker.retry(|| youtube.ask(asker, route(), None, parse::streams_tab)).await?))
}
