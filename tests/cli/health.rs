//! What a container's health check and a monitor learn from `chatspool health`.

use fake_youtube::{ALWAYS, DEFAULT_CHANNEL, Endpoint, Fault};
use harness::{send_signal, wait_until};
use rustix::process::Signal;

use crate::support::Cli;

#[tokio::test]
async fn only_a_running_server_passes_and_the_check_starts_none() {
    let mut cli = Cli::new().await;
    cli.run("health").await.exits(5, "no server is running");
    assert!(cli.files_in(".").is_empty());

    cli.serve("--private").await;
    assert_eq!(cli.ok("health --strict").await, "ok\n");
    let address = cli.server.as_ref().unwrap().address();
    assert_eq!(cli.ok(&format!("health --server {address} --data-dir elsewhere")).await, "ok\n");

    // That leaves its address in the folder.
    cli.server.take().unwrap().kill().await;
    cli.run("health").await.exits(5, "no server is running");
}

#[tokio::test]
async fn an_outage_of_youtube_fails_only_the_strict_check() {
    let mut cli = Cli::new().await;
    cli.youtube.channel(DEFAULT_CHANNEL);
    cli.youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    cli.serve(&format!("--follow {DEFAULT_CHANNEL} --follow-interval 20ms")).await;

    let degraded = "degraded: upstream_failing, follows_failing\n";
    wait_until("both problems", async || cli.ok("health").await == degraded).await;
    assert_eq!(cli.run("health --strict").await.exits(1, "").out, degraded);
}

#[tokio::test]
async fn a_server_that_hangs_fails() {
    let mut cli = Cli::new().await;
    cli.serve("").await;
    send_signal(cli.server.as_ref().unwrap().id(), Signal::STOP);
    cli.run("health").await.exits(5, "did not answer within 5s");
}

#[tokio::test]
async fn another_program_on_the_port_does_not_pass() {
    let cli = Cli::new().await;
    cli.run(&format!("health --server {}", cli.youtube.url())).await.exits(1, "not as chatspool does");
}
