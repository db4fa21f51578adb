use std::time::Duration;

use super::*;
use crate::{
    model::{Amount, Message, MessageType, Timestamp},
    store::{Change, FileDisk, Log, Pacing},
};

const PEOPLE: u32 = 900;

/// An id, messages, payments, and what was paid.
type Person = (Option<String>, u64, u64, BTreeMap<String, u64>);

fn author_id(person: u32) -> String {
    if person.is_multiple_of(7) { format!("other{person}") } else { format!("UC{person:021}A") }
}

fn chat(random: &mut fastrand::Rng, length: usize) -> Vec<Message> {
    let message = |_| {
        let person = random.u32(..PEOPLE).min(random.u32(..PEOPLE));
        let mut message = Message {
            id: random.u64(..).to_string(),
            timestamp: Timestamp::now(),
            author: format!("@person{person}"),
            author_id: Some(author_id(person)),
            ..Message::default()
        };
        match random.u8(..40) {
            0 | 1 => {
                let currency = Some(["USD", "JPY"][random.usize(..2)].into());
                message.r#type = MessageType::Superchat;
                message.amount = Some(Amount { text: String::new(), micros: Some(random.u64(1..99)), currency }.into());
            }
            2 => {
                message.r#type = MessageType::Jewels;
                message.author_id = None;
            }
            _ => {}
        }
        message
    };
    (0..length).map(message).collect()
}

#[tokio::test]
async fn figures_are_exact_however_many_passes_the_people_need() {
    let folder = tempfile::tempdir().unwrap();
    let pacing = Pacing { poll_interval: Duration::from_millis(20), min_free_space: 0 };
    let store = Store::open(FileDisk::open_or_create(folder.path()).unwrap(), pacing).unwrap();
    let videos = ["aaaaaaaaaaa", "bbbbbbbbbbb"].map(|id| VideoId::exact(id).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let mut said = Vec::new();
    // Full blocks, small ones and a tail.
    for (video, length) in [(0, 8192), (0, 300), (1, 8192), (1, 5), (1, 7)] {
        let batch = chat(&mut random, length);
        (&store as &dyn Log).commit(Change::appending(videos[video], batch.clone(), Vec::new())).await.unwrap();
        said.extend(batch);
    }

    let mut expected: BTreeMap<String, Person> = BTreeMap::new();
    for message in &said {
        let (id, messages, payments, paid) = expected.entry(message.author.clone()).or_default();
        *id = id.take().or(message.author_id.clone());
        *messages += 1;
        *payments += u64::from(message.counts_as_payment());
        if let Some((currency, micros)) = message.tally().paid {
            *paid.entry(currency).or_default() += micros;
        }
    }

    for capacity in [people::CAPACITY, 300] {
        let request = StatsRequest {
            videos: videos.into(),
            channels: Vec::new(),
            visibility: Visibility::All,
            filter: Filter::default(),
            limit: 1000,
            currency: None,
        };
        let stats = stats_within(&store, request, capacity).await.unwrap();
        assert_eq!((stats.messages, stats.authors), (said.len() as u64, expected.len() as u64));
        assert_eq!(stats.payments, expected.values().map(|(_, _, payments, _)| payments).sum::<u64>());
        assert!(stats.top_authors.is_sorted_by(|one, other| one.messages >= other.messages));
        assert!(stats.top_supporters.is_sorted_by(|one, other| one.payments >= other.payments));

        let mut found = BTreeMap::new();
        for author in stats.top_authors {
            found.insert(author.author, (author.author_id, author.messages, 0, BTreeMap::new()));
        }
        assert_eq!(stats.supporters, stats.top_supporters.len() as u64);
        for supporter in stats.top_supporters {
            let (_, _, payments, paid) = found.get_mut(&supporter.author).unwrap();
            *payments = supporter.payments;
            *paid = supporter.paid;
        }
        assert_eq!(found, expected, "with room for {capacity}");
    }
    store.close().await;
}
