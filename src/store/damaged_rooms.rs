//! The rooms that every list of rooms leaves out.

use super::{
    Priority, Store, StoreError,
    tables::{schema::ROOMS, snapshot::Snapshot, stored_room::StoredRoom},
};

impl Store {
    /// The ids of those whose record cannot be read. They are text, since the id itself may be what is damaged.
    pub async fn damaged_rooms(&self) -> Result<Vec<String>, StoreError> {
        let read = |snapshot: &Snapshot| {
            let mut damaged = Vec::new();
            for entry in ROOMS.range(snapshot.tables, ..)? {
                let entry = entry?;
                if StoredRoom::decode(entry.key(), &entry.bytes).is_err() {
                    damaged.push(entry.key().escape_ascii().to_string());
                }
            }
            Ok(damaged)
        };
        self.read(Priority::Bulk, read).await
    }
}
