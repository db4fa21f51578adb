//! What every request goes through, in this order: size, host, token, origin, rate, route, role, concurrency.

use std::sync::Arc;

use http::HeaderValue;

use super::{browsers, download, reply::Response, request::Request, services::Services};
use crate::{
    access::{Caller, Class, Limits, Permit, RateStatus, Role, Token, Verdict},
    model::{Error, ErrorCode},
};

/// The request line and headers. Cookies that other services set for the same host are most of it.
const MAX_HEAD_BYTES: usize = 32 << 10;

/// Who may call a route.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A file that is the same for everyone. Any origin may load it, and a `?token=` is for its script to read.
    File,
    /// Anyone, with `--private` too.
    Open,
    /// Whoever has a sign-in code in the `Authorization` header. The handler checks it, since that uses it up.
    SignInCode,
    /// Anyone who can name the room; with `--private`, any token.
    Room,
    /// An API key in the `Authorization` header, or the admin.
    Key,
    Admin,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub access: Access,
    /// The rate that a request spends.
    pub class: Option<Class>,
}

/// Where the caller stands with the rate that matters most to this answer.
pub type SharedRateStatus = Arc<parking_lot::Mutex<Option<RateStatus>>>;

pub enum Decision {
    /// A browser is to send the request itself next: this was its preflight, or lacked a cookie.
    Answered(Response),
    Admitted(Admitted),
}

/// No handler can be called without one, and only [`check`] makes them.
pub struct Admitted {
    caller: Caller,
    heavy_permit: Option<Permit>,
}

impl Admitted {
    pub fn has_token(&self) -> bool {
        self.caller.has_token()
    }

    pub fn into_parts(self) -> (Caller, Option<Permit>) {
        (self.caller, self.heavy_permit)
    }
}

/// `policy` is an error if the request has no route. Such a request spends a `read` before it is told so.
pub async fn check(
    Services { limits, browsers, settings, .. }: &Services,
    request: &Request,
    policy: Result<Policy, &Error>,
    rate_status: &SharedRateStatus,
) -> Result<Decision, Error> {
    check_size(request)?;
    browsers.check_host(request)?;
    if browsers::is_preflight(request) {
        if !browsers::announces_token(request) {
            browsers.check_origin(request)?;
        }
        return Ok(Decision::Answered(browsers::preflight()));
    }

    let note = |verdict: Verdict| {
        *rate_status.lock() = verdict.rate_status;
        verdict.outcome
    };
    let forwarded = request.headers.get_all("x-forwarded-for").iter().map(HeaderValue::as_bytes);
    let anonymous = limits.anonymous(request.peer, forwarded);
    let in_url = request.param("token");
    let access = policy.ok().map(|policy| policy.access);
    let caller = match request.bearer().map(Token::Bearer).or(in_url.as_deref().map(Token::InUrl)) {
        _ if access == Some(Access::File) => anonymous,
        Some(Token::Bearer(_)) if access == Some(Access::SignInCode) => anonymous,
        Some(token) => match limits.sign_in(&anonymous, token) {
            Some(caller) => caller,
            None => {
                note(limits.spend(&anonymous, Class::Auth).await)?;
                let wrong = "That token is wrong or revoked. The admin token works only as `Authorization: Bearer`.";
                let caller = limits.reload_and_sign_in(&anonymous, token).await?;
                caller.ok_or_else(|| Error::new(ErrorCode::Unauthorized, wrong))?
            }
        },
        // Before any rate, so that a hostile page cannot use up its visitor's.
        None => match browsers.check_page(request)? {
            Some(redirect) => return Ok(Decision::Answered(redirect)),
            None => match request.param(download::CODE).filter(|_| download::is_path(request.path.as_str())) {
                Some(code) => Box::pin(redeem_download_link(limits, request, &anonymous, &code)).await?,
                None => anonymous,
            },
        },
    };
    let class = policy.map_or(Some(Class::Read), |policy| policy.class);
    if let Some(class) = class {
        note(limits.spend(&caller, class).await)?;
    }

    let needed = match policy.map_err(Error::clone)?.access {
        Access::File | Access::Open | Access::SignInCode => Role::Anyone,
        Access::Room if settings.private => Role::KeyInUrl,
        Access::Room => Role::Anyone,
        Access::Key => Role::Key,
        Access::Admin => Role::Admin,
    };
    if caller.role < needed {
        return Err(refuse_role(caller.role, needed));
    }
    let heavy_permit = if class == Some(Class::Heavy) { limits.begin_heavy(&caller)? } else { None };
    Ok(Decision::Admitted(Admitted { caller, heavy_permit }))
}

async fn redeem_download_link(
    limits: &Limits,
    request: &Request,
    anonymous: &Caller,
    code: &str,
) -> Result<Caller, Error> {
    if let Some(caller) = limits.redeem_download_code(anonymous, code, &request.url_with(download::CODE, "")).await? {
        return Ok(caller);
    }
    limits.spend(anonymous, Class::Auth).await.outcome?;
    let message = "That download link has been used, or is over a minute old. Start the download again.";
    Err(Error::new(ErrorCode::Unauthorized, message))
}

fn check_size(request: &Request) -> Result<(), Error> {
    let headers: usize = request.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if headers + request.path.as_str().len() + request.query.len() > MAX_HEAD_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "A request's URL and headers can be at most 32 KiB."));
    }
    Ok(())
}

fn refuse_role(has: Role, needed: Role) -> Error {
    let code = if has == Role::Anyone { ErrorCode::Unauthorized } else { ErrorCode::Forbidden };
    let message = match needed {
        Role::Admin => {
            "This takes the admin token, as `Authorization: Bearer`. It is the server's CHATSPOOL_ADMIN_TOKEN, or if \
             that is not set, in admin-token in its data folder."
        }
        Role::Key => "This takes an API key or the admin token, as `Authorization: Bearer`.",
        _ => "This server is --private. Send an API key, as `Authorization: Bearer` or `?token=`.",
    };
    Error::new(code, message)
}
