use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{ids::MessageId, *};
use crate::{
    model::{Message, MessageType, Timestamp},
    store::{Filter, Record, record},
};

/// From YouTube.
const REAL_ID: &str = "ChwKGkNJZW0yOTdwX1kwREZYSXUxZ0FkZ1BVdGRn";
const REAL_ID_MICROS: u64 = 1_750_347_816_555_271;

/// One character is changed in some, which makes ids that are almost of YouTube's form.
fn nearly(exact: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (exact, option::weighted(0.3, (any::<usize>(), "[A-Za-z0-9_=%+/-]"))).prop_map(|(mut id, change)| {
        if let Some((at, character)) = change {
            let at = at % id.len();
            id.replace_range(at..=at, &character);
        }
        id
    })
}

fn any_id() -> impl Strategy<Value = String> {
    let youtubes = (any::<u64>(), prop_oneof![Just([7; 8]), any::<[u8; 8]>()])
        .prop_map(|(micros, server)| String::from_utf8(MessageId { micros, server }.text().into()).unwrap());
    prop_oneof![nearly(youtubes), nearly(Just(REAL_ID.to_owned())), any::<String>()]
}

fn any_author_id() -> impl Strategy<Value = Option<String>> {
    option::of(prop_oneof![nearly(Just("UCaaaaaaaaaaaaaaaaaaaaaA".to_owned())), "UC[A-Za-z0-9_-]{22}", "[ab]{0,2}"])
}

fn any_message() -> impl Strategy<Value = Message> {
    let words = || prop_oneof!["[@aAbeéÉｅカｶﾞ\u{301}\n\0]{0,4}", any::<String>()];
    let time = prop_oneof![0..100_u64, 0..=Timestamp::MAX.millis()];
    let types = select(MessageType::NAMED.map(|(message_type, _)| message_type).to_vec());
    (types, any_id(), time, words(), words(), any_author_id(), option::of(any::<u64>()), any::<u32>()).prop_map(
        |(message_type, id, millis, author, text, author_id, offset_ms, mut chosen_fields)| {
            let mut json = record::tests::with_every_field();
            json.as_object_mut().unwrap().retain(|name, _| {
                chosen_fields >>= 1;
                chosen_fields & 1 == 1 || ["type", "id", "timestamp", "author", "message"].contains(&&**name)
            });
            let timestamp = Timestamp::from_millis(millis).unwrap();
            let mut others: Message = serde_json::from_str(&json.to_string()).unwrap();
            others.roles.truncate(millis as usize % 5);
            Message { r#type: message_type, id, timestamp, author, message: text, author_id, offset_ms, ..others }
        },
    )
}

fn any_filter() -> impl Strategy<Value = Filter> {
    let author = option::of(prop_oneof!["[@aAbé]{0,2}", Just("UCaaaaaaaaaaaaaaaaaaaaaA".to_owned())]);
    let time = || option::weighted(0.2, (0..100_u64).prop_map(|millis| Timestamp::from_millis(millis).unwrap()));
    let types = select(vec!["", "", "chat,ban,superchat"]);
    let roles = select(vec!["", "", "", "moderator", "member,verified"]);
    let texts = vec("[aBÉガ\u{301}\n]{0,2}", 0..3);
    (author, texts, types, roles, time(), time(), option::weighted(0.2, any::<bool>()), any::<bool>()).prop_map(
        |(author, texts, types, roles, since, until, recovered, keeps_gaps)| Filter {
            types: types.parse().unwrap(),
            roles: roles.parse().unwrap(),
            since,
            until,
            recovered,
            keeps_gaps,
            ..Filter::new(author.as_deref(), texts.iter().map(String::as_str)).unwrap()
        },
    )
}

fn records_and_block(messages: &[Message]) -> (Vec<Vec<u8>>, Vec<u8>) {
    let mut records = vec![Vec::new(); messages.len()];
    for (message, bytes) in messages.iter().zip(&mut records) {
        record::encode(message, bytes);
    }
    let block = encode(records.iter().map(Vec::as_slice)).unwrap();
    (records, block)
}

fn read_back(block: &Block) -> Vec<Vec<u8>> {
    let mut records = vec![Vec::new(); block.rows()];
    for (row, record) in records.iter_mut().enumerate() {
        block.write_record(row, record);
    }
    records
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_messages_with_any_ids_come_back_byte_for_byte(messages in vec(any_message(), 0..60)) {
        let (records, block) = records_and_block(&messages);
        prop_assert_eq!(read_back(&Reader::open(&block[..]).unwrap().decode().unwrap()), records);
    }

    #[test]
    fn a_filter_takes_the_same_messages_from_a_block_from_records_and_in_memory(
        messages in vec(any_message(), 0..60),
        filters in vec(any_filter(), 12),
        first in 0..5_usize,
    ) {
        let (records, block) = records_and_block(&messages);
        for filter in filters {
            let is_wanted = |row: &usize| filter.matches(&Record::read(&records[*row]).unwrap()).unwrap();
            let expected: Vec<usize> = (first..records.len().min(50)).filter(is_wanted).collect();
            let in_memory = (first..records.len().min(50)).filter(|row| filter.matches_message(&messages[*row]));
            prop_assert_eq!(&in_memory.collect::<Vec<_>>(), &expected);
            prop_assert_eq!(Reader::open(&block[..]).unwrap().select(first..50, &filter).unwrap(), expected);
        }
    }

    #[test]
    fn no_change_to_a_block_makes_its_reader_panic(
        messages in vec(any_message(), 1..8),
        filter in any_filter(),
        changes in vec((any::<usize>(), any::<u8>()), 100),
    ) {
        let (_, sound) = records_and_block(&messages);
        for (at, byte) in changes {
            let mut block = sound.clone();
            block[at % sound.len()] = byte;
            let Ok(reader) = Reader::open(&block[..]) else { continue };
            prop_assert!(reader.select(0..usize::MAX, &filter).iter().flatten().all(|row| *row < reader.rows()));
            prop_assert!(reader.decode().iter().all(|block| read_back(block).len() == reader.rows()));
        }
    }
}

#[test]
fn a_real_id_is_taken_apart() {
    assert_eq!(MessageId::parse(REAL_ID.as_bytes()).unwrap().micros, REAL_ID_MICROS);
}
