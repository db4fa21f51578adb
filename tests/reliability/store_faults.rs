//! Power cuts and I/O errors anywhere in the store's own work: the journal, checkpoints, sealing, removal and the
//! migration of format 1. Each run is held against a model of what was acknowledged.

use std::{sync::Arc, time::Duration};

use chatspool::{
    model::{Cursor, Ending, Message, VideoId},
    store::{Change, Edit, Log, QuotaRow, RowChange, Store, StoreError, Urgency},
};
use fastrand::Rng;

use crate::{
    disk::{FailedSync, TestDisk},
    setting,
    stores::{Contents, fixture, log, messages, open, room},
};

const ROUNDS_PER_STORE: u64 = 10;

#[derive(Clone)]
enum Step {
    Append(VideoId, Vec<Message>),
    End(VideoId),
    Remove(VideoId, Cursor),
    Delete(VideoId),
    PutQuota(u32),
    /// Leaves the writer to its own work.
    Idle,
}

impl Step {
    fn choose(random: &mut Rng, model: &Contents) -> Self {
        // The first room is the large one of the format 1 fixture, and gets enough here to fill blocks.
        let video = room(random.usize(..5).saturating_sub(2));
        let (head, held) = model.rooms.get(&video).map_or((0, 0), |(head, held)| (*head, held.len() as u64));
        match random.u8(..24) {
            _ if held > 12_000 => Self::Remove(video, head - random.u64(..9000)),
            0 => Self::Delete(video),
            1 | 2 => Self::Remove(video, head - random.u64(..=held)),
            3 | 4 => Self::End(video),
            5 | 6 => Self::PutQuota(random.u32(..)),
            7 | 8 => Self::Idle,
            12 => Self::Append(video, messages(&mut random.fork(), 8192)),
            9..=11 => Self::Append(video, messages(&mut random.fork(), random.usize(200..4000))),
            _ => Self::Append(video, messages(&mut random.fork(), random.usize(1..40))),
        }
    }

    fn apply_to(&self, model: &mut Contents) {
        match self {
            Self::Append(video, new) => {
                let (head, held) = model.rooms.entry(*video).or_default();
                held.extend((*head + 1..).zip(new.iter().cloned()));
                *head += new.len() as u64;
            }
            Self::Remove(video, through) => {
                model.rooms.entry(*video).and_modify(|(_, held)| held.retain(|cursor, _| cursor > through));
            }
            Self::Delete(video) => drop(model.rooms.entry(*video).and_modify(|(_, held)| held.clear())),
            Self::PutQuota(used) => drop(model.quotas.insert("today".into(), QuotaRow(*used))),
            Self::End(_) | Self::Idle => {}
        }
    }

    /// A change to a room waits for the disk, for ever if need be.
    async fn run(&self, store: &Store) -> Result<(), StoreError> {
        let change = match self.clone() {
            Self::Append(video, messages) => Change::appending(video, messages, vec![Edit::Polled { token: None }]),
            Self::End(video) => Change::editing(video, Edit::LiveEnded { ending: Ending::Finished, saw_the_end: true }),
            Self::Remove(video, through) => Change::removing(video, through),
            Self::Delete(video) => return store.delete_room(video).await,
            Self::PutQuota(used) => return store.change_rows(vec![RowChange::put("today", &QuotaRow(used))]).await,
            Self::Idle => {
                tokio::time::sleep(Duration::from_millis(10)).await;
                return Ok(());
            }
        };
        store.submit(change, Urgency::Now).await.unwrap().map(drop)
    }
}

/// Every other store starts in format 1, as a crash left it.
fn first_disk(seed: u64) -> Arc<TestDisk> {
    if seed.is_multiple_of(2) { TestDisk::holding(fixture("1-killed")) } else { TestDisk::formatted() }
}

/// A commit is two operations and a checkpoint is hundreds, so each order of magnitude is as likely.
fn any_number_of_operations(random: &mut Rng) -> u64 {
    let most = 2 << random.u32(..9);
    random.u64(..most)
}

fn seeds(rounds: u64) -> impl Iterator<Item = u64> {
    (setting("SEED", 1)..).take(rounds.div_ceil(ROUNDS_PER_STORE) as usize)
}

