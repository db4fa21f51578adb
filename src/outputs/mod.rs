//! Outputs push events to webhooks, ntfy, Discord and MQTT. Each is a reader of the log with a stored place, which
//! moves only once the receiver has acknowledged what lies before it. So none needs a queue.

mod backlog;
mod context;
mod destination;
mod event;
mod failure;
mod http;
mod list;
mod mqtt;
mod people;
mod progress;
mod reader;
mod runner;
mod selection;
mod settings;
mod sink;
mod supervisor;
mod webhook;

pub use self::{
    context::Context,
    destination::Format,
    http::{Answer, Http, HttpClient, Request},
    list::{OutputInfo, OutputState, Outputs, SavedOutput},
    settings::OutputSettings,
};
