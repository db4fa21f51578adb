//! The cookies that a browser would send to www.youtube.com, and no others.

use std::{collections::BTreeMap, time::UNIX_EPOCH};

/// A browser keeps about 180 for one site.
const MOST_COOKIES: usize = 200;
const LONGEST_COOKIE: usize = 4096;

/// It has no `Debug`, so that no log line can hold it.
#[derive(Clone, Default, PartialEq)]
pub struct Jar(BTreeMap<String, Kept>);

#[derive(Clone, PartialEq)]
struct Kept {
    value: String,
    expires: Option<u64>,
}

pub struct Cookie<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// In Unix seconds. A session cookie has none.
    pub expires: Option<u64>,
}

/// An export can hold the cookies of every site, and of YouTube's other hosts.
pub fn is_for_youtube(domain: &str, path: &str) -> bool {
    let host = domain.trim().trim_start_matches('.');
    ["youtube.com", "www.youtube.com"].iter().any(|own| host.eq_ignore_ascii_case(own)) && matches!(path, "" | "/")
}

impl Jar {
    /// Says whether a header can hold the cookie. One that it cannot is left out.
    pub fn insert(&mut self, Cookie { name, value, expires }: Cookie) -> bool {
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && !b"=;\"".contains(&byte));
        let is_value = value.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b';');
        let has_room = self.0.len() < MOST_COOKIES || self.0.contains_key(name);
        let fits = is_name && is_value && has_room && name.len() + value.len() <= LONGEST_COOKIE;
        if fits {
            self.0.insert(name.into(), Kept { value: value.into(), expires });
        }
        fits
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str, now: u64) -> Option<&str> {
        self.unexpired(now).find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    /// The value of a `Cookie` header.
    pub fn header(&self, now: u64) -> String {
        // Answers the EU consent wall, as for anonymous requests.
        let consent = self.get("SOCS", now).is_none().then_some(("SOCS", "CAI"));
        let pairs: Vec<_> = self.unexpired(now).chain(consent).map(|(name, value)| format!("{name}={value}")).collect();
        pairs.join("; ")
    }

    fn unexpired(&self, now: u64) -> impl Iterator<Item = (&str, &str)> {
        let kept = self.0.iter().filter(move |(_, kept)| kept.expires.is_none_or(|expires| now < expires));
        kept.map(|(name, kept)| (name.as_str(), kept.value.as_str()))
    }

    /// Takes a `Set-Cookie` header, with which YouTube renews or deletes a cookie.
    pub fn update(&mut self, set_cookie: &str, now: u64) {
        let mut pairs = set_cookie.split(';').filter_map(|pair| pair.trim().split_once('='));
        let Some((name, value)) = pairs.next() else { return };
        let attribute = |wanted: &str| pairs.clone().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|it| it.1);
        if !is_for_youtube(attribute("domain").unwrap_or("youtube.com"), attribute("path").unwrap_or("/")) {
            return;
        }
        let by_age = attribute("max-age").and_then(|age| age.parse().ok()).map(|age| now.saturating_add_signed(age));
        self.insert(Cookie { name, value, expires: by_age.or_else(|| unix_seconds(attribute("expires")?)) });
    }
}

/// Google writes `Mon, 01-Jan-1990 00:00:00 GMT`.
fn unix_seconds(date: &str) -> Option<u64> {
    let time = httpdate::parse_http_date(&date.replace('-', " ")).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
