//! Takes tokens and network addresses out of an answer, and leaves its shape.
//!
//! It goes by the text, not by where things usually are, since the answers worth saving are those that have changed.

use std::collections::HashMap;

use regex::{Captures, Regex};

/// Each pattern starts with this, so that no match begins inside an escape and breaks the JSON around it.
const ESCAPE: &str = r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.";
/// IPv4, IPv6 plain or in a URL, and the name of the video cache at the user's provider.
const ADDRESS: &str =
    r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|(?i:[23f][0-9a-f]{3}(?:(?::|%3A|%253A)[0-9a-f]{0,4}){2,7})|-sn-[a-z0-9-]+";
const SECRET_FIELD: &str =
    r#""[A-Za-z_]*(?i:token|continuation|visitorData|params|nonce|_key|event_id|syncId|cipher)[A-Za-z_]*" *: *""#;
const SECRET_VALUE: &str = r#"(?:[^"\\]|\\.)+"#;
const LONG_WORD: &str = r"[A-Za-z0-9_%+=-]{20,}";

pub struct Scrubber {
    address: Regex,
    secret_field: Regex,
    long_word: Regex,
    /// The same token always gets the same number, so that one can still see what refers to what.
    numbers: HashMap<String, usize>,
}

impl Default for Scrubber {
    fn default() -> Self {
        let regex = |pattern: String| Regex::new(&pattern).expect("the patterns are constants");
        Self {
            address: regex(format!("{ESCAPE}|(?<found>{ADDRESS})")),
            secret_field: regex(format!("{ESCAPE}|(?<lead>{SECRET_FIELD})(?<found>{SECRET_VALUE})")),
            long_word: regex(format!("{ESCAPE}|(?<found>{LONG_WORD})")),
            numbers: HashMap::new(),
        }
    }
}

impl Scrubber {
    pub fn scrub(&mut self, text: &str) -> String {
        let Self { address, secret_field, long_word, numbers } = self;
        // Its length tells a real token from a stub.
        let mut stand_in = |token: &str| {
            let next = numbers.len() + 1;
            format!("[token {}, {} bytes]", numbers.entry(token.into()).or_insert(next), token.len())
        };
        let text = replace(address, text, |_| "[address]".into());
        let text = replace(secret_field, &text, &mut stand_in);
        replace(long_word, &text, |word| if is_name_or_number(word) { word.into() } else { stand_in(word) })
    }
}

fn replace(pattern: &Regex, text: &str, mut stand_in: impl FnMut(&str) -> String) -> String {
    let replacement = |parts: &Captures| match parts.name("found") {
        Some(found) => parts.name("lead").map_or("", |lead| lead.as_str()).to_owned() + &stand_in(found.as_str()),
        None => parts[0].to_owned(),
    };
    pattern.replace_all(text, replacement).into_owned()
}

/// Such as `liveChatTextMessageRenderer`, `BADGE_STYLE_TYPE_MEMBERS_ONLY` and `yt-initial-player-response`.
fn is_name_or_number(word: &str) -> bool {
    let count = |class: fn(&u8) -> bool| word.bytes().filter(class).count();
    let upper = count(u8::is_ascii_uppercase);
    let lower = count(u8::is_ascii_lowercase);
    let digits = count(u8::is_ascii_digit);
    let is_camel_case = upper * 3 < lower;
    upper + lower == 0 || (digits <= 1 && !word.contains('%') && (lower == 0 || is_camel_case))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn tokens_and_addresses_go_wherever_they_stand_and_the_rest_stays() {
        let token = "0ofMyAN4GlhDaWtxSndvWVZVTXhiM0JJVlhKM09I%3D";
        let answer = format!(
            r#"{{"remoteHost":"2001:db8::7","XSRF_TOKEN": "sh\u003drt","renamed":"{token}","continuation":"{token}",
            "url":"https://rr1---sn-4g5e.example/?a\u0026ip\u003d203.0.113.7\u0026b=ip%3D2001%3Adb8%3A%3A7\u0026{token}",
            "liveChatTextMessageRenderer":{{"text":"\"hi\" at 12:00:00","style":"BADGE_STYLE_TYPE_MEMBERS_ONLY"}},
            "version":"2.20260708.00.00","big":123456789012345678901234}}"#
        );
        let scrubbed: Value = serde_json::from_str(&Scrubber::default().scrub(&answer)).unwrap();
        let expected = json!({
            "remoteHost": "[address]",
            "XSRF_TOKEN": "[token 1, 10 bytes]",
            "renamed": "[token 2, 43 bytes]",
            "continuation": "[token 2, 43 bytes]",
            "url": "https://rr1--[address].example/?a&ip=[address]&b=ip%3D[address]&[token 2, 43 bytes]",
            "liveChatTextMessageRenderer": { "text": "\"hi\" at 12:00:00", "style": "BADGE_STYLE_TYPE_MEMBERS_ONLY" },
            "version": "2.20260708.00.00",
            "big": 123456789012345678901234.0,
        });
        assert_eq!(scrubbed, expected);
    }
}
