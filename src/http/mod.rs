//! The HTTP interface. A request goes from `connection` to `router`, which finds its row in `routes`, asks `guard`,
//! and calls one of the `handlers` with the types that it takes. `openapi` describes those same types.

mod answer;
mod browsers;
mod call;
mod connection;
mod connection_limit;
mod download;
mod embedding;
mod endpoint;
mod extract;
mod guard;
mod handlers;
mod openapi;
mod page_memory;
mod private_rooms;
mod query;
mod reply;
mod request;
mod route;
mod router;
mod routes;
mod services;
mod stream;

pub use self::{
    browsers::{Browsers, parse_host, parse_origin},
    connection::{HEADER_TIMEOUT, bind, listen, serve},
    handlers::nodes::keep_publishing_status,
    route::Route,
    routes::ROUTES,
    services::{Services, Settings},
};
