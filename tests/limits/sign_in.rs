//! The codes in sign-in links.

use harness::{Answer, Api, Relay};
use tokio::time::advance;

use crate::support::*;

async fn new_code(relay: &Relay) -> String {
    relay.admin().send("POST", "/v1/sign-in-codes", "").await.ok()["code"].as_str().unwrap().into()
}

async fn redeem(api: &Api, code: &str) -> Answer {
    api.bearer(code).send("POST", "/v1/sign-in", "").await
}

#[tokio::test]
async fn a_code_gives_the_admin_token_once_and_is_no_token_itself() {
    let (_youtube, _, relay) = serve(0, "--private").await;
    let api = relay.api();
    let code = new_code(&relay).await;
    api.bearer(&code).get("/v1/keys").await.assert_error(401, "UNAUTHORIZED");
    assert_eq!(api.bearer(&code).send("HEAD", "/v1/sign-in", "").await.status, 401);

    let (first, second) = tokio::join!(redeem(&api, &code), redeem(&api, &code));
    let (won, lost) = if first.status == 200 { (first, second) } else { (second, first) };
    lost.assert_error(401, "UNAUTHORIZED");
    assert_eq!(won.header("cache-control"), Some("no-store"));
    api.bearer(won.ok()["token"].as_str().unwrap()).get("/v1/keys").await.ok();
}

#[tokio::test]
async fn a_code_lasts_five_minutes() {
    let (_youtube, _, relay) = serve_embedded(0, "").await;
    let _frozen = freeze().await;
    let prompt = new_code(&relay).await;
    let late = new_code(&relay).await;
    advance(seconds(299)).await;
    redeem(&relay.api(), &prompt).await.ok();
    advance(seconds(1)).await;
    assert_says(redeem(&relay.api(), &late).await.assert_error(401, "UNAUTHORIZED"), "chatspool dashboard");
}

#[tokio::test]
async fn wrong_codes_count_as_wrong_tokens_and_no_rate_stops_a_right_one() {
    let (_youtube, _, relay) = serve(0, "--limit auth=1/1h,read=1/1h").await;
    let api = relay.api();
    api.get("/openapi.json").await.ok();
    redeem(&api, "wrong").await.assert_error(401, "UNAUTHORIZED");
    redeem(&api, "wrong").await.assert_error(429, "RATE_LIMITED");
    redeem(&api, &new_code(&relay).await).await.ok();
}

#[tokio::test]
async fn only_the_newest_hundred_codes_are_kept() {
    let (_youtube, _, relay) = serve(0, "").await;
    let mut codes = Vec::new();
    for _ in 0..101 {
        codes.push(new_code(&relay).await);
    }
    redeem(&relay.api(), &codes[0]).await.assert_error(401, "UNAUTHORIZED");
    redeem(&relay.api(), &codes[1]).await.ok();
}
