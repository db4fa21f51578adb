//! `chatspool dashboard`.

use clap::Args;
use reqwest::Method;

use crate::cli::{
    client,
    link::{Connection, Need},
    output,
};

const EXAMPLES: &str = "\
The link holds the admin token, so keep it to yourself.

Example:
  xdg-open \"$(chatspool dashboard)\"";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Dashboard {
    #[command(flatten)]
    connection: Connection,
}

impl Dashboard {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Server, async |client| {
            // Only the admin may ask this, so a link that is printed works.
            client.send(Method::GET, "/v1/status", None).await?;
            let link = client.with_link(|link| {
                format!("{}/#token={}\n", link.base, client::escaped(link.token.as_deref().unwrap_or_default()))
            });
            output::print(link.await?).await
        })
    }
}
