//! YouTube's chat goes in, and a gapless resumable stream comes out.

mod streaming;
