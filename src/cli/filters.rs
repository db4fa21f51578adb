//! The flags that choose messages. The server reads their values.

use clap::Args;

#[derive(Args)]
pub struct Types {
    /// Only these types, such as chat,superchat,membership
    #[arg(long, short, value_name = "TYPES", value_delimiter = ',', alias = "type")]
    types: Vec<String>,
}

impl Types {
    pub fn parameter(&self) -> (&'static str, Option<String>) {
        ("types", (!self.types.is_empty()).then(|| self.types.join(",")))
    }
}

#[derive(Args)]
pub struct Filters {
    /// Only this author's messages, by name or channel id
    #[arg(long, short, value_name = "NAME")]
    author: Option<String>,

    /// Only authors with any of these roles: owner, moderator, member, verified
    #[arg(long, value_name = "ROLES", value_delimiter = ',', alias = "role")]
    roles: Vec<String>,

    #[command(flatten)]
    types: Types,

    /// From this time on: 2026-02-17T12:00:00Z, a day in UTC (2026-02-17), or a time ago (90m)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl Filters {
    pub fn parameters(&self) -> [(&'static str, Option<String>); 5] {
        let Self { author, roles, types, since, until } = self;
        let roles = ("roles", (!roles.is_empty()).then(|| roles.join(",")));
        [("author", author.clone()), roles, types.parameter(), ("since", since.clone()), ("until", until.clone())]
    }
}
