//! Limits and keys hold for the cluster as a whole.

use fake_youtube::{Endpoint, State};
use futures_util::future::join_all;
use harness::{Postgres, eventually};
use serde_json::json;

use crate::support::{Cluster, TOKEN, id, room};

const ONE_SLOT: &str = "--room-quota 1 --max-client-streams 200 --limit start=off,stream=off";

#[tokio::test]
async fn a_hundred_requests_to_three_nodes_win_the_last_slot_once() {
    let Some(cluster) = Cluster::start(100, ONE_SLOT).await else { return };
    let outcomes = join_all((0..100).map(async |number| cluster.api(number).try_stream(&room(number)).await)).await;
    let refusals = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    assert_eq!(refusals.inspect(|refusal| _ = refusal.assert_error(429, "QUOTA_EXCEEDED")).count(), 99);
    assert_eq!(cluster.youtube.count(Endpoint::Next), 1);
}

#[tokio::test]
async fn a_lookup_that_fails_gives_the_slot_back_to_every_node_and_a_stored_room_costs_none() {
    let Some(cluster) = Cluster::start(5, ONE_SLOT).await else { return };
    for number in 0..3 {
        cluster.videos[number].set_state(State::Removed);
        cluster.api(number).refused(&room(number)).await.assert_error(404, "VIDEO_NOT_FOUND");
    }
    for number in 0..3 {
        cluster.api(number).stream(&room(3)).await;
        cluster.api(number + 1).refused(&room(4)).await.assert_error(429, "QUOTA_EXCEEDED");
    }
}

#[tokio::test]
async fn the_quota_of_replays_is_spent_once_whichever_node_reads_them() {
    let Some(cluster) = Cluster::start(3, "--replay-quota 25").await else { return };
    for video in &cluster.videos {
        (0..10).for_each(|number| drop(video.say(&number.to_string())));
        video.finish();
    }
    for number in 0..2 {
        assert_eq!(cluster.api(number).stream(&room(number)).await.texts(10).await, cluster.videos[number].texts());
    }
    cluster.api(2).refused(&room(2)).await.assert_error(429, "QUOTA_EXCEEDED");
    cluster.api(2).from_host(2).stream(&room(2)).await;
}

#[tokio::test]
async fn a_rate_of_five_lets_five_through_and_counts_down_across_nodes() {
    let Some(cluster) = Cluster::start(0, "--limit read=5/1h").await else { return };
    let answers = join_all((0..100).map(async |number| cluster.api(number).get("/openapi.json").await)).await;
    let refusals = answers.iter().filter(|answer| answer.status != 200);
    assert_eq!(refusals.inspect(|refusal| _ = refusal.assert_error(429, "RATE_LIMITED")).count(), 95);

    for number in 0..5 {
        let answer = cluster.api(number).from_host(2).get("/openapi.json").await;
        assert_eq!(answer.header("x-ratelimit-remaining"), Some(&*(4 - number).to_string()), "{:?}", answer.headers);
    }
    let wait = cluster.api(5).from_host(2).get("/openapi.json").await.json()["retryAfter"].as_u64().unwrap();
    assert!((690..=720).contains(&wait), "{wait}");
}

#[tokio::test]
async fn a_refusal_by_the_longer_of_two_rates_spends_nothing_of_the_shorter() {
    let Some(cluster) = Cluster::start(0, "--limit read=4/1h+2/1d").await else { return };
    let mut statuses = Vec::new();
    for number in 0..3 {
        statuses.push(cluster.api(number).get("/openapi.json").await.status);
    }
    assert_eq!(statuses, [200, 200, 429]);
    let owed = "select round((first_full_at - asked_at) / 900e6) from rates";
    assert_eq!(Postgres::shared().unwrap().sql(&cluster.url, owed), "2");
}

#[tokio::test]
async fn a_flood_on_one_node_does_not_reach_the_database() {
    let Some(postgres) = Postgres::start_with(&["log_statement=all"]) else { return };
    let cluster = Cluster::start_on(postgres.new_database(), 0, "--limit read=5/1h,stream=5/1h,auth=5/1h").await;
    let statements = || postgres.log().matches("LOG:  execute").count();
    let flood = async |rounds| {
        let api = cluster.api(0);
        let wrong = api.bearer("wrong");
        for _ in 0..rounds {
            let path = format!("/v1/stream?{}", room(0));
            let code = wrong.send("POST", "/v1/sign-in", "");
            let answers = tokio::join!(api.get("/openapi.json"), api.get(&path), wrong.get("/v1/rooms"), code);
            assert!(rounds == 5 || [answers.0, answers.1, answers.2, answers.3].iter().all(|it| it.status == 429));
        }
    };
    flood(5).await;
    let before = statements();
    let began = std::time::Instant::now();
    flood(500).await;
    // Three idle nodes renew and look for news a few times a second.
    let idle = 30 * (began.elapsed().as_secs() as usize + 1);
    assert!(statements() - before < idle.min(500), "{} statements for 2000 requests", statements() - before);
}

