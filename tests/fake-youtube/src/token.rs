//! Continuation tokens: protobuf in URL-safe base64, laid out as YouTube's are.
//!
//! A token holds all that is needed to answer it, so an old one can be asked again.

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;

use crate::proto::Proto;

const LIVE: u64 = 119_693_434;
const REPLAY: u64 = 156_074_452;

/// Which messages a token asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// "Top chat", which hides spam.
    Top = 4,
    /// "Live chat", which hides nothing.
    All = 1,
}

/// What a token is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The reload token of `next` and the watch page. It is issued for Top chat only.
    Bootstrap,
    /// A reload token from the view selector, or from the middle of a stream.
    Reload,
    /// Asks for what follows a position: a live poll, or the next replay page.
    After(u64),
    /// A replay's seek token.
    Seek(u64),
}

/// A decoded continuation token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub channel: String,
    pub video: String,
    pub replay: bool,
    pub view: View,
    pub purpose: Purpose,
    /// How many times the video's tokens had been expired when this one was issued.
    pub generation: u64,
    /// How many times the video's tokens had been deafened when this one's chain of polls began.
    pub chain: u64,
}

impl Token {
    /// Gives `None` for whatever YouTube would refuse, including the selector's stubs.
    pub fn decode(text: &str) -> Option<Self> {
        let outer = from_base64(text)?;
        let replay = outer.message(REPLAY).is_some();
        let body = outer.message(if replay { REPLAY } else { LIVE })?;
        let header = from_base64(&body.text(3)?)?;
        let ids = header.message(1)?.message(5)?;
        let options = body.message(if replay { 14 } else { 16 })?;
        let view = [View::Top, View::All].into_iter().find(|view| options.number(1) == Some(*view as u64))?;
        let purpose = match body.number(5) {
            Some(position) if replay && body.number(9) == Some(4) => Purpose::Seek(position),
            Some(position) => Purpose::After(position),
            None if options.number(3) == Some(2) => Purpose::Bootstrap,
            None => Purpose::Reload,
        };
        let generation = header.number(6).unwrap_or(0);
        let chain = header.number(7).unwrap_or(0);
        Some(Self { channel: ids.text(1)?, video: ids.text(2)?, replay, view, purpose, generation, chain })
    }

    pub fn encode(&self) -> String {
        let ids = Proto::new().bytes(1, &self.channel).bytes(2, &self.video);
        let header = Proto::new()
            .bytes(1, Proto::new().bytes(5, ids))
            .bytes(3, Proto::new().bytes(48_687_757, Proto::new().bytes(1, &self.video)))
            .varint(4, 1)
            .varint(6, self.generation);
        let header = if self.chain == 0 { header } else { header.varint(7, self.chain) };
        let body = Proto::new().bytes(3, to_base64(header));
        let outer = Proto::new();
        to_base64(if self.replay {
            outer.bytes(REPLAY, self.replay_fields(body))
        } else {
            outer.bytes(LIVE, self.live_fields(body))
        })
    }

    fn live_fields(&self, body: Proto) -> Proto {
        let now = crate::now_usec();
        let session = Proto::new().varint(1, 0).varint(3, 0).varint(4, 0).varint(10, now).varint(11, 3).varint(15, 0);
        match self.purpose {
            Purpose::Bootstrap => body
                .varint(6, 1)
                .bytes(16, options(self.view, 2, 0))
                .varint(17, 1)
                .varint(20, now)
                .varint(21, 0)
                .bytes(22, ""),
            Purpose::Reload => body.varint(6, 1).bytes(9, session).bytes(16, options(self.view, 1, 1)).varint(21, 1),
            Purpose::After(position) | Purpose::Seek(position) => body
                .varint(5, position)
                .varint(6, 0)
                .varint(8, 2)
                .bytes(9, session)
                .varint(10, now)
                .varint(11, position)
                .bytes(16, Proto::new().varint(1, self.view as u64).varint(3, 1))
                .varint(17, 0)
                .varint(20, now)
                .bytes(22, "")
                .bytes(23, Proto::new().varint(1, 10))
                .varint(26, now / 1_000_000),
        }
    }

    fn replay_fields(&self, body: Proto) -> Proto {
        match self.purpose {
            Purpose::Bootstrap => body.varint(8, 1).bytes(14, options(self.view, 2, 0)).varint(15, 1),
            Purpose::Reload => body.varint(8, 1).bytes(14, options(self.view, 1, 1)),
            Purpose::After(position) | Purpose::Seek(position) => body
                .varint(5, position)
                .varint(8, 0)
                .varint(9, if matches!(self.purpose, Purpose::Seek(_)) { 4 } else { 3 })
                .bytes(10, Proto::new().varint(4, 0).varint(22, 0))
                .bytes(14, Proto::new().varint(1, self.view as u64))
                .varint(15, 0),
        }
    }

    /// The encoded token for the same chat and view, with another purpose.
    pub(crate) fn then(&self, purpose: Purpose) -> String {
        Self { purpose, ..self.clone() }.encode()
    }

    /// A selector token of `next`: it names no video.
    pub(crate) fn stub(replay: bool, view: View) -> String {
        let body = Proto::new().bytes(3, "");
        let options = options(view, 0, 1);
        to_base64(if replay {
            Proto::new().bytes(REPLAY, body.varint(8, 1).bytes(14, options))
        } else {
            Proto::new().bytes(LIVE, body.varint(6, 1).bytes(16, options).varint(21, 1))
        })
    }
}

fn options(view: View, origin: u64, from_selector: u64) -> Proto {
    Proto::new().varint(1, view as u64).varint(3, origin).varint(4, 0).varint(5, from_selector)
}

pub(crate) fn to_base64(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE.encode(bytes).replace('=', "%3D")
}

pub(crate) fn from_base64(text: &str) -> Option<Proto> {
    let text = percent_decode_str(text).decode_utf8().ok()?;
    Proto::parse(URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?)
}
