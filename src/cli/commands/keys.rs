//! `chatspool keys`.

use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;

use crate::cli::{
    client::{self, Client},
    link::{Connection, Need},
    output,
};
use crate::{access::KeySettings, archive::text::inert, model::Timestamp};

const EXAMPLES: &str = "\
Examples:
  chatspool keys add overlay                         Print a new key's token, this once
  chatspool keys add bot --limit read=6000/1m        With a limit of its own
  chatspool keys revoke overlay";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = |flag| flag.global(true))]
pub struct Keys {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print one JSON object for each key
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// List the keys, which is also what `chatspool keys` does
    List,
    /// Make a key, and print its token this once
    #[command(visible_alias = "create")]
    Add {
        /// What to call it
        name: String,

        /// A rate in place of the server's, as in read=6000/1m or start=off
        #[arg(long, value_name = "NAME=RATE", value_delimiter = ',', value_parser = parse_limit)]
        limit: Vec<(String, String)>,

        /// New rooms that it may start in a UTC day
        #[arg(long, value_name = "COUNT")]
        room_quota: Option<u32>,

        /// Most streams that it may have open
        #[arg(long, value_name = "COUNT")]
        max_streams: Option<u32>,
    },
    /// End a key, and close its streams
    #[command(visible_alias = "remove", alias = "delete")]
    Revoke {
        /// The key's name
        name: String,
    },
}

impl Keys {
    pub fn run(self) -> anyhow::Result<()> {
        let need = if matches!(self.action, Some(Action::Add { .. })) { Need::NewStore } else { Need::Store };
        client::run(&self.connection, need, async |client| match self.action {
            None | Some(Action::List) => list(client, self.json).await,
            Some(Action::Add { name, limit, room_quota, max_streams }) => {
                add(
                    client,
                    KeySettings { name, limits: limit.into_iter().collect(), room_quota, max_streams },
                    self.json,
                )
                .await
            }
            Some(Action::Revoke { name }) => {
                client.send(Method::DELETE, &format!("/v1/keys/{}", client::escaped(&name)), None).await?;
                output::note(format_args!("Revoked {name}."));
                Ok(())
            }
        })
    }
}

async fn list(client: &Client<'_>, json: bool) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct List {
        keys: Vec<serde_json::Value>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Key {
        name: String,
        created: Timestamp,
        #[serde(default)]
        limits: std::collections::BTreeMap<String, String>,
        room_quota: Option<u32>,
        max_streams: Option<u32>,
    }

    let List { keys } = client.get("/v1/keys").await?;
    if json {
        return output::print(keys.iter().map(output::as_json_line).collect::<String>()).await;
    }
    if keys.is_empty() {
        output::hint("There are no keys. Make one with `chatspool keys add NAME`.");
    }
    let row = |key: Key| {
        let mut limits: Vec<_> = key.limits.iter().map(|(name, rate)| format!("{name}={rate}")).collect();
        limits.extend(key.room_quota.map(|count| format!("room-quota={count}")));
        limits.extend(key.max_streams.map(|count| format!("max-streams={count}")));
        [key.name, output::local_time(key.created, "%F %H:%M"), limits.join(" ")]
    };
    let rows = keys.iter().map(|key| Key::deserialize(key).map(row)).collect::<Result<Vec<_>, _>>()?;
    output::print(output::table(["NAME", "CREATED", "OWN LIMITS"], &rows)).await
}

async fn add(client: &Client<'_>, settings: KeySettings, json: bool) -> anyhow::Result<()> {
    let response = client.send(Method::POST, "/v1/keys", Some(serde_json::to_string(&settings)?)).await?;
    let key: serde_json::Value = client::json(response).await?;
    output::hint("Keep this token now. It cannot be shown again.");
    let token = inert(key["token"].as_str().unwrap_or_default());
    output::print(if json { output::as_json_line(&key) } else { format!("{token}\n") }).await
}

fn parse_limit(text: &str) -> Result<(String, String), &'static str> {
    let (name, rate) = text.split_once('=').ok_or("it must be NAME=RATE, such as read=6000/1m")?;
    Ok((name.into(), rate.into()))
}
