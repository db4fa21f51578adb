//! The store of a cluster, in a PostgreSQL database.

mod backend;
mod blocks;
mod commit;
mod connect;
mod deadline;
mod draft;
mod durability;
mod errors;
mod feed;
mod history;
mod key;
mod layout;
mod leases;
mod limits;
mod link;
mod load;
mod news;
mod prefetch;
mod ranges;
mod reader;
mod schema;
mod session;
mod snapshot;
mod tls;
mod url;
mod writer;

pub use self::{
    connect::Database,
    durability::examine,
    leases::PostgresLeases,
    limits::{LimitTables, Spent, StreamCount},
    load::{load, open_empty},
    schema::schema_version,
    url::DatabaseUrl,
};
