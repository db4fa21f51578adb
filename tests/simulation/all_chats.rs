//! A stream of all chats is no viewer of any room.

use std::sync::Arc;

use chatspool::stream::{Hub, MergedRequest, MergedViewer};

use crate::{
    server::{OWNER, Server, video},
    world::{World, until},
};

#[tokio::test(start_paused = true)]
async fn chat_is_stored_at_once_for_as_long_as_a_stream_of_all_chats_is_open() {
    let mut world = World::standard();
    world.chat(0.0..1000.0, 2.0);
    let server = Server::start(world, [video(0)]).await;
    let hub = Hub::start(server.log.clone(), server.recorder.clone());
    let hurried_until = async |time| {
        let before = server.log.hurried();
        until(time).await;
        server.log.hurried() - before
    };
    until(100.0).await;
    let request = MergedRequest { all: true, ..MergedRequest::default() };
    let viewer = MergedViewer::open(hub, Arc::new(OWNER), request).await.unwrap();
    assert!(hurried_until(200.0).await >= 50);
    drop(viewer);
    assert!(hurried_until(300.0).await <= 1);
}
