//! Every route, asked without a token, answers the same on a server with a private room as on one that has none.

use chatspool::http::ROUTES;
use fake_youtube::{Action, Author, State, Video};
use harness::{Api, Frame, Relay};
use serde_json::{Value, json};

use crate::{
    receiver::Receiver,
    support::{Site, VIDEO, until},
};

const CHANNEL: &str = "@club";
const PUBLIC: &str = "publicVideo";
/// A replay of the same channel.
const ENDED: &str = "membersPast";
/// It is in all that members write, and in their names.
const TRACE: &str = "membertrace";
/// Being exempt lets the walk past the rates, and must not count as a token.
const FLAGS: &str = "--exempt 127.0.0.1 --follow @club --follow membersPast";

const TARGETS: [&str; 11] = [
    "",
    "videoId=membersOnly",
    "videoId=membersPast",
    "videoId=https://youtu.be/membersOnly%3Fa,b",
    "videoId=%20membersOnly",
    "videoId=publicVideo,membersOnly",
    "videoId=membersPast&videoId=publicVideo",
    "channel=@club",
    "channel=@club&videoId=membersOnly",
    "channel=@club&videoId=membersPast",
    "all=true",
];
const OPTIONS: [&str; 13] = [
    "",
    "after=0",
    "after=membersOnly:1",
    "after=membersPast:1",
    "before=membersOnly:2",
    "before=membersOnly",
    "q=membertrace",
    "author=@membertrace",
    "types=superchat",
    "since=2030-01-01&until=2020-01-01",
    "bucket=5s",
    "format=ass",
    "errors=inband&backfill=1000",
];

struct Pair {
    with: Relay,
    without: Relay,
    public: Video,
    members: Video,
    _site: Site,
}

impl Pair {
    async fn start() -> Self {
        let site = Site::start().await;
        let channel = site.youtube.channel(CHANNEL);
        let public = channel.live(PUBLIC);
        public.post(Action::super_chat("$1.00", "for all"));
        let members = channel.live(VIDEO);
        for video in [&members, &channel.add(ENDED, State::Replay)] {
            video.set(|video| video.members_only = true);
            video.post_all([said_by_a_member(), Action::super_chat("$9.00", TRACE)]);
        }
        let with = site.relay(FLAGS).await;
        let without = Relay::start(&site.youtube, FLAGS).await;
        for (relay, video, messages) in
            [(&with, VIDEO, 2), (&with, ENDED, 2), (&with, PUBLIC, 1), (&without, PUBLIC, 1)]
        {
            until(&relay.admin(), &format!("/v1/rooms/{video}"), "/messages", messages).await;
        }
        Self { with, without, public, members, _site: site }
    }
}

fn said_by_a_member() -> Action {
    Action::text(TRACE).by(Author::new("@membertrace"))
}

/// What stands for the braces of a path. Each is tried on every route, so that a new kind of segment needs no entry.
fn paths_of(route: &str) -> Vec<String> {
    let Some((start, rest)) = route.split_once('{') else { return vec![route.into()] };
    let (_, end) = rest.split_once('}').unwrap();
    [VIDEO, ENDED, CHANNEL, "https%3A%2F%2Fyoutu.be%2FmembersOnly"]
        .map(|segment| format!("{start}{segment}{end}"))
        .into()
}

async fn answer(api: &Api, method: &str, path: &str) -> (u16, Vec<String>, String) {
    let answer = api.send(method, path, "").await;
    let headers = answer.headers.iter().filter(|(name, _)| *name != "date");
    let headers = headers.map(|(name, value)| format!("{name}: {value:?}")).collect();
    (answer.status, headers, String::from_utf8_lossy(&answer.body).into())
}

