//! Continuation tokens.

#![no_main]

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chatspool::youtube::parse::all_chat_token;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The input as a token, and as the protobuf inside one, where mutations get further.
    check(&String::from_utf8_lossy(input));
    check(&URL_SAFE_NO_PAD.encode(input));
});

fn check(token: &str) {
    let Some(rewritten) = all_chat_token(token) else { return };
    assert_eq!(rewritten.len(), token.len());
    assert_eq!(all_chat_token(&rewritten).as_ref(), Some(&rewritten));

    let ((before, padding), (after, new_padding)) = (decode(token), decode(&rewritten));
    assert_eq!(new_padding, padding);
    let changes: Vec<(u8, u8)> = before.into_iter().zip(after).filter(|(old, new)| old != new).collect();
    assert!(matches!(changes[..], [] | [(4, 1)]), "more than the chat type changed: {changes:?}");
}

fn decode(token: &str) -> (Vec<u8>, &str) {
    let (digits, padding) = token.split_at(token.find(['%', '=']).unwrap_or(token.len()));
    (URL_SAFE_NO_PAD.decode(digits).unwrap(), padding)
}
