//! Pages through a channel's streams or a playlist.

use serde_json::json;

use super::{
    answer::{Browsed, CataloguePage, Tab},
    channel::{ask, browse, find, judge},
    fault::Fault,
    parse,
    requester::Requester,
    transport::YouTube,
};
use crate::model::Catalogue;

/// The first page, or the one that `token` names. `None` if there is no such channel or playlist.
pub async fn page(
    youtube: &YouTube,
    requester: &Requester,
    catalogue: &Catalogue,
    token: Option<&str>,
) -> Result<Option<CataloguePage>, Fault> {
    match (token, catalogue) {
        (Some(token), _) => {
            ask(youtube, requester, "browse", json!({ "continuation": token }), parse::later_page, Ok).await.map(Some)
        }
        (None, Catalogue::Channel(channel)) => {
            let Some(id) = find(youtube, requester, channel).await? else { return Ok(None) };
            Ok(browse(youtube, requester, id, Tab::Streams, parse::streams_page).await?.map(|(_, page)| page))
        }
        (None, Catalogue::Playlist(id)) => {
            let fields = json!({ "browseId": format!("VL{id}") });
            match ask(youtube, requester, "browse", fields, parse::playlist_page, judge).await {
                Ok(Browsed::Listed(page)) => Ok(Some(page)),
                Ok(_) | Err(Fault::Refused(400 | 404)) => Ok(None),
                Err(fault) => Err(fault),
            }
        }
    }
}
