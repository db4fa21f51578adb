//! A backup from before a key was revoked does not bring the key back.

use std::{fs, path::PathBuf};

use chatspool::store::FILE_NAME;
use fake_youtube::FakeYoutube;
use harness::{Relay, wait_until};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{LIST, run};

/// A stopped server that has revoked one of its two keys, and its backup from before that.
struct Setup {
    youtube: FakeYoutube,
    relay: Relay,
    revoked: String,
    kept: String,
    backups: TempDir,
}

impl Setup {
    async fn new(relay: fn(&FakeYoutube) -> Relay) -> Self {
        let youtube = FakeYoutube::start().await;
        let mut relay = relay(&youtube);
        relay.restart("").await;
        let revoked = relay.admin().new_key(json!({ "name": "revoked" })).await;
        let kept = relay.admin().new_key(json!({ "name": "kept" })).await;
        let mut setup = Self { youtube, relay, revoked, kept, backups: tempfile::tempdir().unwrap() };
        fs::write(setup.backup(), setup.relay.admin().get("/v1/backup").await.body).unwrap();
        setup.relay.admin().send("DELETE", "/v1/keys/revoked", "").await.ok();
        setup.relay.stop().await;
        setup
    }

    fn backup(&self) -> PathBuf {
        self.backups.path().join("backup.redb")
    }

    async fn restore(&self, flags: &str) -> String {
        let words = format!("restore {}{flags}", self.backup().display());
        let output = run(&self.youtube, self.relay.folder(), &words).await;
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    async fn assert_revoked_on(&self, relay: &Relay) {
        relay.api().bearer(&self.revoked).get("/v1/rooms").await.assert_error(401, "UNAUTHORIZED");
        relay.api().bearer(&self.kept).get("/v1/rooms").await.ok();
    }
}

#[tokio::test]
async fn restore_keeps_a_key_revoked_if_the_old_store_or_the_list_is_left() {
    for destroyed in [LIST, FILE_NAME] {
        let mut setup = Setup::new(Relay::embedded).await;
        fs::write(setup.relay.folder().join(destroyed), "ruined for good").unwrap();
        let said = setup.restore("").await;
        assert!(said.contains("revocation of 1 key") && !said.contains("salvage"), "{said}");
        assert_eq!(said.contains(&format!("{LIST}: it is damaged")), destroyed == LIST, "{said}");
        setup.relay.restart("").await;
        setup.assert_revoked_on(&setup.relay).await;
    }
}

#[tokio::test]
async fn a_backup_that_is_loaded_into_a_database_is_without_the_key_on_every_node() {
    let Some(postgres) = harness::Postgres::shared() else { return };
    let setup = Setup::new(Relay::stopped).await;
    let url = postgres.new_database();
    setup.restore(&format!(" --database-url {url}")).await;
    let mut elsewhere = Relay::embedded(&setup.youtube);
    elsewhere.restart(&format!("--database-url {url}")).await;
    setup.assert_revoked_on(&elsewhere).await;
    let list = elsewhere.folder().join(LIST);
    wait_until("the node's own copy of the list", async || list.exists()).await;
}
