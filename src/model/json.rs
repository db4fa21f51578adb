//! JSON that stays on one line for every reader.

use std::io::Write;

use serde::Serialize;

/// Appends `value` as one line of JSON. Beyond what JSON demands, it escapes the line breaks that some SSE parsers
/// split on (U+0085, U+2028, U+2029), and the control characters that a terminal would act on.
pub fn write_json(out: &mut Vec<u8>, value: &impl Serialize) {
    let start = out.len();
    serde_json::to_writer(&mut *out, value).expect("our types have string keys, and a Vec takes every write");
    // Searching the finished text for their lead bytes is far cheaper than looking at each character on its way out.
    let is_one =
        |at: &usize| matches!(out[*at..], [0x7F, ..] | [0xC2, 0x80..=0x9F, ..] | [0xE2, 0x80, 0xA8 | 0xA9, ..]);
    let Some(first) = memchr::memchr3_iter(0x7F, 0xC2, 0xE2, &out[start..]).map(|at| start + at).find(is_one) else {
        return;
    };
    for c in String::from_utf8_lossy(&out.split_off(first)).chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "{c}"),
        }
        .expect("a Vec takes every write");
    }
}

/// As [`write_json`].
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    write_json(&mut json, value);
    json
}

/// How the API spells a code, a state or a reason. Empty for anything that it does not write as a string.
pub fn api_name(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_and_controls_are_escaped_and_their_neighbours_are_not() {
        let mut out = b"data: ".to_vec();
        write_json(&mut out, &"£…\u{2028}a\u{85}€\u{2029}\n\u{9b}\u{7f}");
        assert_eq!(String::from_utf8(out).unwrap(), "data: \"£…\\u2028a\\u0085€\\u2029\\n\\u009b\\u007f\"");
    }
}
