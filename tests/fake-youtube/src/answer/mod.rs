//! What YouTube answers: functions from the fake's state and a request to a reply.

mod channel;
mod chat;
mod german;
mod listing;
mod live;
mod members;
mod page;
mod player;
mod playlist;
mod replay;
mod strict;
mod watch;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderName, HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

pub(crate) use chat::Script;

use crate::world::World;
use crate::world::traffic::{Endpoint, Request};

pub(crate) const JSON: &str = "application/json; charset=UTF-8";
pub(crate) const HTML: &str = "text/html; charset=utf-8";
const CLIENT_VERSION: &str = "2.20260708.00.00";
/// The `visitorData` in every answer.
pub const VISITOR_DATA: &str = "CgtGYWtlVmlzaXRvciiAgICABjIKCgJERRIEEgAgKg%3D%3D";

pub(crate) type Reply = Response<Bytes>;
/// A body for status 200, or the status of an error.
type Outcome = Result<String, u16>;

/// The normal reply to a request.
pub(crate) fn answer(world: &mut World, request: &Request, script: Script) -> Reply {
    if let Some(refusal) = strict::refusal(request) {
        return refusal;
    }
    members::as_seen_by_sender(world, request, |world| answer_by_endpoint(world, request, script))
}

fn answer_by_endpoint(world: &mut World, request: &Request, script: Script) -> Reply {
    let video = request.video.as_deref().unwrap_or_default();
    let outcome = match request.endpoint {
        Endpoint::Next if request.video.is_none() => Err(400),
        Endpoint::Next => Ok(with_context(&watch::next(world.videos.get(video)))),
        Endpoint::LiveChat => live::answer(world, request, script),
        Endpoint::Replay | Endpoint::ReplayPage => replay::answer(world, request, script),
        Endpoint::ResolveUrl => channel::resolve(world, request.body["url"].as_str()),
        Endpoint::Browse => channel::browse(world, &request.body),
        Endpoint::Player => Ok(with_context(&player::response(world.videos.get(video)))),
        Endpoint::WatchPage => Ok(page::watch(world, video)),
        Endpoint::PopoutPage => Ok(live::popout(world, video)),
        Endpoint::ChannelLivePage => channel::live_page(world, request.uri.path()),
        Endpoint::CaptchaPage => return reply(429, HTML, page::CAPTCHA),
        Endpoint::Any | Endpoint::Other => Err(404),
    };
    let is_api = strict::is_api(request.endpoint);
    match outcome {
        Ok(body) => {
            let body = if strict::wants_english(request) { body } else { german::translate(body) };
            reply(200, if is_api { JSON } else { HTML }, body)
        }
        Err(status) if is_api => error(status),
        Err(status) => html_error(status),
    }
}

pub(crate) fn reply(status: u16, content_type: &str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(body.into());
    *reply.status_mut() = StatusCode::from_u16(status).expect("a scripted status has three digits");
    with_header(reply, CONTENT_TYPE, content_type)
}

pub(crate) fn with_header(mut reply: Reply, name: HeaderName, value: &str) -> Reply {
    reply.headers_mut().insert(name, HeaderValue::from_str(value).expect("a scripted header is valid"));
    reply
}

pub(crate) fn error(code: u16) -> Reply {
    let (status, reason, message) = match code {
        400 => ("INVALID_ARGUMENT", "badRequest", "Request contains an invalid argument."),
        401 => ("UNAUTHENTICATED", "unauthorized", "Request had invalid authentication credentials."),
        403 => ("PERMISSION_DENIED", "forbidden", "The caller does not have permission"),
        404 => ("NOT_FOUND", "notFound", "Requested entity was not found."),
        429 => ("RESOURCE_EXHAUSTED", "rateLimitExceeded", "Resource has been exhausted (e.g. check quota)."),
        503 => ("UNAVAILABLE", "backendError", "The service is currently unavailable."),
        _ => ("INTERNAL", "backendError", "Internal error encountered."),
    };
    let errors = json!([{"message": message, "domain": "global", "reason": reason}]);
    let body = json!({"error": {"code": code, "message": message, "status": status, "errors": errors}});
    reply(code, JSON, body.to_string())
}

pub(crate) fn html_error(status: u16) -> Reply {
    reply(status, HTML, format!("<!DOCTYPE html><html lang=en><title>Error {status}</title><p>That’s an error.</html>"))
}

pub(crate) fn blocked() -> Reply {
    reply(403, HTML, page::BLOCKED)
}

pub(crate) fn redirect(location: &str) -> Reply {
    with_header(reply(302, HTML, ""), LOCATION, location)
}

pub(crate) fn consent() -> Reply {
    redirect("https://consent.youtube.com/m?continue=https%3A%2F%2Fwww.youtube.com%2F&gl=DE&m=0&pc=yt&hl=de&src=1")
}

/// An answer with `responseContext` and then these members, which are JSON text.
pub(crate) fn envelope(members: &str) -> String {
    let comma = if members.is_empty() { "" } else { "," };
    format!(
        concat!(
            r#"{{"responseContext":{{"visitorData":"{}","serviceTrackingParams":[{{"service":"CSI","params":["#,
            r#"{{"key":"c","value":"WEB"}},{{"key":"cver","value":"{}"}}]}}],"#,
            r#""mainAppWebResponseContext":{{"loggedOut":true}}}}{}{}}}"#,
        ),
        VISITOR_DATA, CLIENT_VERSION, comma, members,
    )
}

/// An answer with `responseContext` and then the members of this object.
fn with_context(object: &Value) -> String {
    let json = object.to_string();
    envelope(&json[1..json.len() - 1])
}
