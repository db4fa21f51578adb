//! What the database is asked grows with neither the rooms of a commit nor the viewers.

use chatspool::store::{Change, Log, Pacing, Urgency};
use fake_youtube::FakeYoutube;
use fastrand::Rng;
use harness::{Postgres, Relay};

use crate::{proxy::Proxy, support::*};

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_of_a_hundred_rooms_takes_a_few_statements() {
    let Some(postgres) = Postgres::shared() else { return };
    let proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
    let pacing = Pacing { poll_interval: harness::PATIENCE, ..PACING };
    let store = connect_with(&proxy.url, pacing).await;
    let mut random = Rng::with_seed(1);
    let mut asked = Vec::new();
    for _ in 0..6 {
        let before = proxy.answers();
        for number in 1..100 {
            store.submit(Change::appending(room(number), messages(&mut random, 10), Vec::new()), Urgency::Lazy);
        }
        log(&store).commit(saying(room(0), "now")).await.unwrap();
        asked.push(proxy.answers() - before);
    }
    // The first also prepare their statements.
    assert!(asked.iter().min() <= Some(&10), "{asked:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn live_chat_reaches_two_hundred_viewers_with_fewer_statements_than_that() {
    let Some(postgres) = Postgres::shared() else { return };
    let proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
    let youtube = FakeYoutube::start().await;
    let video = youtube.live("aaaaaaaaaaa");
    let mut relay = Relay::embedded(&youtube);
    std::fs::write(relay.folder().join("admin-token"), TOKEN).unwrap();
    relay.restart(&format!("--database-url {}", proxy.url)).await;
    let mut streams = Vec::new();
    for _ in 0..200 {
        streams.push(relay.admin().stream("videoId=aaaaaaaaaaa").await);
    }
    let before = proxy.answers();
    for text in ["one", "two", "three"] {
        video.say(text);
        for stream in &mut streams {
            assert_eq!(stream.texts(1).await, [text]);
        }
    }
    let asked = proxy.answers() - before;
    assert!(asked < 200, "{asked}");
    relay.stop().await;
}
