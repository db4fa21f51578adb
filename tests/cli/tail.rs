//! `tail`.

use fake_youtube::{Action, Author};

use crate::{
    OTHER, VIDEO,
    support::{CLOSED_DATA_FOLDER, Cli, Running},
};

#[tokio::test]
async fn prints_a_chat_to_its_end_and_nothing_that_a_terminal_would_act_on() {
    for cli in Cli::with_and_without_server().await {
        let video = cli.youtube.live(OTHER);
        video.post(Action::text("hi\u{1b}[2J\u{9b}x").by(Author::new("@eve\u{7}")));
        let mut plain = cli.start(&format!("tail {OTHER}"));
        plain.expect("@eve\u{fffd}: hi\u{fffd}[2J\u{fffd}x").await;
        let mut json = cli.start(&format!("tail https://youtu.be/{OTHER}?t=1 --json --types chat"));
        let line = json.line().await;
        assert!(line.contains(r#""message":"hi\u001b[2J\u009bx""#) && line.contains(OTHER), "{line}");

        video.post(Action::super_chat("$5.00", "thanks").by(Author::new("@ada")));
        plain.expect("[superchat $5.00] @ada: thanks").await;
        video.finish();
        assert_eq!(plain.end().await.exits(0, "").err, "");
        assert_eq!(json.end().await.exits(0, "").out, "");
    }
}

#[tokio::test]
async fn is_coloured_unless_told_not_to_be() {
    let cli = Cli::new().await;
    cli.replay(VIDEO, 1);
    for (variables, is_coloured) in [(&["CLICOLOR_FORCE"][..], true), (&["CLICOLOR_FORCE", "NO_COLOR"][..], false)] {
        let mut tail = cli.command(&format!("tail {VIDEO}"));
        let outcome = Running::new(tail.envs(variables.iter().map(|name| (name, "1")))).end().await.exits(0, "");
        assert!(outcome.out.contains("message 0") && outcome.out.contains('\u{1b}') == is_coloured, "{outcome:?}");
    }
}

#[tokio::test]
async fn waits_for_a_server_that_restarts_and_repeats_nothing() {
    let mut cli = Cli::new().await;
    let video = cli.youtube.channel("@ada").live(VIDEO);
    video.say("one");
    cli.serve("").await;
    let mut tails = [cli.start("tail @ada"), cli.start(&format!("tail {VIDEO}"))];
    for tail in &mut tails {
        tail.expect("one").await;
    }
    cli.server.take().unwrap().kill().await;
    video.say("two");
    cli.serve("").await;
    for tail in &mut tails {
        tail.expect("two").await;
    }
}

#[tokio::test]
async fn carries_on_when_the_command_whose_server_it_used_ends() {
    let cli = Cli::new().await;
    let video = cli.youtube.live(VIDEO);
    video.say("one");
    let mut first = cli.start(&format!("tail {VIDEO}"));
    first.expect("one").await;
    let mut second = cli.start(&format!("tail {VIDEO}"));
    second.expect("one").await;
    cli.run("dashboard").await.exits(5, "no server is running");
    cli.run(&format!("follow {VIDEO}")).await.exits(0, "No server is running");

    first.interrupt().await.exits(130, "");
    video.say("two");
    second.expect("two").await;
    second.interrupt().await.exits(130, "");
    assert_eq!(cli.files_in("data"), CLOSED_DATA_FOLDER);
    assert_eq!(cli.texts(&format!("export {VIDEO}")).await, ["one", "two"]);
}

#[tokio::test]
async fn takes_several_targets_and_keeps_its_place_between_runs() {
    let mut cli = Cli::new().await;
    let ada = cli.youtube.channel("@ada").live(VIDEO);
    let other = cli.youtube.live(OTHER);
    ada.say("!one");
    cli.serve("--follow @ada").await;
    let command = format!("tail @ada {OTHER} --position place.json --query !");
    let mut tail = cli.start(&command);
    assert!(tail.line().await.starts_with("@ada "));
    other.say("not for the bot");
    other.say("!two");
    let line = tail.line().await;
    assert!(line.starts_with(OTHER) && line.ends_with("!two"), "{line}");
    let is_saved = async || std::fs::read_to_string(cli.path("place.json")).ok().filter(|text| text.contains(":2"));
    harness::eventually("the place to be saved", is_saved).await;
    tail.interrupt().await.exits(130, "");

    ada.say("!three");
    let line = cli.start(&format!("{command} --json")).line().await;
    let message: serde_json::Value = serde_json::from_str(&line).unwrap();
    assert_eq!((&message["videoId"], &message["cursor"]), (&VIDEO.into(), &2.into()), "{line}");
    cli.run("tail zzzzzzzzzzz --position place.json").await.exits(2, "is of other chats");
    cli.run("tail @ada --position data/admin-token").await.exits(2, "holds no position");
}

#[tokio::test]
async fn says_why_there_is_no_chat() {
    let cli = Cli::new().await;
    cli.run(&format!("tail {VIDEO}")).await.exits(3, "no such video");
    cli.run("tail nonsense!").await.exits(2, "no YouTube video or channel");
}
