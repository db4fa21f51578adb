//! A reader that goes from room to room, as merged streams and outputs do, does not read the same things over and over.

use std::ops::RangeInclusive;

use chatspool::{
    model::{Cursor, Message, MessageType, VideoId},
    store::{Change, Order, Store, block::FULL_ROWS},
};
use fastrand::Rng;
use harness::Postgres;

use crate::{proxy::Proxy, support::*};

async fn read(store: &Store, video: VideoId, cursors: RangeInclusive<Cursor>) -> Vec<Message> {
    let segment = log(store).segment(video, cursors, Order::OldestFirst, usize::MAX).await.unwrap();
    segment.records().map(|record| record.unwrap().1.message().unwrap()).collect()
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