#[tokio::test]
async fn a_power_cut_anywhere_in_the_stores_work_keeps_all_that_was_acknowledged_and_no_part_of_a_change() {
    let mut cuts = 0;
    for seed in seeds(setting("POWER_CUTS", 20)) {
        let mut random = Rng::with_seed(seed);
        let mut disk = first_disk(seed);
        let (mut model, epoch) = Contents::on(&disk, "at first").await;
        let last_cut = cuts + ROUNDS_PER_STORE;
        while cuts < last_cut {
            let when = format!("SEED={seed}, cut {cuts}");
            let calm_steps = random.usize(..8).saturating_sub(2);
            let until_cut = any_number_of_operations(&mut random);
            if calm_steps == 0 {
                disk.fail(until_cut, u64::MAX);
            }
            let store = open(disk.clone());
            let mut with_unacknowledged = None;
            for number in 1..calm_steps + random.usize(2..12) {
                let step = Step::choose(&mut random, &model);
                if !matches!(log(&store).unless_failing(step.run(&store)).await, Ok(Ok(()))) {
                    step.apply_to(with_unacknowledged.insert(model.clone()));
                    break;
                }
                step.apply_to(&mut model);
                if number == calm_steps {
                    disk.fail(until_cut, u64::MAX);
                }
            }
            store.close().await;
            cuts += u64::from(disk.state().failures > 0);

            disk = disk.after_power_cut(&mut random);
            let (found, found_epoch) = Contents::on(&disk, &when).await;
            assert!(found == model || Some(&found) == with_unacknowledged.as_ref(), "{when}: {found:?}, not {model:?}");
            assert_eq!(found_epoch, epoch, "{when}");
            model = found;
        }
    }
    println!("{cuts} power cuts");
}

#[tokio::test]
async fn after_errors_anywhere_in_the_stores_work_it_holds_all_that_was_acknowledged_and_nothing_that_was_refused() {
    let mut spells = 0;
    let mut refused = 0;
    for seed in seeds(setting("ERRORS", 20)) {
        let mut random = Rng::with_seed(seed);
        let disk = first_disk(seed);
        let (mut model, epoch) = Contents::on(&disk, "at first").await;
        disk.state().reads_count = true;
        let store = open(disk.clone());
        for _ in 0..ROUNDS_PER_STORE {
            let when = format!("SEED={seed}, spell {spells}");
            let failures = disk.state().failures;
            disk.state().failed_sync =
                [FailedSync::StillPending, FailedSync::Stored, FailedSync::Forgotten][random.usize(..3)];
            disk.fail(any_number_of_operations(&mut random), random.u64(1..4));
            while disk.state().failures == failures {
                let step = Step::choose(&mut random, &model);
                match step.run(&store).await {
                    Ok(()) => step.apply_to(&mut model),
                    Err(_) => refused += 1,
                }
            }
            spells += 1;
            let last = Step::Append(room(0), messages(&mut random, 1));
            last.run(&store).await.unwrap();
            last.apply_to(&mut model);
            disk.fail(0, 0);
            assert_eq!(Contents::on(&disk, &when).await, (model.clone(), epoch.clone()), "{when}");
            assert_eq!(Contents::of(&store).await, model, "{when}");
        }
        store.close().await;
    }
    println!("{spells} spells of errors, in which {refused} changes were refused");
}

#[tokio::test]
async fn a_deletion_that_fails_at_any_operation_removes_nothing_then_or_later() {
    let first = TestDisk::formatted();
    let store = open(first.clone());
    Step::Append(room(0), messages(&mut Rng::with_seed(1), 500)).run(&store).await.unwrap();
    let before = Contents::of(&store).await;
    store.close().await;

    for failing in 0.. {
        let disk = first.synced();
        let store = open(disk.clone());
        disk.state().failed_sync = FailedSync::Stored;
        disk.fail(failing, 1);
        if store.delete_room(room(0)).await.is_ok() {
            assert!(failing > 2 && Contents::of(&store).await.rooms[&room(0)].1.is_empty());
            return;
        }
        let when = format!("a failure of operation {failing}");
        assert_eq!(Contents::on(&disk, &when).await.0, before, "after a crash that follows {when}");
        store.health().wait_for(|health| health.fault.is_none()).await.unwrap();
        assert_eq!(Contents::of(&store).await, before, "{when}");
        store.close().await;
        assert_eq!(Contents::on(&disk, &when).await.0, before, "{when}");
    }
}
