//! In a cluster every node runs every follow, so that none ends with a node. Beneath them, only one node checks a
//! channel or polls a room.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{Follow, Follows, add_from_flags, read_stored};
use crate::{
    cluster::{Node, NoteUrgency, Work},
    model::{Error, Target},
    store::{FollowRow, Row},
};

const RELOAD_AFTER: Duration = Duration::from_secs(1);

/// Each node's note on it lists its `--follow`.
fn flags() -> Work {
    Work::singleton("flags")
}

impl Follows {
    /// The targets of the other nodes' `--follow`.
    pub(super) fn flags_elsewhere(&self) -> Vec<Target> {
        let notes = self.rooms.host.iter().flat_map(|host| host.node.participant(flags()).view().others);
        notes.filter_map(|heard| heard.read::<Vec<Target>>()).flatten().collect()
    }

    pub(in crate::record) async fn keep_synced(&self, node: &Arc<Node>) {
        let mut rows = self.rooms.services.log.row_changes(FollowRow::KIND);
        let mut participant = node.participant(flags());
        participant.say(Some(&self.own_flags), NoteUrgency::Now);
        loop {
            while self.lock_and_reload().await.is_err() {
                sleep(RELOAD_AFTER).await;
            }
            tokio::select! { Ok(()) = rows.changed() => {}, () = participant.changed() => {} }
        }
    }

    /// Takes in what other nodes have changed.
    pub async fn catch_up(&self) -> Result<(), Error> {
        if self.rooms.host.is_some() { self.lock_and_reload().await } else { Ok(()) }
    }

    async fn lock_and_reload(&self) -> Result<(), Error> {
        let _guard = self.changing.lock().await;
        let mut listed = read_stored(&*self.rooms.services.log).await?;
        add_from_flags(&mut listed, self.own_flags.iter().cloned().chain(self.flags_elsewhere()));

        let is_gone = |(name, follow): &(&String, &Follow)| follow.is_listed() && !listed.contains_key(*name);
        let gone: Vec<_> = self.follows.lock().iter().filter(is_gone).map(|(name, _)| name.clone()).collect();
        gone.iter().for_each(|name| self.unlist(name));
        let mut follows = self.follows.lock();
        for (name, Follow { target, created, is_from_flag, .. }) in listed {
            let follow = follows.entry(name).or_insert_with(|| Follow::idle(target, None));
            let is_new = !follow.is_listed();
            follow.created = created;
            follow.is_from_flag = is_from_flag;
            if is_new {
                self.run(follow, false);
            }
        }
        Ok(())
    }
}
