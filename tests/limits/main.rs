//! Limits toward clients and toward YouTube, and who may do what.

mod addresses;
mod browsers;
mod budget;
mod concurrency;
mod download_links;
mod keys;
mod quota;
mod rates;
mod replay_quota;
mod roles;
mod sign_in;
mod support;
mod upstream_faults;
