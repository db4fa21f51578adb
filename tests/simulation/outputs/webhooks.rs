//! Retries, batches and wear, with the format `json`.

use chatspool::{
    model::Ending,
    outputs::OutputState,
    store::{Change, Edit, Log, OutputProgressRow, RowChange},
};
use serde_json::{Value, json};

use super::setup::{Post, Reply, Setup, chat, paid, pauses, status};
use crate::world::{World, now, until, video_id};

const URL: &str = "http://127.0.0.1/hook";
const HOUR: f64 = 3600.0;

fn all_chat() -> Value {
    json!({ "url": URL, "events": ["live", "ended", "chat"] })
}

fn down_until(time: f64) -> impl FnMut(&Value) -> Reply {
    move |_| status(if now() < time { 503 } else { 200 })
}

fn messages(posts: &[Post]) -> Vec<Value> {
    let delivered = posts.iter().filter(|post| post.status == 200);
    delivered.flat_map(|post| post.body["data"]["messages"].as_array().cloned().unwrap_or_default()).collect()
}

fn texts(posts: &[Post]) -> Vec<String> {
    messages(posts).iter().map(|message| message["message"].as_str().unwrap().into()).collect()
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_to_a_minute_with_jitter_and_a_day_of_chat_then_comes_in_batches() {
    let setup = Setup::with_output(all_chat(), down_until(24.0 * HOUR)).await;
    for number in 0..2400 {
        setup.store(number % 2, [chat(number)]);
        until((number + 1) as f64 * 35.0).await;
    }
    let info = setup.info().await;
    assert_eq!((info.state, info.behind), (OutputState::Retrying, 2400));
    let refused = setup.posts();
    assert!(refused.iter().all(|post| (&post.id, &post.body) == (&refused[0].id, &refused[0].body)));
    let pauses = pauses(&refused);
    for (pause, full) in pauses.iter().zip([1.0, 2.0, 4.0, 8.0, 16.0, 32.0].into_iter().chain([60.0; 2000])) {
        assert!((full / 2.0..=full + 0.01).contains(pause), "{pause} for {full}");
    }
    assert!(pauses[6..].iter().any(|pause| *pause < 35.0) && pauses.iter().any(|pause| *pause > 55.0));

    until(24.0 * HOUR + 61.0).await;
    let delivered: Vec<_> = setup.posts().into_iter().filter(|post| post.status == 200).collect();
    assert_eq!(texts(&delivered), numbers(2400));
    assert!(delivered.len() < 100, "{}", delivered.len());
    assert_eq!(delivered.chunks(1).map(|post| texts(post).len()).max(), Some(100));
    assert!(!setup.outputs.is_failing());
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_heeded_and_a_receiver_that_hangs_meets_the_deadline() {
    let asks = |wait: &str| Reply { headers: vec![("retry-after", wait.into())], ..status(429) };
    let mut dated = asks("Fri, 01 Jan 2027 00:10:00 GMT");
    dated.headers.push(("date", "Fri, 01 Jan 2027 00:00:00 GMT".into()));
    let hangs = Reply { after: HOUR, ..status(500) };
    let mut replies = [hangs, asks("120"), dated, asks("18446744073709551615"), status(200)].into_iter();
    let setup = Setup::with_output(all_chat(), move |_| replies.next().unwrap()).await;
    setup.store(0, [chat("hello")]);
    until(25.0 * HOUR).await;
    let pauses = pauses(&setup.posts());
    assert!((15.0..16.1).contains(&pauses[0]), "{pauses:?}");
    assert_eq!(pauses[1..].iter().map(|pause| pause.round()).collect::<Vec<_>>(), [120.0, 600.0, 24.0 * HOUR]);
}

#[tokio::test(start_paused = true)]
async fn a_receiver_that_takes_a_second_keeps_up_with_twenty_commits_a_second() {
    let setup = Setup::with_output(all_chat(), |_| Reply { after: 1.0, ..status(200) }).await;
    for number in 0..6000 {
        setup.store(number % 2, [chat(number)]);
        until((number + 1) as f64 / 20.0).await;
    }
    assert!(setup.info().await.behind < 60);
    until(now() + 5.0).await;
    assert_eq!(texts(&setup.posts()), numbers(6000));
}

#[tokio::test(start_paused = true)]
async fn what_a_crash_repeats_has_its_old_id_and_body_though_more_has_been_stored_since() {
    let mut setup = Setup::with_output(all_chat(), |_| status(200)).await;
    let saved: OutputProgressRow = (&*setup.server.log as &dyn Log).row("a").await.unwrap().unwrap();
    for number in 0..20 {
        setup.store(number % 2, [chat(number), chat(format!("{number}b"))]);
        until(now() + 0.01).await;
    }
    let before = setup.posts();
    setup.outputs.shut_down().await;
    // The crash has lost every position that waited for a commit.
    setup.server.log.change_rows(vec![RowChange::put("a", &saved)]).await.unwrap();
    (0..200).for_each(|number| setup.store(0, [chat(format!("later {number}"))]));
    setup.outputs = setup.start_again().await;
    until(now() + 1.0).await;
    let after = setup.posts().split_off(before.len());
    assert!(before.iter().zip(&after).all(|(one, other)| (&one.id, &one.body) == (&other.id, &other.body)));
    assert_eq!((before.len(), texts(&after).len()), (20, 240));
}

#[tokio::test(start_paused = true)]
async fn chat_that_an_output_sends_is_stored_at_once_and_an_output_of_announcements_adds_no_wear() {
    // With or without an output, one commit stores when the stream began.
    for (events, q, least, most) in [("live", None, 0, 1), ("chat", Some("777"), 1, 20), ("chat", None, 2000, 3700)] {
        let mut world = World::standard();
        world.chat(0.0..2.0 * HOUR, 2.0);
        let setup = Setup::new(world, |_| status(200)).await;
        setup.put("a", json!({ "url": URL, "events": events, "q": q, "targets": [video_id(0)] })).await;
        until(10.0).await;
        let before = setup.server.log.hurried();
        until(HOUR).await;
        let hurried = setup.server.log.hurried() - before;
        assert!((least..=most).contains(&hurried), "{events} {q:?}: {hurried}");
        // Its position keeps up though nothing matches, so a restart has little to read.
        let row: OutputProgressRow = (&*setup.server.log as &dyn Log).row("a").await.unwrap().unwrap();
        assert!(row.place.sequence + 2 > setup.server.log.overview().await.unwrap().last_sequence);
        assert!(!setup.posts().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_output_writes_nothing() {
    let setup = Setup::with_output(all_chat(), |_| status(200)).await;
    setup.store(0, [chat("hello")]);
    until(1.0).await;
    let before = setup.server.log.hurried();
    until(24.0 * HOUR).await;
    assert_eq!((setup.server.log.hurried(), setup.posts().len()), (before, 1));
}

#[tokio::test(start_paused = true)]
async fn what_retention_took_first_is_told_once_for_each_room_in_its_place() {
    let setup = Setup::with_output(all_chat(), down_until(100.0)).await;
    setup.edit(1, Edit::WentLive);
    for number in 0..600 {
        setup.store(number % 2, [chat(number)]);
    }
    setup.edit(1, Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true });
    until(10.0).await;
    setup.change(Change::removing(video_id(0), 298));
    setup.server.log.delete_room(video_id(1)).await.unwrap();
    until(200.0).await;

    let gap = |last| format!("Messages 1 to {last} of this chat were removed before they could be sent.");
    assert_eq!(texts(&setup.posts()), [gap(298), gap(300), "596".into(), "598".into()]);
    assert_eq!(messages(&setup.posts())[0]["type"], "gap");
    let types = setup.delivered("type");
    assert_eq!([&types[0], &types[types.len() - 1]], ["stream.live", "stream.ended"]);
}

#[tokio::test(start_paused = true)]
async fn a_private_room_goes_only_to_an_output_that_names_it() {
    let setup = Setup::with_output(json!({ "url": "http://127.0.0.1/all" }), |_| status(200)).await;
    setup.edit(0, Edit::MadePrivate);
    setup.edit(0, Edit::Imported);
    setup.put("b", json!({ "url": "http://127.0.0.1/named", "targets": [video_id(0)] })).await;
    setup.outputs.shut_down().await;
    setup.server.recorder.shut_down().await;
    setup.edit(0, Edit::BeganLive { from_start: true });
    setup.store(0, [paid("for members")]);
    setup.store(1, [paid("for all")]);
    let _outputs = setup.start_again().await;
    until(1.0).await;
    for (url, text) in [("/all", "for all"), ("/named", "for members")] {
        let posts: Vec<_> = setup.posts().into_iter().filter(|post| post.url.ends_with(url)).collect();
        assert_eq!(texts(&posts), [text]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_another_server_makes_is_taken_up_and_its_state_is_in_the_store() {
    let setup = Setup::with_output(all_chat(), |_| status(410)).await;
    let other = setup.start_again().await;
    // It runs none, as if this server held every lease.
    other.shut_down().await;
    setup.store(0, [chat("hello")]);
    until(10.0).await;
    let seen = other.list().await.unwrap().remove(0);
    assert_eq!((seen.state, seen.behind), (OutputState::Disabled, 1));

    other.put("a".into(), serde_json::from_value(all_chat()).unwrap()).await.unwrap();
    until(20.0).await;
    assert_eq!(setup.posts().len(), 2);
    other.remove("a").await.unwrap();
    until(30.0).await;
    assert!(!setup.outputs.is_failing());
}
