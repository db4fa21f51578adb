//! What every request goes through, in this order: size, host, token, origin, rate, route, role, concurrency.

use std::{io, panic::AssertUnwindSafe, sync::Arc};

use bytes::Buf;
use futures_util::{FutureExt, TryStreamExt};
use http::{HeaderValue, header};
use warp::{Filter, Rejection};

use super::{
    Access, Route, Services, browsers,
    handlers::Call,
    reply::{self, Response},
    request::{Body, Peer, Request},
};
use crate::{
    access::{Caller, Class, Role, Standing, Token},
    model::{Error, ErrorCode},
};

/// The request line and headers. Cookies that other services set for the same host are most of it.
const LARGEST_HEAD: usize = 32 << 10;

pub fn filter(services: Arc<Services>) -> impl Filter<Extract = (Response,), Error = Rejection> + Clone {
    let query = warp::query::raw().or(warp::any().map(String::new)).unify();
    let request =
        (warp::method().and(warp::path::full()).and(query).and(warp::header::headers_cloned()).and(warp::ext::get()))
            .map(|method, path, query, headers, Peer(peer)| Request { method, path, query, headers, peer });
    let stall_timeout = services.settings.stall_timeout;
    let body = warp::body::stream().map(move |chunks| Body { chunks: boxed(chunks), stall_timeout });
    request.and(body).then(move |request, body| answer(services.clone(), Arc::new(request), body))
}

fn boxed(
    chunks: impl futures_util::Stream<Item = Result<impl Buf, warp::Error>> + Send + 'static,
) -> futures_util::stream::BoxStream<'static, io::Result<bytes::Bytes>> {
    Box::pin(chunks.map_ok(|mut chunk| chunk.copy_to_bytes(chunk.remaining())).map_err(io::Error::other))
}

async fn answer(services: Arc<Services>, request: Arc<Request>, body: Body) -> Response {
    let found = Route::find(&request);
    let inband = found.as_ref().is_ok_and(|(route, _)| route.is_stream())
        && request.param("errors").as_deref() == Some("inband");
    let standing = Arc::default();
    let handled = AssertUnwindSafe(handle(&services, &request, found, body, &standing)).catch_unwind().await;
    let outcome =
        handled.unwrap_or_else(|_| Err(Error::new(ErrorCode::Internal, "The server failed; its log says how.")));

    let code = outcome.as_ref().err().map(|error| error.code);
    let mut response = outcome.unwrap_or_else(|error| reply::error(error, inband));
    match code {
        Some(code) if code.status() == 429 => drop(services.limits.refusals.sent.inc()),
        Some(ErrorCode::MethodNotAllowed) => {
            let allowed = HeaderValue::try_from(Route::methods_at(request.path.as_str()));
            response.headers_mut().extend(allowed.map(|allowed| (header::ALLOW, allowed)));
        }
        _ => {}
    }
    if let Some(standing) = *standing.lock() {
        reply::show_standing(&mut response, standing);
    }
    if let Some(origin) = request.headers.get(header::ORIGIN).filter(|_| code != Some(ErrorCode::OriginNotAllowed)) {
        browsers::allow_reading(&mut response, origin.clone());
    }
    response.headers_mut().append(header::VARY, HeaderValue::from_static("Origin"));
    reply::set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    response
}

/// Where the caller stands with the rate that matters most to this answer.
pub type ShownStanding = Arc<parking_lot::Mutex<Option<Standing>>>;

async fn handle(
    services: &Arc<Services>,
    request: &Arc<Request>,
    found: Result<(&'static Route, String), Error>,
    body: Body,
    standing: &ShownStanding,
) -> Result<Response, Error> {
    let Services { limits, browsers, settings, .. } = &**services;
    let headers: usize = request.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if headers + request.path.as_str().len() + request.query.len() > LARGEST_HEAD {
        return Err(Error::new(ErrorCode::TooLarge, "A request's URL and headers can be at most 32 KiB."));
    }
    browsers.check_host(request)?;
    if browsers::is_preflight(request) {
        if !browsers::announces_token(request) {
            browsers.check_page(request)?;
        }
        return Ok(browsers::preflight());
    }

    let spend = |caller: &Caller, class| {
        let verdict = limits.spend(caller, class);
        *standing.lock() = verdict.standing;
        verdict.outcome
    };
    let stranger =
        limits.stranger(request.peer, request.headers.get_all("x-forwarded-for").iter().map(HeaderValue::as_bytes));
    let in_url = request.param("token");
    let caller = match bearer(request).or(in_url.as_deref().map(Token::InUrl)) {
        _ if found.as_ref().is_ok_and(|(route, _)| route.access == Access::File) => stranger,
        Some(token) => limits.sign_in(&stranger, token).ok_or_else(|| {
            let wrong = "That token is wrong or revoked. The admin token works only as `Authorization: Bearer`.";
            spend(&stranger, Class::Auth).err().unwrap_or_else(|| Error::new(ErrorCode::Unauthorized, wrong))
        })?,
        // Before any rate, so that a hostile page cannot use up its visitor's.
        None => browsers.check_page(request).map(|()| stranger)?,
    };
    let class = found.as_ref().map_or(Some(Class::Read), |(route, _)| route.class);
    if let Some(class) = class {
        spend(&caller, class)?;
    }

    let (route, segment) = found?;
    let needed = match route.access {
        Access::File | Access::Open => Role::Anyone,
        Access::Room if settings.private => Role::KeyInUrl,
        Access::Room => Role::Anyone,
        Access::Key => Role::Key,
        Access::Admin => Role::Admin,
    };
    if caller.role < needed {
        return Err(refuse_role(caller.role, needed));
    }
    let slot = if class == Some(Class::Heavy) { limits.begin_heavy(&caller)? } else { None }.map(Arc::new);
    let (services, request, standing) = (services.clone(), request.clone(), standing.clone());
    let mut response = (route.handler)(Call { services, request, segment, body, caller, standing }).await?;
    // The accept loop keeps an answer's slot until its body is sent.
    if let Some(slot) = slot {
        response.extensions_mut().insert(slot);
    }
    Ok(response)
}

/// Other schemes are a reverse proxy's own business.
fn bearer(request: &Request) -> Option<Token<'_>> {
    let (scheme, token) = request.header(header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Token::Bearer(token.trim()))
}

fn refuse_role(has: Role, needed: Role) -> Error {
    let code = if has == Role::Anyone { ErrorCode::Unauthorized } else { ErrorCode::Forbidden };
    let message = match needed {
        Role::Admin => {
            "This takes the admin token, as `Authorization: Bearer`. It is in admin-token in the data folder."
        }
        Role::Key => "This takes an API key or the admin token, as `Authorization: Bearer`.",
        _ => "This server is --private. Send an API key, as `Authorization: Bearer` or `?token=`.",
    };
    Error::new(code, message)
}
