//! The flags that choose messages. The server reads their values.

use clap::Args;

use crate::model::Target;

#[derive(Args)]
pub struct Content {
    /// Only this author's messages, by name or channel id
    #[arg(long, short, value_name = "NAME")]
    author: Option<String>,

    /// Only authors with any of these roles: owner, moderator, member, verified
    #[arg(long, value_name = "ROLES", value_delimiter = ',', alias = "role")]
    roles: Vec<String>,

    /// Only these types, such as chat,superchat,membership
    #[arg(long, short, value_name = "TYPES", value_delimiter = ',', alias = "type")]
    types: Vec<String>,
}

impl Content {
    pub fn parameters(&self) -> [(&'static str, Option<String>); 3] {
        let list = |values: &[String]| (!values.is_empty()).then(|| values.join(","));
        [("author", self.author.clone()), ("roles", list(&self.roles)), ("types", list(&self.types))]
    }
}

#[derive(Args)]
pub struct Filters {
    #[command(flatten)]
    content: Content,

    /// From this time on: 2026-02-17T12:00:00Z, a day in UTC (2026-02-17), or a time ago (90m)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl Filters {
    pub fn parameters(&self) -> [(&'static str, Option<String>); 5] {
        let [author, roles, types] = self.content.parameters();
        [author, roles, types, ("since", self.since.clone()), ("until", self.until.clone())]
    }
}

pub fn text_parameters(texts: &[String]) -> impl Iterator<Item = (&'static str, Option<String>)> {
    texts.iter().map(|text| ("q", Some(text.clone())))
}

pub fn target_parameters(targets: &[Target]) -> impl Iterator<Item = (&'static str, Option<String>)> {
    targets.iter().map(|target| match target {
        Target::Video(video) => ("videoId", Some(video.to_string())),
        Target::Channel(channel) => ("channel", Some(channel.to_string())),
    })
}
