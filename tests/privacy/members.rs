//! Which chats are read with the cookies, and who gets to see them.

use fake_youtube::{ALWAYS, Account, Action, Endpoint, Fault, Stale, State};
use serde_json::json;

use crate::support::{ROOM, SECRET, Site, VIDEO, signed, stored, texts, until};

const ROOM_PATH: &str = "/v1/rooms/membersOnly";

#[tokio::test]
async fn cookies_are_used_only_for_a_video_that_needs_them_and_a_viewer_with_a_token() {
    let site = Site::start().await;
    let public = site.youtube.live("publicVideo");
    let video = site.members_video(State::Live);
    let relay = site.relay("--exempt 127.0.0.2").await;

    let mut watching = relay.admin().stream("videoId=publicVideo").await;
    public.say("for all");
    assert_eq!(watching.texts(1).await, ["for all"]);
    for stranger in [relay.api(), relay.api().from_host(2)] {
        stranger.refused(ROOM).await.assert_error(403, "MEMBERS_ONLY");
    }
    assert!(signed(&site.youtube).is_empty());

    // The refusal that the strangers have just drawn does not hold for the owner.
    let mut member = relay.admin().stream(ROOM).await;
    video.say("for members");
    assert_eq!(member.texts(1).await, ["for members"]);
    assert_eq!(texts(&relay.api(), "publicVideo").await, ["for all"]);
    assert!(signed(&site.youtube).iter().all(|request| request.video.as_deref() == Some(VIDEO)));
    for stranger in [relay.api(), relay.api().from_host(2)] {
        stranger.refused(ROOM).await.assert_error(403, "MEMBERS_ONLY");
        stranger.get(ROOM_PATH).await.assert_error(404, "NOT_FOUND");
    }
}

#[tokio::test]
async fn a_followed_channels_members_only_streams_are_recorded_live_or_from_their_replay() {
    let site = Site::start().await;
    let channel = site.youtube.channel("@club");
    let live = channel.live(VIDEO);
    live.set(|video| video.members_only = true);
    live.say("live");
    let relay = site.relay("--follow @club --follow-interval 50ms").await;
    until(&relay.admin(), ROOM_PATH, "/messages", 1).await;

    let checks = site.youtube.hold(Endpoint::Browse);
    checks.wait_held(1).await;
    let missed = channel.add("missedVideo", State::Replay);
    missed.set(|video| video.members_only = true);
    missed.say("missed");
    checks.open();
    until(&relay.admin(), "/v1/rooms/missedVideo", "/coverage", "replay").await;
    assert_eq!(texts(&relay.admin(), "missedVideo").await, ["missed"]);
    relay.api().refused("videoId=missedVideo").await.assert_error(403, "MEMBERS_ONLY");
    assert!(signed(&site.youtube).iter().all(|request| request.video.is_some()), "a channel check was signed");
}

#[tokio::test]
async fn a_channels_stream_starts_its_members_only_chats_only_with_a_token() {
    let site = Site::start().await;
    let video = site.youtube.channel("@club").live(VIDEO);
    video.set(|video| video.members_only = true);
    video.say("for members");
    let relay = site.relay("--exempt 127.0.0.1").await;
    assert_eq!(relay.api().stream("channel=@club").await.expect("status").await.text("state"), "offline");
    assert!(signed(&site.youtube).is_empty());
    assert_eq!(relay.admin().stream("channel=@club").await.texts(1).await, ["for members"]);
}

