//! Readers ask the database seldom, and yet never get anything older than what their node knows.

use std::{ops::RangeInclusive, sync::Arc};

use chatspool::{
    archive::{self, Rooms, Scope, Seek},
    model::{Cursor, Message, MessageType, VideoId},
    store::{Change, Filter, Order, Priority, ScanLimits, Store, block::FULL_ROWS},
};
use fastrand::Rng;
use harness::{Postgres, eventually};

use crate::{
    proxy::{Fault, Proxy},
    support::*,
};

async fn read(store: &Store, video: VideoId, cursors: RangeInclusive<Cursor>) -> Vec<Message> {
    let segment = log(store).segment(video, cursors, Order::OldestFirst, usize::MAX).await.unwrap();
    segment.records().map(|record| record.unwrap().1.message().unwrap()).collect()
}

async fn until_sealed(postgres: &Postgres, url: &str) {
    eventually("sealing", async || (postgres.sql(url, "select count(*) from tail") == "0").then_some(())).await;
}

/// One full block.
async fn fill(store: &Store, video: VideoId, random: &mut Rng) -> Vec<Message> {
    let chat = messages(random, FULL_ROWS);
    log(store).commit(Change::appending(video, chat.clone(), Vec::new())).await.unwrap();
    chat
}

#[tokio::test(flavor = "multi_thread")]
async fn rooms_that_are_read_in_turn_are_read_ahead_until_they_change() {
    let Some(postgres) = Postgres::shared() else { return };
    let proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
    let store = connect(&proxy.url).await;
    let mut random = Rng::with_seed(1);
    let mut chats = Vec::new();
    for number in 0..3 {
        chats.push(fill(&store, room(number), &mut random).await);
    }

    let mut asked = Vec::new();
    for first in (0..1100).step_by(100) {
        let before = proxy.answers();
        for (number, chat) in chats.iter().enumerate() {
            let cursors = first as u64 + 1..=first as u64 + 100;
            assert_eq!(read(&store, room(number), cursors).await, chat[first..first + 100]);
        }
        asked.push(proxy.answers() - before);
    }
    asked.sort();
    assert!(asked[asked.len() / 2] < chats.len(), "{asked:?}");

    log(&store).commit(Change::erasing(room(0), vec![1050])).await.unwrap();
    assert_eq!(read(&store, room(0), 1050..=1051).await[0].r#type, MessageType::Erased);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_order_of_a_rooms_messages_is_read_once_until_there_is_a_commit() {
    let Some(postgres) = Postgres::shared() else { return };
    let proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
    let store = connect(&proxy.url).await;
    for _ in 0..30 {
        log(&store).commit(saying(room(0), "hello")).await.unwrap();
    }
    let all = log(&store).runs(room(0), 0, 100).await.unwrap();
    assert_eq!(all.len(), 30);

    let before = proxy.answers();
    for (place, run) in all.iter().enumerate() {
        assert_eq!(log(&store).runs(room(0), run.sequence, 2).await.unwrap(), all[place..all.len().min(place + 2)]);
    }
    assert!(proxy.answers() - before < all.len());

    log(&store).commit(saying(room(0), "later")).await.unwrap();
    assert_eq!(log(&store).runs(room(0), all[29].sequence, 100).await.unwrap().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_search_of_many_rooms_takes_fewer_statements_than_there_are_rooms_in_either_direction() {
    const ROOMS: usize = 80;
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let writer = connect(&url).await;
    let mut random = Rng::with_seed(1);
    for number in 0..ROOMS {
        let mut chat = messages(&mut random, 300);
        // Each room that has both a match and a deletion takes a statement of its own.
        chat.retain(|message| message.r#type != MessageType::Delete);
        chat[100] = Message { id: "needle".into(), message: "a needle".into(), ..chat[100].clone() };
        log(&writer).commit(Change::appending(room(number), chat, Vec::new())).await.unwrap();
    }
    until_sealed(postgres, &url).await;

    let proxy = Proxy::before(&url, postgres.port()).await;
    let store = connect(&proxy.url).await;
    for after in [None, Some("0".parse().unwrap())] {
        let rooms = Rooms::Many(Scope { channel: None });
        let seek = Seek { rooms, after, before: None, as_of: None, limit: 1000, bytes: usize::MAX };
        let before = proxy.answers();
        let page = archive::page(&store, seek, Filter::new(None, ["a needle"]).unwrap()).await.unwrap();
        assert_eq!(page.rows.iter().filter(|row| row.cursor == 101).count(), ROOMS);
        assert!(proxy.answers() - before < ROOMS, "{}", proxy.answers() - before);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_viewer_catches_up_with_far_fewer_statements_than_steps() {
    let Some(postgres) = Postgres::shared() else { return };
    let proxy = Proxy::before(&postgres.new_database(), postgres.port()).await;
    let store = connect(&proxy.url).await;
    let mut random = Rng::with_seed(1);
    let chat = [fill(&store, room(0), &mut random).await, fill(&store, room(0), &mut random).await].concat();

    let before = proxy.answers();
    let head = chat.len() as Cursor;
    let mut steps = 0;
    let mut cursors = Vec::new();
    while let Some(next) = Some(cursors.len() as Cursor + 1).filter(|next| *next <= head) {
        let json = log(&store).json_segment(room(0), next..=head, Filter::default(), 16 << 10).await.unwrap();
        cursors.extend(json.messages().map(|(cursor, _)| cursor));
        steps += 1;
    }
    assert!(cursors.into_iter().eq(1..=head));
    assert!(proxy.answers() - before < steps / 2, "{} for {steps}", proxy.answers() - before);
}

/// The next step of a long read.
async fn type_at(store: &Store, cursor: Cursor) -> MessageType {
    let limits = ScanLimits { messages: 1, bytes: usize::MAX, scanned: u64::MAX };
    let found = store.scan(room(0), cursor..=Cursor::MAX, Order::OldestFirst, Arc::default(), limits, Priority::Bulk);
    found.await.unwrap().segment.records().next().unwrap().unwrap().1.r#type
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_read_sees_each_change_that_its_node_has_heard_of_or_has_read() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let writer = connect(&url).await;
    let chat = messages(&mut Rng::with_seed(1), 300);
    log(&writer).commit(Change::appending(room(0), chat, Vec::new())).await.unwrap();
    until_sealed(postgres, &url).await;
    let proxy = Proxy::before(&url, postgres.port()).await;
    let store = connect(&proxy.url).await;

    assert_ne!(type_at(&store, 10).await, MessageType::Erased);
    log(&writer).commit(Change::erasing(room(0), vec![11])).await.unwrap();
    log(&store).catch_up().await.unwrap();
    assert_eq!(type_at(&store, 11).await, MessageType::Erased);

    // This holds the feed's next read, whose value is the serial number of the last commit.
    let serial: i64 = postgres.sql(&url, "select serial from state").parse().unwrap();
    proxy.arm([&[0, 0, 0, 8][..], &serial.to_be_bytes()].concat(), Fault::Delay);
    let read_before_the_feed = async {
        assert_ne!(type_at(&store, 12).await, MessageType::Erased);
        log(&writer).commit(Change::erasing(room(0), vec![13])).await.unwrap();
        assert_eq!(log(&store).room(room(0)).await.unwrap().rewrites, 2);
        assert_eq!(type_at(&store, 13).await, MessageType::Erased);
    };
    let (caught_up, ()) = tokio::join!(log(&store).catch_up(), proxy.during_delay(read_before_the_feed));
    caught_up.unwrap();
}
