//! A backup from before an erasure does not bring the person back.

use std::{fs, path::PathBuf};

use chatspool::store::FILE_NAME;
use fake_youtube::{Author, FakeYoutube};
use harness::{Relay, wait_until};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{LIST, holds, run, texts};

const VIDEO: &str = "aaaaaaaaaaa";
const NAME: &str = "@annerased";
const WORD: &str = "annsword";

/// A stopped server that has erased her, and its backup from before that.
struct Setup {
    youtube: FakeYoutube,
    relay: Relay,
    backups: TempDir,
}

impl Setup {
    async fn new(relay: fn(&FakeYoutube) -> Relay) -> Self {
        let youtube = FakeYoutube::start().await;
        let mut setup = Self { relay: relay(&youtube), youtube, backups: tempfile::tempdir().unwrap() };
        setup.relay.restart("").await;
        setup.import(&[("one", NAME, WORD, 2026), ("two", "@bo", "hello", 2026)]).await;
        setup.back_up().await;
        setup.erase().await;
        setup.relay.stop().await;
        setup
    }

    async fn import(&self, messages: &[(&str, &str, &str, u32)]) {
        let line = |(id, name, text, year): &(&str, &str, &str, u32)| {
            let message = json!({
                "type": "chat", "id": id, "timestamp": format!("{year}-02-17T12:00:00Z"),
                "author": name, "authorId": Author::new(name).channel_id, "message": text,
            });
            format!("{message}\n")
        };
        let file: String = messages.iter().map(line).collect();
        self.relay.admin().import(VIDEO, file).await.ok();
    }

    async fn erase(&self) {
        self.relay.admin().send("DELETE", &format!("/v1/authors/{}", Author::new(NAME).channel_id), "").await.ok();
    }

    fn backup(&self) -> PathBuf {
        self.backups.path().join("backup.redb")
    }

    async fn back_up(&self) {
        fs::write(self.backup(), self.relay.admin().get("/v1/backup").await.body).unwrap();
    }

    fn copy_backup_in(&self) {
        fs::copy(self.backup(), self.relay.folder().join(FILE_NAME)).unwrap();
    }

    async fn run(&self, words: &str) -> String {
        let output = run(&self.youtube, self.relay.folder(), words).await;
        assert!(output.status.success(), "{words}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// What the very first request after a start finds.
    async fn texts_at_start(&mut self) -> Vec<String> {
        self.relay.restart("").await;
        let mut texts = texts(&self.relay.admin(), VIDEO).await;
        texts.retain(|text| !text.is_empty());
        texts
    }
}

#[tokio::test]
async fn a_backup_that_is_copied_into_place_is_not_served_until_they_are_erased_from_it() {
    let mut setup = Setup::new(Relay::embedded).await;
    let list = fs::read(setup.relay.folder().join(LIST)).unwrap();
    assert!(!holds(&list, NAME) && !holds(&list, &Author::new(NAME).channel_id));
    setup.copy_backup_in();
    assert!(!setup.run(&format!("export {VIDEO}")).await.contains(WORD));
    setup.copy_backup_in();
    setup.run("compact").await;
    assert!(!holds(&fs::read(setup.relay.folder().join(FILE_NAME)).unwrap(), WORD));
    setup.copy_backup_in();
    assert_eq!(setup.texts_at_start().await, ["hello"]);

    // This backup knows of her first erasure, and not of her second.
    setup.import(&[("three", NAME, "back again", 2099)]).await;
    setup.back_up().await;
    setup.relay.stop().await;
    setup.copy_backup_in();
    assert_eq!(setup.texts_at_start().await, ["hello", "back again"]);
    setup.erase().await;
    setup.relay.stop().await;
    setup.copy_backup_in();
    assert_eq!(setup.texts_at_start().await, ["hello"]);
}

#[tokio::test]
async fn restore_leaves_nothing_of_them_in_the_new_file_if_the_old_store_or_the_list_is_left() {
    for destroyed in [LIST, FILE_NAME] {
        let mut setup = Setup::new(Relay::embedded).await;
        assert!(holds(&fs::read(setup.backup()).unwrap(), WORD), "the search would find nothing anyway");
        fs::write(setup.relay.folder().join(destroyed), "ruined for good").unwrap();
        let said = setup.run(&format!("restore {}", setup.backup().display())).await;
        assert!(said.contains("erasure of 1 author"), "{said}");
        assert!(!holds(&fs::read(setup.relay.folder().join(FILE_NAME)).unwrap(), WORD), "{destroyed}");
        setup.run("check").await;
        assert_eq!(setup.texts_at_start().await, ["hello"]);
    }
}

#[tokio::test]
async fn a_backup_that_is_loaded_into_a_database_is_without_them() {
    let Some(postgres) = harness::Postgres::shared() else { return };
    let setup = Setup::new(Relay::stopped).await;
    let url = postgres.new_database();
    setup.run(&format!("restore {} --database-url {url}", setup.backup().display())).await;
    let mut elsewhere = Relay::embedded(&setup.youtube);
    elsewhere.restart(&format!("--database-url {url}")).await;
    assert_eq!(texts(&elsewhere.admin(), VIDEO).await, ["", "hello"]);
    let list = elsewhere.folder().join(LIST);
    wait_until("the node's own copy of the list", async || list.exists()).await;
}