#[tokio::test]
async fn a_viewer_without_a_token_is_cut_off_when_a_room_turns_members_only() {
    let site = Site::start().await;
    let video = site.youtube.live(VIDEO);
    let relay = site.relay("").await;
    let mut stranger = relay.api().stream(ROOM).await;
    let mut member = relay.admin().stream(ROOM).await;
    video.say("for all");
    assert_eq!(stranger.texts(1).await, ["for all"]);

    video.set(|video| video.members_only = true);
    video.say("for members");
    assert_eq!(member.texts(2).await, ["for all", "for members"]);
    let rest = stranger.rest().await;
    assert!(rest.iter().all(|frame| frame.event != "message"), "{rest:?}");
    assert_eq!(rest.last().unwrap().data, json!({ "reason": "chat disabled" }));
    relay.api().refused(&format!("{ROOM}&after=1")).await.assert_error(403, "MEMBERS_ONLY");
}

#[tokio::test]
async fn a_merged_stream_without_a_token_goes_on_without_a_room_that_turns_members_only() {
    let site = Site::start().await;
    let channel = site.youtube.channel("@club");
    let video = channel.live(VIDEO);
    let other = channel.live("publicVideo");
    let relay = site.relay("--follow @club").await;
    let mut stranger = relay.api().stream("channel=@club").await;
    let start = stranger.expect("init").await.id.unwrap();
    let mut member = relay.admin().stream("channel=@club").await;
    video.say("for all");
    assert_eq!(stranger.texts(1).await, ["for all"]);

    video.set(|video| video.members_only = true);
    video.say("for members");
    assert_eq!(member.texts(2).await, ["for all", "for members"]);
    other.say("elsewhere");
    assert_eq!(stranger.texts(1).await, ["elsewhere"]);
    assert_eq!(relay.api().stream(&format!("channel=@club&after={start}")).await.texts(1).await, ["elsewhere"]);
}

#[tokio::test]
async fn a_repair_from_a_members_only_replay_reaches_no_viewer_without_a_token() {
    let site = Site::start().await;
    let video = site.youtube.live(VIDEO);
    video.post_all((0..100).map(|number| Action::text(&format!("early {number}"))));
    let mut relay = site.relay("").await;
    let mut live = relay.api().stream(ROOM).await;
    video.finish();
    live.rest().await;

    video.set(|video| video.members_only = true);
    let pages = video.hold(Endpoint::Replay);
    relay.restart(&site.flags(&format!("--follow {VIDEO}"))).await;
    pages.wait_held(1).await;
    let mut stranger = relay.api().stream(&format!("{ROOM}&after=0")).await;
    assert_eq!(stranger.texts(75).await[0], "early 25");
    pages.open();
    assert!(stranger.rest().await.iter().all(|frame| frame.event != "message"));
    until(&relay.admin(), ROOM_PATH, "/coverage", "replay").await;
    assert_eq!(texts(&relay.admin(), VIDEO).await.len(), 100);
    relay.api().get(ROOM_PATH).await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_restart_loses_nothing_of_a_members_only_chat_and_a_room_stays_private_without_the_cookies() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    video.say("one");
    let follow = format!("--follow {VIDEO}");
    let mut relay = site.relay(&follow).await;
    until(&relay.admin(), ROOM_PATH, "/messages", 1).await;
    relay.stop().await;
    video.say("two");
    relay.restart(&site.flags(&follow)).await;
    until(&relay.admin(), ROOM_PATH, "/messages", 2).await;
    assert_eq!(texts(&relay.admin(), VIDEO).await, ["one", "two"]);

    relay.restart("").await;
    relay.api().refused(ROOM).await.assert_error(403, "MEMBERS_ONLY");
}

#[tokio::test]
async fn the_cookies_are_left_off_again_once_a_stream_is_public() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    let relay = site.relay("").await;
    let _member = relay.admin().stream(ROOM).await;
    video.set(|video| video.members_only = false);
    video.expire_tokens();
    video.wait_answers(Endpoint::Next, 1).await;
    video.wait_polls(3).await;
    let before = signed(&video).len();
    video.wait_polls(3).await;
    assert_eq!(signed(&video).len(), before);
}

