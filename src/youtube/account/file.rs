//! Reads a cookie file: Netscape's format, a JSON export, or the text of a `Cookie` header.

use serde::Deserialize;

use super::jar::{Cookie, Jar, is_for_youtube};

/// None of these quotes the file, since they go to the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadFile {
    #[error(
        "line {0} is not a cookie as a cookies.txt has them, in seven plain fields with tabs between; export it again"
    )]
    Line(usize),
    #[error("it is not a JSON list of cookies with `domain`, `name` and `value`, at line {0}; export it again")]
    Json(usize),
    #[error("one of its cookies for youtube.com has a name or value that no cookie can have; export it again")]
    Cookie,
    #[error(
        "it is not a cookies.txt or JSON as a browser's extension writes them; export it again, and do not edit it"
    )]
    Format,
    #[error("it has no cookies for youtube.com; export them as cookies.txt while that site is open")]
    NoCookies,
}

#[derive(Deserialize)]
struct Exported {
    domain: String,
    #[serde(default)]
    path: String,
    name: String,
    value: String,
    #[serde(rename = "expirationDate", alias = "expires")]
    expires: Option<f64>,
}

pub fn parse(file: &[u8]) -> Result<Jar, BadFile> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut jar = Jar::default();
    if text.trim_start().starts_with(['[', '{']) {
        read_json(&text, &mut jar)?;
    } else if let Some(header) = as_header(&text) {
        read_header(header, &mut jar)?;
    } else {
        read_netscape(&text, &mut jar)?;
        // It has been through a spreadsheet, or is JSON with something in front.
        if jar.is_empty() && text.contains("youtube.com\"") {
            return Err(BadFile::Format);
        }
    }
    if jar.is_empty() { Err(BadFile::NoCookies) } else { Ok(jar) }
}

fn read_json(text: &str, jar: &mut Jar) -> Result<(), BadFile> {
    let cookies: Vec<Exported> = serde_json::from_str(text).map_err(|error| BadFile::Json(error.line()))?;
    for Exported { domain, path, name, value, expires } in &cookies {
        if is_for_youtube(domain, path) && !jar.insert(Cookie { name, value, expires: expires.and_then(expiry) }) {
            return Err(BadFile::Cookie);
        }
    }
    Ok(())
}

/// The pairs of a file that is one line of them.
fn as_header(text: &str) -> Option<&str> {
    let line = text.trim();
    let label = line.split_once(':').filter(|(label, _)| label.eq_ignore_ascii_case("cookie"));
    let pairs = label.map_or(line, |(_, pairs)| pairs.trim_start());
    let (first_name, _) = pairs.split_once('=')?;
    (!pairs.contains('\n') && !first_name.contains(char::is_whitespace)).then_some(pairs)
}

fn read_header(pairs: &str, jar: &mut Jar) -> Result<(), BadFile> {
    for (name, value) in pairs.split(';').filter_map(|pair| pair.trim().split_once('=')) {
        if !jar.insert(Cookie { name, value, expires: None }) {
            return Err(BadFile::Cookie);
        }
    }
    Ok(())
}

fn read_netscape(text: &str, jar: &mut Jar) -> Result<(), BadFile> {
    for (line, number) in text.lines().zip(1..) {
        let line = line.trim_start();
        let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
        // What another site's line looks like does not matter.
        let domain = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-').next();
        if domain.is_some_and(|domain| is_for_youtube(domain, "/")) {
            read_line(line, jar).ok_or(BadFile::Line(number))?;
        }
    }
    Ok(())
}

fn read_line(line: &str, jar: &mut Jar) -> Option<()> {
    // Copying from a terminal turns tabs into spaces, and editors drop the tab before an empty value.
    let fields: Vec<&str> = match line.contains('\t') {
        true => line.trim_end().split('\t').map(str::trim).collect(),
        false => line.split_whitespace().collect(),
    };
    let (&[domain, _, path, _, expires, name], rest) = fields.split_first_chunk()?;
    let expires = if expires.is_empty() { None } else { expiry(expires.parse().ok()?) };
    let cookie = Cookie { name, value: &rest.join(" "), expires };
    (!is_for_youtube(domain, path) || jar.insert(cookie)).then_some(())
}

/// Zero or less stands for a session cookie.
fn expiry(seconds: f64) -> Option<u64> {
    (seconds > 0.0).then_some(seconds as u64)
}
