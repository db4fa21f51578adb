//! Where links and images really point.

use url::{ParseError, Url};

use super::{json::Json, limit};
use crate::model::{ChannelId, VideoId};

const YOUTUBE: &str = "https://www.youtube.com";

/// The absolute target of a link in chat, with YouTube's redirect page taken off. Only ever `http` or `https`.
pub fn link_target(link: &str) -> Option<String> {
    let (link, url) = web_url(link)?;
    let is_redirect = url.path() == "/redirect" && matches!(url.host_str()?, "www.youtube.com" | "youtube.com");
    match url.query_pairs().find(|(name, _)| is_redirect && name == "q") {
        Some((_, target)) => Some(web_url(&target)?.0),
        None => Some(link),
    }
}

/// The link made absolute, in its author's spelling where that is safe to pass on.
fn web_url(link: &str) -> Option<(String, Url)> {
    let link = match Url::parse(link) {
        Err(ParseError::RelativeUrlWithoutBase) => rooted(link).unwrap_or_else(|| format!("https://{link}")),
        _ => link.to_owned(),
    };
    let url = Url::parse(&link).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let is_plain = (link.starts_with("https://") || link.starts_with("http://"))
        && !link.contains(|c: char| c.is_whitespace() || c.is_control() || "\"<>\\".contains(c));
    let link = if is_plain { link } else { url.to_string() };
    // A host is the one place where `Url` leaves a quote as it is.
    (link.len() <= limit::URL && !link.contains('"')).then_some((link, url))
}

fn rooted(link: &str) -> Option<String> {
    let origin = if link.starts_with("//") { "https:" } else { YOUTUBE };
    link.starts_with('/').then(|| [origin, link].concat())
}

/// The target of a `navigationEndpoint`.
pub fn endpoint_target(endpoint: Json) -> Option<String> {
    if let Some(link) = endpoint.at("urlEndpoint.url").or(endpoint.at("commandMetadata.webCommandMetadata.url")).str() {
        return link_target(&link);
    }
    let Some(video) = VideoId::exact(endpoint.at("watchEndpoint.videoId").word()) else {
        let channel = ChannelId::exact(endpoint.at("browseEndpoint.browseId").word())?;
        return Some(format!("{YOUTUBE}/channel/{channel}"));
    };
    Some(match endpoint.at("watchEndpoint.startTimeSeconds").number::<u32>() {
        Some(seconds @ 1..) => format!("{YOUTUBE}/watch?v={video}&t={seconds}s"),
        _ => format!("{YOUTUBE}/watch?v={video}"),
    })
}

/// The largest size of an image, which YouTube lists last, as an `https` URL.
pub fn image(image: Json) -> Option<String> {
    image_url(image.at("thumbnails").or(image.at("sources")).items().last()?.at("url"))
}

pub fn image_url(url: Json) -> Option<String> {
    let url = url.string(limit::URL)?;
    if url.starts_with("https://") {
        return Some(url);
    }
    rooted(url.strip_prefix("http:").unwrap_or(&url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_its_real_target() {
        for (link, target) in [
            ("https://www.youtube.com/redirect?event=x&q=https%3A%2F%2Fa.example%2F%3Fb%3D1", "https://a.example/?b=1"),
            ("/redirect?q=http%3A%2F%2Fa.example", "http://a.example"),
            ("/redirect?q=a.example%2F%E6%97%A5", "https://a.example/日"),
            ("/redirect?q=https%3A%2F%2Fa.example%2F%22a+b", "https://a.example/%22a%20b"),
            ("https://a.example/redirect?q=https://b.example", "https://a.example/redirect?q=https://b.example"),
            ("//support.example/a", "https://support.example/a"),
            ("/@name", "https://www.youtube.com/@name"),
        ] {
            assert_eq!(link_target(link).as_deref(), Some(target));
        }
    }

    #[test]
    fn only_web_links_are_links() {
        for link in [
            "",
            "javascript:alert(1)",
            " JavaScript:1",
            "/redirect?q=javascript%3Aalert(1)",
            "data:text/html,a",
            "a\"b.example",
        ] {
            assert_eq!(link_target(link), None, "{link}");
        }
    }
}
