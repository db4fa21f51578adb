//! Back catalogues: the past streams of a channel or a playlist, for a follow or for `chatspool fetch`.
//!
//! A catalogue only wants rooms, a few at a time; their tasks do the rest.

mod listing;
mod progress;
mod run;
mod set;
mod video;

pub use self::{
    progress::{CatalogueInfo, CatalogueProgress, CatalogueState},
    set::{Catalogues, Purpose},
};
