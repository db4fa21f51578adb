//! Name a channel once, keep every stream's chat, and find or export any of it.

mod airtime;
mod backup;
mod catalogues;
mod channels;
mod corpus;
mod coverage;
mod export;
mod follows;
mod import;
mod import_formats;
mod many_rooms;
mod merge;
mod merged_order;
mod merged_streams;
mod moments;
mod pages;
mod removal;
mod removed;
mod repair;
mod rooms;
mod search;
mod stalled_pages;
mod stats;
mod subtitles;
mod support;
mod times;
