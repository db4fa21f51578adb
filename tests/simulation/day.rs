//! A whole day: 200 followed channels, waiting rooms, bursts, raids, a rush of 50 fast chats, strangers, outages,
//! 429s and restarts. `SEED` changes it.

use std::{collections::BTreeMap, ops::Range};

use chatspool::{
    demand::Demand,
    model::{Coverage, RoomState},
    record::Problems,
};
use fastrand::Rng;

use crate::{
    audit::longest_wait,
    server::{OWNER, Server, Visitor, channel, handle},
    world::{Trouble, World, now, until},
    youtube::Asked,
};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const CHANNELS: usize = 200;
/// Everything else is over by then, so that these 50 chats are all that there is.
const RUSH: Range<f64> = 22.0 * HOUR..22.25 * HOUR;
const BUSY_UNTIL: f64 = 20.0 * HOUR;
const RESTARTS: [f64; 2] = [7.3 * HOUR, 15.6 * HOUR];
/// After a fault the server backs off, and after a 429 it is slower for a while.
const RECOVERY: f64 = 60.0;
const RECOVERY_FROM_429: f64 = 1800.0;

struct Day {
    followed: Vec<usize>,
    rush: Vec<usize>,
    /// A stream, and when a stranger watches it.
    visits: Vec<(usize, Range<f64>)>,
    /// When the server cannot be held to its pace.
    disturbed: Vec<Range<f64>>,
}

fn between(rng: &mut Rng, span: Range<f64>) -> f64 {
    span.start + rng.f64() * (span.end - span.start)
}

fn ordinary_stream(world: &mut World) -> usize {
    let mut rng = world.rng.fork();
    let start = between(&mut rng, 1.5 * HOUR..BUSY_UNTIL - HOUR);
    let end = start + between(&mut rng, 300.0..2400.0);
    let number = world.chat(start..end, 10_f64.powf(between(&mut rng, -2.0..0.0)));
    let moment = between(&mut rng, start..end - 60.0);
    match rng.u8(..10) {
        0 | 1 => world.say(number, moment..moment + 20.0, |elapsed| 10.0 + 8.0 * elapsed),
        2 | 3 => world.say(number, moment..moment + between(&mut rng, 0.5..3.0), |_| 150.0),
        4 => world.streams[number].deaf_at = Some(moment),
        _ => {}
    }
    world.streams[number].never_says_over = number.is_multiple_of(3);
    if rng.u8(..10) < 4 {
        let opens = start - between(&mut rng, 300.0..HOUR);
        world.streams[number].opens = opens;
        world.say(number, opens..start, |_| 0.005);
    }
    world.streams[number].replay_from = (rng.u8(..10) > 0).then(|| end + between(&mut rng, 60.0..1200.0));
    number
}

fn plan(world: &mut World) -> Day {
    let mut rng = world.rng.fork();
    let mut day = Day { followed: Vec::new(), rush: Vec::new(), visits: Vec::new(), disturbed: Vec::new() };
    for _ in 0..60 {
        let number = ordinary_stream(world);
        world.streams[number].channel = rng.usize(..CHANNELS);
        day.followed.push(number);
    }
    for channel in 0..50 {
        let number = world.chat(RUSH.start..RUSH.end - between(&mut rng, 0.0..240.0), 0.1);
        let peak = RUSH.start + 420.0;
        world.say_evenly(number, peak..peak + 130.0, |elapsed| (2.0 + elapsed / 3.0).min(28.0));
        world.streams[number].channel = channel;
        day.rush.push(number);
    }
    for visit in 0..60 {
        let number = if visit % 2 == 0 { ordinary_stream(world) } else { world.replay(1000) };
        world.streams[number].channel = CHANNELS + number;
        let on_air = world.streams[number].on_air.clone();
        let start = between(&mut rng, if on_air.end > 0.0 { on_air } else { 0.0..BUSY_UNTIL });
        day.visits.push((number, start..start + between(&mut rng, 30.0..900.0)));
    }
    for nth in 0..16 {
        let start = between(&mut rng, HOUR..BUSY_UNTIL);
        let (span, trouble, recovery) = match nth % 4 {
            0 => (start..start + 1.0, Trouble::TooManyRequests(rng.u64(5..90)), RECOVERY_FROM_429),
            1 => (start..start + between(&mut rng, 60.0..900.0), Trouble::LookupsFail, 0.0),
            _ => (start..start + between(&mut rng, 2.0..240.0), Trouble::Outage, RECOVERY),
        };
        if trouble == Trouble::LookupsFail {
            world.troubles.push((span.start..span.start + 60.0, Trouble::PagesTooManyRequests));
        } else {
            day.disturbed.push(span.start..span.end + recovery);
        }
        world.troubles.push((span, trouble));
    }
    day.disturbed.extend(RESTARTS.map(|restart| restart..restart + 30.0 + RECOVERY));
    day
}

