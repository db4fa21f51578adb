use serde_json::json;

use super::{codec::TYPES, *};
use crate::{
    model::{Message, MessageType, Timestamp},
    store::block,
};

fn encoded(message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(message, &mut bytes);
    bytes
}

pub fn with_every_field() -> serde_json::Value {
    json!({
        "type": "chat", "id": "a%3D", "timestamp": "2026-02-17T12:00:00.123Z", "author": "@é", "message": "hi",
        "authorId": "UC1", "avatar": "https://yt4.ggpht.com/ytc/x=s64-c-k-c0x00ffffff-no-rj",
        "roles": ["owner", "moderator", "member", "verified"], "rank": 3, "color": "#1565c0",
        "badge": {"label": "New member", "url": "https://yt3.ggpht.com/=s32-c-k"},
        "parts": [{"text": "h", "url": "https://example.com/"}, {"text": "i", "emoji": "https://example.com/i"}],
        "amount": {"text": "$5.00", "micros": 5_000_000, "currency": "USD"}, "sticker": {"label": "l", "url": ""},
        "membership": {"tier": "t", "months": 2, "upgrade": true}, "targetId": "t", "targetAuthorId": "UC2",
        "gift": {"count": 5, "from": "@f", "name": "n", "jewels": 10, "url": "https://example.com/g"},
        "poll": {"id": "p", "question": "q", "choices": [{"text": "c", "ratio": 0.45}], "votes": 9, "closed": true},
        "raid": {"direction": "out", "channel": "@c", "videoId": "v"}, "kind": "k", "raw": {"a": [1]},
        "gap": {"from": "2026-02-17T12:00:00.000Z", "to": "2026-02-17T12:01:00.000Z"},
        "offsetMs": 7, "replaces": true, "recovered": true,
    })
}

#[test]
fn any_choice_of_fields_and_any_type_reads_back_the_same() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..2000 {
        let mut json = with_every_field();
        json["type"] = MessageType::NAMED[round % MessageType::NAMED.len()].1.into();
        let always = ["type", "id", "timestamp", "author", "message"];
        json.as_object_mut().unwrap().retain(|name, _| round == 0 || always.contains(&&**name) || random.bool());

        let bytes = encoded(&serde_json::from_str(&json.to_string()).unwrap());
        assert_eq!(serde_json::to_value(Record::read(&bytes).unwrap().message().unwrap()).unwrap(), json);
    }
}

#[test]
fn json_written_straight_from_a_block_or_a_record_is_what_serde_writes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut writer = JsonWriter::default();
    for _ in 0..1000 {
        let mut json = with_every_field();
        json.as_object_mut().unwrap().retain(|name, _| match name.as_str() {
            "type" | "id" | "timestamp" | "author" | "message" => true,
            "authorId" | "avatar" | "roles" | "badge" | "parts" | "offsetMs" | "recovered" => random.bool(),
            _ => random.u8(..40) == 0,
        });
        let mut message: Message = serde_json::from_str(&json.to_string()).unwrap();
        let latest = [100_000, Timestamp::MAX.millis()][random.usize(..2)];
        message.timestamp = Timestamp::from_millis(random.u64(..=latest)).unwrap();
        message.r#type = TYPES[random.usize(..TYPES.len())];
        message.private = random.bool();
        message.parts.iter_mut().for_each(|part| drop(part.url.take_if(|_| random.bool())));
        let texts = [&mut message.id, &mut message.author, &mut message.message].into_iter();
        for text in texts.chain(&mut message.author_id).chain(&mut message.avatar) {
            text.extend(['\0', '\n', '"', '\\', '\u{7f}', '\u{85}', '\u{2028}', '£', '🎉'].get(random.usize(..30)));
        }

        let mut expected = Vec::new();
        crate::model::write_json(&mut expected, &message);
        let mut written = Vec::new();
        let block = block::encode([&encoded(&message)[..]]).unwrap();
        block::Reader::open(&block[..]).unwrap().decode().unwrap().write_json(0, &mut writer, &mut written).unwrap();
        assert_eq!(str::from_utf8(&written), str::from_utf8(&expected));
        written.clear();
        writer.write_record(&encoded(&message), &mut written).unwrap();
        assert_eq!(str::from_utf8(&written), str::from_utf8(&expected));
    }
}

#[test]
fn a_record_cut_short_is_an_error_or_has_fewer_fields() {
    let whole: Message = serde_json::from_str(&with_every_field().to_string()).unwrap();
    let bytes = encoded(&whole);
    for len in 0..bytes.len() {
        assert_ne!(Record::read(&bytes[..len]).and_then(|record| record.message()).ok().as_ref(), Some(&whole));
    }
}
