//! All pages of a listing are in one order, whichever nodes move its rooms meanwhile.

use chatspool::{
    archive::{self, Rooms, Scope, Seek},
    model::{Message, Timestamp, VideoId},
    store::{Change, Filter, Store},
};
use harness::Postgres;

use crate::{
    proxy::{Fault, Proxy},
    support::*,
};

/// A room moves with its first message.
async fn date(store: &Store, video: VideoId, text: &str, minutes_after_noon: u64) {
    let timestamp = Timestamp::from_millis(NOON_MS + minutes_after_noon * 60_000).unwrap();
    let message = Message { id: text.into(), message: text.into(), timestamp, ..Message::default() };
    log(store).commit(Change::appending(video, vec![message], Vec::new())).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_room_comes_once_though_another_node_has_moved_a_room_while_its_own_move_was_under_way() {
    let Some(postgres) = Postgres::shared() else { return };
    let url = postgres.new_database();
    let proxy = Proxy::before(&url, postgres.port()).await;
    let slow = connect(&proxy.url).await;
    let quick = connect(&url).await;
    // Until a room has a time, it is listed as the newest.
    for video in [room(0), room(1)] {
        log(&quick).commit(Change::appending(video, Vec::new(), Vec::new())).await.unwrap();
    }
    date(&quick, room(2), "middle", 10).await;

    let rooms = Rooms::Many(Scope { channel: None });
    let first = Seek { rooms, after: Some("0".parse().unwrap()), before: None, as_of: None, limit: 1, bytes: 1000 };
    proxy.arm("moved slowly", Fault::Delay);
    let move_and_list = async {
        date(&quick, room(1), "late", 20).await;
        archive::page(&quick, first, Filter::default()).await.unwrap()
    };
    let ((), page) = tokio::join!(date(&slow, room(0), "moved slowly", 0), proxy.during_delay(move_and_list));

    let second = Seek { after: page.next, as_of: page.as_of, limit: 10, ..first };
    let rest = archive::page(&quick, second, Filter::default()).await.unwrap();
    let mut listed: Vec<_> = page.rows.into_iter().chain(rest.rows).map(|row| row.message.message).collect();
    listed.sort();
    assert_eq!(listed, ["late", "middle", "moved slowly"]);
}
