//! `keys` and `dashboard`.

use crate::{VIDEO, support::Cli};

#[tokio::test]
async fn a_key_works_until_it_is_revoked_and_its_rate_limit_is_waited_out() {
    let mut cli = Cli::new().await;
    let token = cli.ok("keys add bot --limit read=1/1s").await;
    cli.serve("").await;
    assert!(cli.ok("keys").await.contains("read=1/1s"));
    assert_eq!(cli.json("keys list --json").await[0]["name"], "bot");
    cli.replay(VIDEO, 1);
    cli.ok(&format!("fetch {VIDEO}")).await;
    let rooms = format!("rooms {VIDEO} {VIDEO} {VIDEO} --token {token}");
    assert_eq!(cli.run(&rooms).await.exits(0, "Waiting 1s").out.lines().count(), 3);
    cli.run(&format!("keys --token {token}")).await.exits(6, "");
    cli.ok("keys revoke bot").await;
    cli.run(&rooms).await.exits(6, "--token");
}

#[tokio::test]
async fn dashboard_prints_a_signed_in_link() {
    let mut cli = Cli::new().await;
    cli.run("dashboard").await.exits(5, "no server is running");
    cli.serve("").await;
    let server = cli.server.as_ref().unwrap();
    let link = cli.ok("dashboard").await;
    assert!(!link.contains(&server.admin_token()), "{link}");
    let code = link.trim_end().strip_prefix(&format!("http://{}/#code=", server.address())).unwrap();
    assert_eq!(server.api().bearer(code).send("POST", "/v1/sign-in", "").await.ok()["token"], server.admin_token());
}
