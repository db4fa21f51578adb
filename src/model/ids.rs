//! Video and channel ids, read from whatever a person pastes. Links are only ever parsed, never fetched.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::Url;

use super::{Error, ErrorCode};

/// Eleven characters of URL-safe base64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", extend("pattern" = "^[A-Za-z0-9_-]{11}$"))]
pub struct VideoId([u8; 11]);

impl VideoId {
    /// Takes a bare id only; `parse` takes links too.
    pub fn exact(id: impl AsRef<[u8]>) -> Option<Self> {
        id_bytes(id.as_ref()).map(Self)
    }

    pub fn bytes(self) -> [u8; 11] {
        self.0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("ids are ASCII")
    }

    fn from_link(link: &Url) -> Option<Self> {
        let path: Vec<&str> = link.path_segments()?.collect();
        match (link.host_str()?.trim_start_matches("www."), path.as_slice()) {
            ("youtu.be", [id, ..]) => Self::exact(id),
            // These two are eleven characters long, and name no video.
            (_, ["embed", "live_stream" | "videoseries", ..]) => None,
            (_, ["live" | "shorts" | "embed" | "v" | "video" | "watch", id, ..]) if !id.is_empty() => Self::exact(id),
            _ => link.query_pairs().find(|(name, _)| name == "v").and_then(|(_, id)| Self::exact(id.trim())),
        }
    }
}

impl FromStr for VideoId {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self, Error> {
        let input = input.trim();
        Self::exact(input).or_else(|| Self::from_link(&youtube_link(input)?)).ok_or_else(|| {
            let hint = match input.parse::<ChannelRef>() {
                Ok(_) => "That names a channel, not a video.",
                Err(_) => "That is not a YouTube video.",
            };
            Error::new(ErrorCode::InvalidVideoId, format!("{hint} Give a video's 11-character id or a link to it."))
        })
    }
}

/// `UC` and 22 characters of URL-safe base64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct ChannelId([u8; 24]);

impl ChannelId {
    pub fn exact(id: impl AsRef<[u8]>) -> Option<Self> {
        id_bytes(id.as_ref()).filter(|id| id.starts_with(b"UC")).map(Self)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("ids are ASCII")
    }
}

/// A channel as a person names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub enum ChannelRef {
    Id(ChannelId),
    /// `@handle`, `c/name`, `user/name` or a bare `name`, in lower case: a path on YouTube that only YouTube can resolve.
    Name(String),
}

/// YouTube's own pages, whose links look like `youtube.com/name`.
const NOT_CHANNELS: &str = "about account ads attribution_link browse c channel clip creators e embed feed gaming \
    hashtag howyoutubeworks kids live live_chat live_chat_replay live_dashboard logout movies music oembed playables \
    playlist podcasts post premium redirect results s shared shorts signin source t upload user v video watch \
    watch_popup watch_videos youtubei";

impl ChannelRef {
    fn from_link(link: &Url) -> Option<Self> {
        let path = percent_decode_str(link.path()).decode_utf8_lossy();
        match segments(&path)[..] {
            ["embed", "live_stream", ..] => {
                let (_, id) = link.query_pairs().find(|(name, _)| name == "channel")?;
                ChannelId::exact(id.trim()).map(Self::Id)
            }
            [name, ..]
                if !name.starts_with('@') && !NOT_CHANNELS.split(' ').any(|it| it.eq_ignore_ascii_case(name)) =>
            {
                let has_channels = matches!(link.host_str()?, "youtube.com" | "www.youtube.com" | "m.youtube.com");
                Self::named("", name).filter(|_| has_channels)
            }
            ref path => Self::from_path(path),
        }
    }

    fn from_path(path: &[&str]) -> Option<Self> {
        match *path {
            ["channel", id, ..] => ChannelId::exact(id).map(Self::Id),
            ["c", name, ..] => Self::named("c/", name),
            ["user", name, ..] => Self::named("user/", name),
            [handle, ..] => Self::named("@", handle.strip_prefix('@')?),
            [] => None,
        }
    }

    fn named(prefix: &str, name: &str) -> Option<Self> {
        // Lower case can be longer, and a name must pass again when it is read back.
        let name = name.to_lowercase();
        // Handles come in every script, combining marks included, so only ASCII is held to a list.
        let allowed = |c: char| match c.is_ascii() {
            true => c.is_ascii_alphanumeric() || "_-.".contains(c),
            false => !c.is_whitespace() && !c.is_control(),
        };
        let plausible = (1..=200).contains(&name.len()) && name.chars().all(allowed) && name.contains(|c| c != '.');
        plausible.then(|| Self::Name(format!("{prefix}{name}")))
    }
}

impl FromStr for ChannelRef {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self, Error> {
        let input = input.trim();
        // As a link, `@youtube.com` would be that host with an empty user name.
        let link = youtube_link(input).filter(|_| !input.starts_with('@'));
        let channel = match link {
            Some(link) => Self::from_link(&link),
            None => Self::from_path(&segments(&percent_decode_str(input).decode_utf8_lossy())),
        };
        ChannelId::exact(input).map(Self::Id).or(channel).ok_or_else(|| {
            Error::invalid("That is not a YouTube channel. Give its @handle, its id (UC…) or a link to it.")
        })
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.trim_start_matches('/').split('/').collect()
}

fn id_bytes<const N: usize>(id: &[u8]) -> Option<[u8; N]> {
    id.try_into().ok().filter(|_| id.iter().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(c)))
}

