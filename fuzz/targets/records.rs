//! Stored messages, as a damaged disk might give them back.

#![no_main]

use chatspool::store::Record;
use chatspool_fuzz::assert_travels;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(record) = Record::read(input) else { return };
    assert_eq!(record.len, input.len());
    let Ok(mut message) = record.message() else { return };

    // Filters see the record and viewers see the message, so the two must agree.
    assert_eq!((message.r#type, message.timestamp), (record.r#type, record.timestamp));
    assert_eq!((&*message.id, &*message.author, &*message.message), (record.id, record.author, record.text));
    assert_eq!(message.author_id.as_deref(), record.author_id);

    // These are sent as `null`, which reads back as absent.
    message.raw.take_if(|raw| raw.get() == "null");
    for choice in message.poll.iter_mut().flat_map(|poll| &mut poll.choices) {
        choice.ratio.take_if(|ratio| !ratio.is_finite());
    }
    assert_travels(&message);
});
