//! A backup is a whole store, restored by copying.

use std::fs;

use chatspool::store::FILE_NAME;
use fake_youtube::Action;
use serde_json::json;
use tokio::process::Command;

use crate::support::*;

#[tokio::test]
async fn a_backup_taken_under_write_load_passes_check_and_restores_with_a_new_epoch() {
    let mut setup = Setup::new("").await;
    setup.fill(B, counted(1..=5000)).await;
    let video = setup.ann.live(A);
    setup.follow(A).await;
    let mut stream = setup.watch(A, "").await;
    let epoch = stream.init().await["epoch"].as_str().unwrap().to_owned();

    let (seen, mut watching) = tokio::sync::watch::channel(0);
    let load = async {
        loop {
            let sent = *seen.borrow();
            video.post_all(numbered(sent + 1..=sent + 20).chain([Action::super_chat("$1.00", "")]));
            stream.messages(21).await;
            seen.send_replace(sent + 20);
        }
    };
    let back_up = async {
        let mut backups = Vec::new();
        for _ in 0..5 {
            watching.changed().await.unwrap();
            let seen = *watching.borrow_and_update();
            backups.push((seen, setup.admin().get("/v1/backup").await));
        }
        backups
    };
    let backups = tokio::select! { backups = back_up => backups, () = load => unreachable!() };

    setup.relay.stop().await;
    for (_, backup) in &backups {
        fs::write(setup.relay.folder().join(FILE_NAME), &backup.body).unwrap();
        let mut check = Command::new(env!("CARGO_BIN_EXE_chatspool"));
        let output = check.args(["check", "--data-dir"]).arg(setup.relay.folder()).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    // A node does not read its data folder's store.
    if harness::is_on_postgres() {
        return;
    }
    setup.restart("").await;
    let restored = setup.chat(A).await;
    assert!(restored.len() as u64 >= backups[4].0);
    assert_eq!(restored, numbers(1..=restored.len() as u64));
    assert_eq!(setup.chat(B).await, numbers(1..=5000));
    setup.until_follow(json!({"target": A, "state": "recording"})).await;
    let init = setup.admin().stream(&format!("videoId={A}&after=1&epoch={epoch}")).await.init().await;
    assert!(init["reset"] == true && init["epoch"] != epoch, "{init}");
}
