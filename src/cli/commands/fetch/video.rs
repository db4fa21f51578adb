//! Follows a video until the follow has nothing more to do.

use std::time::Duration;

use reqwest::Method;
use tokio::time::{Instant, sleep};

use crate::cli::{
    client::{Client, found},
    commands::follow::{self, follow_path},
    exit::Exit,
    output,
};
use crate::{
    archive::{RoomInfo, text::inert},
    model::{Coverage, RoomState, Target, VideoId},
    record::{FollowInfo, FollowState},
};

/// A follow or a room that was there before shows its old state until it has asked YouTube again.
const OLD_STATE_LASTS: Duration = Duration::from_secs(3);

struct Download<'a> {
    client: &'a Client<'a>,
    video: VideoId,
    patience: Duration,
    /// The follow is this command's to remove.
    is_added: bool,
}

pub async fn fetch(client: &Client<'_>, video: VideoId, patience: Duration, tally: &str) -> anyhow::Result<RoomInfo> {
    let mut download = Download { client, video, patience, is_added: false };
    let outcome = download.watch(tally).await;
    if download.is_added
        && let Err(error) = found(client.send(Method::DELETE, &follow_path(video), None).await)
    {
        output::print_error(format_args!("{video} is still followed; remove it with `chatspool unfollow`: {error:#}"));
    }
    outcome
}

impl Download<'_> {
    async fn watch(&mut self, tally: &str) -> anyhow::Result<RoomInfo> {
        let client = self.client;
        let video = self.video;
        let bar = output::progress(
            "{spinner:.cyan} {prefix} {human_pos} messages {wide_msg:.dim}",
            format!("{tally}{video}"),
        );
        let mut asked = None;
        let mut pause = Duration::from_millis(10);
        let mut last_success = Instant::now();
        let mut was_stored = false;
        loop {
            let (follow, room) = match client.until_interrupted(self.look()).await {
                Err(error) if asked.is_some() && Exit::of(&error) == Exit::Unavailable => {
                    self.check_patience(error, last_success)?;
                    client.lose_server();
                    sleep(Duration::from_millis(250)).await;
                    continue;
                }
                seen => seen?,
            };
            // A chat that was recorded live may lack only its start, which is worth one try.
            let has_tried = asked.is_some()
                && follow.as_ref().is_some_and(|follow| follow.state >= FollowState::Waiting || follow.error.is_some());
            let lacks_start = |room: &RoomInfo| room.coverage == Coverage::Live && room.started_at.is_none();
            if let Some(room) = room.as_ref().filter(|room| room.complete && (has_tried || !lacks_start(room))) {
                return Ok(room.clone());
            }
            let asked_at = asked.filter(|(link, _)| *link == client.links_opened()).map(|(_, at): (u64, Instant)| at);
            let Some((follow, asked_at)) = follow.as_ref().zip(asked_at) else {
                // A one-off server runs only the follows that it was sent itself.
                self.is_added |= follow.is_none();
                was_stored |= room.is_some();
                // Not interrupted, since the server would add the follow after it had been removed.
                client.send(Method::PUT, &follow_path(video), None).await?;
                asked = Some((client.links_opened(), Instant::now()));
                continue;
            };

            let is_on = room.as_ref().is_some_and(|room| matches!(room.state, RoomState::Live | RoomState::Upcoming));
            if is_on && (!was_stored || asked_at.elapsed() > OLD_STATE_LASTS) {
                return Err(not_finished());
            }
            match follow.state {
                FollowState::Done => return room.ok_or_else(|| Exit::NotFound.because("YouTube has no chat for it")),
                FollowState::Waiting if self.is_added || asked_at.elapsed() > OLD_STATE_LASTS => {
                    return match (room.filter(|room| room.messages > 0), follow.error.clone()) {
                        (Some(room), why) => {
                            why.inspect(|why| output::note(format_args!("{video}: {why}")));
                            Ok(room)
                        }
                        (None, why) => Err(why.map_or_else(not_finished, Into::into)),
                    };
                }
                _ => {}
            }

            let trouble = follow.error.clone().or_else(|| room.as_ref()?.error.clone());
            let trouble = trouble.filter(|_| follow.state != FollowState::Queued);
            let stored = room.as_ref().map_or(0, |room| room.messages);
            if trouble.is_none() || stored > bar.position() {
                last_success = Instant::now();
            }
            let doing = match (&trouble, follow.state) {
                (Some(trouble), _) => format!("retrying: {trouble}"),
                (None, FollowState::Queued) => "waiting until the server has read other replays".into(),
                (None, _) => room.and_then(|room| room.title).unwrap_or_default(),
            };
            bar.set_message(inert(&doing).into_owned());
            bar.set_position(stored);
            trouble.map_or(Ok(()), |trouble| self.check_patience(trouble.into(), last_success))?;
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        }
    }

    /// The follow first, so that the room's figures are no older than its state.
    async fn look(&self) -> anyhow::Result<(Option<FollowInfo>, Option<RoomInfo>)> {
        let follows = follow::list(self.client).await?;
        let room = found(self.client.get(&format!("/v1/rooms/{}", self.video)).await)?;
        Ok((follows.into_iter().find(|follow| follow.target == Target::Video(self.video)), room))
    }

    /// A follow never gives up, but a command must.
    fn check_patience(&self, trouble: anyhow::Error, last_success: Instant) -> anyhow::Result<()> {
        if last_success.elapsed() > self.patience { Err(trouble) } else { Ok(()) }
    }
}

fn not_finished() -> anyhow::Error {
    Exit::Unavailable.because("the stream has not finished. Record it with `chatspool follow`, or fetch it later")
}
