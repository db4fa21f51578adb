//! What the filters of a search find.

use fake_youtube::{Action, Author};
use serde_json::{Value, json};

use crate::support::*;

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[tokio::test]
async fn a_search_ignores_width_and_accents_and_keeps_other_sounds_apart() {
    let setup = Setup::new("").await;
    let said_texts = ["cafe", "CAFÉ", "cafe\u{301}", "ｗｗｗ", "www", "カラス", "ガラス", "ｶﾞﾗｽ", "мои", "мой"];
    setup.fill(A, (0..).zip(said_texts).map(|(second, text)| said(second, text))).await;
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
        assert_eq!(setup.find(&format!("videoId={A}&q={}", encoded(wanted))).await, expected, "{wanted}");
    }
}

#[tokio::test]
async fn several_texts_find_any_of_them_on_every_page() {
    let setup = Setup::new("").await;
    setup.fill(A, (0..).zip(["tea", "milk", "tea, coffee", "coffee", "a,b"]).map(|(at, text)| said(at, text))).await;
    let pages = setup.pages(&format!("videoId={A}&q=coffee&q=&q=tea&after=0&limit=2")).await;
    assert_eq!(pages.concat(), ["tea", "tea, coffee", "coffee"]);
    assert_eq!(setup.find(&format!("videoId={A}&q=a,b")).await, ["a,b"]);
    let too_many: String = (0..51).map(|number| format!("&q={number}")).collect();
    setup.admin().get(&format!("/v1/messages?videoId={A}{too_many}")).await.assert_error(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn roles_choose_authors_who_have_any_of_them_and_a_name_keeps_its_accents() {
    let setup = Setup::new("").await;
    let by = |second, name: &str, roles: Value| {
        let mut message = said(second, name);
        message["author"] = name.into();
        message["roles"] = roles;
        message
    };
    let people = [("@jose", json!([])), ("@José", json!(["moderator", "member"])), ("@ann", json!(["owner"]))];
    setup.fill(A, (0..).zip(people).map(|(second, (name, roles))| by(second, name, roles))).await;
    for (query, expected) in [
        ("roles=member", &["@José"][..]),
        ("roles=Owner,moderator", &["@José", "@ann"]),
        ("roles=verified", &[]),
        ("roles=owner,member&q=jose", &["@José"]),
        ("author=JOSE", &["@jose"]),
        ("author=JOS%C3%89", &["@José"]),
    ] {
        assert_eq!(setup.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
        assert_eq!(texts(&setup.export(A, query).await), expected, "{query}");
    }
    let refusal = setup.admin().get(&format!("/v1/messages?videoId={A}&roles=mod")).await;
    assert!(refusal.assert_error(400, "INVALID_REQUEST").text().contains("moderator"));
}

#[tokio::test]
async fn search_finds_a_substring_in_any_letter_case_and_script() {
    let setup = Setup::new("").await;
    let cases = [
        ("Hello World", "LO wOR"),
        ("Très ÉTÉ", "été"),
        ("ПРИВЕТ всем", "привет ВС"),
        ("καλός", "ΚΑΛΌΣ"),
        ("おはよう世界", "世界"),
        ("مرحبا بكم", "بكم"),
        ("nice 🎉", "🎉"),
        ("1+1 (a.*)", "(A.*"),
    ];
    setup.fill(A, (0..).zip(cases).map(|(second, (text, _))| said(second, text))).await;
    for (text, wanted) in cases {
        assert_eq!(setup.find(&format!("videoId={A}&q={}", encoded(wanted))).await, [text]);
    }
}

#[tokio::test]
async fn a_search_takes_all_of_several_words_and_a_part_of_a_name() {
    let setup = Setup::new("").await;
    let chat = [("@José_fan", "fund the GLUE"), ("@bob", "glue"), ("@joseph", "the glue fund"), ("@bob", "jose")];
    setup
        .fill(A, chat.iter().zip(1..).map(|((by, text), second)| with(said(second, text), json!({"author": by}))))
        .await;
    let cases: [(&str, &[&str]); 4] = [
        ("has=glue&has=fund", &["fund the GLUE", "the glue fund"]),
        ("has=glue&q=fund+the&q=jose", &["fund the GLUE"]),
        ("authorHas=@jose", &["fund the GLUE", "the glue fund"]),
        ("authorHas=FAN&has=glue", &["fund the GLUE"]),
    ];
    for (query, expected) in cases {
        assert_eq!(setup.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
        assert_eq!(setup.find(&format!("videoId={A}&order=time&{query}")).await, expected, "{query}");
        assert_eq!(setup.get(&format!("/v1/stats?videoId={A}&{query}")).await["messages"], expected.len(), "{query}");
    }
    for query in ["author=a&authorHas=b", "order=size", "order=time&after=1&before=3"] {
        assert_eq!(setup.admin().get(&format!("/v1/messages?videoId={A}&{query}")).await.status, 400, "{query}");
    }
}

#[tokio::test]
async fn filters_choose_by_type_author_and_time() {
    let setup = Setup::new("").await;
    let actions = [
        Action::text("one").by("@Ada"),
        Action::super_chat("$5.00", "two").by("@Ada"),
        Action::text("three").by("@Adam"),
        Action::text("four").by("@bob"),
    ];
    setup.read_replay(A, actions.into_iter().zip(0..).map(|(action, n)| action.at(NOON + n * 90 * SECOND))).await;
    for (query, expected) in [
        ("types=superchat,gift", &["<superchat>"][..]),
        ("author=ada", &["one", "<superchat>"]),
        ("author=@ADA&types=chat", &["one"]),
        (&format!("author={}", Author::new("@bob").channel_id), &["four"]),
        ("since=2026-02-17T12:03:00Z", &["three", "four"]),
        ("since=2026-02-17T13:00:01+01:00&until=2026-02-17T12:04:30Z", &["<superchat>", "three"]),
        ("until=2026-02-17", &[]),
        ("q=O&author=ada", &["one", "<superchat>"]),
    ] {
        assert_eq!(setup.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
    }
}
