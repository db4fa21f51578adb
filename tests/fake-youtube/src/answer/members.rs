//! Who is asking, and what that changes about an answer.

use http::header::SET_COOKIE;

use super::{Reply, error, strict, with_header};
use crate::account::{Account, Stale};
use crate::settings::State;
use crate::world::World;
use crate::world::traffic::Request;

const SIGNED_OUT: &str = r#""mainAppWebResponseContext":{"loggedOut":true}"#;

/// Gives the reply of `answer` as the request's account gets it.
pub(super) fn as_seen_by_sender(
    world: &mut World,
    request: &Request,
    answer: impl FnOnce(&mut World) -> Reply,
) -> Reply {
    let account = world.settings.accounts.iter().find(|account| account.has_cookies_in(request)).cloned();
    let stale = (account.is_none() && request.cookie("SID").is_some()).then_some(world.settings.stale);
    let is_unsigned = |account: &Account| strict::is_api(request.endpoint) && !account.has_signed(request);
    if stale == Some(Stale::Unauthorized) || account.as_ref().is_some_and(is_unsigned) {
        return error(401);
    }
    let reply = match account.as_ref().is_some_and(|account| account.is_member) {
        true => answer(world),
        false => with_video_closed(world, request, answer),
    };
    match account {
        Some(account) => signed_in(reply, &account),
        None if stale == Some(Stale::DeletesLogin) => with_header(
            reply,
            SET_COOKIE,
            "LOGIN_INFO=; Domain=.youtube.com; Expires=Mon, 01-Jan-1990 00:00:00 GMT; Path=/; Secure; HttpOnly",
        ),
        None => reply,
    }
}

/// To anyone but a member, a members' video is in one state whatever it is to them, and has nothing new.
fn with_video_closed(world: &mut World, request: &Request, answer: impl FnOnce(&mut World) -> Reply) -> Reply {
    let id = request.video.as_deref().unwrap_or_default();
    let video = world.videos.get_mut(id).filter(|video| video.settings.members_only);
    let state = video.map(|video| std::mem::replace(&mut video.state, State::MembersOnly));
    let reply = answer(world);
    if let Some((video, state)) = world.videos.get_mut(id).zip(state) {
        video.state = state;
    }
    reply
}

fn signed_in(reply: Reply, account: &Account) -> Reply {
    let context = format!(r#""mainAppWebResponseContext":{{"datasyncId":"{}||","loggedOut":false}}"#, Account::USER_ID);
    let reply = reply.map(|body| String::from_utf8_lossy(&body).replace(SIGNED_OUT, &context).into());
    match &account.renewed {
        Some(value) => with_header(reply, SET_COOKIE, &format!("SIDCC={value}; path=/; domain=.youtube.com")),
        None => reply,
    }
}
