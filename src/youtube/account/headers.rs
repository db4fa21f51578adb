//! The headers by which a request proves that it comes from a browser that is signed in.

use reqwest::header::{HeaderMap, HeaderValue};
use sha1::{Digest, Sha1};

use super::jar::Jar;
use crate::youtube::parse::SessionIds;

const ORIGIN: &str = "https://www.youtube.com";

/// Each scheme of `Authorization`, and the cookies of which it hashes the first that is there.
const SCHEMES: [(&str, &[&str]); 3] = [
    ("SAPISIDHASH", &["SAPISID", "__Secure-3PAPISID"]),
    ("SAPISID1PHASH", &["__Secure-1PAPISID"]),
    ("SAPISID3PHASH", &["__Secure-3PAPISID"]),
];

/// `None` if the jar has no cookie that could sign a request.
pub fn signed(jar: &Jar, ids: Option<&SessionIds>, now: u64) -> Option<HeaderMap> {
    let headers = [
        ("authorization", Some(authorization(jar, ids.map(|ids| ids.user.as_str()), now)?)),
        ("cookie", Some(jar.header(now))),
        ("x-origin", Some(ORIGIN.into())),
        ("x-goog-authuser", Some("0".into())),
        ("x-goog-pageid", ids.and_then(|ids| ids.brand.clone())),
        ("x-youtube-bootstrap-logged-in", Some("true".into())),
    ];
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        if let Some(value) = value {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            map.insert(name, value);
        }
    }
    Some(map)
}

fn authorization(jar: &Jar, user: Option<&str>, now: u64) -> Option<String> {
    let pairs = SCHEMES.iter().filter_map(|(scheme, names)| {
        let cookie = names.iter().find_map(|name| jar.get(name, now))?;
        Some(format!("{scheme} {}", signature(cookie, user, now)))
    });
    pairs.reduce(|header, pair| format!("{header} {pair}"))
}

fn signature(cookie: &str, user: Option<&str>, now: u64) -> String {
    let hex = |input: String| Sha1::digest(input).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    match user {
        Some(user) => format!("{now}_{}_u", hex(format!("{user} {now} {cookie} {ORIGIN}"))),
        None => format!("{now}_{}", hex(format!("{now} {cookie} {ORIGIN}"))),
    }
}
