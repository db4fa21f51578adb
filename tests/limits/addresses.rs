//! A client is its real address.

use harness::{Api, Process};

use crate::support::*;

async fn is_let_in(api: &Api, forwarded: &str) -> bool {
    let api = if forwarded.is_empty() { api.clone() } else { api.header("x-forwarded-for", forwarded) };
    api.get("/v1/keys").await.status != 429
}

#[tokio::test]
async fn forwarded_addresses_count_only_from_trusted_proxies() {
    let (_youtube, _, relay) = serve(0, "--limit read=1/1h --trusted-proxy 127.0.0.2,10.0.0.0/8").await;
    for (peer, forwarded, is_new_client, why) in [
        (1, "", true, "its first request"),
        (1, "", false, "loopback is not exempt"),
        (1, "192.0.2.1", false, "the peer is not trusted"),
        (2, "192.0.2.1", true, "the peer is trusted"),
        (2, "198.51.100.7, 192.0.2.1", false, "the client wrote the left part"),
        (2, "198.51.100.7, 192.0.2.1, 10.1.1.1", false, "trusted hops are skipped"),
        (2, "::ffff:192.0.2.1", false, "a mapped address is IPv4"),
        (2, "::ffff:192.0.2.2", true, "mapped addresses do not share a /64"),
        (2, "2001:db8:0:1::1", true, "a new /64"),
        (2, "2001:db8:0:1:ffff:ffff:ffff:ffff", false, "the same /64"),
        (2, "2001:db8:0:2::1", true, "the next /64"),
        (2, "nonsense", true, "it counts as the proxy"),
        (2, "other nonsense", false, "it counts as the proxy"),
    ] {
        assert_eq!(is_let_in(&relay.api().from_host(peer), forwarded).await, is_new_client, "{forwarded:?}: {why}");
    }
}

#[tokio::test]
async fn exempt_ranges_and_the_admin_have_no_limits_of_their_own() {
    let limits = "--limit read=1/1h,stream=1/1h,start=1/1h --room-quota 0 --max-client-streams 1";
    let (_youtube, _, relay) =
        serve(6, &format!("{limits} --exempt 127.0.0.2,192.0.2.0/24 --trusted-proxy 127.0.0.3")).await;
    let behind_proxy = relay.api().from_host(3).header("x-forwarded-for", "192.0.2.9");
    for (nth, api) in [relay.admin(), relay.api().from_host(2), behind_proxy].iter().enumerate() {
        let _both = [api.stream(&room(nth * 2)).await, api.stream(&room(nth * 2 + 1)).await];
        assert!(is_let_in(api, "").await && is_let_in(api, "").await);
    }
    let pretender = relay.api().header("x-forwarded-for", "192.0.2.9");
    pretender.refused(&room(7)).await.assert_error(429, "QUOTA_EXCEEDED");
}

#[tokio::test]
async fn the_log_names_the_flag_for_a_proxy_an_origin_or_a_host_only_once() {
    let youtube = fake_youtube::FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let mut server = Process::start(env!("CARGO_BIN_EXE_chatspool"), &youtube.url(), folder.path(), "").await;
    for nth in 0..5 {
        server.api().header("x-forwarded-for", &format!("192.0.2.{nth}")).get("/v1/keys").await;
        server.api().header("origin", "https://example.com").refused(ROOM).await;
        server.api().header("host", "chat.example.com").refused(ROOM).await;
    }
    for nth in 0..100 {
        server.api().header("origin", &format!("https://{nth}.example.org")).refused(ROOM).await;
    }
    server.terminate().await;
    let log = server.log();
    for advice in ["--trusted-proxy", "--allow-origin https://example.com", "--allow-host chat.example.com"] {
        assert_eq!(log.matches(advice).count(), 1, "{advice} in {log}");
    }
    assert!(log.lines().count() < 50, "{log}");
}
