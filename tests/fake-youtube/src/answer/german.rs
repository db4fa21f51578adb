//! The system's words for a client that did not ask for English.

use super::chat::{DISABLED, REPLAY_OFF, REPLAY_ON, UNAVAILABLE, WELCOME};

/// The starts of JSON strings, and what they become.
const PHRASES: &[(&str, &str)] = &[
    (DISABLED, "Die Chatfunktion ist für diesen Livestream deaktiviert."),
    (UNAVAILABLE, "Der Livechat ist zurzeit leider nicht verfügbar"),
    (REPLAY_OFF, "Die Chatwiedergabe wurde für dieses Video deaktiviert."),
    (REPLAY_ON, "Die Chatwiedergabe ist aktiviert."),
    (WELCOME, "Willkommen im Livechat!"),
    ("Top chat", "Top-Chat"),
    ("Live chat", "Livechat"),
    ("Started streaming on ", "Aktiver Livestream seit "),
    ("Streamed live on ", "Live übertragen am "),
    ("Scheduled for ", "Geplant für "),
    ("Premieres ", "Premiere am "),
    ("Upcoming\"", "Anstehend\""),
    (" watching now\"", " Zuschauer\""),
    (" waiting\"", " warten\""),
    ("Members only\"", "Nur für Kanalmitglieder\""),
    ("Video unavailable\"", "Video nicht verfügbar\""),
    ("Private video\"", "Privates Video\""),
    ("This is a private video.", "Dieses Video ist privat."),
    ("This live stream recording is not available.", "Diese Aufzeichnung ist nicht verfügbar."),
    ("Welcome to \"", "Willkommen bei \""),
    ("Upgraded membership to \"", "Mitgliedschaft hochgestuft auf \""),
    ("Member for \"", "Mitglied seit \""),
    (" months\"", " Monaten\""),
    ("Member (", "Mitglied ("),
    ("New member\"", "Neues Mitglied\""),
    ("Sent \"", "Hat \""),
    (" gift memberships\"", " Mitgliedschaften verschenkt\""),
    ("Pinned by \"", "Angepinnt von \""),
];
const AMOUNT: &str = r#""purchaseAmountText":{"simpleText":""#;

pub(super) fn translate(mut body: String) -> String {
    for (english, german) in PHRASES {
        body = body.replace(&format!(":\"{english}"), &format!(":\"{german}"));
    }
    let mut pieces = body.split(AMOUNT);
    let mut translated = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let (amount, rest) = piece.split_once('"').unwrap_or((piece, ""));
        translated += &format!("{AMOUNT}{}\"{rest}", german_amount(amount));
    }
    translated
}

/// `$1,000.50` becomes `1.000,50 $`.
fn german_amount(amount: &str) -> String {
    let (symbol, number) = amount.split_at(amount.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let groups: Vec<String> = number.split(',').map(|group| group.replace('.', ",")).collect();
    format!("{}\u{a0}{}", groups.join("."), symbol.trim())
}
