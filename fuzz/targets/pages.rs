//! Watch, chat and channel pages, and the answers of `next`, `browse` and `resolve_url`.

#![no_main]

use chatspool::{
    model::{ChannelRef, Listing, Timestamp, VideoId},
    youtube::{Browsed, Chat, Resolved, Tab, Video, parse},
};
use chatspool_fuzz::{assert_fits_a_header, assert_sound_answer, received};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // JSON is tried inside a page too, so that one mutation reaches both parsers of a pair.
    let is_json = input.starts_with(b"{");
    let page = if is_json { [b"<script>var ytInitialData = ", input, b";</script>"].concat() } else { input.into() };

    let from_json = parse::next_answer(input);
    let from_page = parse::watch_page(&page);
    from_json.iter().chain(&from_page).for_each(assert_sound_video);
    let has_player = ["ytInitialPlayerResponse", "yt-initial-player-response"]
        .iter()
        .any(|name| String::from_utf8_lossy(input).contains(name));
    if is_json && from_json.is_ok() && !has_player {
        assert_eq!(from_page, from_json);
        assert_eq!(parse::wall(&page), None);
    }

    for tab in [Tab::Streams, Tab::Videos] {
        if let Ok(Browsed::Listed(listing)) = parse::channel_tab(input, tab) {
            assert_sound_listing(&listing);
        }
    }
    let _ = (parse::streams_page(input), parse::playlist_page(input), parse::later_page(input));
    let _ = (parse::player_answer(input), parse::origin_of_dump(input));
    parse::live_page(&page).iter().for_each(assert_sound_listing);
    parse::chat_page(&page, received()).iter().for_each(assert_sound_answer);
    if let Ok(Resolved::Channel(channel)) = parse::resolved_channel(input) {
        assert_eq!(channel.as_str().parse(), Ok(ChannelRef::Id(channel)));
    }
    if let Some(version) = parse::client_version(&page) {
        assert!(version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'), "{version:?}");
    }
    if parse::wall(&page).is_some() && !has_player {
        assert!(from_page.is_err(), "a readable page passed for a wall");
    }
});

fn assert_sound_video(video: &Video) {
    if let Chat::Live(token) | Chat::Upcoming(token) | Chat::Replay(token) = &video.chat {
        assert!(!token.is_empty());
    }
    assert_fits_a_header(video.visitor_data.as_deref());
    assert_storable(video.id, video.title.as_deref(), video.starts_at);
}

fn assert_sound_listing(listing: &Listing) {
    for stream in &listing.streams {
        assert_storable(Some(stream.video), stream.title.as_deref(), stream.starts_at);
    }
}

fn assert_storable(id: Option<VideoId>, title: Option<&str>, starts_at: Option<Timestamp>) {
    assert_eq!(id.and_then(|id| id.to_string().parse().ok()), id);
    assert!(title.is_none_or(|title| (1..=1024).contains(&title.len())), "{title:?}");
    assert_eq!(starts_at.and_then(|time| time.to_string().parse().ok()), starts_at);
}
