//! Reads at once the rows that a commit's jobs will ask for, so that its round trips do not grow with its rooms.

use super::{key::Key, snapshot::Snapshot};
use crate::store::{
    Erasures, Minute, Row, StoreError,
    record::type_code,
    tables::{
        jobs::Job,
        queue::Queued,
        schema::{ACTIVITY, CATALOG, LINGERING, ROOMS},
        stored_room::StoredRoom,
    },
};

pub fn for_jobs(snapshot: &Snapshot, jobs: &[Queued]) -> Result<(), StoreError> {
    let jobs = || jobs.iter().map(|queued| &queued.job);
    snapshot
        .prefetch(ROOMS.layout, jobs().filter_map(Job::video).map(|video| Key::of_room(video.bytes(), 0)).collect())?;
    let rows = jobs().flat_map(Job::rows).map(|row| Key::of_row(row.kind, &row.name));
    snapshot.prefetch(CATALOG.layout, rows.chain([Key::of_row(Erasures::KIND, Erasures::NAME)]).collect())?;

    let mut lingering = Vec::new();
    let mut closed_minutes = Vec::new();
    for job in jobs() {
        let Job::Change(change, _) = job else { continue };
        let video = change.video.bytes();
        // Damage is for the job itself to meet.
        let room = StoredRoom::read(snapshot, video).ok();
        let mut open = room.and_then(|room| room.record.open_minute).map(|(minute, _)| minute);
        for message in &change.messages {
            if message.lingers() {
                lingering.push(Key::of_message(video, type_code(message.r#type), &message.id));
            }
            let minute = Minute::of(message.timestamp);
            closed_minutes
                .extend(open.replace(minute).filter(|open| *open != minute).map(|open| Key::of_room(video, open)));
        }
    }
    snapshot.prefetch(LINGERING.layout, lingering)?;
    snapshot.prefetch(ACTIVITY.layout, closed_minutes)
}
