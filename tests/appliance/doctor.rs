//! `chatspool doctor`.

use std::{path::Path, time::Duration};

use chatspool::{
    model::Timestamp,
    store::FileDisk,
    youtube::{diagnose::Scrubber, parse},
};
use fake_youtube::{ALWAYS, Action, DEFAULT_CHANNEL, Endpoint, FakeYoutube, Fault, Rewrite, State, VISITOR_DATA};
use harness::{Relay, in_time, json_lines};
use serde_json::Value;
use tokio::process::Command;

use crate::{BINARY, VIDEO};

struct Diagnosis {
    exit: i32,
    /// `verdict step`, and `: cause` if there is one.
    findings: Vec<String>,
    text: String,
}

async fn doctor_on(upstream: &str, folder: &Path, words: &[&str], variables: &[(&str, &str)]) -> Diagnosis {
    let mut command = Command::new(BINARY);
    command
        .args(["doctor", "--json", "--upstream-url", upstream, "--upstream-rate", "2000/1s", "--data-dir"])
        .arg(folder);
    command.env("CHATSPOOL_LISTEN", "127.0.0.1:0");
    command.args(words).env("CHATSPOOL_MIN_FREE_SPACE", "0").env("CHATSPOOL_MAX_STREAMS", "1").envs(variables.to_vec());
    let output = in_time("doctor", command.kill_on_drop(true).output()).await.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let findings = json_lines(&text).into_iter().map(|finding| {
        let cause = finding["cause"].as_str().map(|cause| format!(": {cause}")).unwrap_or_default();
        format!("{} {}{cause}", finding["verdict"].as_str().unwrap(), finding["step"].as_str().unwrap())
    });
    Diagnosis { exit: output.status.code().unwrap(), findings: findings.collect(), text }
}

/// The exit code, and the findings after the clock.
async fn upstream_findings(upstream: &str, words: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let Diagnosis { exit, findings, .. } = doctor_on(upstream, &folder.path().join("new"), words, &[]).await;
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "doctor made a file");
    (exit, findings.join(", ").split_once("ok clock, ").unwrap().1.into())
}

#[tokio::test]
async fn all_is_well_beside_a_healthy_server() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO).say("hello");
    let relay = Relay::start(&youtube, "").await;
    let Diagnosis { exit, findings, text } = doctor_on(&youtube.url(), relay.folder(), &[DEFAULT_CHANNEL], &[]).await;
    let steps = ["data folder", "free space", "limits", "server", "clock", "channel", "lookup", "chat view", "poll"];
    assert_eq!((exit, findings), (0, steps.map(|step| format!("ok {step}")).into()));
    assert!(text.contains("agrees with YouTube's") && text.contains("all chat; messages: 1"), "{text}");
}

#[tokio::test]
async fn doctor_names_the_step_that_failed_and_the_kind_of_cause() {
    let new_format = || Fault::json(r#"{"contents":{"somethingNew":{}}}"#);
    let cases = [
        (Endpoint::Any, Fault::Reset, 1, "failed lookup: network"),
        (Endpoint::Any, Fault::CutShort, 1, "failed lookup: network"),
        (Endpoint::Any, Fault::Status(503), 1, "failed lookup: YouTube error"),
        (Endpoint::Any, Fault::Blocked, 1, "failed lookup: block"),
        (Endpoint::Any, Fault::Status(451), 1, "failed lookup: block"),
        (Endpoint::Any, Fault::Status(407), 1, "failed lookup: network"),
        (Endpoint::Any, Fault::Captcha, 1, "failed lookup: block"),
        (Endpoint::Any, Fault::RetryAfter(600), 1, "failed lookup: block"),
        (Endpoint::Any, Fault::Consent, 1, "failed lookup: consent wall"),
        (Endpoint::Any, new_format(), 1, "failed lookup: format change"),
        (Endpoint::LiveChat, new_format(), 1, "ok lookup, failed chat view: format change"),
        (Endpoint::LiveChat, Fault::Hiccup, 1, "ok lookup, failed chat view: format change"),
        (Endpoint::LiveChat, Fault::Blocked, 1, "ok lookup, failed chat view: block"),
        (Endpoint::Next, new_format(), 0, "ok lookup, warning lookup: format change, ok chat view, ok poll"),
    ];
    let try_case = async |(endpoint, fault, exit, expected): (_, Fault, _, &str)| {
        let youtube = FakeYoutube::start().await;
        youtube.live(VIDEO).say("hello");
        youtube.fail(endpoint, ALWAYS, fault.clone());
        assert_eq!(
            upstream_findings(&youtube.url(), &[VIDEO]).await,
            (exit, expected.into()),
            "{fault:?} on {endpoint:?}"
        );
    };
    futures_util::future::join_all(cases.map(try_case)).await;

    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO).say("hello");
    youtube.fail(Endpoint::LiveChat, 1, Fault::Delay(Duration::ZERO));
    youtube.fail(Endpoint::LiveChat, 1, Fault::Status(400));
    let expected = "ok lookup, ok chat view, failed poll: format change";
    assert_eq!(upstream_findings(&youtube.url(), &[VIDEO]).await, (1, expected.into()));

    youtube.live("topchat0000").set(|video| video.rewrite = Rewrite::Ignored);
    youtube.fail(Endpoint::LiveChat, 1, Fault::Delay(Duration::ZERO));
    youtube.fail(Endpoint::LiveChat, ALWAYS, Fault::Hiccup);
    let (_, findings) = upstream_findings(&youtube.url(), &["topchat0000"]).await;
    assert!(findings.contains("chat view: format change") && !findings.contains("network"), "{findings}");
}

