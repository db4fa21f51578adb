//! `chatspool health`.

use std::time::Duration;

use clap::Args;
use serde::Deserialize;
use tokio::time::timeout;

use crate::{
    archive::text::inert,
    cli::{
        client,
        exit::Exit,
        link::{Connection, Need},
        output,
    },
};

const PATIENCE: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
It prints `ok`, or `degraded` and the problems. A degraded server still passes, as a restart would
neither bring YouTube back nor empty a disk. It exits with 5 if no server answers.

Examples:
  chatspool health                For a container's health check
  chatspool health --strict       For a monitor that should hear of every problem";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Health {
    /// Exit with 1 if the server is degraded
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Answer {
    Ok,
    Degraded { problems: Vec<String> },
}

impl Health {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Server, async |client| {
            // Not `/readyz`, which fails on every node of a cluster while their database is away.
            let Ok(answer) = timeout(PATIENCE, client.get("/healthz")).await else {
                return Err(Exit::Unavailable.because(format!("the server did not answer within {PATIENCE:?}")));
            };
            let Answer::Degraded { problems } = answer? else { return output::print("ok\n").await };
            output::print(format!("degraded: {}\n", inert(&problems.join(", ")))).await?;
            if self.strict { Err(Exit::Failed.silently()) } else { Ok(()) }
        })
    }
}