#[tokio::test]
async fn an_account_that_is_no_member_changes_nothing() {
    let site = Site::start().await;
    site.sign_in(Account { is_member: false, ..Account::member(SECRET) });
    let video = site.youtube.live(VIDEO);
    video.say("for all");
    let relay = site.relay("").await;
    let mut owner = relay.admin().stream(ROOM).await;
    video.set(|video| video.members_only = true);
    assert_eq!(owner.rest().await.last().unwrap().data["reason"], "chat disabled");
    assert!(!signed(&video).is_empty());
    assert_eq!(texts(&relay.api(), VIDEO).await, ["for all"]);
    assert_eq!(relay.api().get("/healthz").await.ok()["status"], "ok");
}

#[tokio::test]
async fn expired_cookies_end_no_room_and_a_replaced_file_carries_on_with_nothing_lost() {
    for stale in [Stale::Anonymous, Stale::Unauthorized, Stale::DeletesLogin] {
        let site = Site::start().await;
        let video = site.members_video(State::Live);
        let relay = site.relay(&format!("--follow {VIDEO}")).await;
        let mut member = relay.admin().stream(ROOM).await;
        video.say("before");
        assert_eq!(member.texts(1).await, ["before"]);

        site.youtube.set(|site| {
            site.accounts.clear();
            site.stale = stale;
        });
        video.say("meanwhile");
        assert_eq!(member.state("retrying").await["code"], "UPSTREAM_SIGNED_OUT");
        assert_eq!(relay.api().get("/healthz").await.ok()["problems"], json!(["sign_in_expired"]), "{stale:?}");

        site.sign_in(Account::member("another"));
        assert_eq!(member.texts(1).await, ["meanwhile"]);
        until(&relay.api(), "/healthz", "/status", "ok").await;
        video.finish();
        until(&relay.admin(), ROOM_PATH, "/coverage", "live").await;
    }
}

#[tokio::test]
async fn only_a_viewer_with_a_token_is_told_that_the_sign_in_has_expired() {
    let site = Site::start().await;
    site.members_video(State::Live);
    site.youtube.set(|site| site.accounts.clear());
    let relay = site.relay("").await;
    relay.admin().refused(ROOM).await.assert_error(502, "UPSTREAM_SIGNED_OUT");
    relay.api().refused(ROOM).await.assert_error(403, "MEMBERS_ONLY");
}

#[tokio::test]
async fn what_only_a_moderator_sees_is_not_stored() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    let relay = site.relay("").await;
    let _member = relay.admin().stream(ROOM).await;
    let words = json!({ "runs": [{ "text": "for moderators" }] });
    let held = json!({ "liveChatTextMessageRenderer": { "id": "held", "message": words } });
    let items = [
        json!({ "liveChatAutoModMessageRenderer": { "id": "a", "headerText": words, "autoModeratedItem": held } }),
        json!({ "liveChatModerationMessageRenderer": { "id": "b", "message": words } }),
        json!({ "liveChatTextMessageRenderer": { "id": "c", "message": words, "deletedStateMessage": words } }),
        json!({ "liveChatNewRenderer": { "id": "d", "message": words, "authorName": words } }),
    ];
    video.post_all(items.map(|item| Action::raw(json!({ "addChatItemAction": { "item": item } }))));
    video.say("for members");
    until(&relay.admin(), ROOM_PATH, "/messages", 2).await;
    let messages = stored(&relay.admin(), VIDEO).await;
    assert_eq!([&messages[0]["kind"], &messages[1]["message"]], ["liveChatNewRenderer", "for members"]);
    assert!(!json!(messages).to_string().contains("moderators"), "{messages:?}");
}

#[tokio::test]
async fn a_watch_page_stands_in_for_a_lookup_that_fails_with_cookies_too() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    video.fail(Endpoint::Next, ALWAYS, Fault::NotJson);
    video.say("for members");
    let relay = site.relay("").await;
    assert_eq!(relay.admin().stream(ROOM).await.texts(1).await, ["for members"]);
}
