//! With `removals=true`, a merged stream applies a ban to the channel's other chats.

use fake_youtube::{Action, Author};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_ban_in_an_ended_stream_deletes_only_the_earlier_messages_of_its_own_channel() {
    let setup = Setup::new("").await;
    let main = setup.ann.live(A);
    let side = setup.ann.live(B);
    let other = setup.youtube.channel("@bob").live(C);
    for video in [A, B, C] {
        setup.follow(video).await;
        setup.until_room(video, json!({"state": "live"})).await;
    }
    let steps = [
        (&side, Action::text("spam").by(Author::new("@spam"))),
        (&other, Action::text("elsewhere").by(Author::new("@spam"))),
        (&main, Action::ban("@spam")),
    ];
    for (video, action) in steps {
        video.post(action);
        setup.until_room(video.id(), json!({"cursor": 1})).await;
    }
    main.finish();
    setup.until_room(A, json!({"state": "ended"})).await;
    side.post(Action::text("back").by(Author::new("@spam")));
    setup.until_room(B, json!({"cursor": 2})).await;

    let mut page = setup.relay.api().stream("channel=@ann,@bob&removals=true").await;
    let messages = page.messages(3).await;
    let seen: Vec<_> = messages.iter().map(|it| (it.text("message"), it.data["deleted"] == true)).collect();
    assert_eq!(seen, [("", true), ("elsewhere", false), ("back", false)]);

    let mut plain = setup.relay.api().stream("channel=@ann,@bob").await;
    assert_eq!(plain.texts(3).await, ["spam", "elsewhere", "back"]);
}

#[tokio::test]
async fn a_stored_ban_deletes_an_earlier_message_that_is_read_only_after_the_stream_has_opened() {
    let setup = Setup::new("").await;
    let main = setup.ann.live(A);
    let side = setup.ann.live(B);
    for video in [A, B] {
        setup.follow(video).await;
        setup.until_room(video, json!({"state": "live"})).await;
    }
    for (video, action) in [(&side, Action::text("first")), (&main, Action::ban("@spam"))] {
        video.post(action);
        setup.until_room(video.id(), json!({"cursor": 1})).await;
    }
    let mut page = setup.relay.api().stream("channel=@ann&removals=true").await;
    page.messages(2).await;

    side.post(Action::text("spam").by(Author::new("@spam")).at(NOON));
    let late = &page.messages(1).await[0];
    assert_eq!((late.text("message"), &late.data["deleted"]), ("", &json!(true)));
}
