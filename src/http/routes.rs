//! The one table of routes. A handler can be reached only through it, and so only through the guard.

use futures_util::future::BoxFuture;
use http::Method;
use percent_encoding::percent_decode_str;

use super::{
    handlers::{Call, health, keys, stream},
    reply::Response,
    request::Request,
};
use crate::{
    limits::Class,
    model::{Error, ErrorCode},
};

/// Who may call a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Anyone, with `--private` too.
    Open,
    /// Anyone who can name the room; with `--private`, any token.
    Room,
    /// An API key in the `Authorization` header, or the admin.
    Key,
    Admin,
}

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub access: Access,
    pub class: Option<Class>,
    pub(super) handler: fn(Call) -> BoxFuture<'static, Result<Response, Error>>,
}

macro_rules! routes {
    ($($method:ident $path:literal, $access:ident, $class:expr, $handler:path;)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            access: Access::$access,
            class: $class,
            handler: |call| Box::pin($handler(call)),
        }),*]
    };
}

const STREAM: Option<Class> = Some(Class::Stream);
const READ: Option<Class> = Some(Class::Read);

pub static ROUTES: &[Route] = routes! {
    GET    "/v1/stream",       Room,  STREAM, stream::open;
    GET    "/v1/keys",         Admin, READ,   keys::list;
    POST   "/v1/keys",         Admin, READ,   keys::create;
    DELETE "/v1/keys/{name}",  Admin, READ,   keys::revoke;
    GET    "/healthz",         Open,  None,   health::check;
};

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
        match here.find(|(route, _)| route.method == request.method || is_head_of(route)) {
            Some((route, segment)) => Ok((route, percent_decode_str(segment).decode_utf8_lossy().into_owned())),
            None => {
                Err(Error::new(ErrorCode::MethodNotAllowed, format!("This route takes {}.", Self::methods_at(path))))
            }
        }
    }

    pub(super) fn methods_at(path: &str) -> String {
        let here = ROUTES.iter().filter(|route| route.capture(path).is_some());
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
