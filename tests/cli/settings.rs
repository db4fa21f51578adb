//! Settings as people really write them.

use std::time::Duration;

use chatspool::Config;
use clap::Parser;
use harness::Process;

use crate::{
    OTHER, VIDEO,
    support::{BINARY, Cli, Outcome, Running},
};

async fn run(cli: &Cli, words: &str, variables: &[(&str, &str)]) -> Outcome {
    Running::new(cli.command(words).envs(variables.iter().copied())).end().await
}

async fn serve(cli: &Cli, flags: &str, variables: &[(&str, &str)]) -> Process {
    let mut command = tokio::process::Command::new(BINARY);
    command.envs(variables.iter().copied());
    Process::start_with(command, &cli.youtube.url(), &cli.path("data"), flags).await
}

#[tokio::test]
async fn a_retention_that_could_be_meant_as_months_is_refused_before_anything_is_removed() {
    let cli = Cli::new().await;
    for (value, hint) in [
        ("6m", "Write 6months or 6min"),
        ("6 m", "Write 6 months or 6 min"),
        ("1.5m", "Write 1.5months or 1.5min"),
        ("1y6m", "Write 1y6months or 1y6min"),
        ("6m 15d", "Write 6months 15d or 6min 15d"),
        ("6ms", "6months"),
        ("6mo", "6months"),
        ("6", "6months"),
        ("0s", "leave it out"),
    ] {
        run(&cli, "serve --listen 127.0.0.1:0", &[("CHATSPOOL_RETAIN", value)]).await.exits(2, hint);
        Running::new(cli.command("serve --listen 127.0.0.1:0 --retain").arg(value)).end().await.exits(2, hint);
    }
    assert!(cli.files_in(".").is_empty());
}

#[test]
fn a_retention_that_is_spelled_out_means_what_it_says() {
    let six_months = 6 * 2_630_016;
    for (value, seconds) in
        [("6months", six_months), ("6M", six_months), ("90min", 5400), ("1h30min", 5400), ("30s", 30), ("2d", 172_800)]
    {
        let config = Config::try_parse_from(["serve", "--retain", value]).unwrap();
        assert_eq!(config.archive.retain, Some(Duration::from_secs(seconds)), "{value}");
    }
}

#[tokio::test]
async fn a_misspelt_variable_draws_a_warning_that_names_the_nearest_and_not_its_value() {
    let cli = Cli::new().await;
    let typos = [
        ("CHATSPOOL_PRIVAT", "CHATSPOOL_PRIVATE"),
        ("CHATSPOOL_IS_PRIVATE", "CHATSPOOL_PRIVATE"),
        ("CHATSPOL_PRIVATE", "CHATSPOOL_PRIVATE"),
        ("CHAT_SPOOL_PRIVATE", "CHATSPOOL_PRIVATE"),
        ("chatspool_private", "CHATSPOOL_PRIVATE"),
        ("CHATSPOOL_RETENTION", "CHATSPOOL_RETAIN"),
        ("CHATSPOOL_ALLOWED_ORIGINS", "CHATSPOOL_ALLOW_ORIGIN"),
        ("CHATSPOOL_ADMIN-TOKEN", "CHATSPOOL_ADMIN_TOKEN"),
    ];
    let variables = typos.map(|(typo, _)| (typo, "hunter2"));
    let server = serve(&cli, "", &variables).await;
    let mut reports = vec![server.log()];
    for words in ["rooms", "keys add bot", "check", "compact"] {
        reports.push(run(&cli, words, &variables).await.err);
    }
    reports.push(run(&cli, "doctor", &variables).await.exits(0, "").out);
    for report in reports {
        for (typo, nearest) in typos {
            let warning = format!("{typo} is not a setting, and has no effect. Did you mean {nearest}?");
            assert_eq!(report.matches(&warning).count(), 1, "{warning}\n{report}");
        }
        assert!(!report.contains("hunter2"), "{report}");
    }
}

#[tokio::test]
async fn another_commands_variable_or_another_programs_draws_no_warning() {
    let variables = [("CHATSPOOL_SERVER", "127.0.0.1:1"), ("CHATSPOOL_TOKEN", "t"), ("MY_CHATSPOOL_URL", "u")];
    let cli = Cli::new().await;
    let log = serve(&cli, "", &variables).await.log();
    assert!(!log.contains("WARN"), "{log}");
}

#[tokio::test]
async fn every_empty_variable_counts_as_unset() {
    let listed =
        include_str!("../../packaging/systemd/chatspool.env").lines().filter_map(|line| line.strip_prefix('#'));
    let names = listed.filter_map(|line| Some(line.split_once('=')?.0)).filter(|name| name.starts_with("CHATSPOOL_"));
    let names = names.chain(["CHATSPOOL_SERVER", "CHATSPOOL_TOKEN"]).filter(|name| *name != "CHATSPOOL_PRIVATE");
    for empty in ["", " \r"] {
        let cli = Cli::new().await;
        let variables: Vec<_> = names.clone().map(|name| (name, empty)).collect();
        assert!(variables.len() > 25);
        let mut server = serve(&cli, "", &variables).await;
        server.admin().get("/v1/status").await.ok();
        let doctor = format!("doctor --data-dir data --upstream-url {}", cli.youtube.url());
        assert!(!run(&cli, &doctor, &variables).await.out.contains("settings"));
        run(&cli, "keys add served --data-dir data", &variables).await.exits(0, "");
        server.terminate().await;
        let upstream = cli.youtube.url();
        let alone = [variables, vec![("CHATSPOOL_UPSTREAM_URL", upstream.as_str())]].concat();
        assert!(run(&cli, "keys --data-dir data", &alone).await.exits(0, "").out.contains("served"));
    }
}

