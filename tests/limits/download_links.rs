//! Links with which a browser fetches a file by itself.

use harness::Api;
use serde_json::json;
use tokio::time::advance;

use crate::support::*;

async fn link(api: &Api, url: &str) -> String {
    let answer = api.send("POST", "/v1/download-links", json!({ "url": url }).to_string()).await;
    answer.ok()["url"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_link_works_once_and_for_nothing_but_its_own_url() {
    let (_youtube, _, relay) = serve(1, "--private --limit auth=off").await;
    relay.admin().stream(ROOM).await.init().await;
    let api = relay.api();
    let url = link(&relay.admin(), &format!("/v1/rooms/{}/export?format=csv&q=a%20b", id(0))).await;
    let code = url.split_once("download=").unwrap().1;
    for other in [url.replace("csv", "txt"), format!("/v1/backup?download={code}"), format!("/v1/keys?download={code}")]
    {
        api.get(&other).await.assert_error(401, "UNAUTHORIZED");
    }
    api.bearer(code.split_once('.').unwrap().1).send("POST", "/v1/sign-in", "").await.assert_error(401, "UNAUTHORIZED");

    let file = api.get(&url).await;
    assert_eq!((file.status, file.header("cache-control")), (200, Some("no-store")));
    assert_says(api.get(&url).await.assert_error(401, "UNAUTHORIZED"), "has been used");
    let elsewhere = relay.admin().send("POST", "/v1/download-links", r#"{"url":"/v1/keys"}"#).await;
    elsewhere.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn a_keys_link_has_the_keys_rights_and_ends_with_it() {
    let (_youtube, _, relay) = serve(0, "").await;
    let api = relay.api();
    let key = api.bearer(&relay.admin().new_key(json!({ "name": "a" })).await);
    api.get(&link(&key, "/v1/backup").await).await.assert_error(403, "FORBIDDEN");
    let code = link(&key, "/v1/backup").await.rsplit_once('.').unwrap().1.to_owned();
    api.get(&format!("/v1/backup?download=admin.{code}")).await.assert_error(401, "UNAUTHORIZED");

    let url = link(&key, &format!("/v1/rooms/{}/export", id(0))).await;
    assert_eq!(relay.admin().send("DELETE", "/v1/keys/a", "").await.status, 204);
    api.get(&url).await.assert_error(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn a_link_lasts_a_minute() {
    let (_youtube, _, relay) = serve_embedded(0, "").await;
    let _frozen = freeze().await;
    let export = format!("/v1/rooms/{}/export", id(0));
    let prompt = link(&relay.admin(), &export).await;
    let late = link(&relay.admin(), &export).await;
    advance(seconds(59)).await;
    assert_eq!(relay.api().get(&prompt).await.status, 404);
    advance(seconds(1)).await;
    relay.api().get(&late).await.assert_error(401, "UNAUTHORIZED");
}