pub(super) fn youtube_link(input: &str) -> Option<Url> {
    let link = match Url::parse(input) {
        Ok(link) if matches!(link.scheme(), "http" | "https") => link,
        _ => Url::parse(&format!("https://{input}")).ok()?,
    };
    let host = link.host_str()?;
    let is_under = |domain| host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    ["youtube.com", "youtu.be", "youtube-nocookie.com"].into_iter().any(is_under).then_some(link)
}

impl fmt::Display for VideoId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for VideoId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for ChannelId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        Self::exact(id).ok_or("it is not a channel's id")
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for ChannelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) if name.contains(['@', '/']) => f.pad(name),
            // By itself the name could pass for a video's id.
            Self::Name(name) => f.pad(&format!("youtube.com/{name}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_link_gives_its_video() {
        for link in [
            "-vwJ29RF_ww",
            " -vwJ29RF_ww\n",
            "https://www.youtube.com/watch?v=-vwJ29RF_ww",
            "HTTP://M.YouTube.com/watch?feature=share&v=-vwJ29RF_ww&t=3s#x",
            "youtube.com/watch/?v=-vwJ29RF_ww&next=https://example.com",
            "//www.youtube.com/watch?v=-vwJ29RF_ww",
            "youtu.be/-vwJ29RF_ww?si=abc",
            "https://www.youtube.com/live/-vwJ29RF_ww?feature=shared",
            "www.youtube.com/shorts/-vwJ29RF_ww/",
            "https://www.youtube-nocookie.com/embed/-vwJ29RF_ww",
            "https://www.youtube.com/live_chat?is_popout=1&v=-vwJ29RF_ww",
            "https://studio.youtube.com/video/-vwJ29RF_ww/livestreaming",
            "https://studio.youtube.com/live_chat?is_popout=1&v=-vwJ29RF_ww",
        ] {
            assert_eq!(link.parse::<VideoId>().map(|id| id.to_string()).as_deref(), Ok("-vwJ29RF_ww"), "{link}");
        }
    }

    #[test]
    fn anything_else_is_no_video() {
        for input in [
            "",
            "zvwJ29RFVw",
            "zvwJ29RFVwwx",
            "zvwJ29RFV é",
            "https://example.com/watch?v=zvwJ29RFVww",
            "https://notyoutube.com/watch?v=zvwJ29RFVww",
            "https://youtube.com@example.com/watch?v=zvwJ29RFVww",
            "https://www.youtube.com/embed/live_stream?channel=UCJ9Zv4ucT2nm3JuibSF_ylg",
            "https://www.youtube.com/@handle/live",
            "https://www.youtube.com/elevenchars/live",
        ] {
            assert_eq!(input.parse::<VideoId>().map_err(|e| e.code), Err(ErrorCode::InvalidVideoId), "{input}");
        }
    }

    #[test]
    fn every_usual_name_gives_its_channel() {
        for (input, channel) in [
            (" @Lofi.Girl ", Some("@lofi.girl")),
            ("youtube.com/@LofiGirl/live?si=1", Some("@lofigirl")),
            ("https://www.youtube.com/@%E3%81%82%E3%81%84/streams", Some("@あい")),
            ("@हिन्दी", Some("@हिन्दी")),
            ("https://www.youtube.com/c/Name", Some("c/name")),
            ("user/name", Some("user/name")),
            ("UCJ9Zv4ucT2nm3JuibSF_ylg", Some("UCJ9Zv4ucT2nm3JuibSF_ylg")),
            ("m.youtube.com/channel/UCJ9Zv4ucT2nm3JuibSF_ylg/live", Some("UCJ9Zv4ucT2nm3JuibSF_ylg")),
            ("https://www.youtube.com/NASA/live", Some("youtube.com/nasa")),
            ("youtube.com/nasa", Some("youtube.com/nasa")),
            (
                "youtube.com/embed/live_stream?autoplay=1&channel=UCJ9Zv4ucT2nm3JuibSF_ylg",
                Some("UCJ9Zv4ucT2nm3JuibSF_ylg"),
            ),
            ("youtube.com/embed/live_stream", None),
            ("youtube.com/watch?v=short", None),
            ("youtube.com/feed/subscriptions", None),
            ("youtube.com/", None),
            ("youtu.be/short", None),
            ("@youtube.com", Some("@youtube.com")),
            (&format!("@{}", "İ".repeat(100)), None),
            ("@", None),
            ("@a b", None),
            ("c/..", None),
            ("lofigirl", None),
            ("https://example.com/@handle", None),
        ] {
            assert_eq!(input.parse::<ChannelRef>().ok().map(|c| c.to_string()).as_deref(), channel, "{input}");
        }
    }
}
