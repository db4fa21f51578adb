//! Streams of a followed channel that came and went while the server was down.

use chatspool::{
    model::Coverage,
    store::{Log, PastStreamsRow, RowChange},
};

use crate::{
    server::{Server, channel},
    world::{Trouble, World, until},
    youtube::Asked,
};

const BEFORE: usize = 40;
const MISSED: usize = 70;

/// One channel's streams, of which the missed ones lie between 400 s and 1,100 s.
fn many_streams() -> World {
    let mut world = World::new(1, 200);
    for number in 0..BEFORE + MISSED {
        let start = number as f64 * 10.0 + if number < BEFORE { -1000.0 } else { 0.0 };
        let stream = world.chat(start..start + 9.0, 2.0);
        world.streams[stream].channel = 0;
    }
    world
}

#[tokio::test(start_paused = true)]
async fn a_later_page_that_fails_is_reported_holds_up_no_other_and_is_read_once_it_works() {
    for status in [400, 503] {
        let mut world = many_streams();
        world.troubles.push((0.0..3000.0, Trouble::LaterPagesFail(status)));
        let mut server = Server::start(world, [channel(0)]).await;
        until(100.0).await;
        server.restart(2000.0).await;
        let fetched = || (0..BEFORE + MISSED).filter(|stream| server.audit(*stream).coverage.is_some()).count();
        for second in 2600..2800 {
            until(second.into()).await;
            assert!(server.recorder.problems().follows_failing, "{status} at {second}");
        }
        assert_eq!(fetched(), 30);
        let error = server.recorder.follows.list().remove(0).error.unwrap();
        assert!(error.message.contains("older streams") && error.message.contains(&status.to_string()), "{error}");

        until(3600.0).await;
        assert_eq!(fetched(), MISSED);
        assert!(!server.recorder.problems().follows_failing);
        server.recorder.shut_down().await;
    }
}

#[tokio::test(start_paused = true)]
async fn missed_streams_are_fetched_beyond_the_first_page_and_older_ones_are_not() {
    let mut server = Server::start(many_streams(), [channel(0)]).await;
    until(100.0).await;
    server.restart(2000.0).await;
    until(2600.0).await;
    assert!((0..BEFORE).all(|stream| server.audit(stream).coverage.is_none()));
    assert!((BEFORE..BEFORE + MISSED).all(|stream| server.audit(stream).coverage == Some(Coverage::Replay)));
    assert_eq!(server.youtube.times(Asked::Catalogue(0)).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_follow_that_knows_neither_a_stream_nor_its_own_age_fetches_no_back_catalogue() {
    const STREAMS: usize = 100;
    let mut world = World::new(1, 200);
    for number in 0..STREAMS {
        let start = number as f64 * 10.0 - 2000.0;
        let stream = world.chat(start..start + 9.0, 2.0);
        world.streams[stream].channel = 0;
    }
    let mut server = Server::start(world, [channel(0)]).await;
    until(100.0).await;
    // As 0.1 leaves it if the tab was empty.
    let row = PastStreamsRow { seen: Vec::new(), owed: Vec::new(), first_checked: None };
    server.log.change_rows(vec![RowChange::put(channel(0).to_string(), &row)]).await.unwrap();
    server.restart(101.0).await;
    until(900.0).await;
    assert_eq!((0..STREAMS).filter(|stream| server.audit(*stream).coverage.is_some()).count(), 30);
}