#[tokio::test]
async fn no_route_shows_a_trace_of_a_private_room_without_a_token() {
    let pair = Pair::start().await;
    let apis = [pair.with.api(), pair.without.api()];
    let mut with_a_token = 0;
    for route in ROUTES.iter().filter(|route| route.path != "/v1/stream") {
        let method = route.method.as_str();
        for path in paths_of(route.path) {
            // Only these read a query, and a refusal comes before that.
            let reads_query = path.starts_with("/v1/")
                && apis[0].send(method, &format!("{path}?{}", TARGETS[1]), "").await.status != 401;
            let mut queries = vec![TARGETS[1].to_owned()];
            for target in TARGETS.iter().filter(|_| reads_query) {
                queries.extend(OPTIONS.map(|option| format!("{target}&{option}")));
            }
            for query in queries {
                let path = format!("{path}?{query}");
                let (with, without) = tokio::join!(answer(&apis[0], method, &path), answer(&apis[1], method, &path));
                assert_eq!(with, without, "{method} {path}");
                if method == "GET" && query.ends_with('&') {
                    with_a_token += usize::from(answer(&pair.with.admin(), method, &path).await.2.contains(TRACE));
                }
            }
        }
    }
    assert!(with_a_token >= 10, "the walk asks too little that could show the room: {with_a_token}");
}

/// What a stream says up to a message of the public room that follows one of the private room, or its refusal.
async fn streamed(pair: &Pair, query: &str, round: usize) -> [Value; 2] {
    let mut streams = Vec::new();
    for relay in [&pair.with, &pair.without] {
        streams.push(relay.api().try_stream(query).await);
    }
    let last = format!("round {round}");
    if streams.iter().any(Result::is_ok) {
        pair.members.post(said_by_a_member());
        pair.members.wait_acknowledged().await;
        pair.public.post(Action::super_chat("$1.00", &last));
    }
    let mut said = Vec::new();
    for stream in streams {
        said.push(match stream {
            Err(refusal) => json!([refusal.status, refusal.text()]),
            Ok(mut stream) => {
                let mut frames = Vec::new();
                while let Some(frame) = stream.event().await.filter(|frame| frame.data["message"] != *last) {
                    frames.push(frame);
                }
                about_private_rooms(&frames)
            }
        });
    }
    said.try_into().unwrap()
}

/// The two servers may store the public room at different moments, so its frames are only searched.
fn about_private_rooms(frames: &[Frame]) -> Value {
    let mut about: Vec<_> = frames.iter().map(|frame| format!("{} {}", frame.event, frame.data)).collect();
    assert!(!about.iter().any(|frame| frame.contains(TRACE)), "{about:?}");
    assert!(!frames.iter().filter_map(|frame| frame.id.as_ref()).any(|id| id.contains("members")), "{frames:?}");
    about.retain(|frame| frame.contains("members") || frame.starts_with("error"));
    about.sort();
    about.dedup();
    about.into()
}

#[tokio::test]
async fn no_stream_shows_a_trace_of_a_private_room_without_a_token() {
    let pair = Pair::start().await;
    let options = ["", "after=0", "after=membersOnly:1", "errors=inband&backfill=1000"];
    let queries = TARGETS.iter().flat_map(|target| options.map(|option| format!("{target}&{option}")));
    for (round, query) in queries.enumerate() {
        let [with, without] = streamed(&pair, &query, round).await;
        assert_eq!(with, without, "{query}");
    }
}

#[tokio::test]
async fn an_output_shows_no_trace_of_a_private_room_unless_it_names_the_room_or_its_channel() {
    let site = Site::start().await;
    let members = site.youtube.channel(CHANNEL).live(VIDEO);
    members.set(|video| video.members_only = true);
    let public = site.youtube.live(PUBLIC);
    let relay = site.relay("").await;
    let mut receivers = Vec::new();
    for (name, targets) in
        [("all", json!([])), ("other", json!([PUBLIC])), ("room", json!([VIDEO])), ("club", json!([CHANNEL]))]
    {
        let receiver = Receiver::start().await;
        let output = json!({ "url": receiver.url(), "events": ["live", "ended", "chat"], "targets": targets });
        relay.admin().send("PUT", &format!("/v1/outputs/{name}"), output.to_string()).await.ok();
        receivers.push(receiver);
    }
    until(&relay.admin(), "/v1/rooms/membersOnly", "/private", true).await;
    members.post(said_by_a_member());
    members.finish();
    until(&relay.admin(), "/v1/rooms/membersOnly", "/state", "ended").await;
    public.say("for all");

    for (receiver, last) in receivers.iter_mut().zip(["for all", "for all", TRACE, TRACE]) {
        let mut received = String::new();
        while !received.contains(last) {
            received += &receiver.next().await.body.to_string();
        }
        assert_eq!(received.contains(VIDEO) || received.contains(TRACE), last == TRACE, "{received}");
    }
}
