//! From a channel's name to its streams and premieres.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    answer::{Browsed, Resolved, Tab, Unreadable},
    fault::Fault,
    parse,
    requester::Requester,
    transport::{Route, YouTube},
};
use crate::model::{ChannelId, ChannelRef, Listed, Listing};

const MOST_REDIRECTS: usize = 3;
const ENDLESS_REDIRECTS: Fault = Fault::Changed("the channel's redirects do not end");
/// YouTube now and then answers 404 for a channel that it has.
const CONFIRM_404_AFTER: Duration = Duration::from_millis(250);

/// The channel's id and its streams, or `None` if there is no such channel.
pub async fn streams(
    youtube: &YouTube,
    requester: &Requester,
    channel: &ChannelRef,
) -> Result<Option<(ChannelId, Listing)>, Fault> {
    let fault = match streams_tab(youtube, requester, channel).await {
        Err(fault) if fault.has_fallback() => fault,
        outcome => return outcome,
    };
    // The /live page names one stream at most, and may prefer a waiting room to it.
    let (path, known_id) = match channel {
        ChannelRef::Id(id) => (format!("channel/{id}/live"), Some(*id)),
        ChannelRef::Name(name) => (format!("{name}/live"), None),
    };
    match youtube.ask(requester, Route::Page(path, Vec::new()), None, parse::live_page).await {
        Ok(listing) => Ok(Some((known_id.or(listing.channel_id).ok_or(fault)?, listing))),
        Err(Fault::Refused(404)) if matches!(fault, Fault::Refused(_) | Fault::Changed(_)) => Ok(None),
        Err(page_fault) => Err(if page_fault.is_block() { page_fault } else { fault }),
    }
}

/// Those that are running, or still to come.
pub async fn premieres(youtube: &YouTube, requester: &Requester, channel: ChannelId) -> Result<Vec<Listed>, Fault> {
    let listing =
        browse(youtube, requester, channel, Tab::Videos, |body| parse::channel_tab(body, Tab::Videos)).await?;
    Ok(listing.map(|(_, listing)| listing.streams).unwrap_or_default())
}

async fn streams_tab(
    youtube: &YouTube,
    requester: &Requester,
    channel: &ChannelRef,
) -> Result<Option<(ChannelId, Listing)>, Fault> {
    let Some(id) = find(youtube, requester, channel).await? else { return Ok(None) };
    browse(youtube, requester, id, Tab::Streams, |body| parse::channel_tab(body, Tab::Streams)).await
}

pub(super) async fn find(
    youtube: &YouTube,
    requester: &Requester,
    channel: &ChannelRef,
) -> Result<Option<ChannelId>, Fault> {
    match channel {
        ChannelRef::Id(id) => Ok(Some(*id)),
        ChannelRef::Name(name) => resolve(youtube, requester, format!("https://www.youtube.com/{name}")).await,
    }
}

/// A link that YouTube leads on to is only handed back to it, never fetched.
async fn resolve(youtube: &YouTube, requester: &Requester, mut link: String) -> Result<Option<ChannelId>, Fault> {
    for _ in 0..=MOST_REDIRECTS {
        match ask(youtube, requester, "navigation/resolve_url", json!({ "url": link }), parse::resolved_channel, Ok)
            .await
        {
            Ok(Resolved::Channel(id)) => return Ok(Some(id)),
            Ok(Resolved::Link(next)) => link = next,
            Ok(Resolved::NoChannel) | Err(Fault::Refused(404)) => return Ok(None),
            Err(fault) => return Err(fault),
        }
    }
    Err(ENDLESS_REDIRECTS)
}

pub(super) async fn browse<T: Send + 'static>(
    youtube: &YouTube,
    requester: &Requester,
    mut id: ChannelId,
    tab: Tab,
    read: fn(&[u8]) -> Result<Browsed<T>, Unreadable>,
) -> Result<Option<(ChannelId, T)>, Fault> {
    let params = match tab {
        Tab::Streams => "EgdzdHJlYW1z8gYECgJ6AA%3D%3D",
        Tab::Videos => "EgZ2aWRlb3PyBgQKAjoA",
    };
    for _ in 0..=MOST_REDIRECTS {
        match ask(youtube, requester, "browse", json!({ "browseId": id, "params": params }), read, judge).await? {
            Browsed::Listed(listing) => return Ok(Some((id, listing))),
            Browsed::MovedTo(next) => id = next,
            _ => return Ok(None),
        }
    }
    Err(ENDLESS_REDIRECTS)
}

pub(super) fn judge<T>(browsed: Browsed<T>) -> Result<Browsed<T>, Fault> {
    match browsed {
        Browsed::Failed => Err(Fault::Failed("it shows an error in place of the list".into())),
        Browsed::AgeRestricted => Err(Fault::AgeRestrictedChannel),
        browsed => Ok(browsed),
    }
}

/// Repeats the request through passing faults, those that `judge` finds in an answer included, and through one 404.
pub(super) async fn ask<T: Send + 'static>(
    youtube: &YouTube,
    requester: &Requester,
    endpoint: &'static str,
    fields: Value,
    read: impl Fn(&[u8]) -> Result<T, Unreadable> + Copy + Send + 'static,
    judge: impl Fn(T) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let once = || async { judge(youtube.ask(requester, Route::Api(endpoint, fields.clone()), None, read).await?) };
    match requester.retry(once).await {
        Err(Fault::Refused(404)) => {
            sleep(CONFIRM_404_AFTER).await;
            requester.retry(once).await
        }
        outcome => outcome,
    }
}
