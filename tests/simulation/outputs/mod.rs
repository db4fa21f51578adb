//! Outputs at default settings, with receivers that exist only here.

mod backlog;
mod people;
mod setup;
mod unread;
mod webhooks;
