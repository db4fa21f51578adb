//! A bad setting stops the start, and names its flag.

use tokio::process::Command;

#[tokio::test]
async fn a_bad_value_in_a_flag_or_a_variable_names_the_flag() {
    let youtube = fake_youtube::FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    for (flag, value) in [
        ("listen", "nowhere"),
        ("upstream-url", "ftp://127.0.0.1"),
        ("upstream-proxy", "proxy"),
        ("upstream-rate", "0/1s"),
        ("upstream-rate", "10"),
        ("upstream-patience", "soon"),
        ("poll-interval", "0s"),
        ("grace", "-1s"),
        ("keepalive", "15 apples"),
        ("stall-timeout", "999999999999999999999d"),
        ("max-rooms", "0"),
        ("min-free-space", "lots"),
    ] {
        for is_variable in [false, true] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_chatspool"));
            command.arg("serve").kill_on_drop(true).env("CHATSPOOL_DATA_DIR", folder.path());
            command.env("CHATSPOOL_UPSTREAM_URL", youtube.url()).env("CHATSPOOL_LISTEN", "127.0.0.1:0");
            match is_variable {
                true => command.env(format!("CHATSPOOL_{}", flag.to_uppercase().replace('-', "_")), value),
                false => command.arg(format!("--{flag}={value}")),
            };
            let output = harness::in_time(flag, command.output()).await.unwrap();
            let error = String::from_utf8(output.stderr).unwrap();
            assert!(!output.status.success() && error.contains(&format!("--{flag}")), "{flag}={value}: {error}");
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
