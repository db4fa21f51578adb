//! `chatspool unfollow`.

use clap::Args;
use reqwest::Method;

use crate::cli::{
    client,
    commands::follow::follow_path,
    exit,
    link::{Connection, Need},
    output,
};
use crate::model::Target;

#[derive(Args)]
#[command(after_help = "Example:\n  chatspool unfollow @channel")]
pub struct Unfollow {
    /// Videos and channels: links, ids or @handles
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<Target>,

    #[command(flatten)]
    connection: Connection,
}

impl Unfollow {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Store, async |client| {
            exit::for_each(&self.targets, async |target| {
                client.send(Method::DELETE, &follow_path(target), None).await?;
                output::note(format_args!("No longer following {target}. What is stored stays."));
                Ok(())
            })
            .await
        })
    }
}
