//! What erasure and privacy come to in the store's files: through crashes, compaction and salvage.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use chatspool::{
    model::{ChannelId, Message, MessageType, VideoId},
    store::{Change, Edit, Eraser, FILE_NAME, Log, Record, Urgency, journal_path},
};
use fake_youtube::FakeYoutube;
use harness::{Relay, wait_until};
use memchr::memmem;

use crate::{
    folder::{BLOCKS_TABLE, Folder, ID, NAME, ROOMS_TABLE, WORD, chat, log, room},
    support::{holds, run},
};

async fn messages(log: &dyn Log, video: VideoId) -> Vec<Message> {
    let mut messages = Vec::new();
    let read = |record: Record| record.message().map(|message| messages.push(message));
    log.for_each(video, 0..=u64::MAX - 1, read).await.unwrap();
    messages
}

async fn count_erased(log: &dyn Log, video: VideoId) -> usize {
    messages(log, video).await.iter().filter(|message| message.r#type == MessageType::Erased).count()
}

fn copy_as_if_killed(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap();
    fs::copy(journal_path(from), journal_path(to)).unwrap();
}

#[tokio::test]
async fn a_page_that_is_read_again_adds_no_erased_message_and_the_next_loses_none_to_its_times() {
    let folder = Folder::new();
    let store = folder.open();
    Eraser::new(store.clone()).erase(ID).await.unwrap();
    // The later page has the earlier message.
    for (number, offset_ms, stored) in [(40, 1000, 1), (40, 1000, 1), (20, 1001, 2), (20, 1001, 2)] {
        let page = vec![Message { offset_ms: Some(offset_ms), ..chat(number..number + 1).remove(0) }];
        let edits = vec![Edit::Paged { token: None, offset_ms }];
        log(&store).commit(Change::appending(room(0), page, edits)).await.unwrap();
        assert_eq!(count_erased(&store, room(0)).await, stored);
    }
    assert_eq!(store.room(room(0)).await.unwrap().totals.paid["USD"], 2_000_000);
}

#[tokio::test]
async fn a_command_that_reads_many_rooms_says_so_if_it_leaves_out_a_damaged_one() {
    let folder = Folder::new();
    let youtube = FakeYoutube::start().await;
    let channel = youtube.channel("@club");
    let store = folder.open();
    for (number, title) in ["sound title", "spoilt title"].into_iter().enumerate() {
        let channel_id = ChannelId::exact(channel.id());
        let described = Edit::Described { title: Some(title.into()), channel: None, channel_id };
        log(&store).commit(Change::appending(room(number), chat(0..20), vec![described])).await.unwrap();
    }
    store.close().await;
    drop(store);
    let mut bytes = fs::read(folder.file()).unwrap();
    let places: Vec<_> = memmem::find_iter(&bytes, "spoilt title").collect();
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    fs::write(folder.file(), bytes).unwrap();

    let chats = tempfile::tempdir().unwrap();
    let export = format!("export --all -o {}", chats.path().display());
    for words in [&*export, "rooms", "search hello", "search hello --channel @club", "stats @club"] {
        let output = run(&youtube, folder.path(), words).await;
        let says_so = holds(&output.stderr, "leaves out 1 room: room0000001");
        assert!(output.status.code() == Some(4) && says_so, "{words}: {output:?}");
    }
    assert_eq!(chats.path().read_dir().unwrap().count(), 2, "one chat, and its description");
    let erased = run(&youtube, folder.path(), &format!("erase {ID}")).await;
    assert!(
        !erased.status.success() && holds(&erased.stderr, "all but the messages that cannot be read"),
        "{erased:?}"
    );
}

#[tokio::test]
async fn after_compact_no_page_and_no_block_holds_anything_of_theirs_and_it_is_the_same_store() {
    let folder = Folder::new();
    let store = folder.filled(2).await;
    let epoch = store.epoch().to_owned();
    assert_eq!(Eraser::new(store.clone()).erase(ID).await.unwrap().messages, 2 * 852);
    let erased = messages(&store, room(0)).await;
    store.close().await;
    drop(store);
    assert!(folder.has(WORD), "the search finds nothing in free pages");

    folder.compact().await;
    for trace in [WORD, NAME, ID] {
        assert!(!folder.has(trace), "{trace}");
    }
    // This id is only in a block, which shows that the search reads those.
    assert!(folder.has("hello-8301") && !holds(&fs::read(folder.file()).unwrap(), "hello-8301"));
    folder.assert_sound();
    let store = folder.open();
    assert_eq!(store.epoch(), epoch);
    assert_eq!(messages(&store, room(0)).await, erased);
    let next = log(&store).commit(Change::appending(room(0), chat(9001..9002), Vec::new())).await.unwrap();
    assert_eq!(next.head, 8521);
}

#[tokio::test]
async fn what_is_queued_before_or_after_the_erasure_is_erased_too() {
    let folder = Folder::new();
    let store = folder.open();
    let mut commits = store.commits();
    let queued = store.submit(Change::appending(room(0), chat(0..20), Vec::new()), Urgency::Lazy);
    assert_eq!(Eraser::new(store.clone()).erase(ID).await.unwrap().messages, 2);
    queued.await.unwrap().unwrap();
    let mut rewritten = 0;
    while let Ok(commit) = commits.try_recv() {
        rewritten += usize::from(commit.is_rewritten);
    }
    assert_eq!(rewritten, 1);

    log(&store).commit(Change::appending(room(0), chat(20..40), Vec::new())).await.unwrap();
    assert_eq!(count_erased(&store, room(0)).await, 4);
    assert_eq!(commits.try_recv().unwrap().messages, messages(&store, room(0)).await[20..]);
}

#[tokio::test]
async fn totals_are_those_of_a_store_without_the_erasure_also_as_messages_are_removed_or_counted_again() {
    let folders = [Folder::new(), Folder::new()];
    let mut totals = Vec::new();
    for (folder, erases) in folders.iter().zip([true, false]) {
        let store = folder.filled(1).await;
        if erases {
            Eraser::new(store.clone()).erase(ID).await.unwrap();
        }
        let mut seen = vec![store.room(room(0)).await.unwrap().totals];
        for through in [5000, 8400, 8510] {
            seen.push(log(&store).commit(Change::removing(room(0), through)).await.unwrap().totals);
        }
        store.close().await;
        drop(store);
        folder.assert_sound();
        seen.push(folder.salvaged().0.open().room(room(0)).await.unwrap().totals);
        totals.push(seen);
    }
    assert_eq!(totals[0], totals[1]);
    assert_eq!(totals[0][0].paid["USD"], 2_130_000_000);
}

#[tokio::test]
async fn an_erasure_that_a_crash_cuts_short_is_finished_by_the_next_start_or_by_compact() {
    let folder = Folder::new();
    let store = folder.filled(3).await;
    let mut commits = store.commits();
    let eraser = Eraser::new(store.clone());
    tokio::select! {
        biased;
        _ = commits.recv() => {}
        _ = eraser.erase(ID) => panic!("it was done in one step"),
    }
    assert_eq!(count_erased(&store, room(2)).await, 0);

    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::embedded(&youtube);
    copy_as_if_killed(&folder.file(), &relay.folder().join(FILE_NAME));
    relay.restart("").await;
    let is_done = async || relay.log().erasures().await.unwrap().unfinished().is_empty();
    wait_until("the erasure to be finished", is_done).await;
    for number in 0..3 {
        assert_eq!(count_erased(relay.log(), room(number)).await, 852);
    }

    let copy = Folder::new();
    copy_as_if_killed(&folder.file(), &copy.file());
    assert!(copy.has(WORD));
    copy.compact().await;
    assert!(!copy.has(WORD));
}

#[tokio::test]
async fn rows_of_format_1_are_erased_where_they_lie() {
    let mut file = Vec::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reliability/formats/1.redb.gz");
    flate2::read::GzDecoder::new(File::open(fixture).unwrap()).read_to_end(&mut file).unwrap();
    // A damaged store is never converted. This is in the index of payments, on the page that has hers.
    for at in memmem::find_iter(&file, "\x02sticker%3D").collect::<Vec<_>>() {
        file[at + 1] = b'S';
    }
    let folder = Folder::new();
    fs::write(folder.file(), file).unwrap();
    let store = folder.open();
    let video = VideoId::exact("aaaaaaaaaaa").unwrap();
    let before = store.room(video).await.unwrap().totals;
    Eraser::new(store.clone()).erase("UCadaadaadaadaadaadaada0").await.unwrap();
    assert!(store.verify().await.is_err(), "the erasure has hidden the damage");
    store.close().await;
    drop(store);

    for folder in [&folder, &folder.salvaged().0] {
        let store = folder.open();
        let messages = messages(&store, video).await;
        assert_eq!([messages[0].r#type, messages[1].r#type], [MessageType::Erased; 2]);
        assert!(!serde_json::to_string(&messages).unwrap().contains("@ada"), "{messages:?}");
        assert_eq!(store.room(video).await.unwrap().totals.paid, before.paid);
        store.close().await;
    }
}

#[tokio::test]
async fn salvage_brings_nobody_back_from_the_old_copy_of_a_block() {
    let folder = Folder::new();
    let store = folder.filled(1).await;
    let old_pages = fs::read(folder.file()).unwrap();
    Eraser::new(store.clone()).erase(ID).await.unwrap();
    let erased = messages(&store, room(0)).await;
    store.close().await;
    drop(store);

    // As if the free pages had kept every old block, and all new ones were destroyed.
    folder.damage(BLOCKS_TABLE);
    let both = [fs::read(folder.file()).unwrap(), old_pages].concat();
    fs::write(folder.file(), both).unwrap();
    assert!(folder.has(WORD));
    let (saved, report) = folder.salvaged();
    assert_eq!(report.lost, []);
    assert!(!saved.has(WORD) && !saved.has(NAME));
    let store = saved.open();
    assert_eq!(messages(&store, room(0)).await, erased);
    log(&store).commit(Change::appending(room(1), chat(0..1), Vec::new())).await.unwrap();
    assert_eq!(count_erased(&store, room(1)).await, 1);
}

#[tokio::test]
async fn salvage_keeps_a_room_private_whose_record_is_lost() {
    let folder = Folder::new();
    let store = folder.open();
    let members = chat(20..40).into_iter().map(|message| Message { private: true, ..message }).collect();
    for change in [
        Change::appending(room(0), chat(0..20), Vec::new()),
        Change::appending(room(0), members, vec![Edit::MadePrivate]),
        Change::appending(room(1), chat(0..20), Vec::new()),
    ] {
        log(&store).commit(change).await.unwrap();
    }
    store.close().await;
    drop(store);
    folder.damage(ROOMS_TABLE);
    let (saved, report) = folder.salvaged();
    assert_eq!(report.rooms_without_record, [room(0), room(1)]);
    let store = saved.open();
    assert!(store.room(room(0)).await.unwrap().private && !store.room(room(1)).await.unwrap().private);
}