#[tokio::test]
async fn doctor_tries_every_kind_of_video_and_needs_none() {
    let youtube = FakeYoutube::start().await;
    youtube.add("replay00000", State::Replay).post_all((0..500).map(|_| Action::text("hello")));
    youtube.add("upload00000", State::Upload);
    youtube.live("-unknown000").post(Action::unknown("newRenderer"));
    youtube.live("topchat0000").set(|video| video.rewrite = Rewrite::Ignored);
    for (words, exit, expected) in [
        (&[][..], 0, "ok lookup"),
        (&["replay00000"], 0, "ok lookup, ok chat view, ok poll"),
        (&["topchat0000"], 0, "ok lookup, ok chat view, ok poll"),
        (&["-unknown000"], 0, "ok lookup, ok chat view, warning chat view: format change, ok poll"),
        (&["upload00000"], 1, "failed lookup: no chat"),
        (&["@nobody"], 1, "failed channel: no chat"),
    ] {
        assert_eq!(upstream_findings(&youtube.url(), words).await, (exit, expected.into()), "{words:?}");
    }
}

#[tokio::test]
async fn doctor_finds_what_is_wrong_on_this_machine() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let finds = async |variables, expected: &str| {
        let Diagnosis { exit, findings, text } = doctor_on(&youtube.url(), folder.path(), &[], variables).await;
        assert!(findings.iter().any(|finding| finding == expected), "{text}");
        assert_eq!(exit, i32::from(expected.starts_with("failed")), "{text}");
    };
    finds(&[], "warning server").await;
    finds(&[("CHATSPOOL_MIN_FREE_SPACE", "1000PB")], "failed free space").await;
    finds(&[("CHATSPOOL_MAX_STREAMS", "4294967295")], "warning limits").await;
    finds(&[("CHATSPOOL_GRACE", "soon")], "failed settings").await;
    finds(&[("CHATSPOOL_ADMIN_TOKEN", "short")], "failed data folder").await;
    std::os::unix::fs::symlink("unmounted/disk", folder.path().join("chatspool.redb")).unwrap();
    finds(&[], "failed data folder").await;
}

#[tokio::test]
async fn doctor_says_why_a_server_could_not_start_and_leaves_the_store_as_it_was() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("chatspool.redb");
    drop(FileDisk::open_or_create(folder.path()).unwrap());
    let whole = std::fs::read(&store).unwrap();
    let other_program = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other_program.local_addr().unwrap().to_string();
    let left_behind = folder.path().join("server-address");
    std::fs::write(&left_behind, &taken).unwrap();
    let Diagnosis { findings, text, .. } =
        doctor_on(&youtube.url(), folder.path(), &[], &[("CHATSPOOL_LISTEN", &taken)]).await;
    assert!(findings[0] == "ok data folder" && text.contains(&format!("None can listen on {taken}")), "{text}");
    assert!(std::fs::read(&store).unwrap() == whole, "doctor changed the store");
    assert!(left_behind.exists(), "doctor removed a file");

    std::fs::write(&store, &whole[..whole.len() / 2]).unwrap();
    let Diagnosis { exit, findings, text } = doctor_on(&youtube.url(), folder.path(), &[], &[]).await;
    assert!(exit == 1 && findings[0] == "failed data folder" && text.contains("damaged or cut short"), "{text}");
}

