//! Each format of an export.

use fake_youtube::Action;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_long_export_holds_every_message_in_order_and_takes_the_filters() {
    let setup = Setup::new("").await;
    setup.fill(A, counted(1..=6000)).await;
    assert_eq!(setup.chat(A).await, numbers(1..=6000));
    assert_eq!(
        texts(&setup.export(A, "q=599&after=599&before=5991").await),
        ["1599", "2599", "3599", "4599", "5599", "5990"]
    );
    assert_eq!(
        texts(&setup.export(A, "since=2026-02-17T12:00:58Z&until=2026-02-17T12:01:02Z").await),
        numbers(58..=61)
    );
    assert!(setup.export(A, "author=nobody").await.is_empty());
    setup.admin().get(&format!("/v1/rooms/{A}/export?format=xml")).await.assert_error(400, "INVALID_REQUEST");
    setup.admin().get(&format!("/v1/rooms/{B}/export")).await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn removed_messages_are_marked_in_every_format() {
    let setup = Setup::new("").await;
    let oops = Action::text("oops");
    let actions = [
        oops.clone(),
        Action::text("rude").by("@troll"),
        Action::text("fine\u{1b}[2J\nreally"),
        Action::delete(oops.id()),
        Action::ban("@troll"),
        Action::text("sorry").by("@troll"),
    ];
    setup.read_replay(A, from_second(0, actions)).await;
    let rows = setup.export(A, "types=chat").await;
    assert_eq!(rows.iter().map(|row| row["deleted"] == true).collect::<Vec<_>>(), [true, true, false, false]);
    assert_eq!(setup.export(A, "before=2").await[0]["deleted"], true);

    let export = async |format| setup.admin().get(&format!("/v1/rooms/{A}/export?types=chat&format={format}")).await;
    assert_eq!(
        export("txt").await.text().lines().collect::<Vec<_>>(),
        [
            "2026-02-17T12:00:00.000Z [deleted] @viewer: oops",
            "2026-02-17T12:00:01.000Z [deleted] @troll: rude",
            "2026-02-17T12:00:02.000Z @viewer: fine\u{fffd}[2J really",
            "2026-02-17T12:00:05.000Z @troll: sorry",
        ]
    );
    assert_eq!(column(&export("csv").await.body, "deleted"), ["true", "true", "false", "false"]);
}

#[tokio::test]
async fn csv_opens_in_a_spreadsheet_and_no_text_becomes_a_formula() {
    let setup = Setup::new("").await;
    let cases = [
        ("café 🎉", "café 🎉"),
        ("a, \"b\"\nc", "a, \"b\"\nc"),
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        ("x;=1", "x;'=1"),
        ("x\n=1\r\n @2\n\n-3", "x\n'=1 \n' @2\n\n'-3"),
        (";-) and\n-)", ";-) and\n'-)"),
    ];
    let by_formula = |(second, (text, _))| {
        let mut message = said(second, text);
        message["author"] = json!("=cmd");
        message
    };
    setup.fill(A, (0..).zip(cases).map(by_formula)).await;
    let csv = setup.admin().get(&format!("/v1/rooms/{A}/export?format=csv")).await;
    assert_eq!(csv.header("content-type"), Some("text/csv; charset=utf-8"));
    assert_eq!(csv.header("content-disposition"), Some(&*format!("attachment; filename=\"{A}.csv\"")));
    assert!(csv.text().starts_with("\u{feff}cursor,") && csv.text().ends_with("\r\n"));
    assert_eq!(column(&csv.body, "message"), cases.map(|(_, cell)| cell));
    assert_eq!(column(&csv.body, "author"), ["'=cmd"; 10]);
}

#[tokio::test]
async fn messages_recovered_at_different_times_are_merged_in_by_time() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=300).step_by(10));
    let mut stream = setup.watch(A, "").await;
    video.finish();
    stream.rest().await;
    setup.fill(A, counted(1..=300).step_by(2)).await;
    setup.fill(A, counted(1..=300)).await;
    let rows = setup.export(A, "").await;
    assert_eq!(texts(&rows), numbers(1..=300));
    assert!(rows.iter().enumerate().all(|(index, row)| (row["recovered"] == true) == (index % 10 != 0)));
}

fn column(file: &[u8], name: &str) -> Vec<String> {
    let mut csv = csv::Reader::from_reader(file);
    let index = csv.headers().unwrap().iter().position(|header| header == name).unwrap();
    csv.records().map(|record| record.unwrap()[index].into()).collect()
}
