//! `chatspool outputs`.

use std::io;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;

use crate::{
    archive::text::inert,
    cli::{
        client::{self, Client},
        link::{Connection, Need},
        output,
    },
    config::Upstream,
    model::api_name,
    outputs::{Format, OutputInfo, OutputSettings, OutputState},
};

const EXAMPLES: &str = "\
Outputs are kept in the store, and send whenever `chatspool serve` runs.

Examples:
  chatspool outputs add phone https://ntfy.sh/TOPIC --format ntfy --events live --targets @channel
  chatspool outputs add home mqtt://USER:PASSWORD@192.168.1.10
  chatspool outputs add bot http://127.0.0.1:8080/ --events chat --query '!roll'
  chatspool outputs test phone";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = |flag| flag.global(true))]
pub struct Outputs {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print one JSON object for each output
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// List the outputs, which is also what `chatspool outputs` does
    List,
    /// Make an output or change one, and print the secret of a webhook
    Add(Box<Add>),
    /// Send a test message now
    Test {
        /// The output's name
        name: String,
    },
    /// Remove an output, and what it has not sent yet
    #[command(visible_alias = "delete")]
    Remove {
        /// The output's name
        name: String,
    },
}

#[derive(Args)]
struct Add {
    /// What to call it
    name: String,

    /// An http, https, mqtt or mqtts URL. With -, it is read from standard input, and stays out of the shell's history
    url: String,

    /// What an http or https URL is sent [default: json, but for the hosts of ntfy.sh and Discord]
    #[arg(long, short, ignore_case = true)]
    format: Option<Format>,

    /// live, ended and message types [default: live,ended,superchat,sticker,membership,milestone,gift,jewels]
    #[arg(long, short, value_delimiter = ',', alias = "event")]
    events: Vec<String>,

    /// Videos and channels, which are then recorded [default: all that is followed, or opened with a token]
    #[arg(long, short, value_delimiter = ',', alias = "target", allow_hyphen_values = true)]
    targets: Vec<String>,

    /// Only messages that have this text. Give it again for any of several
    #[arg(long = "query", short = 'q', value_name = "TEXT", allow_hyphen_values = true)]
    texts: Vec<String>,

    /// Only this author's messages, by name or channel id
    #[arg(long, short, value_name = "NAME")]
    author: Option<String>,

    /// Only messages by an owner, moderator, member or verified author
    #[arg(long, value_delimiter = ',', alias = "role")]
    roles: Vec<String>,

    #[command(flatten)]
    upstream: Upstream,
}

impl Outputs {
    pub fn run(self) -> anyhow::Result<()> {
        let (method, name, suffix, done) = match &self.action {
            None | Some(Action::List) => {
                return client::run(&self.connection, Need::Store, async |client| self.list(client).await);
            }
            Some(Action::Add(add)) => {
                let settings = add.settings()?;
                let need = Need::Follow(&add.upstream);
                return client::run(&self.connection, need, async |client| {
                    self.add(client, &add.name, &settings).await
                });
            }
            Some(Action::Test { name }) => (Method::POST, name, "/test", "Delivered a test through"),
            Some(Action::Remove { name }) => (Method::DELETE, name, "", "Removed"),
        };
        client::run(&self.connection, Need::Store, async |client| {
            client.send(method, &(path(name) + suffix), None).await?;
            output::note(format_args!("{done} {name}."));
            Ok(())
        })
    }

    async fn add(&self, client: &Client<'_>, name: &str, settings: &OutputSettings) -> anyhow::Result<()> {
        let response = client.send(Method::PUT, &path(name), Some(serde_json::to_string(settings)?)).await?;
        let saved: serde_json::Value = client::json(response).await?;
        output::note(format_args!("Saved {name}. Try it with `chatspool outputs test {name}`."));
        client.warn_if_idle("sent");
        match saved["secret"].as_str() {
            _ if self.json => output::print(output::as_json_line(&saved)).await,
            Some(secret) => {
                output::hint("The receiver verifies each delivery with this secret:");
                output::print(format!("{}\n", inert(secret))).await
            }
            None => Ok(()),
        }
    }

    async fn list(&self, client: &Client<'_>) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct List {
            outputs: Vec<OutputInfo>,
        }

        let List { outputs } = client.get("/v1/outputs").await?;
        if outputs.is_empty() {
            output::hint("There are no outputs. Make one with `chatspool outputs add NAME URL`.");
            return Ok(());
        }
        let row = |OutputInfo { name, settings, state, behind, behind_is_exact, error, .. }: &OutputInfo| {
            [
                name.clone(),
                if client.is_one_off() && *state != OutputState::Disabled { "idle".into() } else { api_name(state) },
                if *behind_is_exact { behind.to_string() } else { format!("{behind}+") },
                settings.format.map_or("mqtt".into(), api_name),
                settings.url.clone(),
                if settings.targets.is_empty() { "all".into() } else { settings.targets.join(",") },
                error.as_ref().map(|error| error.message.clone()).unwrap_or_default(),
            ]
        };
        let header = ["NAME", "STATE", "BEHIND", "FORMAT", "URL", "TARGETS", "ERROR"];
        let text = match self.json {
            true => outputs.iter().map(output::as_json_line).collect(),
            false => output::table(header, &outputs.iter().map(row).collect::<Vec<_>>()),
        };
        output::print(text).await?;
        client.warn_if_idle("sent");
        Ok(())
    }
}

impl Add {
    fn settings(&self) -> io::Result<OutputSettings> {
        let url = match self.url.as_str() {
            "-" => io::stdin().lines().next().transpose()?.unwrap_or_default(),
            url => url.into(),
        };
        Ok(OutputSettings {
            url,
            format: self.format,
            events: self.events.clone(),
            targets: self.targets.clone(),
            q: self.texts.clone(),
            author: self.author.clone(),
            roles: self.roles.clone(),
        })
    }
}

fn path(name: &str) -> String {
    format!("/v1/outputs/{}", client::escaped(name))
}