#[tokio::test]
async fn doctor_checks_a_named_server_and_the_token_for_it() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let relay = Relay::start(&youtube, "").await;
    let server = relay.server().address().to_string();
    for (token, expected) in [("", "ok server"), ("wrong", "failed server")] {
        let words = ["--server", &server, "--token", token];
        let Diagnosis { findings, text, .. } = doctor_on(&youtube.url(), folder.path(), &words, &[]).await;
        assert_eq!(findings[3], expected, "{text}");
    }
}

#[tokio::test]
async fn a_report_has_the_page_of_a_429_and_one_that_cannot_be_saved_loses_no_finding() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.fail(Endpoint::Any, ALWAYS, Fault::RetryAfter(600));
    let [file, nowhere] = ["report.json", "absent/report.json"].map(|name| folder.path().join(name));
    for path in [&file, &nowhere] {
        let diagnosis = doctor_on(&youtube.url(), folder.path(), &["--save", path.to_str().unwrap()], &[]).await;
        assert_eq!(diagnosis.findings.last().unwrap(), "failed lookup: block");
    }
    let report: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(report["answers"][0]["status"], 429);
    assert_ne!(report["answers"][0]["body"], "");
}

#[tokio::test]
async fn a_saved_report_has_the_answers_and_none_of_their_tokens() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.live(VIDEO).say("hello");
    youtube.fail(Endpoint::Next, 1, Fault::html("Your address is 203.0.113.7"));
    let file = folder.path().join("report.json");
    doctor_on(&youtube.url(), folder.path(), &[VIDEO, "--save", file.to_str().unwrap()], &[]).await;

    let text = std::fs::read_to_string(&file).unwrap();
    let answers = serde_json::from_str::<Value>(&text).unwrap()["answers"].take();
    let paths: Vec<_> = answers.as_array().unwrap().iter().map(|answer| answer["path"].as_str().unwrap()).collect();
    let chat = "/youtubei/v1/live_chat/get_live_chat";
    assert_eq!(paths, ["/youtubei/v1/next", "/watch", chat, chat]);
    assert_eq!(answers[0]["body"], "Your address is [address]");
    let read_again = parse::chat_answer(answers[2]["body"].to_string().as_bytes(), Timestamp::now()).unwrap();
    assert_eq!(read_again.events[0].message.message, "hello");

    let tokens = youtube.requests(Endpoint::LiveChat).into_iter().map(|sent| sent.token.unwrap());
    for secret in
        tokens.map(|token| token[..20].into()).chain([VISITOR_DATA.into(), folder.path().display().to_string()])
    {
        assert!(!text.contains::<&str>(&secret), "{secret} is in the report");
    }
}

#[test]
fn recorded_answers_lose_their_secrets_and_still_parse_the_same() {
    let Some(corpus) = harness::corpus() else { return };
    let mut scrubber = Scrubber::default();
    let mut secrets = 0;
    let mut messages = 0;
    for file in ["live", "replay", "next", "pages"].iter().flat_map(|kind| corpus.join(kind).read_dir().unwrap()) {
        let path = file.unwrap().path();
        let answer = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        let scrubbed = scrubber.scrub(&answer);
        for field in ["continuation", "visitorData", "VISITOR_DATA", "remoteHost", "XSRF_TOKEN", "INNERTUBE_API_KEY"] {
            let values = answer
                .split(&format!("\"{field}\":\""))
                .skip(1)
                .filter_map(|rest| rest.split('"').next())
                .collect::<Vec<_>>();
            for value in values.into_iter().filter(|value| value.len() >= 12 && !value.contains("REDACTED")).take(3) {
                secrets += 1;
                assert!(!scrubbed.contains(value), "{field} is left in {}", path.display());
            }
        }
        let types = |text: &str| {
            let events = parse::chat_answer(text.as_bytes(), Timestamp::MAX).ok()?.events;
            Some(events.iter().map(|event| event.message.r#type).collect::<Vec<_>>())
        };
        assert_eq!(types(&scrubbed), types(&answer), "{}", path.display());
        messages += types(&answer).map_or(0, |types| types.len());
        let is_readable =
            |text: &str| (parse::next_answer(text.as_bytes()).is_ok(), parse::watch_page(text.as_bytes()).is_ok());
        assert_eq!(is_readable(&scrubbed), is_readable(&answer), "{}", path.display());
    }
    assert!(secrets > 50 && messages > 100, "only {secrets} secrets and {messages} messages were seen");
}
