//! Home dashboards just work, and other people's pages do not.

use fake_youtube::Endpoint;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn local_and_listed_origins_need_no_token_and_others_do() {
    let (youtube, _, relay) = serve(1, "--allow-origin https://Listed.example/ --allow-host chat.example.com").await;
    let foreign = "null https://example.com http://listed.example https://listed.example:8443 \
        https://listed.example.evil.test http://localhost.example.com http://evil-local.com http://192.0.2.1 \
        http://172.32.0.1 http://[2001:db8::1] http://127.0.0.1.example.com chrome-extension://abcdef";
    for origin in foreign.split(' ') {
        let refused = relay.api().header("origin", origin).refused(ROOM).await;
        assert_says(refused.assert_error(403, "ORIGIN_NOT_ALLOWED"), "--allow-origin");
        assert_eq!(refused.header("access-control-allow-origin"), None);
    }
    assert_eq!(youtube.count(Endpoint::Any), 0);

    let key = relay.admin().new_key(json!({ "name": "page" })).await;
    let local = "http://localhost:5173 http://nas http://a.localhost http://pi.local:8123 https://ha.lan \
        http://a.internal http://a.home.arpa http://127.0.0.1:1 http://10.0.0.1 http://172.16.0.1 http://192.168.1.2 \
        http://[::1]:8080 http://[fd00::1] https://listed.example https://chat.example.com";
    let with_key = format!("{ROOM}&token={key}");
    for (origins, query) in [(local, ROOM), (foreign, &with_key)] {
        for origin in origins.split(' ') {
            let stream = relay.api().header("origin", origin).stream(query).await;
            assert_eq!(stream.headers()["access-control-allow-origin"], origin);
            assert!(stream.headers().get_all("vary").iter().any(|vary| vary == "Origin"));
        }
    }
    relay.api().header("host", "192.0.2.1:3000").header("origin", "http://192.0.2.1:3000").stream(ROOM).await;
}

#[tokio::test]
async fn a_star_allows_every_origin_and_grants_no_role() {
    let (_youtube, _, relay) = serve(1, "--allow-origin *").await;
    for origin in ["null", "https://example.com"] {
        let page = relay.api().header("origin", origin);
        page.stream(ROOM).await;
        page.get("/v1/keys").await.assert_error(401, "UNAUTHORIZED");
    }
}

#[tokio::test]
async fn the_host_is_an_address_a_local_name_or_listed() {
    let (_youtube, _, relay) = serve(0, "--allow-host Chat.Example.com").await;
    for host in "localhost:3000 nas pi.local PI.LAN. 192.0.2.1:80 [::1]:3000 chat.example.com:443".split(' ') {
        relay.api().header("host", host).get("/healthz").await.ok();
    }
    for host in "example.com a.chat.example.com localhost.example.com 127.0.0.1.example.com:3000 a.xlocal".split(' ') {
        let rebound = relay.admin().header("host", host).header("origin", &format!("http://{host}"));
        assert_says(rebound.refused(ROOM).await.assert_error(421, "HOST_NOT_ALLOWED"), "--allow-host");
    }
}

#[tokio::test]
async fn other_sites_cannot_embed_the_api_or_spend_their_visitors_rate() {
    let (youtube, _, relay) = serve(1, "--limit stream=2/1h").await;
    let load = |site, mode, dest| {
        relay.api().header("sec-fetch-site", site).header("sec-fetch-mode", mode).header("sec-fetch-dest", dest)
    };
    for (mode, dest) in [("no-cors", "image"), ("no-cors", "script"), ("no-cors", "empty"), ("navigate", "iframe")] {
        load("cross-site", mode, dest).refused(ROOM).await.assert_error(403, "ORIGIN_NOT_ALLOWED");
    }
    assert_eq!(youtube.count(Endpoint::Any), 0);
    load("cross-site", "no-cors", "image").get("/healthz").await.ok();
    load("cross-site", "navigate", "document").stream(ROOM).await;
    load("same-origin", "no-cors", "empty").stream(ROOM).await;
}

#[tokio::test]
async fn without_sec_fetch_headers_embedding_is_told_by_referer_and_accept_and_programs_pass() {
    let (youtube, _, relay) = serve(1, "").await;
    let send =
        |headers: &[(&str, &str)]| headers.iter().fold(relay.api(), |api, (name, value)| api.header(name, value));
    for embedded in [("referer", "http://example.com/"), ("accept", "image/avif,*/*"), ("accept", "text/css,*/*")] {
        send(&[embedded]).refused(ROOM).await.assert_error(403, "ORIGIN_NOT_ALLOWED");
    }
    assert_eq!(youtube.count(Endpoint::Any), 0);

    let browser = [("user-agent", "Mozilla/5.0 (X11; Linux x86_64)"), ("accept-language", "en")];
    for api in [
        send(&[("user-agent", "Mozilla/5.0 (Windows NT 10.0; en-US) PowerShell/7.4.1")]),
        send(&[("user-agent", "node"), ("accept-language", "*"), ("sec-fetch-mode", "cors")]),
        send(&[("user-agent", "Java/17"), ("accept", "text/html, image/gif, image/jpeg, *; q=.2")]),
        send(&browser).header("referer", "http://homeassistant.local:8123/"),
        send(&browser).header("cookie", "theme=dark; chatspool-same-site=1"),
    ] {
        api.stream(ROOM).await;
    }
}

#[tokio::test]
async fn preflights_and_errors_tell_a_page_what_it_needs() {
    let (_youtube, _, relay) = serve(0, "--limit read=1/1h --private").await;
    let preflight = async |origin, headers| {
        let page = relay.api().header("origin", origin).header("access-control-request-method", "GET");
        page.header("access-control-request-headers", headers).send("OPTIONS", "/v1/stream", "").await
    };
    preflight("https://example.com", "last-event-id").await.assert_error(403, "ORIGIN_NOT_ALLOWED");
    for (origin, headers) in [("http://nas", "last-event-id"), ("https://example.com", "authorization,cache-control")] {
        let answer = preflight(origin, headers).await;
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (204, Some(origin)));
        for name in ["Last-Event-ID", "Authorization", "Cache-Control"] {
            assert!(answer.header("access-control-allow-headers").unwrap().contains(name), "{name}");
        }
    }
    for status in [404, 429] {
        let answer = relay.api().header("origin", "http://nas").get("/v1/nothing").await;
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (status, Some("http://nas")));
        for name in ["Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"] {
            assert!(answer.header("access-control-expose-headers").unwrap().contains(name), "{name}");
        }
    }
}
