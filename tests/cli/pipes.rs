//! Commands at either end of a pipe.

use std::process::Stdio;

use harness::wait_until;

use crate::{
    OTHER, VIDEO,
    support::{Cli, Running},
};

#[tokio::test]
async fn export_can_be_piped_into_import_with_no_server() {
    let cli = Cli::new().await;
    let video = cli.replay(VIDEO, 2100);
    cli.ok(&format!("fetch {VIDEO}")).await;
    let mut export = cli.command(&format!("export {VIDEO}")).spawn().unwrap();
    // So that the export is the one with the server, and has to wait for the import.
    wait_until("the export's server", async || cli.path("data/server-address").exists()).await;
    let pipe: Stdio = export.stdout.take().unwrap().try_into().unwrap();
    Running::new(cli.command(&format!("import {OTHER} -")).stdin(pipe)).end().await.exits(0, "added");
    assert!(export.wait().await.unwrap().success());
    assert_eq!(cli.texts(&format!("export {OTHER}")).await, video.texts());
}

#[tokio::test]
async fn a_closed_pipe_ends_every_command_quietly() {
    let cli = Cli::new().await;
    cli.replay(VIDEO, 700);
    cli.ok(&format!("fetch {VIDEO}")).await;
    let export = format!("export {VIDEO}");
    let tail = format!("tail {VIDEO}");
    for words in [&export, &tail, "search message", "rooms", "backup -", "check", "completions bash", "keys add k"] {
        let mut command = cli.start(words);
        command.close_output();
        assert_eq!(command.end().await.exits(0, "").err, "", "{words}");
    }
}
