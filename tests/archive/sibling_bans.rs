//! With `removals=true`, a merged stream applies a ban to the channel's other chats.

use fake_youtube::{Action, Author};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_ban_in_an_ended_stream_deletes_only_the_earlier_messages_of_its_own_channel() {
    let stage = Stage::new("").await;
    let main = stage.ann.live(A);
    let side = stage.ann.live(B);
    let other = stage.youtube.channel("@bob").live(C);
    for video in [A, B, C] {
        stage.follow(video).await;
        stage.until_room(video, json!({"state": "live"})).await;
    }
    let steps = [
        (&side, Action::text("spam").by(Author::new("@spam"))),
        (&other, Action::text("elsewhere").by(Author::new("@spam"))),
        (&main, Action::ban("@spam")),
    ];
    for (video, action) in steps {
        video.post(action);
        stage.until_room(video.id(), json!({"cursor": 1})).await;
    }
    main.finish();
    stage.until_room(A, json!({"state": "ended"})).await;
    side.post(Action::text("back").by(Author::new("@spam")));
    stage.until_room(B, json!({"cursor": 2})).await;

    let mut page = stage.relay.api().stream("channel=@ann,@bob&removals=true").await;
    let messages = page.messages(3).await;
    let seen: Vec<_> = messages.iter().map(|it| (it.text("message"), it.data["deleted"] == true)).collect();
    assert_eq!(seen, [("", true), ("elsewhere", false), ("back", false)]);

    let mut plain = stage.relay.api().stream("channel=@ann,@bob").await;
    assert_eq!(plain.texts(3).await, ["spam", "elsewhere", "back"]);
}
