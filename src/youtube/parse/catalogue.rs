//! The pages of a channel's streams and of a playlist.

use super::{
    channel::{instead_of_tabs, open_tab, requested_tab, stream, tabs},
    json::{Document, Json},
    limit,
    text::label,
};
use crate::{
    model::VideoId,
    youtube::{Browsed, CataloguePage, CatalogueVideo, Phase, Tab, Unreadable},
};

/// Reads the answer of `browse` to a request for a channel's streams.
pub fn streams_page(body: &[u8]) -> Result<Browsed<CataloguePage>, Unreadable> {
    requested_tab(body, Tab::Streams, |root| {
        let content = open_tab(root, Tab::Streams).unwrap_or_default().at("content");
        first_page(content, root.at("metadata.channelMetadataRenderer.title"))
    })
}

/// Reads the answer of `browse` to a request for a playlist.
pub fn playlist_page(body: &[u8]) -> Result<Browsed<CataloguePage>, Unreadable> {
    let document = Document::whole(body)?;
    let root = document.root();
    if let Some(instead) = instead_of_tabs(root) {
        return Ok(instead);
    }
    let content = tabs(root).map(|tab| tab.at("content")).find(|content| content.exists());
    let content = content.ok_or(Unreadable("no playlist in the answer"))?;
    first_page(content, root.at("metadata.playlistMetadataRenderer.title")).map(Browsed::Listed)
}

/// Reads the answer of `browse` to a page's token.
pub fn later_page(body: &[u8]) -> Result<CataloguePage, Unreadable> {
    let document = Document::whole(body)?;
    let lists = || document.root().at("onResponseReceivedActions").find("continuationItems");
    let is_empty = |list: Json| list.items().next().is_none();
    match lists().map(page).find(|page| !page.videos.is_empty()) {
        Some(page) => Ok(page),
        None if lists().any(is_empty) => Ok(CataloguePage::default()),
        None => Err(Unreadable("no item of the page could be read")),
    }
}

/// The list of videos lies at a depth that differs from one layout to the next.
fn first_page(content: Json, title: Json) -> Result<CataloguePage, Unreadable> {
    let names_videos = || ["videoId", "contentId"].iter().any(|key| content.find(key).next().is_some());
    match content.find("contents").map(page).find(|page| !page.videos.is_empty()) {
        None if names_videos() => Err(Unreadable("no item of the list could be read")),
        page => Ok(CataloguePage { title: label(title), ..page.unwrap_or_default() }),
    }
}

/// An answer has other tokens too, for sorting and recommendations. That of the next page is the list's last item.
fn page(list: Json) -> CataloguePage {
    let last = list.items().last().unwrap_or_default().typed();
    let next = last.find("continuationCommand").find_map(|command| command.at("token").string(limit::TOKEN));
    CataloguePage {
        title: None,
        videos: list.items().filter_map(video).collect(),
        next: next.filter(|_| last.key().starts_with(b"continuationItem")),
    }
}

/// A video that shows no state, such as a private one, is listed all the same. Its lookup says what it is.
fn video(item: Json) -> Option<CatalogueVideo> {
    let item = item.at("richItemRenderer.content").or(item).typed();
    let (phase, listed) = stream(item).unzip();
    Some(CatalogueVideo {
        video: VideoId::exact(item.at("videoId").or(item.at("contentId")).word())?,
        is_over: phase.is_none_or(|phase| phase == Phase::Over),
        age: listed.and_then(|listed| listed.over_for),
    })
}