#[tokio::test]
async fn an_empty_private_is_refused_and_a_padded_one_closes_the_server() {
    let cli = Cli::new().await;
    for empty in ["", " "] {
        let outcome = run(&cli, "serve --listen 127.0.0.1:0", &[("CHATSPOOL_PRIVATE", empty)]).await;
        outcome.exits(2, "CHATSPOOL_PRIVATE").exits(2, "true or false");
    }
    let server = serve(&cli, "", &[("CHATSPOOL_PRIVATE", "True \r")]).await;
    assert_eq!(server.api().get(&format!("/v1/rooms/{VIDEO}")).await.status, 401);
}

#[tokio::test]
async fn a_list_may_have_spaces_and_empty_items_in_a_variable_and_in_a_flag() {
    let follows = format!(",{OTHER}, {VIDEO},,");
    let variables = [
        ("CHATSPOOL_FOLLOW", follows.as_str()),
        ("CHATSPOOL_LIMIT", "read=600/1m, start=off,"),
        ("CHATSPOOL_EXEMPT", ","),
        ("CHATSPOOL_TRUSTED_PROXY", "127.0.0.1,"),
        ("CHATSPOOL_ALLOW_ORIGIN", "https://example.com, "),
        ("CHATSPOOL_ALLOW_HOST", "chat.example.com,\r"),
    ];
    let flags = format!("--follow {OTHER},{VIDEO}, --limit=start=off, --exempt= --allow-host ,");
    for (flags, variables) in [("", &variables[..]), (&flags, &[])] {
        let cli = Cli::new().await;
        cli.youtube.live(VIDEO);
        cli.youtube.live(OTHER);
        let _server = serve(&cli, flags, variables).await;
        let listed = cli.ok("follow").await;
        assert!(listed.lines().count() == 2 && listed.contains(VIDEO) && listed.contains(OTHER), "{listed}");
    }
}

#[tokio::test]
async fn an_error_names_the_variable_only_if_the_value_came_from_it() {
    let cli = Cli::new().await;
    let taken = cli.youtube.address().to_string();
    for (words, variable, value) in [
        ("serve --listen 127.0.0.1:0", "CHATSPOOL_GRACE", "soon"),
        ("serve --listen 127.0.0.1:0", "CHATSPOOL_MAX_ROOMS", "0"),
        ("serve --listen 127.0.0.1:0", "CHATSPOOL_LOG_FORMAT", "xml"),
        ("serve --listen 127.0.0.1:0", "CHATSPOOL_EXEMPT", "10.0.0.1,nobody"),
        ("serve --listen 127.0.0.1:0", "CHATSPOOL_UPSTREAM_PROXY", "proxy"),
        ("serve", "CHATSPOOL_LISTEN", &taken),
        ("keys add bot", "CHATSPOOL_SERVER", "ftp://127.0.0.1"),
        ("keys add bot", "CHATSPOOL_KEEPALIVE", "often"),
        ("doctor", "CHATSPOOL_POLL_INTERVAL", "0s"),
    ] {
        let outcome = run(&cli, words, &[(variable, value)]).await;
        assert!(outcome.code != Some(0) && outcome.err.contains(variable), "{variable}: {outcome:?}");
    }
    for (words, variable, value) in [
        ("serve --grace soon", "CHATSPOOL_GRACE", "1s"),
        ("serve --grace=soon", "CHATSPOOL_GRACE", "1s"),
        (&format!("serve --listen {taken}"), "CHATSPOOL_LISTEN", "127.0.0.1:0"),
        ("search --limit many", "CHATSPOOL_LIMIT", "start=off"),
    ] {
        let outcome = run(&cli, words, &[(variable, value)]).await;
        assert!(
            outcome.code != Some(0) && outcome.err.contains("--") && !outcome.err.contains(variable),
            "{words}: {outcome:?}"
        );
    }
}

#[tokio::test]
async fn a_bad_setting_that_may_be_secret_ends_the_server_as_bad_usage_and_is_not_repeated() {
    let cli = Cli::new().await;
    for (name, value, named) in [
        ("CHATSPOOL_ADMIN_TOKEN", "hunter2", "CHATSPOOL_ADMIN_TOKEN"),
        ("CHATSPOOL_UPSTREAM_PROXY", "socks://ada:hunter2@127.0.0.1:1", "CHATSPOOL_UPSTREAM_PROXY (--upstream-proxy)"),
    ] {
        for words in ["serve --listen 127.0.0.1:0", "serve --listen 127.0.0.1:0 --log-format json", "keys add bot"] {
            let outcome = run(&cli, words, &[(name, value)]).await.exits(2, named);
            assert!(!outcome.err.contains("hunter2"), "{outcome:?}");
        }
    }
}

#[tokio::test]
async fn a_bad_value_in_a_flag_or_a_variable_names_the_flag() {
    let cli = Cli::new().await;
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
        let variable = format!("CHATSPOOL_{}", flag.to_uppercase().replace('-', "_"));
        let listen = ("CHATSPOOL_LISTEN", "127.0.0.1:0");
        let by_flag = Running::new(cli.command("serve").envs([listen]).arg(format!("--{flag}={value}"))).end().await;
        let by_variable = run(&cli, "serve", &[listen, (&variable, value)]).await;
        for outcome in [by_flag, by_variable] {
            assert!(
                outcome.code != Some(0) && outcome.err.contains(&format!("--{flag}")),
                "{flag}={value}: {outcome:?}"
            );
        }
    }
    assert!(cli.files_in(".").is_empty());
}
