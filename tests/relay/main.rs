//! YouTube's chat goes in, and a gapless resumable stream comes out.

mod all_chat;
mod corpus;
mod crowds;
mod duplicates;
mod endings;
mod inputs;
mod lookups;
mod messages;
mod pollers;
mod replays;
mod sequence;
mod support;
mod wire;
