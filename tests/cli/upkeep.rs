use std::fs;

use crate::{VIDEO, support::Desk};

#[tokio::test]
async fn a_backup_passes_check_and_never_replaces_the_store() {
    for desk in Desk::with_and_without_server().await {
        desk.replay(VIDEO, 5);
        desk.ok(&format!("fetch {VIDEO}")).await;
        desk.ok("backup copy.redb").await;
        let stored = desk.json("rooms --json").await[0]["messages"].clone();
        assert_eq!(desk.ok("check copy.redb").await, format!("ok: 1 rooms, {stored} messages\n"));
        desk.run("backup data/chatspool.redb").await.exits(2, "Name another file");
        desk.run("backup absent/copy.redb").await.exits(1, "cannot write");
        assert_eq!(desk.files_in("."), ["copy.redb", "data"]);
    }
}

#[tokio::test]
async fn check_and_compact_need_the_server_stopped() {
    let mut desk = Desk::new().await;
    desk.serve("").await;
    desk.replay(VIDEO, 2100);
    desk.ok(&format!("fetch {VIDEO}")).await;
    desk.ok(&format!("delete {VIDEO} --yes")).await;
    for command in ["check", "compact"] {
        desk.run(command).await.exits(1, "needs the server stopped");
    }
    desk.stop().await;
    let size = || fs::metadata(desk.path("data/chatspool.redb")).unwrap().len();
    let before = size();
    desk.run("compact").await.exits(0, "Compacted");
    assert!(size() < before);
    assert_eq!(desk.ok("check").await, "ok: 0 rooms, 0 messages\n");
}

#[tokio::test]
async fn a_key_works_until_it_is_revoked_and_its_rate_limit_is_waited_out() {
    let mut desk = Desk::new().await;
    let token = desk.ok("keys add bot --limit read=1/1s").await;
    desk.serve("").await;
    assert!(desk.ok("keys").await.contains("read=1/1s"));
    assert_eq!(desk.json("keys list --json").await[0]["name"], "bot");
    desk.replay(VIDEO, 1);
    desk.ok(&format!("fetch {VIDEO}")).await;
    let rooms = format!("rooms {VIDEO} {VIDEO} {VIDEO} --token {token}");
    assert_eq!(desk.run(&rooms).await.exits(0, "Waiting 1s").out.lines().count(), 3);
    desk.run(&format!("keys --token {token}")).await.exits(6, "");
    desk.ok("keys revoke bot").await;
    desk.run(&rooms).await.exits(6, "--token");
}

#[tokio::test]
async fn dashboard_prints_a_signed_in_link() {
    let mut desk = Desk::new().await;
    desk.run("dashboard").await.exits(5, "no server is running");
    desk.serve("").await;
    let server = desk.server.as_ref().unwrap();
    let link = desk.ok("dashboard").await;
    assert!(!link.contains(&server.admin_token()), "{link}");
    let code = link.trim_end().strip_prefix(&format!("http://{}/#code=", server.address())).unwrap();
    assert_eq!(server.api().bearer(code).send("POST", "/v1/sign-in", "").await.ok()["token"], server.admin_token());
}
