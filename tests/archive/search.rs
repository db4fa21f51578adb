//! What a search finds: folded text, several texts, and roles.

use serde_json::{Value, json};

use crate::support::*;

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[tokio::test]
async fn a_search_ignores_width_and_accents_and_keeps_other_sounds_apart() {
    let stage = Stage::new("").await;
    let said_texts = ["cafe", "CAFÉ", "cafe\u{301}", "ｗｗｗ", "www", "カラス", "ガラス", "ｶﾞﾗｽ", "мои", "мой"];
    stage.fill(A, (0..).zip(said_texts).map(|(second, text)| said(second, text))).await;
    for (wanted, expected) in [
        ("cafe", &said_texts[..3]),
        ("café", &said_texts[..3]),
        ("Cafe\u{301}", &said_texts[..3]),
        ("WWW", &said_texts[3..5]),
        ("ｗｗ", &said_texts[3..5]),
        ("カラス", &["カラス"]),
        ("ｶ", &["カラス"]),
        ("ガラス", &["ガラス", "ｶﾞﾗｽ"]),
        ("МОИ", &["мои"]),
        ("мой", &["мой"]),
    ] {
        assert_eq!(stage.find(&format!("videoId={A}&q={}", encoded(wanted))).await, expected, "{wanted}");
    }
}

#[tokio::test]
async fn several_texts_find_any_of_them_on_every_page() {
    let stage = Stage::new("").await;
    stage.fill(A, (0..).zip(["tea", "milk", "tea, coffee", "coffee", "a,b"]).map(|(at, text)| said(at, text))).await;
    let pages = stage.pages(&format!("videoId={A}&q=coffee&q=&q=tea&after=0&limit=2")).await;
    assert_eq!(pages.concat(), ["tea", "tea, coffee", "coffee"]);
    assert_eq!(stage.find(&format!("videoId={A}&q=a,b")).await, ["a,b"]);
    let too_many: String = (0..51).map(|number| format!("&q={number}")).collect();
    stage.admin().get(&format!("/v1/messages?videoId={A}{too_many}")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn roles_choose_authors_who_have_any_of_them_and_a_name_keeps_its_accents() {
    let stage = Stage::new("").await;
    let by = |second, name: &str, roles: Value| {
        let mut message = said(second, name);
        message["author"] = name.into();
        message["roles"] = roles;
        message
    };
    let people = [("@jose", json!([])), ("@José", json!(["moderator", "member"])), ("@ann", json!(["owner"]))];
    stage.fill(A, (0..).zip(people).map(|(second, (name, roles))| by(second, name, roles))).await;
    for (query, expected) in [
        ("roles=member", &["@José"][..]),
        ("roles=Owner,moderator", &["@José", "@ann"]),
        ("roles=verified", &[]),
        ("roles=owner,member&q=jose", &["@José"]),
        ("author=JOSE", &["@jose"]),
        ("author=JOS%C3%89", &["@José"]),
    ] {
        assert_eq!(stage.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
        assert_eq!(texts(&stage.export(A, query).await), expected, "{query}");
    }
    let refusal = stage.admin().get(&format!("/v1/messages?videoId={A}&roles=mod")).await;
    assert!(refusal.assert_error(400, "INVALID_REQUEST").text().contains("moderator"));
}
