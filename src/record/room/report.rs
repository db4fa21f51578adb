//! How each stage of a room's life is shown to viewers, to follows and to the health check.

use super::life::{Job, Life, Reason};
use crate::{
    demand::RoomStatus,
    model::{Error, ErrorCode, RoomState},
    record::report::{FollowState, Problem, Report},
    store::RoomRecord,
};

/// The report on entering a stage. `before` is the last one.
pub fn of_stage(life: &Life, record: &RoomRecord, before: &Report) -> Report {
    let has_ended = record.ending.is_some();
    let open = |state, error| RoomStatus { state, error, is_closed: false };
    let closed = |error: Option<&Error>| {
        // A room that has ended closes its streams with `end`, unless one of our own limits has stopped its repair.
        let is_our_limit = |error: &Error| matches!(error.code, ErrorCode::QuotaExceeded | ErrorCode::ServerBusy);
        let error = error.filter(|error| !has_ended || is_our_limit(error)).cloned();
        let state = if has_ended { RoomState::Ended } else { RoomState::Idle };
        RoomStatus { state, is_closed: has_ended || error.is_some(), error }
    };
    let connecting = Report { status: open(RoomState::Connecting, None), ..Report::default() };
    let resting = |follow, why: Option<&Error>| Report {
        status: closed(why),
        follow,
        follow_error: why.cloned(),
        ..Report::default()
    };
    match life {
        Life::Idle(error) => Report { follow_error: None, ..resting(FollowState::Done, error.as_ref()) },
        Life::Waiting { why, .. } => resting(FollowState::Waiting, why.as_ref()),
        Life::Retrying { why, .. } => Report {
            status: if has_ended { closed(None) } else { open(RoomState::Retrying, Some(why.clone())) },
            problem: (why.code != ErrorCode::UpstreamSignedOut).then_some(Problem::FollowFailing),
            ..resting(FollowState::Connecting, Some(why))
        },
        Life::Queued(job, why) => Report {
            problem: (*job == Job::Live).then_some(Problem::Overloaded),
            ..resting(FollowState::Queued, Some(why))
        },
        // A follow that looks again stays as it was until it knows more.
        Life::LookingUp(Reason::Routine) | Life::GivingUp if before.follow != FollowState::Done => before.clone(),
        Life::LookingUp(Reason::Routine | Reason::Urgent) | Life::GivingUp if has_ended => {
            resting(FollowState::Connecting, None)
        }
        Life::Running(Job::Repair) => of_job(RoomState::Replay, None),
        Life::Running(_) => of_job(RoomState::Connecting, None),
        Life::Deleting => Report { status: closed(None), ..connecting },
        Life::LookingUp(_) | Life::GivingUp | Life::Importing => connecting,
    }
}

/// The report of a job that is running.
pub fn of_job(state: RoomState, error: Option<Error>) -> Report {
    let code = error.as_ref().map(|error| error.code);
    let (follow, problem) = match (state, code) {
        (RoomState::Live | RoomState::Upcoming | RoomState::Replay, _) => (FollowState::Recording, None),
        (RoomState::Retrying, Some(ErrorCode::ServerBusy)) => (FollowState::Queued, Some(Problem::Overloaded)),
        // Each of these is a problem of its own.
        (RoomState::Retrying, Some(ErrorCode::UpstreamRateLimited | ErrorCode::UpstreamSignedOut)) => {
            (FollowState::Connecting, None)
        }
        (RoomState::Retrying, _) => (FollowState::Connecting, Some(Problem::UpstreamFailing)),
        _ => (FollowState::Connecting, None),
    };
    let status = RoomStatus { state, error: error.clone(), is_closed: false };
    Report { status, follow, follow_error: error, problem, is_polled: true }
}
