//! From a channel's name to its streams.

use serde_json::json;
use tokio::time::Instant;

use super::{
    Fault, LOOKUP_DEADLINE, Listing, Priority, YouTube, parse,
    transport::{Asker, Route},
    visit::retry,
};
use crate::model::{ChannelId, ChannelRef};

const STREAMS_TAB: &str = "EgdzdHJlYW1z8gYECgJ6AA%3D%3D";

impl YouTube {
    /// The channel's id and its streams, or `None` if there is no such channel.
    pub async fn streams(
        &self,
        channel: &ChannelRef,
        priority: Priority,
    ) -> Result<Option<(ChannelId, Listing)>, Fault> {
        let asker = Asker { priority, deadline: Some(Instant::now() + LOOKUP_DEADLINE), visitor_data: None };
        let fault = match self.streams_tab(channel, &asker).await {
            Ok(found) => return Ok(Some(found)),
            Err(Fault::Refused(404)) => return Ok(None),
            Err(fault @ Fault::RateLimited(_)) => return Err(fault),
            Err(fault) => fault,
        };
        // The /live page names one stream at most, and may prefer a waiting room to it.
        let (path, known_id) = match channel {
            ChannelRef::Id(id) => (format!("channel/{id}/live"), Some(*id)),
            ChannelRef::Name(name) => (format!("{name}/live"), None),
        };
        match self.ask(&asker, Route::Page(path, Vec::new()), parse::live_page).await {
            Ok(listing) => Ok(Some((known_id.or(listing.channel_id).ok_or(fault)?, listing))),
            Err(Fault::Refused(404)) if matches!(fault, Fault::Refused(_) | Fault::Changed(_)) => Ok(None),
            Err(page_fault) => Err(if page_fault.is_block() { page_fault } else { fault }),
        }
    }

    async fn streams_tab(&self, channel: &ChannelRef, asker: &Asker) -> Result<(ChannelId, Listing), Fault> {
        let id = match channel {
            ChannelRef::Id(id) => *id,
            ChannelRef::Name(name) => {
                let fields = json!({ "url": format!("https://www.youtube.com/{name}") });
                let route = || Route::Api("navigation/resolve_url", fields.clone());
                retry(asker, || self.ask(asker, route(), parse::resolved_channel)).await?
            }
        };
        let fields = json!({ "browseId": id, "params": STREAMS_TAB });
        Ok((id, retry(asker, || self.ask(asker, Route::Api("browse", fields.clone()), parse::streams_tab)).await?))
    }
}
