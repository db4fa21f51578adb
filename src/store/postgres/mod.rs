//! The store of a cluster, in a PostgreSQL database.

mod connect;
mod errors;
mod leases;
mod limits;
mod schema;
mod tls;
mod url;

pub use self::{
    connect::{Database, Notifications, Pooled},
    leases::PostgresLeases,
    limits::{LimitTables, Spent, StreamCount},
    schema::schema_version,
    url::DatabaseUrl,
};
