//! Asks before something that cannot be undone.

use std::io::{self, IsTerminal, Write};

use super::exit::Exit;

/// A script is not asked.
pub fn is_possible() -> bool {
    io::stdin().is_terminal()
}

pub async fn confirm(question: &str) -> anyhow::Result<bool> {
    if !io::stderr().is_terminal() {
        return Err(Exit::Usage.because("cannot ask while standard error is redirected; give --yes"));
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(matches!(answer.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"))
}
