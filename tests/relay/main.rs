//! YouTube's chat goes in, and a gapless resumable stream comes out.

mod all_chat;
mod corpus;
mod crowds;
mod endings;
mod flags;
mod inputs;
mod lookups;
mod messages;
mod once;
mod pollers;
mod replays;
mod sequence;
mod streaming;
mod support;
mod wire;
