//! Tells the user when a result comes from chats that are not stored whole.

use super::{exit::Exit, output};
use crate::{
    archive::{RoomInfo, text::inert},
    model::{Coverage, RoomState},
};

const MOST_NAMED: usize = 5;

/// One line on standard error for all of these rooms that are `partial`, with the way to get the rest.
pub fn warn_if_partial(rooms: &[RoomInfo]) {
    let partial: Vec<_> = rooms.iter().filter(|room| room.coverage == Coverage::Partial).collect();
    match partial[..] {
        [] => {}
        [room] => output::warn(of_one(room)),
        _ => output::warn(of_several(&partial)),
    }
}

/// Fails if the result leaves out rooms whose records are damaged.
pub fn check_damage(damaged_rooms: &[String]) -> anyhow::Result<()> {
    if damaged_rooms.is_empty() {
        return Ok(());
    }
    Err(Exit::Partial.because(format!(
        "the store is damaged, so this leaves out {}: {}. Restore a backup, or save what is left with `chatspool salvage`",
        output::count(damaged_rooms.len() as u64, "room"),
        inert(&damaged_rooms.join(" ")),
    )))
}

fn of_one(room: &RoomInfo) -> String {
    let video = room.video_id;
    let fetch = format!("`chatspool fetch {video}`");
    let advice = match room.state {
        RoomState::Ended | RoomState::Idle => {
            format!("messages may be missing. {fetch} adds them from the replay, if YouTube has one")
        }
        RoomState::Replay => format!("its replay is still being read. {fetch} waits for the rest"),
        _ => format!("its stream has not ended. Once it has, {fetch} adds whatever is missing"),
    };
    format!("the chat of {video} is partial: {advice}.")
}

fn of_several(rooms: &[&RoomInfo]) -> String {
    let named: Vec<_> = rooms.iter().take(MOST_NAMED).map(|room| room.video_id.as_str()).collect();
    let others = if rooms.len() > MOST_NAMED { " and others that `chatspool rooms` lists" } else { "" };
    format!(
        "{} are partial, so messages may be missing: {}{others}. Once a stream has ended, `chatspool fetch VIDEO` adds \
         them from its replay.",
        output::count(rooms.len() as u64, "chat"),
        named.join(" "),
    )
}
