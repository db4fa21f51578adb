//! A channel's streams.

use super::{
    videos::{dated, open, watch},
    *,
};
use crate::model::{ChannelId, Listing};

pub fn browse(tab: &str, items: Value) -> Value {
    let endpoint = under("commandMetadata.webCommandMetadata.url", json!(format!("/@ann/{tab}")));
    let tab = json!({"selected": true, "endpoint": endpoint, "content": {"richGridRenderer": {"contents": items}}});
    under("contents.twoColumnBrowseResultsRenderer.tabs", json!([{"tabRenderer": tab}]))
}

pub fn lockup(badge: &str, style: &str, detail: &str) -> Value {
    let badge = json!({"text": badge, "badgeStyle": format!("THUMBNAIL_OVERLAY_BADGE_STYLE_{style}")});
    let metadata = json!({"title": {"content": "Tea"}, "metadata": {"rows": [{"text": {"content": detail}}]}});
    let lockup = json!({"contentId": VIDEO, "contentImage": under("wrapper.thumbnailBadgeViewModel", badge),
        "metadata": {"lockupMetadataViewModel": metadata}});
    under("richItemRenderer.content.lockupViewModel", lockup)
}

fn listed(live: bool, starts_at: &str) -> Listed {
    let video = VIDEO.parse().unwrap();
    let title = Some("Tea".into());
    Listed { video, title, live, members_only: false, over_for: None, starts_at: starts_at.parse().ok() }
}

#[test]
fn streams_are_chosen_by_their_marker_in_any_language() {
    let items = json!([
        lockup("配信予定", "DEFAULT", ""),
        lockup("Upcoming", "DEFAULT", "Scheduled for 8/31/27, 7:00 AM"),
        {"adSlotRenderer": {}},
        lockup("EN DIRECT", "LIVE", ""),
        lockup("1:28:08", "DEFAULT", ""),
    ]);
    let expected = [listed(false, ""), listed(false, "2027-08-31T07:00:00Z"), listed(true, "")];
    assert_eq!(streams_tab(&bytes(&browse("streams", items))).unwrap().streams, expected);
}

#[test]
fn nothing_on_is_told_from_nothing_understood() {
    let count = |answer| streams_tab(&bytes(&answer)).ok().map(|listing| listing.streams.len());
    assert_eq!(count(browse("featured", json!([{"newRenderer": {}}]))), Some(0));
    assert_eq!(count(browse("streams", json!([]))), Some(0));
    assert_eq!(count(browse("streams", json!([lockup("6:35", "DEFAULT", "")]))), Some(0));
    assert_eq!(count(browse("streams", json!([under("richItemRenderer.content.newViewModel", json!({}))]))), None);
    assert_eq!(count(browse("streams", json!([lockup("", "NEW", "")]))), None);
    assert_eq!(count(json!({"responseContext": {}})), None);
}

#[test]
fn a_live_page_lists_its_video_unless_that_is_over() {
    let read = |date, bar| live_page(&html(&watch(dated(date), bar), &json!(null))).unwrap().streams;
    assert_eq!(read("Started streaming 1 hour ago", open(false)), [listed(true, "")]);
    assert_eq!(read("Scheduled for Feb 17, 2026", open(false)), [listed(false, "2026-02-17T00:00:00Z")]);
    assert_eq!(read("Streamed live 1 hour ago", open(true)), []);
}

#[test]
fn only_a_channel_resolves_to_one() {
    let resolve = |id| resolved_channel(&bytes(&under("endpoint.browseEndpoint.browseId", json!(id))));
    assert_eq!(resolve(CHANNEL), Ok(Resolved::Channel(ChannelId::exact(CHANNEL).unwrap())));
    assert_eq!(resolve("FEwhat_to_watch"), Ok(Resolved::NoChannel));
    let lead_to = |url| resolved_channel(&bytes(&under("endpoint.urlEndpoint.url", json!(url))));
    assert_eq!(lead_to("/@Ann"), Ok(Resolved::Link("https://www.youtube.com/@Ann".into())));
    assert_eq!(lead_to("https://example.com/@ann"), Ok(Resolved::NoChannel));
    assert!(resolved_channel(&bytes(&under("endpoint.newEndpoint", json!({})))).is_err());
}

#[test]
fn an_error_in_place_of_the_tabs_is_a_missing_channel_unless_it_passes() {
    for (words, expected) in
        [("This account has been terminated", Browsed::Missing), ("Unknown error.", Browsed::Failed)]
    {
        let alerts = json!([{"alertRenderer": {"type": "ERROR", "text": {"simpleText": words}}}]);
        assert_eq!(channel_tab(&bytes(&json!({"alerts": alerts})), Tab::Streams), Ok(expected));
        let mut beside_tabs = browse("streams", json!([]));
        beside_tabs["alerts"] = alerts;
        assert!(streams_tab(&bytes(&beside_tabs)).is_ok());
    }
}

#[test]
fn the_videos_tab_gives_only_its_premieres() {
    let items = json!([
        lockup("12:00", "DEFAULT", "Premieres 8/31/27, 7:00 AM"),
        lockup("PREMIERE", "LIVE", ""),
        lockup("6:35", "DEFAULT", "2 days ago"),
    ]);
    let streams = vec![listed(false, "2027-08-31T07:00:00Z"), listed(true, "")];
    let expected = Browsed::Listed(Listing { streams, ..Listing::default() });
    assert_eq!(channel_tab(&bytes(&browse("videos", items)), Tab::Videos), Ok(expected));
}
