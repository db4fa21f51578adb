//! What a closing terminal, a log rotator or a wish for a reload sends.

use harness::{Process, send_signal};
use rustix::process::Signal;

use crate::{
    VIDEO,
    support::{BINARY, CLOSED_DATA_FOLDER, Cli, Running},
};

/// `disposition` is a flag of `env`, so that the test does not depend on how it was started itself.
async fn tail(cli: &Cli, disposition: &str) -> Running {
    let mut tail = Running::new(&mut cli.program("env", &format!("{disposition} {BINARY} tail {VIDEO}")));
    tail.expect("before").await;
    tail
}

#[tokio::test]
async fn a_server_goes_on_relaying_after_a_hangup_and_says_how_to_reload() {
    let cli = Cli::new().await;
    let video = cli.youtube.live(VIDEO);
    let mut server = Process::start(BINARY, &cli.youtube.url(), &cli.path("data"), "").await;
    let mut stream = server.api().stream(&format!("videoId={VIDEO}")).await;
    for signal in [Signal::USR1, Signal::USR2, Signal::HUP] {
        send_signal(server.id(), signal);
    }
    server.wait_for_log("restart the server").await;
    video.say("after");
    assert_eq!(stream.texts(1).await, ["after"]);
    assert!(server.terminate().await.success());
}

#[tokio::test]
async fn a_command_whose_terminal_closes_shuts_its_server_down() {
    let cli = Cli::new().await;
    cli.youtube.live(VIDEO).say("before");
    let tail = tail(&cli, "--default-signal=HUP").await;
    tail.signal(Signal::HUP);
    tail.signal(Signal::HUP);
    tail.end().await.exits(130, "");
    assert_eq!(cli.files_in("data"), CLOSED_DATA_FOLDER);
}

#[tokio::test]
async fn a_command_under_nohup_outlives_its_terminal() {
    let cli = Cli::new().await;
    let video = cli.youtube.live(VIDEO);
    video.say("before");
    let mut tail = tail(&cli, "--ignore-signal=HUP").await;
    tail.signal(Signal::HUP);
    video.say("after");
    tail.expect("after").await;
    tail.interrupt().await.exits(130, "");
}
