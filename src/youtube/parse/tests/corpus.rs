//! Answers recorded from YouTube, which are kept outside the project.

use std::{collections::BTreeSet, env, fs, path::PathBuf};

use super::*;
use crate::model::MessageType;

struct Corpus(PathBuf);

impl Corpus {
    fn open() -> Option<Self> {
        let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus");
        if !root.is_dir() {
            assert!(env::var_os("CI").is_none(), "no corpus at {}", root.display());
            eprintln!("skipped: no corpus at {}", root.display());
            return None;
        }
        Some(Self(root))
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    fn names(&self, folder: &str) -> impl Iterator<Item = String> {
        let files = fs::read_dir(self.0.join(folder)).unwrap();
        files.map(move |file| format!("{folder}/{}", file.unwrap().file_name().display()))
    }
}

/// Reads a page's data without the parsers' help.
fn page_data(html: &[u8]) -> Value {
    let html = str::from_utf8(html).unwrap();
    let (_, rest) = html.split_once("ytInitialData\"] = ").or(html.split_once("var ytInitialData = ")).unwrap();
    serde_json::Deserializer::from_str(rest).into_iter().next().unwrap().unwrap()
}

/// An independent count by a search of the whole tree: the ids of items in order, of tickers, and the other events.
#[derive(Default)]
struct Census {
    items: Vec<String>,
    tickers: Vec<String>,
    others: usize,
}

impl Census {
    fn take(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| self.take(item));
        for (key, value) in value.as_object().into_iter().flatten() {
            let item = value.get("item").or(value.get("replacementItem")).and_then(|it| it.as_object()?.iter().next());
            match (key.as_str(), item) {
                (_, Some((kind, _))) if kind.contains("Placeholder") => {}
                (_, Some((_, item))) if item["icon"]["iconType"] == "YOUTUBE_ROUND" => {}
                ("addChatItemAction" | "replaceChatItemAction", Some((_, item))) => {
                    self.items.push(item["id"].as_str().unwrap().into());
                }
                ("addLiveChatTickerItemAction", Some((_, item))) => {
                    self.tickers.push(item["id"].as_str().unwrap().into())
                }
                ("addBannerToLiveChatCommand", _) if value["bannerRenderer"] == json!({}) => {}
                _ if ["ChatItemA", "ByAuthor", "Banner", "ActionPanelAction", "PollAction"]
                    .iter()
                    .any(|word| key.contains(word) && key != "replayChatItemAction") =>
                {
                    self.others += 1
                }
                ("continuationContents" | "liveChatContinuation" | "contents" | "liveChatRenderer", _)
                | ("actions" | "replayChatItemAction", _) => self.take(value),
                _ => {}
            }
        }
    }
}

