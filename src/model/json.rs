//! JSON that stays on one line for every reader.

use serde::Serialize;

/// Appends `value` as one line of JSON. U+0085, U+2028 and U+2029 are escaped, since some SSE parsers split on them.
pub fn write_json(out: &mut Vec<u8>, value: &impl Serialize) {
    const LINE_BREAKS: [(&str, &str); 3] = [("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")];

    let start = out.len();
    serde_json::to_writer(&mut *out, value).expect("our types have string keys, and a Vec takes every write");
    // Searching the finished text for the two lead bytes is far cheaper than looking at each character on its way out.
    let mut searched = start;
    while let Some(found) = memchr::memchr2(0xC2, 0xE2, &out[searched..]) {
        let at = searched + found;
        if LINE_BREAKS.iter().any(|(raw, _)| out[at..].starts_with(raw.as_bytes())) {
            let rest = String::from_utf8_lossy(&out.split_off(at)).into_owned();
            let escaped = LINE_BREAKS.iter().fold(rest, |text, (raw, escape)| text.replace(raw, escape));
            return out.extend_from_slice(escaped.as_bytes());
        }
        searched = at + 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unicode_line_breaks_are_escaped_and_their_neighbours_are_not() {
        let mut out = b"data: ".to_vec();
        write_json(&mut out, &"£…\u{2028}a\u{85}€\u{2029}\n");
        assert_eq!(String::from_utf8(out).unwrap(), "data: \"£…\\u2028a\\u0085€\\u2029\\n\"");
    }
}