/// A stranger who watches a stream, and asks about a crowd of channels meanwhile.
async fn visit(server: Server, stream: usize, until_time: f64) {
    let visitor = Visitor(stream as u64);
    let _watched = server.watch(stream, visitor).await;
    let ask = async |number| server.recorder.on_air(&handle(number), &visitor).await;
    futures_util::future::join_all((1000..1050).map(ask)).await;
    until(until_time).await;
}

async fn live_through(server: &mut Server, day: &Day) {
    let visits = day.visits.iter().map(|(stream, span)| (span.start, Some((*stream, span.end))));
    let mut events: Vec<_> = visits.chain(RESTARTS.map(|restart| (restart, None))).collect();
    events.sort_by(|one, other| one.0.total_cmp(&other.0));
    for (time, event) in events {
        until(time).await;
        match event {
            Some((stream, end)) => drop(tokio::spawn(visit(server.clone(), stream, end))),
            None => server.restart(time + 30.0).await,
        }
    }
    until(DAY).await;
}

/// The parts of a span in which nothing was wrong.
fn calm(span: Range<f64>, disturbed: &[Range<f64>]) -> Vec<Range<f64>> {
    disturbed.iter().fold(vec![span], |parts, cut| {
        let split = |part: Range<f64>| [part.start..part.end.min(cut.start), part.start.max(cut.end)..part.end];
        parts.into_iter().flat_map(split).filter(|part| !part.is_empty()).collect()
    })
}

fn assert_nothing_starved(server: &Server, day: &Day) {
    let mut times = BTreeMap::<Asked, Vec<f64>>::new();
    for (time, asked) in server.youtube.requests.lock().unwrap().iter() {
        times.entry(*asked).or_default().push(*time);
    }
    let assert_asked = |asked, span, every| {
        for part in calm(span, &day.disturbed) {
            let wait = longest_wait(&times[&asked], part.start, part.end);
            assert!(wait <= every, "{asked:?} waited {wait:.1} s within {part:?}");
        }
    };
    // At worst, checks have a third of a fifth of the budget.
    (0..CHANNELS).for_each(|number| assert_asked(Asked::Channel(number), 0.0..DAY, 300.0));
    for &number in day.followed.iter().chain(&day.rush) {
        let on_air = &server.youtube.world.streams[number].on_air;
        // At its peak the rush wants more than the budget has, so polls are late, though none is left out.
        let every = if day.rush.contains(&number) { 15.0 } else { 8.0 };
        assert_asked(Asked::Chat(number), on_air.start + 300.0..on_air.end, every);
    }
}

async fn simulate(seed: u64, reach: usize) {
    let mut world = World::new(seed, reach);
    let day = plan(&mut world);
    let mut server = Server::start(world, (0..CHANNELS).map(channel)).await;
    live_through(&mut server, &day).await;
    assert_eq!(server.recorder.problems(), Problems::default());
    server.assert_budget_held();
    assert_nothing_starved(&server, &day);

    let streams = &server.youtube.world.streams;
    let losses = (server.losses(0..streams.len()), server.losses(day.rush.iter().copied()));
    println!("seed {seed}, reach {reach}: lost live and gaps {:?}, in the rush {:?}", losses.0, losses.1);
    // A poll every 6.25 s, which is what the budget leaves them, brings 175 messages.
    if reach >= 200 {
        assert_eq!(losses.1, (0, 0), "the rush could have been kept whole");
    }
    for &number in day.followed.iter().chain(&day.rush).filter(|number| streams[**number].replay_from.is_some()) {
        let coverage = server.audit(number).coverage;
        assert!(matches!(coverage, Some(Coverage::Live | Coverage::Replay)), "{number} was left as {coverage:?}");
    }
    for (number, stream) in streams.iter().enumerate() {
        let _watched = server.watch(number, OWNER).await;
        while stream.replay_from.is_some() && server.state(number) != RoomState::Ended {
            assert!(now() < DAY + HOUR, "{number} is still {:?}", server.state(number));
            until(now() + 1.0).await;
        }
        let room = server.audit(number);
        assert!(stream.replay_from.is_none() || room.missing_from_replay == 0, "{number} was not repaired: {room:?}");
        // Times cannot show a hole as short as the pauses around it, so the repair must find such a one.
        assert!(room.lost_in_silence == 0 && room.largest_silent_hole < 20, "{number} lost in silence: {room:?}");
    }
}

fn seed() -> u64 {
    std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_day_loses_nothing_in_silence_starves_nothing_and_keeps_to_the_budget() {
    simulate(seed(), 200).await;
}

#[tokio::test(start_paused = true)]
async fn a_day_on_which_polls_reach_only_150_messages_loses_nothing_in_silence_either() {
    simulate(seed() + 1000, 150).await;
}
