//! An output as the admin describes it, and as it runs once that is checked.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    destination::{Destination, Format, origin, parse_url},
    selection::Selection,
};
use crate::{
    model::{Error, Target, api_name, comma_separated},
    store::OutputRow,
};

const DEFAULT_EVENTS: [&str; 8] =
    ["live", "ended", "superchat", "sticker", "membership", "milestone", "gift", "jewels"];
const MOST_TARGETS: usize = 100;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputSettings {
    /// `http`, `https`, `mqtt` or `mqtts`. It is shown without its credentials, path and query.
    pub url: String,
    /// `json` by default, but for the hosts of ntfy.sh and Discord. An MQTT output has none.
    pub format: Option<Format>,
    /// `live`, `ended` and message types. By default those two, and all that is paid for.
    #[serde(default, deserialize_with = "one_or_several")]
    pub events: Vec<String>,
    /// Videos and channels, which are then recorded as if followed. By default, all the owner's rooms.
    #[serde(default, deserialize_with = "one_or_several")]
    pub targets: Vec<String>,
    /// Only messages that have one of these texts.
    #[serde(default, deserialize_with = "one_or_several")]
    pub q: Vec<String>,
    /// Only this author's messages, by name or channel id.
    pub author: Option<String>,
    /// Only messages whose author has one of these roles.
    #[serde(default, deserialize_with = "one_or_several")]
    pub roles: Vec<String>,
}

/// A checked output.
pub struct Output {
    pub name: String,
    pub row: OutputRow,
    pub destination: Destination,
    pub selection: Selection,
}

impl OutputSettings {
    /// Puts these settings in a row, each in its one spelling.
    pub(super) fn apply_to(self, row: OutputRow) -> Result<OutputRow, Error> {
        let mut events = names(&self.events, |name| Ok(name.to_lowercase()))?;
        if events.is_empty() {
            events = DEFAULT_EVENTS.map(String::from).into();
        }
        let targets = names(&self.targets, |target| Ok(target.parse::<Target>()?.to_string()))?;
        if targets.len() > MOST_TARGETS {
            return Err(Error::invalid(format!("An output can have {MOST_TARGETS} targets.")));
        }
        Ok(OutputRow {
            url: parse_url(&self.url)?.into(),
            format: self.format.map(api_name),
            events,
            targets,
            q: self.q.into_iter().filter(|text| !text.is_empty()).collect(),
            author: self.author.filter(|author| !author.trim().is_empty()),
            roles: names(&self.roles, |name| Ok(name.to_lowercase()))?,
            ..row
        })
    }
}

impl Output {
    pub fn new(name: String, row: OutputRow) -> Result<Self, Error> {
        let format = serde_json::from_value(row.format.clone().into());
        let format = format.map_err(|_| Error::invalid("This release does not know the output's format."))?;
        let destination = Destination::new(&parse_url(&row.url)?, format)?;
        let selection = Selection::new(&row, &destination)?;
        Ok(Self { name, row, destination, selection })
    }

    /// As they may be shown.
    pub fn settings(&self) -> OutputSettings {
        let OutputRow { url, events, targets, q, author, roles, .. } = self.row.clone();
        let url = parse_url(&url).as_ref().map(origin).unwrap_or_default();
        OutputSettings { url, format: self.destination.format(), events, targets, q, author, roles }
    }
}

/// Each once. As in a query, one item may hold several, with commas.
fn names(lists: &[String], spell: impl Fn(&str) -> Result<String, Error>) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for name in lists.iter().flat_map(|list| comma_separated(list)) {
        let name = spell(name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

fn one_or_several<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings")]
    enum Given {
        One(Option<String>),
        Several(Vec<String>),
    }
    Ok(match Given::deserialize(deserializer)? {
        Given::One(one) => one.into_iter().collect(),
        Given::Several(several) => several,
    })
}
