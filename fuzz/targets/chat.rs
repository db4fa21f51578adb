//! Chat answers, and the lines of a dump.

#![no_main]

use chatspool::youtube::parse::{Dump, chat_answer};
use chatspool_fuzz::{assert_sound_answer, assert_sound_events, received};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(answer) = chat_answer(input, received()) {
        assert_sound_answer(&answer);
    }
    let mut dump = Dump::new(received());
    let Ok(events) = dump.read_line(input) else { return };
    assert_sound_events(&[events, dump.flush()].concat());

    // Whatever an action holds, it does not cost the next one in its answer.
    if serde_json::from_slice::<Value>(input).is_ok() {
        let before = br#"{"continuationContents":{"liveChatContinuation":{"actions":["#;
        let after = br#",{"addChatItemAction":{"item":{"liveChatTextMessageRenderer":{"id":"next"}}}}]}}}"#;
        let answer = chat_answer(&[before, input, after].concat(), received()).unwrap();
        assert_eq!(answer.events.last().unwrap().message.id, "next");
    }
});