/// Returns how many events were checked.
fn check(name: &str, source: &Value, events: &[Event]) -> usize {
    let mut census = Census::default();
    census.take(source);
    let (asides, items): (Vec<_>, Vec<_>) = events.iter().partition(|event| event.source == Source::Aside);
    let (tickers, others): (Vec<_>, Vec<_>) = asides.into_iter().partition(|event| event.message.r#type.is_payment());
    let ids = |events: Vec<&Event>| events.iter().map(|event| event.message.id.clone()).collect::<Vec<_>>();
    census.tickers.retain(|id| !census.items.contains(id));
    assert_eq!((ids(items), ids(tickers), others.len()), (census.items, census.tickers, census.others), "{name}");

    for Event { message, .. } in events {
        assert_ne!(message.r#type, MessageType::Unknown, "{name}: {message:?}");
        if message.r#type == MessageType::Chat {
            assert!(!message.message.is_empty() && message.timestamp != received(), "{name}: {message:?}");
            assert!(message.author_id.is_some(), "{name}: {message:?}");
            assert!(message.avatar.is_some() || name.contains("trimmed"), "{name}: {message:?}");
        }
        if matches!(message.r#type, MessageType::Superchat | MessageType::Sticker) {
            let amount = message.amount.as_ref().unwrap();
            assert!(amount.micros.is_some() && amount.currency.is_some(), "{name}: {amount:?}");
        }
    }
    events.len()
}

#[test]
fn every_recorded_chat_is_read_with_nothing_lost_or_unknown() {
    let Some(corpus) = Corpus::open() else { return };
    let mut total = 0;
    for name in corpus.names("actions").chain(corpus.names("dumps")) {
        for value in serde_json::Deserializer::from_slice(&corpus.read(&name)).into_iter::<Value>().map(Result::unwrap)
        {
            for action in value.as_array().cloned().unwrap_or(vec![value]) {
                total += check(&name, &action, &dump_line(&bytes(&action), received()).expect(&name));
            }
        }
    }
    for name in corpus.names("live").chain(corpus.names("replay")).filter(|name| !name.contains("error-400")) {
        let body = corpus.read(&name);
        let events = chat_answer(&body, received()).expect(&name).events;
        assert!(!name.starts_with("replay") || events.iter().all(|event| event.message.offset_ms.is_some()), "{name}");
        total += check(&name, &serde_json::from_slice(&body).unwrap(), &events);
    }
    for name in ["pages/live_chat-popout-2023.html", "pages/live_chat_replay-2022.html"] {
        let html = corpus.read(name);
        total += check(name, &page_data(&html), &chat_page(&html, received()).unwrap().events);
    }
    assert!(total > 1500, "only {total} events");
}

#[test]
fn recorded_answers_say_how_to_go_on() {
    let Some(corpus) = Corpus::open() else { return };
    let read = |name| chat_answer(&corpus.read(name), received());
    assert_eq!(read("live/ended-2019.json").unwrap().next, Next::Nothing);
    assert!(matches!(read("live/no-chat-2021.json").unwrap().next, Next::Continue(_)));
    assert!(matches!(read("live/reload-only-2019.json").unwrap().next, Next::Reload(_)));
    assert!(matches!(read("replay/chain-2022-3.json").unwrap().next, Next::Continue(_)));
    assert!(matches!(read("replay/chain-2022-4.json").unwrap().next, Next::SeekOnly(_)));
    for name in ["replay/error-400-2026.json", "next/next-live-2026.json", "next/resolve_url-handle-2026.json"] {
        assert!(read(name).is_err(), "{name}");
    }
    let replay_page = chat_page(&corpus.read("pages/live_chat_replay-2022.html"), received()).unwrap();
    assert_eq!(replay_page.view, Some(View::AllChat));
}

#[test]
fn a_rewritten_token_is_the_one_that_youtube_offers_for_all_chat() {
    let Some(corpus) = Corpus::open() else { return };
    for name in ["live/first-header-excerpt-2026.json", "live/popout-initialdata-2020.json"] {
        let body = corpus.read(name);
        let document = super::json::Document::whole(&body).unwrap();
        let selector = document.root().find("subMenuItems").next().unwrap();
        let top = token::read(selector.at("continuation.reloadContinuationData")).unwrap();
        let all_chat = Some(all_chat_token(&top).unwrap());
        assert_eq!(chat_answer(&body, received()).unwrap().view, Some(View::TopChat { all_chat }));
    }
}

#[test]
fn every_recorded_video_has_its_state() {
    let Some(corpus) = Corpus::open() else { return };
    let states = [
        ("next/next-live-2026.json", "Live", "X4VbdwhkE10", ""),
        ("next/next-plain-video-2026.json", "Closed(OrdinaryUpload)", "it3OtbTxQk0", ""),
        ("next/next-replay-2026.json", "Replay", "zYpyS2HaZHM", "2022-11-26T00:00:00Z"),
        ("next/next-unavailable-2026.json", "Closed(NotFound)", "", ""),
        ("pages/watch-freechat-de-2026.html", "Upcoming", "VoWHIX4tp5k", "2026-12-24T14:45:00Z"),
        ("pages/watch-invalid-video-id-2021.html", "Closed(NotFound)", "", ""),
        ("pages/watch-live-2026.html", "Live", "qT5OTDvJK1Q", "2026-02-17T11:58:03Z"),
        ("pages/watch-members-only-de-2026.html", "Closed(MembersOnly)", "qS50yDHZOx4", "2026-02-17T12:43:17Z"),
        ("pages/watch-no-chat-replay-2021.html", "Closed(Processing)", "gAlQwtLnpBA", "2021-07-07T10:01:01Z"),
        ("pages/watch-no-recording-available-2021.html", "Closed(NoReplay)", "xCKYp2lxywE", ""),
        ("pages/watch-private-2021.html", "Closed(NotFound)", "", ""),
        ("pages/watch-replay-2022.html", "Replay", "CxNm-3EedyA", "2021-08-11T13:55:25Z"),
        ("pages/watch-upcoming-2026.html", "Upcoming", "c2lb7tb1SEA", "2026-02-17T13:00:00Z"),
        ("rare/next-fresh-upload-2026.json", "Closed(OrdinaryUpload)", "RwTdoQNVMTY", ""),
        ("rare/next-no-results-2026.json", "Closed(OrdinaryUpload)", "An8vtD1FDqs", ""),
    ];
    for (name, state, id, starts_at) in states {
        let body = corpus.read(name);
        let video = if name.ends_with("html") { watch_page(&body) } else { next_answer(&body) }.expect(name);
        assert!(format!("{:?}", video.chat).starts_with(state), "{name}: {video:?}");
        assert_eq!((video.id, video.starts_at), (id.parse().ok(), starts_at.parse().ok()), "{name}");
        assert_eq!(video.is_on_air(), state == "Live" || name.contains("members-only"), "{name}");
        assert_eq!(video.is_over(), !video.is_on_air() && state != "Upcoming", "{name}");
        let details = [video.title.is_some(), video.channel.is_some(), video.channel_id.is_some()];
        let names_channel = !id.is_empty() && !name.contains("no-results");
        assert_eq!(details, [!id.is_empty(), names_channel, names_channel], "{name}");
        if let Chat::Live(token) | Chat::Upcoming(token) | Chat::Replay(token) = &video.chat {
            assert_eq!(token::channel(token), video.channel_id, "{name}");
            assert_ne!(&all_chat_token(token).expect(name), token);
            if name.ends_with("html") {
                assert_eq!(next_answer(&bytes(&page_data(&body))).unwrap().chat, video.chat, "{name} with no player");
            }
        }
    }
    let recorded = corpus.names("next").chain(corpus.names("pages")).chain(corpus.names("rare"));
    let recorded: BTreeSet<_> = recorded.filter(|name| name.contains("/next-") || name.contains("/watch-")).collect();
    assert_eq!(recorded, states.iter().map(|state| state.0.to_owned()).collect());
}

#[test]
fn every_recorded_channel_lists_what_is_on() {
    let Some(corpus) = Corpus::open() else { return };
    let free_chat = ("VoWHIX4tp5k", false, false, Some(1_798_123_500));
    for (name, expected) in [
        ("next/browse-streams-lockup-2026.json", &[][..]),
        ("pages/channel-not-live-2021.html", &[]),
        ("pages/streams-lockup-de-2026.html", &[("197OEpjj8RI", false, false, None)]),
        ("pages/streams-videorenderer-2026.html", &[free_chat, ("qS50yDHZOx4", true, true, None)]),
        ("pages/watch-freechat-de-2026.html", &[free_chat]),
        ("pages/watch-live-2026.html", &[("qT5OTDvJK1Q", true, false, Some(1_771_329_483))]),
        ("pages/watch-members-only-de-2026.html", &[("qS50yDHZOx4", true, true, Some(1_771_332_197))]),
        ("pages/watch-replay-2022.html", &[]),
    ] {
        let body = corpus.read(name);
        let listing = if name.ends_with("html") { live_page(&body) } else { streams_tab(&body) }.expect(name);
        let seconds = |stream: &Listed| stream.starts_at.map(|time| time.millis() / 1000);
        let streams = listing.streams.iter().map(|it| (it.video.as_str(), it.live, it.members_only, seconds(it)));
        assert_eq!(streams.collect::<Vec<_>>(), expected, "{name}");
        assert!(listing.channel_id.is_some() && listing.channel.is_some(), "{name}");
        assert!(listing.streams.iter().all(|stream| stream.title.is_some()), "{name}");
    }
    let over = streams_tab(&corpus.read("next/browse-streams-lockup-2026.json")).unwrap().over.unwrap();
    assert_eq!((over.len(), over[0].video.as_str(), over[29].video.as_str()), (30, "27J-wwgZydE", "nLoJ2L0AzDY"));
    let resolved = resolved_channel(&corpus.read("next/resolve_url-handle-2026.json"));
    assert!(matches!(resolved, Ok(Resolved::Channel(id)) if id.as_str() == "UCwWhs_6x42TyRM4Wstoq8HA"));
    assert_eq!(over[0].over_for.unwrap().as_secs(), 6 * 28 * 86_400);
    assert!(over.iter().all(|stream| stream.over_for.is_some()));
    assert!(resolved_channel(&corpus.read("next/resolve_url-404-2026.json")).is_err());
}

#[test]
fn every_recorded_page_has_a_client_version_and_is_no_wall() {
    let Some(corpus) = Corpus::open() else { return };
    for name in corpus.names("pages") {
        let html = corpus.read(&name);
        let year = &name[name.len() - "2026.html".len()..][..4];
        assert!(client_version(&html).expect(&name).starts_with(&format!("2.{year}")), "{name}");
        assert_eq!(wall(&html), None, "{name}");
    }
}

#[test]
fn a_recorded_videos_tab_gives_its_one_premiere() {
    let Some(corpus) = Corpus::open() else { return };
    let body = corpus.read("rare/browse-videos-premiere-2026.json");
    let Ok(Browsed::Listed(listing)) = channel_tab(&body, Tab::Videos) else { panic!("no listing") };
    let premieres: Vec<_> = listing.streams.iter().map(|premiere| (premiere.video.as_str(), premiere.live)).collect();
    assert_eq!((premieres, listing.over), (vec![("tEOtnS0HMg8", true)], None));
}

#[test]
fn recorded_catalogue_pages_give_every_video_and_the_next_token() {
    const YEAR: u64 = 365 * 86_400;

    let Some(corpus) = Corpus::open() else { return };
    let Ok(Browsed::Listed(first)) = streams_page(&corpus.read("next/browse-streams-lockup-2026.json")) else {
        panic!()
    };
    let last = later_page(&corpus.read("rare/browse-streams-page2-2026.json")).unwrap();
    let playlist = later_page(&corpus.read("rare/browse-playlist-page-2026.json")).unwrap();
    for (page, count, next) in
        [(&first, 30, Some("4qmFsgKdCxIY")), (&last, 27, None), (&playlist, 100, Some("4qmFsgKBARIk"))]
    {
        assert_eq!((page.videos.len(), page.next.as_ref().map(|token| &token[..12])), (count, next));
        assert!(page.videos.iter().all(|video| video.is_over && video.age.is_some()));
    }
    assert_eq!(first.title.as_deref(), Some("Jeff Geerling"));
    for (listed, id, years) in [(last.videos[0], "_rDzMYp-fBs", 5), (playlist.videos[0], "euCqAq6BRa4", 9)] {
        assert_eq!((listed.video.as_str(), listed.age.unwrap().as_secs()), (id, years * YEAR));
    }
    assert_eq!(streams_page(&corpus.read("rare/browse-age-gated-2026.json")), Ok(Browsed::AgeRestricted));
    assert_eq!(streams_page(&corpus.read("rare/browse-no-such-channel-2026.json")), Ok(Browsed::Missing));
    assert!(streams_page(&corpus.read("rare/browse-videos-premiere-2026.json")).is_err());
    assert!(later_page(&corpus.read("rare/next-no-results-2026.json")).is_err());
}

#[test]
fn recorded_player_data_gives_a_start_only_once_the_stream_has_begun() {
    let Some(corpus) = Corpus::open() else { return };
    let page = |name| watch_page(&corpus.read(&format!("pages/watch-{name}.html"))).unwrap().airtime;
    for (airtime, start, end) in [
        (player_answer(&corpus.read("next/player-live-microformat-2026.json")).unwrap(), "2026-06-04T06:53:18Z", ""),
        (page("replay-2022"), "2021-08-11T13:55:25Z", "2021-08-11T15:01:24Z"),
        (page("upcoming-2026"), "", ""),
        (page("private-2021"), "", ""),
    ] {
        assert_eq!((airtime.started_at, airtime.ended_at), (start.parse().ok(), end.parse().ok()));
    }
}

#[test]
fn a_recorded_dump_names_its_video_and_channel() {
    let Some(corpus) = Corpus::open() else { return };
    let (video, channel) = origin_of_dump(&corpus.read("dumps/replay-a-2026.live_chat.jsonl")[..20_000]).unwrap();
    assert_eq!((video.as_str(), channel.as_str()), ("M68HdWvSg20", "UCZ9Zv4ucT2nm3JuibSF_ylg"));
}
