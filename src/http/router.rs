//! The warp filter that serves the table of routes. It matches the path, lets the guard decide, and only then reads
//! the query and the body, so that a refusal costs little.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, sync::LazyLock};

use futures_util::FutureExt;
use http::{HeaderValue, header};
use warp::{Filter, Rejection, filters::BoxedFilter};

use super::{
    browsers,
    endpoint::Input,
    guard::{self, Decision, SharedRateStatus},
    private_rooms, query,
    reply::{self, Response},
    request::{self, Body, Request},
    route::Route,
    routes::ROUTES,
    services::Services,
};
use crate::model::{Error, ErrorCode};

/// By a route's id, the filters and targets that other routes take and it does not.
static UNSUPPORTED: LazyLock<HashMap<&str, Vec<String>>> = LazyLock::new(|| {
    let filters_of = |route: &Route| query::filter_names(route.endpoint.query_schema);
    let known: Vec<String> = ROUTES.iter().flat_map(filters_of).collect();
    let unsupported = |route: &Route| {
        let own = filters_of(route);
        let mut names: Vec<_> = known.iter().filter(|name| route.is_api() && !own.contains(name)).cloned().collect();
        names.sort();
        names.dedup();
        (route.docs.id, names)
    };
    ROUTES.iter().map(unsupported).collect()
});

/// What a path leads to.
#[derive(Default)]
struct Resource {
    /// One for each method, and none if the path is unknown.
    routes: &'static [Route],
    /// What stands for the braces, still escaped.
    segment: String,
}

pub fn filter(services: Arc<Services>) -> impl Filter<Extract = (Response,), Error = Rejection> + Clone {
    let resource = path_filter(ROUTES, 0).or(warp::any().map(Resource::default)).unify();
    resource
        .and(request::head())
        .and(request::body(services.settings.stall_timeout))
        .then(move |resource, request, body| answer(services.clone(), resource, Arc::new(request), body))
}

/// Matches the paths of `routes`, which agree in their first `depth` segments. As a tree of boxed filters, it tests
/// each segment once, and is one small type however long the table grows.
fn path_filter(routes: &'static [Route], depth: usize) -> BoxedFilter<(Resource,)> {
    let segment_of = move |route: &Route| route.segments().nth(depth);
    let branch = |routes: &'static [Route]| match segment_of(&routes[0]) {
        None => warp::path::end().map(move || Resource { routes, segment: String::new() }).boxed(),
        Some(name) if name.starts_with('{') => warp::path::param()
            .and(path_filter(routes, depth + 1))
            .map(|segment, rest| Resource { segment, ..rest })
            .boxed(),
        Some(literal) => warp::path(literal).and(path_filter(routes, depth + 1)).boxed(),
    };
    let branches = routes.chunk_by(|a, b| segment_of(a) == segment_of(b)).map(branch);
    branches.rev().reduce(|later, first| first.or(later).unify().boxed()).expect("a branch has a route")
}

impl Resource {
    fn route(&self, request: &Request) -> Result<&'static Route, Error> {
        // warp lets a slash end any path, and the relative links of a page would then miss.
        let path = request.path.as_str();
        if self.routes.is_empty() || (path.ends_with('/') && path != "/") {
            return Err(Error::new(ErrorCode::NotFound, "There is no such route. /openapi.json lists them all."));
        }
        let route = self.routes.iter().find(|route| route.takes(&request.method));
        route.ok_or_else(|| Error::new(ErrorCode::MethodNotAllowed, format!("This route takes {}.", self.methods())))
    }

    fn methods(&self) -> String {
        self.routes.iter().map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ")
    }
}

async fn answer(services: Arc<Services>, resource: Resource, request: Arc<Request>, body: Body) -> Response {
    let route = resource.route(&request);
    let inband =
        route.as_ref().is_ok_and(|route| route.is_stream()) && request.param("errors").as_deref() == Some("inband");
    let rate_status = SharedRateStatus::default();
    let dispatched = dispatch(&services, route, &resource.segment, &request, body, &rate_status);
    let outcome = AssertUnwindSafe(dispatched).catch_unwind().await.unwrap_or_else(|_| Err(reply::internal_error()));

    let code = outcome.as_ref().err().map(|error| error.code);
    let mut response = outcome.unwrap_or_else(|error| reply::error(error, inband));
    match code {
        Some(code) if code.status() == 429 => drop(services.limits.refusals.sent.inc()),
        Some(ErrorCode::MethodNotAllowed) => {
            let allowed = HeaderValue::try_from(resource.methods());
            response.headers_mut().extend(allowed.map(|allowed| (header::ALLOW, allowed)));
        }
        _ => {}
    }
    if let Some(rate_status) = *rate_status.lock() {
        reply::set_rate_limit_headers(&mut response, rate_status);
    }
    if let Some(origin) = request.headers.get(header::ORIGIN).filter(|_| code != Some(ErrorCode::OriginNotAllowed)) {
        browsers::allow_reading(&mut response, origin.clone());
    }
    // A browser's disk cache would keep both the answer and its URL, where a key may be.
    if request.bearer().is_some() || request.param("token").is_some() {
        reply::forbid_storing(&mut response);
    }
    response.headers_mut().append(header::VARY, HeaderValue::from_static("Origin"));
    reply::set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    response
}

async fn dispatch(
    services: &Arc<Services>,
    route: Result<&'static Route, Error>,
    segment: &str,
    request: &Arc<Request>,
    body: Body,
    rate_status: &SharedRateStatus,
) -> Result<Response, Error> {
    let policy = route.as_ref().map(|route| route.policy_for(request));
    let admitted = match guard::check(services, request, policy, rate_status).await? {
        Decision::Answered(response) => return Ok(response),
        Decision::Admitted(admitted) => admitted,
    };
    let route = route?;
    let segment = percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let guarded_rooms = if route.needs_rooms_guarded() && !admitted.has_token() {
        private_rooms::named(request, route.path.contains("{videoId}").then_some(&*segment))
    } else {
        Vec::new()
    };
    let input = Input {
        guarded_rooms,
        admitted,
        services: services.clone(),
        request: request.clone(),
        segment,
        // So a server that is only asked for its health never builds the table.
        unsupported: if request.query.is_empty() { &[] } else { &UNSUPPORTED[route.docs.id] },
        body,
        rate_status: rate_status.clone(),
    };
    (route.endpoint.call)(input).await
}
