//! Where an output sends. Its URL can be a secret, so no message here quotes it, and nothing has `Debug`.

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::model::Error;

const DEFAULT_PREFIX: &str = "chatspool";
const LONGEST_PREFIX: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "OutputFormat")]
pub enum Format {
    Json,
    Ntfy,
    Discord,
}

pub enum Destination {
    Webhook(Url),
    Ntfy { server: Url, topic: String },
    Discord(Url),
    Mqtt(Broker),
}

#[derive(Clone)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub uses_tls: bool,
    pub login: Option<(String, String)>,
    /// Of every topic but those of discovery, with no slash at either end.
    pub prefix: String,
}

impl Destination {
    pub fn new(url: &Url, format: Option<Format>) -> Result<Self, Error> {
        let is_mqtt = url.scheme().starts_with("mqtt");
        match format {
            Some(_) if is_mqtt => Err(Error::invalid("An MQTT output takes no `format`.")),
            None if is_mqtt => Broker::new(url).map(Self::Mqtt),
            // These two would show the default format as noise, or refuse it.
            None if url.host_str() == Some("ntfy.sh") => ntfy(url),
            None if matches!(url.host_str(), Some("discord.com" | "discordapp.com")) => Ok(discord(url)),
            None | Some(Format::Json) => Ok(Self::Webhook(url.clone())),
            Some(Format::Ntfy) => ntfy(url),
            Some(Format::Discord) => Ok(discord(url)),
        }
    }

    pub fn format(&self) -> Option<Format> {
        match self {
            Self::Webhook(_) => Some(Format::Json),
            Self::Ntfy { .. } => Some(Format::Ntfy),
            Self::Discord(_) => Some(Format::Discord),
            Self::Mqtt(_) => None,
        }
    }

    pub fn is_for_people(&self) -> bool {
        matches!(self, Self::Ntfy { .. } | Self::Discord(_))
    }
}

pub fn parse_url(text: &str) -> Result<Url, Error> {
    let is_usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https" | "mqtt" | "mqtts") && url.has_host() && url.port() != Some(0)
    };
    let refusal = "`url` must be http://, https://, mqtt:// or mqtts://, and a host. \
        In a password, write # as %23, / as %2F and ? as %3F. In an MQTT path, write @ as %40.";
    // A password that has one of those unescaped ends there, and the user name passes for the host.
    let has_cut_login = |url: &Url| {
        url.fragment().is_some() || (url.scheme().starts_with("mqtt") && url[url::Position::BeforePath..].contains('@'))
    };
    Url::parse(text.trim()).ok().filter(|url| is_usable(url) && !has_cut_login(url)).ok_or(Error::invalid(refusal))
}

/// The part that may be shown.
pub fn origin(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort])
}

/// ntfy takes JSON only at its root, with the topic inside.
fn ntfy(url: &Url) -> Result<Destination, Error> {
    let (root, topic) = url.path().trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !(1..=64).contains(&topic.len()) || !topic.chars().all(is_plain) {
        return Err(Error::invalid("An ntfy URL ends with its topic, which is 1 to 64 letters, digits, - or _."));
    }
    let mut server = url.clone();
    server.set_path(&format!("{root}/"));
    Ok(Destination::Ntfy { server, topic: topic.into() })
}

/// Without `wait`, Discord answers before it knows whether the message was posted.
fn discord(url: &Url) -> Destination {
    let mut waiting = url.clone();
    let others = url.query_pairs().filter(|(name, _)| name != "wait");
    waiting.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
    Destination::Discord(waiting)
}

impl Broker {
    fn new(url: &Url) -> Result<Self, Error> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let path = decode(url.path());
        let prefix = Some(path.trim_matches('/')).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PREFIX);
        let is_special = |c: char| matches!(c, '+' | '#' | '$') || c.is_control();
        if prefix.contains(is_special) || prefix.len() > LONGEST_PREFIX || url.query().is_some() {
            return Err(Error::invalid(format!(
                "An MQTT URL's path is the start of its topics: at most {LONGEST_PREFIX} bytes, with no +, #, $ or ?."
            )));
        }
        if url.username().is_empty() && url.password().is_some() {
            return Err(Error::invalid("MQTT takes a password only with a user name: mqtt://USER:PASSWORD@HOST."));
        }
        let uses_tls = url.scheme() == "mqtts";
        let login = || (decode(url.username()), decode(url.password().unwrap_or_default()));
        Ok(Self {
            host: url.host_str().unwrap_or_default().into(),
            port: url.port().unwrap_or(if uses_tls { 8883 } else { 1883 }),
            uses_tls,
            login: (!url.username().is_empty()).then(login),
            prefix: prefix.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_brokers_login_is_taken_for_its_host() {
        for password in ["123/abc", "/abc", "123?abc", "123#abc", "a@b/c"] {
            let refusal = parse_url(&format!("mqtt://user:{password}@127.0.0.1")).unwrap_err();
            assert!(refusal.message.contains("%2F"), "{password}");
        }
        assert_eq!(origin(&parse_url("mqtt://user:123%2Fabc@127.0.0.1/home").unwrap()), "mqtt://127.0.0.1");
    }
}
