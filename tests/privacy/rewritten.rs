//! Open streams hear that a room's stored messages have changed.

use fake_youtube::{Action, Author, DEFAULT_CHANNEL, State};
use serde_json::json;

use crate::support::{ROOM, Site, VIDEO};

#[tokio::test]
async fn an_erasure_is_announced_on_each_stream_that_carries_the_room_and_on_no_other() {
    let site = Site::start().await;
    let members_only = site.members_video(State::Live);
    let public = site.youtube.live("publicVideo");
    let relay = site.relay("").await;
    let admin = relay.admin();
    let channel = format!("channel={DEFAULT_CHANNEL}");
    let mut carrying = Vec::new();
    for query in [ROOM, &format!("{ROOM},publicVideo"), &channel, "all=true"] {
        carrying.push(admin.stream(query).await);
    }
    let mut others = [admin.stream("videoId=publicVideo").await, relay.api().stream(&channel).await];
    let ann = Author::new("@ann");
    members_only.post_all([Action::text("hers").by(ann.clone())]);
    for stream in &mut carrying {
        assert_eq!(stream.texts(1).await, ["hers"]);
    }

    admin.send("DELETE", &format!("/v1/authors/{}", ann.channel_id), "").await.ok();
    for stream in &mut carrying {
        let rewritten = stream.expect("rewritten").await;
        assert_eq!((rewritten.data, rewritten.id), (json!({ "videoId": VIDEO }), None));
    }
    for text in ["one", "two"] {
        public.say(text);
        for stream in &mut others {
            while let Some(event) = stream.event().await.filter(|event| event.event != "message") {
                assert_ne!(event.event, "rewritten");
            }
        }
    }
}
