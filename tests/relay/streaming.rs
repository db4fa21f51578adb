use fake_youtube::{FakeYoutube, Generator};
use harness::Relay;

#[tokio::test]
async fn a_viewer_reads_a_chat_to_its_end_and_a_later_one_reads_the_same_from_the_store() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live("aaaaaaaaaaa");
    video.say("before");
    let mut relay = Relay::start(&youtube, "").await;
    let mut stream = relay.api().stream("videoId=aaaaaaaaaaa").await;
    assert_eq!(stream.texts(1).await, ["before"]);
    let mut chat = Generator::new(1);
    // No answer is so large that it could have been cut, which would have the later viewer repair the room.
    for _ in 0..20 {
        video.post_all(chat.by_ref().take(100));
        video.wait_polls(2).await;
    }
    video.finish();
    let events = stream.rest().await;
    assert_eq!(events.last().unwrap().data["reason"], "no more continuations");
    assert!(events.len() > 1900 && !stream.was_cut);

    relay.restart("").await;
    let mut later = relay.api().gzip().stream("videoId=aaaaaaaaaaa&after=1").await;
    assert_eq!(later.init().await["state"], "ended");
    assert_eq!(later.rest().await, events);
    assert!(!later.was_cut);
}
