//! Where the cookies go, and where they never do.

use std::fs;

use fake_youtube::{Account, Endpoint, FakeYoutube, Fault, State};
use harness::Process;

use crate::support::{BINARY, ROOM, SECRET, Site, VIDEO, holds, run, signed};

#[tokio::test]
async fn only_youtubes_cookies_are_sent_as_it_renews_them_and_none_follow_a_redirect_elsewhere() {
    let site = Site::start().await;
    site.sign_in(Account { renewed: Some("fresh".into()), ..Account::member(SECRET) });
    let video = site.members_video(State::Live);
    let relay = site.relay("").await;
    let mut member = relay.admin().stream(ROOM).await;

    let elsewhere = FakeYoutube::start().await;
    video.fail(Endpoint::LiveChat, 2, Fault::Redirect(format!("{}/youtubei/v1/next", elsewhere.url())));
    video.wait_faults_used().await;
    video.say("still here");
    assert_eq!(member.texts(1).await, ["still here"]);
    assert_eq!(elsewhere.count(Endpoint::Any), 0);

    let requests = signed(&video);
    assert!(requests.iter().all(|request| !request.header("cookie").unwrap().contains("other-site")));
    assert!(requests.iter().all(|request| request.header("x-goog-visitor-id").is_none()));
    let last = requests.last().unwrap();
    assert_eq!(last.cookie("SIDCC"), Some("fresh"));
    assert!(last.header("authorization").unwrap().ends_with("_u"));
}

#[tokio::test]
async fn the_fake_refuses_a_wrong_hash() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    let relay = site.relay("").await;
    let _member = relay.admin().stream(ROOM).await;
    let request = signed(&video).remove(0);
    let right = request.header("authorization").unwrap();
    let other_time = right.replacen("SAPISIDHASH ", "SAPISIDHASH 0", 1);
    for (authorization, status) in [(right, 200), (&other_time, 401), ("", 401)] {
        let mut api = harness::Api::new(site.youtube.address()).header("authorization", authorization);
        for name in ["cookie", "origin", "content-type"] {
            api = api.header(name, request.header(name).unwrap());
        }
        assert_eq!(api.send("POST", "/youtubei/v1/next", request.body.to_string()).await.status, status);
    }
}

#[tokio::test]
async fn the_cookies_reach_no_log_store_backup_or_report() {
    let site = Site::start().await;
    let video = site.members_video(State::Live);
    let folder = site.path("data");
    let mut command = tokio::process::Command::new(BINARY);
    command.env("RUST_LOG", "trace");
    let mut server = Process::start_with(command, &site.youtube.url(), &folder, &site.flags("")).await;
    let mut member = server.admin().stream(ROOM).await;
    video.say("hello");
    member.texts(1).await;
    site.youtube.set(|site| site.accounts.clear());
    server.wait_for_log("the sign-in has expired").await;
    fs::write(site.path("cookies.txt"), format!(".youtube.com,{SECRET}")).unwrap();
    server.wait_for_log("line 1 is not a cookie").await;
    site.sign_in(Account::member(SECRET));
    server.wait_for_log("no longer expired").await;

    let backup = server.admin().get("/v1/backup").await.body;
    let status = server.admin().get("/v1/status").await.body;
    server.terminate().await;
    let before = signed(&video).len();
    let report = site.path("report.json");
    let words = format!("doctor {VIDEO} --save {} {}", report.display(), site.flags(""));
    let doctor = run(&site.youtube, &folder, &words).await;
    assert!(holds(&doctor.stdout, "the file has a sign-in"));
    assert_eq!(signed(&video).len(), before);

    let mut everything = vec![server.log().into(), backup, status, doctor.stdout, doctor.stderr];
    everything.push(fs::read(report).unwrap());
    everything.extend(folder.read_dir().unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()));
    for secret in [SECRET, "SAPISIDHASH", Account::USER_ID] {
        assert!(!everything.iter().any(|bytes| holds(bytes, secret)), "{secret}");
    }
}

#[tokio::test]
async fn fetch_takes_the_cookies_without_a_server() {
    let site = Site::start().await;
    site.members_video(State::Replay).say("for members");
    let folder = site.path("data");
    assert_eq!(run(&site.youtube, &folder, &format!("fetch {VIDEO}")).await.status.code(), Some(6));
    let fetched = run(&site.youtube, &folder, &format!("fetch {VIDEO} {}", site.flags(""))).await;
    assert!(fetched.status.success(), "{fetched:?}");
    assert!(holds(&run(&site.youtube, &folder, &format!("export {VIDEO}")).await.stdout, "for members"));
}

#[tokio::test]
async fn a_back_catalogue_takes_in_members_only_streams() {
    let site = Site::start().await;
    let video = site.youtube.channel("@club").add(VIDEO, State::Replay);
    video.set(|video| video.members_only = true);
    video.say("for members");
    let folder = site.path("data");
    let fetched = run(&site.youtube, &folder, &format!("fetch @club {}", site.flags(""))).await;
    assert!(fetched.status.success(), "{fetched:?}");
    assert!(holds(&run(&site.youtube, &folder, "rooms --json").await.stdout, r#""private":true"#));
}

#[tokio::test]
async fn a_file_without_cookies_stops_the_start_and_one_with_expired_cookies_does_not() {
    let site = Site::start().await;
    fs::write(site.path("cookies.txt"), "# Netscape HTTP Cookie File\n").unwrap();
    let refused = run(&site.youtube, &site.path("data"), &format!("serve {}", site.flags(""))).await;
    assert!(!refused.status.success() && holds(&refused.stderr, "no cookies for youtube.com"), "{refused:?}");

    fs::write(site.path("cookies.txt"), Account::member(SECRET).cookie_file().replace("4102444800", "1")).unwrap();
    let relay = site.relay("").await;
    assert_eq!(relay.api().get("/healthz").await.ok()["problems"][0], "sign_in_expired");
}
