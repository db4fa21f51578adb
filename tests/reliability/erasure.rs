//! A start that must erase someone again serves nothing until it has.

use std::{fs, sync::Arc};

use chatspool::Server;
use fake_youtube::{Author, FakeYoutube};
use harness::{Api, Relay, in_time};
use serde_json::json;

use crate::{VIDEO, disk::TestDisk};

const WORD: &str = "annsword";

async fn serves_her_text(server: Server) -> bool {
    let page = Api::new(server.address()).get(&format!("/v1/messages?videoId={VIDEO}")).await.ok();
    server.shut_down().await;
    assert_eq!(page["messages"].as_array().unwrap().len(), 1);
    page.to_string().contains(WORD)
}

#[tokio::test]
async fn an_erased_person_is_not_served_from_a_backup_wherever_the_disk_fails_during_the_start() {
    let mut relay = Relay::embedded(&FakeYoutube::start().await);
    relay.restart("").await;
    let ann = Author::new("@ann").channel_id;
    let message = json!({
        "type": "chat", "id": "one", "timestamp": "2026-02-17T12:00:00Z",
        "author": "@ann", "authorId": ann, "message": WORD,
    });
    relay.admin().import(VIDEO, message.to_string()).await.ok();
    let backup = relay.admin().get("/v1/backup").await.body.to_vec();
    relay.admin().send("DELETE", &format!("/v1/authors/{ann}"), "").await.ok();
    relay.stop().await;
    let start = async |disk: Arc<TestDisk>| in_time("a start", chatspool::start_on(relay.config(""), disk)).await;

    let mut refusals = 0;
    loop {
        let disk = TestDisk::holding(backup.clone());
        disk.fail(refusals, u64::MAX);
        if let Ok(server) = start(disk.clone()).await {
            assert!(!serves_her_text(server).await, "failing from operation {refusals}");
            break;
        }
        assert!(!serves_her_text(start(disk.synced()).await.unwrap()).await, "after operation {refusals}");
        refusals += 1;
    }
    assert!(refusals > 0);

    fs::remove_file(relay.folder().join("erased-and-revoked")).unwrap();
    assert!(serves_her_text(start(TestDisk::holding(backup)).await.unwrap()).await, "the backup lacks her anyway");
}