#[tokio::test]
async fn a_clients_streams_are_counted_on_all_live_nodes() {
    let Some(mut cluster) = Cluster::start(1, "--max-client-streams 4 --limit stream=off").await else { return };
    cluster.admin(0).stream(&room(0)).await;
    let outcomes = join_all((0..30).map(async |number| cluster.api(number).try_stream(&room(0)).await)).await;
    let refusals = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    assert_eq!(refusals.inspect(|refusal| _ = refusal.assert_error(429, "TOO_MANY_STREAMS")).count(), 26);
    drop(outcomes);

    let mut streams = Vec::new();
    for _ in 0..4 {
        streams.push(eventually("a permit", async || cluster.api(0).try_stream(&room(0)).await.ok()).await);
    }
    cluster.api(1).refused(&room(0)).await.assert_error(429, "TOO_MANY_STREAMS");
    cluster.nodes[0].kill().await;
    eventually("the dead node's permits", async || cluster.api(1).try_stream(&room(0)).await.ok()).await;
}

#[tokio::test]
async fn a_key_works_on_every_node_at_once_and_its_revocation_closes_its_streams_on_all() {
    let Some(cluster) = Cluster::start(1, "--private").await else { return };
    let create =
        async |number| cluster.admin(number).send("POST", "/v1/keys", json!({ "name": "bot" }).to_string()).await;
    let token = create(0).await.ok()["token"].as_str().unwrap().to_owned();
    let mut stream = cluster.api(1).bearer(&token).stream(&room(0)).await;
    assert_eq!(cluster.admin(2).get("/v1/keys").await.ok()["keys"][0]["name"], "bot");
    create(2).await.assert_error(400, "INVALID_REQUEST");

    cluster.admin(2).send("DELETE", "/v1/keys/bot", "").await.ok();
    stream.rest().await;
    cluster.api(1).bearer(&token).get(&format!("/v1/rooms/{}", id(0))).await.assert_error(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn a_sign_in_code_works_once_on_any_node() {
    let Some(cluster) = Cluster::start(0, "").await else { return };
    let code = cluster.admin(0).send("POST", "/v1/sign-in-codes", "").await.ok()["code"].as_str().unwrap().to_owned();
    let redeem = async |number| cluster.api(number).bearer(&code).send("POST", "/v1/sign-in", "").await;
    assert_eq!(redeem(1).await.ok()["token"], TOKEN);
    for number in 0..3 {
        redeem(number).await.assert_error(401, "UNAUTHORIZED");
    }
}

#[tokio::test]
async fn a_download_link_works_once_on_any_node_and_signs_nobody_in() {
    let Some(cluster) = Cluster::start(0, "").await else { return };
    let link = cluster.admin(0).send("POST", "/v1/download-links", r#"{"url":"/v1/backup"}"#).await.ok();
    let url = link["url"].as_str().unwrap();
    let code = url.rsplit_once('.').unwrap().1;
    cluster.api(1).bearer(code).send("POST", "/v1/sign-in", "").await.assert_error(401, "UNAUTHORIZED");
    assert_eq!(cluster.api(1).get(url).await.status, 200);
    cluster.api(2).get(url).await.assert_error(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn of_three_nodes_that_make_a_key_of_one_name_at_once_one_gives_a_token_and_that_works() {
    let Some(cluster) = Cluster::start(0, "").await else { return };
    for round in 0..5 {
        let key = json!({ "name": format!("bot {round}") }).to_string();
        let create = async |number| cluster.admin(number).send("POST", "/v1/keys", key.clone()).await;
        let mut made = join_all((0..3).map(create)).await;
        made.retain(|answer| answer.status != 400);
        assert_eq!(made.len(), 1);
        let token = made.remove(0).ok()["token"].as_str().unwrap().to_owned();
        cluster.api(round).bearer(&token).get("/v1/rooms").await.ok();
    }
}
