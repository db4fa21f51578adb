//! `backup`, `check` and `compact`.

use std::fs;

use crate::{VIDEO, support::Cli};

#[tokio::test]
async fn a_backup_passes_check_and_never_replaces_the_store() {
    for cli in Cli::with_and_without_server().await {
        cli.replay(VIDEO, 5);
        cli.ok(&format!("fetch {VIDEO}")).await;
        cli.ok("backup copy.redb").await;
        let stored = cli.json("rooms --json").await[0]["messages"].clone();
        assert_eq!(cli.ok("check copy.redb").await, format!("ok: 1 rooms, {stored} messages\n"));
        cli.run("backup data/chatspool.redb").await.exits(2, "Name another file");
        cli.run("backup absent/copy.redb").await.exits(1, "cannot write");
        assert_eq!(cli.files_in("."), ["copy.redb", "data"]);
    }
}

#[tokio::test]
async fn check_and_compact_need_the_server_stopped() {
    let mut cli = Cli::new().await;
    cli.serve("").await;
    cli.replay(VIDEO, 2100);
    cli.ok(&format!("fetch {VIDEO}")).await;
    cli.ok(&format!("delete {VIDEO} --yes")).await;
    for command in ["check", "compact"] {
        cli.run(command).await.exits(1, "needs the server stopped");
    }
    cli.stop().await;
    let size = || fs::metadata(cli.path("data/chatspool.redb")).unwrap().len();
    let before = size();
    cli.run("compact").await.exits(0, "Compacted");
    assert!(size() < before);
    assert_eq!(cli.ok("check").await, "ok: 0 rooms, 0 messages\n");
}
