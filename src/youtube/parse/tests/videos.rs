//! The states of a video.

use super::*;

pub fn watch(info: Value, bar: Value) -> Value {
    let owner = json!({"title": runs(&["Ann"]), "navigationEndpoint": {"browseEndpoint": {"browseId": CHANNEL}}});
    let owner = under("videoSecondaryInfoRenderer.owner.videoOwnerRenderer", owner);
    let results = under("results.contents", json!([owner, {"videoPrimaryInfoRenderer": info}]));
    json!({
        "responseContext": {"visitorData": "visitor"},
        "currentVideoEndpoint": {"watchEndpoint": {"videoId": VIDEO}},
        "contents": {"twoColumnWatchNextResults": {"results": results, "conversationBar": bar}},
    })
}

pub fn dated(date: &str) -> Value {
    json!({"title": runs(&["Tea"]), "dateText": {"simpleText": date}})
}

pub fn open(is_replay: bool) -> Value {
    let continuation = under("reloadContinuationData.continuation", json!("t"));
    json!({"liveChatRenderer": {"continuations": [continuation], "isReplay": is_replay}})
}

fn notice(text: &str) -> Value {
    under("conversationBarRenderer.availabilityMessage.messageRenderer.text", runs(&[text]))
}

#[test]
fn a_video_has_its_details_but_needs_none() {
    let expected = Video {
        chat: Chat::Upcoming("t".into()),
        phase: Some(crate::youtube::Phase::Upcoming),
        id: VIDEO.parse().ok(),
        title: Some("Tea".into()),
        channel: Some("Ann".into()),
        channel_id: crate::model::ChannelId::exact(CHANNEL),
        starts_at: "2026-02-17T00:00:00Z".parse().ok(),
        airtime: Default::default(),
        visitor_data: Some("visitor".into()),
    };
    assert_eq!(next_answer(&bytes(&watch(dated("Scheduled for Feb 17, 2026"), open(false)))), Ok(expected));
    let bare = under("contents.twoColumnWatchNextResults.conversationBar", open(false));
    assert_eq!(next_answer(&bytes(&bare)).unwrap().chat, Chat::Live("t".into()));
}

#[test]
fn next_alone_tells_the_states_apart() {
    let live = "Started streaming 5 minutes ago";
    let over = "Streamed live on Feb 1, 2026";
    let disabled = "Chat is disabled";
    let members = json!({"badges": [{"metadataBadgeRenderer": {"style": "BADGE_STYLE_TYPE_MEMBERS_ONLY"}}]});
    let mut still_on = dated(over);
    still_on["viewCount"] = under("videoViewCountRenderer.isLive", json!(true));
    for (info, bar, expected) in [
        (dated(live), open(false), Chat::Live("t".into())),
        (dated("Premieres in 5 hours"), open(false), Chat::Upcoming("t".into())),
        (dated(over), open(true), Chat::Replay("t".into())),
        (members.clone(), open(false), Chat::Live("t".into())),
        (members, notice(disabled), Chat::Closed(Closed::MembersOnly)),
        (dated(live), notice(disabled), Chat::Closed(Closed::Disabled)),
        (dated(live), json!(null), Chat::Closed(Closed::Disabled)),
        (still_on, notice(disabled), Chat::Closed(Closed::Disabled)),
        (dated(""), notice(disabled), Chat::Closed(Closed::Disabled)),
        (dated(over), notice(disabled), Chat::Closed(Closed::NoReplay)),
        (dated(""), notice("Live chat replay was turned off for this video."), Chat::Closed(Closed::NoReplay)),
        (dated(over), json!(null), Chat::Closed(Closed::Processing)),
        (dated("Jan 13, 2023"), json!(null), Chat::Closed(Closed::OrdinaryUpload)),
    ] {
        let answer = watch(info, bar);
        assert_eq!(next_answer(&bytes(&answer)).map(|video| video.chat), Ok(expected), "{answer}");
    }
}

#[test]
fn figures_that_refresh_are_no_sign_of_a_broadcast() {
    for refresh_ms in [5000, 300_000] {
        for (date, has_viewers, bar, expected) in [
            ("26 Jan 2026", false, json!(null), Closed::OrdinaryUpload),
            ("Streamed live 2 minutes ago", false, json!(null), Closed::Processing),
            ("Streamed live 2 minutes ago", true, json!(null), Closed::Processing),
            ("Premiered 2 minutes ago", false, json!(null), Closed::Processing),
            ("Streamed live 2 minutes ago", false, notice("Chat is disabled"), Closed::NoReplay),
        ] {
            let mut info = dated(date);
            info["updatedMetadataEndpoint"] = under("updatedMetadataEndpoint.initialDelayMs", json!(refresh_ms));
            info["viewCount"] = under("videoViewCountRenderer.isLive", json!(has_viewers));
            assert_eq!(next_answer(&bytes(&watch(info, bar))).unwrap().chat, Chat::Closed(expected), "{date}");
        }
    }
}

#[test]
fn without_results_the_description_tells_the_state() {
    for (date, expected) in [
        ("16 May 2017", Closed::OrdinaryUpload),
        ("Streamed live 2 minutes ago", Closed::Processing),
        ("Started streaming 2 minutes ago", Closed::Disabled),
    ] {
        let header = json!({"videoDescriptionHeaderRenderer": {"title": runs(&["Tea"]), "publishDate": runs(&[date])}});
        let answer = json!({"contents": {"twoColumnWatchNextResults": {}}, "engagementPanels": [header]});
        let video = next_answer(&bytes(&answer)).unwrap();
        assert_eq!((video.chat, video.title.as_deref()), (Chat::Closed(expected), Some("Tea")));
    }
}

#[test]
fn a_shape_we_do_not_know_closes_nothing() {
    for answer in [
        json!({}),
        json!({"error": {"code": 404}}),
        json!({"responseContext": {}, "contents": {"newResults": {}}}),
        watch(dated("Jan 13, 2023"), json!({"newBarRenderer": {}})),
        watch(dated("Jan 13, 2023"), json!({"liveChatRenderer": {}})),
        watch(dated("96 分前にライブ配信"), json!(null)),
        watch(json!(null), json!(null)),
    ] {
        assert!(next_answer(&bytes(&answer)).is_err(), "{answer}");
    }
}

#[test]
fn the_player_explains_a_missing_chat_but_never_vetoes_a_token() {
    let read = |data, status| watch_page(&html(data, &json!({"playabilityStatus": status}))).ok().map(|it| it.chat);
    let healthy = watch(dated(""), open(false));
    let empty = json!({"responseContext": {}});
    for (status, closed) in [
        (json!({"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you’re not a bot"}), None),
        (json!({"status": "OK"}), None),
        (json!({"status": "LOGIN_REQUIRED", "desktopLegacyAgeGateReason": 1}), Some(Closed::AgeRestricted)),
        (json!({"status": "LOGIN_REQUIRED", "reason": "Private video"}), Some(Closed::NotFound)),
        (json!({"status": "ERROR"}), Some(Closed::NotFound)),
    ] {
        assert_eq!(read(&healthy, status.clone()), Some(Chat::Live("t".into())));
        assert_eq!(read(&empty, status), closed.map(Chat::Closed));
    }
}
