//! `chatspool dashboard`.

use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use crate::cli::{
    client,
    link::{Connection, Need},
    output,
};

const EXAMPLES: &str = "\
The link works once, for five minutes. Whoever opens it first is signed in as the admin.

Example:
  xdg-open \"$(chatspool dashboard)\"";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Dashboard {
    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct SignInCode {
    code: String,
}

impl Dashboard {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Server, async |client| {
            let response = client.send(Method::POST, "/v1/sign-in-codes", None).await?;
            let SignInCode { code } = client::json(response).await?;
            let link = client.with_link(|link| format!("{}/#code={}\n", link.base, client::escaped(code)));
            output::print(link.await?).await
        })
    }
}
