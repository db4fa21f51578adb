//! Pages that nobody reads hold only so much memory, and keep nobody from theirs.

use harness::{small_socket, wait_until};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

#[tokio::test]
async fn pages_get_shorter_while_others_are_stalled_and_still_lead_to_every_message() {
    let setup = Setup::new("--stall-timeout 1h").await;
    let text = "x".repeat(20_000);
    setup.fill(A, (1..=100).map(|second| said(second, &text))).await;
    let query = format!("videoId={A}&after=0");
    assert_eq!(setup.find(&query).await.len(), 100);

    let mut stalled = Vec::new();
    for _ in 0..30 {
        let mut stream = small_socket(setup.relay.server().address()).await.unwrap();
        let request = format!("GET /v1/messages?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.read_u8().await.unwrap();
        stalled.push(stream);
    }
    let pages = setup.pages(&query).await;
    assert!(pages[0].len() < 20, "a page still has {} messages", pages[0].len());
    assert_eq!(pages.concat().len(), 100);

    drop(stalled);
    wait_until("a whole page", async || setup.find(&query).await.len() == 100).await;
}
