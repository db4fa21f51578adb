//! Commands that root runs on another user's data folder.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
};

use crate::{
    OTHER, VIDEO,
    support::{CLOSED_DATA_FOLDER, Cli},
};

const OWNER: u32 = 65534;

/// With an empty data folder that belongs to `OWNER`.
async fn of_another_user() -> Option<Cli> {
    if !rustix::process::geteuid().is_root() {
        harness::skip("only root can act as another user");
        return None;
    }
    let cli = Cli::new().await;
    fs::create_dir(cli.path("data")).unwrap();
    chown(cli.path("data"), Some(OWNER), Some(OWNER)).unwrap();
    Some(cli)
}

#[tokio::test]
async fn root_leaves_only_the_owners_files_in_a_folder_and_still_reaches_its_own() {
    let Some(cli) = of_another_user().await else { return };
    cli.replay(VIDEO, 2);
    for words in [
        &format!("fetch {VIDEO}"),
        &format!("export {VIDEO} -o chat.jsonl"),
        &format!("import {OTHER} chat.jsonl"),
        "backup copy.redb",
        "compact",
    ] {
        cli.ok(words).await;
    }
    let owner = |name| fs::metadata(cli.path(name)).map(|file| (file.uid(), file.gid())).unwrap();
    assert_eq!(cli.files_in("data"), CLOSED_DATA_FOLDER);
    assert_eq!(["data/admin-token", "data/chatspool.redb"].map(owner), [(OWNER, OWNER); 2]);
    assert_eq!(["chat.jsonl", "copy.redb"].map(owner), [(0, 0); 2]);
}

#[tokio::test]
async fn roots_server_leaves_only_the_owners_files_and_refuses_a_store_that_is_not_the_owners() {
    let Some(mut cli) = of_another_user().await else { return };
    cli.serve("").await;
    for name in cli.files_in("data") {
        assert_eq!(fs::metadata(cli.path("data").join(&name)).unwrap().uid(), OWNER, "{name}");
    }
    cli.stop().await;
    chown(cli.path("data/chatspool.redb"), Some(0), Some(0)).unwrap();
    cli.run("serve --listen 127.0.0.1:0").await.exits(6, "sudo chown -R");
}

#[tokio::test]
async fn root_exports_another_users_store_into_a_folder_of_its_own() {
    let Some(cli) = of_another_user().await else { return };
    cli.import_one(VIDEO, true).await;
    cli.import_one(OTHER, false).await;
    fs::set_permissions(cli.path("."), fs::Permissions::from_mode(0o755)).unwrap();
    cli.run("export --all -o roots -f srt").await.exits(2, "Wrote 1 of 2 chats");
    assert_eq!(cli.files_in("roots"), [format!("2026-02-17 [{VIDEO}].chat.srt")]);
}
