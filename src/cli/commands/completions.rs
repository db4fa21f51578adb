//! `chatspool completions`.

use clap::{Args, Command};
use clap_complete::Shell;

use crate::cli::output;

const EXAMPLES: &str = "\
Examples:
  chatspool completions bash > ~/.local/share/bash-completion/completions/chatspool
  chatspool completions zsh > \"${fpath[1]}/_chatspool\"
  chatspool completions fish > ~/.config/fish/completions/chatspool.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell to write for
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut cli: Command) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "chatspool", &mut script);
        output::print_now(script)
    }
}
