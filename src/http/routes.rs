//! The one table of routes. A handler can be reached only through it, and so only through the guard.

use futures_util::future::BoxFuture;
use http::Method;
use percent_encoding::percent_decode_str;

use super::{
    handlers::{Call, assets, backup, follows, health, keys, messages, metrics, openapi, rooms, status, stream},
    reply::Response,
    request::Request,
};
use crate::{
    access::Class,
    model::{Error, ErrorCode},
};

/// Who may call a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A file that is the same for everyone. Any origin may load it, and a `?token=` is for its script to read.
    File,
    /// Anyone, with `--private` too.
    Open,
    /// Anyone who can name the room; with `--private`, any token.
    Room,
    /// An API key in the `Authorization` header, or the admin.
    Key,
    Admin,
}

/// Which requests a row is for. The first row that fits is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// There is no `videoId`.
    AllRooms,
    /// There is a `q` or an `author`.
    Searching,
}

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub when: When,
    pub access: Access,
    pub class: Option<Class>,
    pub(super) handler: fn(Call) -> BoxFuture<'static, Result<Response, Error>>,
}

macro_rules! routes {
    ($($method:ident $path:literal, $when:ident, $access:ident, $class:expr, $handler:path;)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            when: When::$when,
            access: Access::$access,
            class: $class,
            handler: |call| Box::pin($handler(call)),
        }),*]
    };
}

const STREAM: Option<Class> = Some(Class::Stream);
const HEAVY: Option<Class> = Some(Class::Heavy);
const READ: Option<Class> = Some(Class::Read);

pub static ROUTES: &[Route] = routes! {
    GET    "/v1/stream",                   Always,    Room,  STREAM, stream::open;
    GET    "/v1/messages",                 AllRooms,  Key,   HEAVY,  messages::page;
    GET    "/v1/messages",                 Searching, Room,  HEAVY,  messages::page;
    GET    "/v1/messages",                 Always,    Room,  READ,   messages::page;
    GET    "/v1/rooms",                    Always,    Key,   READ,   rooms::list;
    GET    "/v1/rooms/{videoId}",          Always,    Room,  READ,   rooms::show;
    DELETE "/v1/rooms/{videoId}",          Always,    Admin, READ,   rooms::delete;
    GET    "/v1/rooms/{videoId}/activity", Always,    Room,  HEAVY,  rooms::activity;
    GET    "/v1/rooms/{videoId}/export",   Always,    Room,  HEAVY,  rooms::export;
    POST   "/v1/rooms/{videoId}/import",   Always,    Admin, HEAVY,  rooms::import;
    GET    "/v1/channels/{channel}",       Always,    Room,  READ,   follows::channel;
    GET    "/v1/follows",                  Always,    Admin, READ,   follows::list;
    PUT    "/v1/follows/{target}",         Always,    Admin, READ,   follows::add;
    DELETE "/v1/follows/{target}",         Always,    Admin, READ,   follows::remove;
    GET    "/v1/keys",                     Always,    Admin, READ,   keys::list;
    POST   "/v1/keys",                     Always,    Admin, READ,   keys::create;
    DELETE "/v1/keys/{name}",              Always,    Admin, READ,   keys::revoke;
    GET    "/v1/backup",                   Always,    Admin, HEAVY,  backup::download;
    GET    "/v1/status",                   Always,    Admin, READ,   status::show;
    GET    "/healthz",                     Always,    Open,  None,   health::check;
    GET    "/metrics",                     Always,    Key,   READ,   metrics::show;
    GET    "/openapi.json",                Always,    Open,  READ,   openapi::show;
    GET    "/",                            Always,    File,  None,   assets::dashboard;
    GET    "/admin",                       Always,    File,  None,   assets::admin;
    GET    "/overlay",                     Always,    File,  None,   assets::overlay;
    GET    "/client.js",                   Always,    File,  None,   assets::client;
    GET    "/assets/{file}",               Always,    File,  None,   assets::asset;
};

impl When {
    fn holds(self, request: &Request) -> bool {
        match self {
            Self::Always => true,
            Self::AllRooms => request.param("videoId").is_none(),
            Self::Searching => request.param("q").or(request.param("author")).is_some(),
        }
    }
}

impl Route {
    /// The request's route, and the segment that stands for its braces.
    pub(super) fn find(request: &Request) -> Result<(&'static Self, String), Error> {
        let path = request.path.as_str();
        let mut here = ROUTES.iter().filter_map(|route| Some((route, route.capture(path)?))).peekable();
        if here.peek().is_none() {
            let message = "There is no such route. /openapi.json lists them all.";
            return Err(Error::new(ErrorCode::NotFound, message));
        }
        // hyper leaves out the body of an answer to HEAD, which a stream cannot do without.
        let is_head_of =
            |route: &Self| request.method == Method::HEAD && route.method == Method::GET && !route.is_stream();
        match here.find(|(route, _)| (route.method == request.method || is_head_of(route)) && route.when.holds(request))
        {
            Some((route, segment)) => Ok((route, percent_decode_str(segment).decode_utf8_lossy().into_owned())),
            None => {
                Err(Error::new(ErrorCode::MethodNotAllowed, format!("This route takes {}.", Self::methods_at(path))))
            }
        }
    }

    pub(super) fn methods_at(path: &str) -> String {
        let here = ROUTES.iter().filter(|route| route.when == When::Always && route.capture(path).is_some());
        here.map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn is_stream(&self) -> bool {
        self.class == STREAM
    }

    fn capture<'a>(&self, path: &'a str) -> Option<&'a str> {
        let Some((before, rest)) = self.path.split_once('{') else { return (self.path == path).then_some("") };
        let segment = path.strip_prefix(before)?.strip_suffix(rest.split_once('}')?.1)?;
        (!segment.is_empty() && !segment.contains('/')).then_some(segment)
    }
}
