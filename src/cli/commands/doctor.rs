//! `chatspool doctor`.

mod database;
mod machine;

use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::Context;
use clap::Args;
use serde_json::json;

use crate::cli::{exit::Exit, link::Connection, output};
use crate::{
    archive::text::inert,
    config::{DatabaseUrlParser, Upstream, variables::Unknown},
    model::Target,
    model::api_name,
    store::DatabaseUrl,
    youtube::{
        YouTube,
        diagnose::{Diagnosis, Finding, Scrubber, Verdict},
    },
};

const EXAMPLES: &str = "\
It changes nothing, and exits with 1 if a step fails.

Examples:
  sudo chatspool doctor                        Check the system service
  chatspool doctor VIDEO --save report.json    Make a bug report";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Doctor {
    /// A video or channel whose chat to try
    #[arg(value_name = "VIDEO")]
    target: Option<Target>,

    /// Save YouTube's answers, without tokens and network addresses. Public chat text and names stay in them
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,

    /// A cluster's PostgreSQL database to check
    #[arg(long, env = "CHATSPOOL_DATABASE_URL", value_name = "URL", hide_env_values = true, value_parser = DatabaseUrlParser)]
    database_url: Option<DatabaseUrl>,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    upstream: Upstream,
}

impl Doctor {
    pub fn run(self, unknown: &[Unknown]) -> anyhow::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        let is_node = self.database_url.is_some();
        let mut local = runtime.block_on(machine::examine(&self.connection, &self.upstream, is_node, unknown))?;
        if let Some(url) = &self.database_url {
            local.extend(runtime.block_on(database::examine(url)));
        }
        self.print(&local)?;

        let mut diagnosis =
            Diagnosis::new(YouTube::new(self.upstream.settings()).context("cannot set up requests to YouTube")?);
        let spinner = output::progress("{spinner:.cyan} {prefix}", "Asking YouTube");
        match &self.target {
            None => runtime.block_on(diagnosis.reach()),
            Some(Target::Video(video)) => runtime.block_on(diagnosis.video(*video)),
            Some(Target::Channel(channel)) => runtime.block_on(diagnosis.channel(channel)),
        };
        drop(spinner);
        diagnosis.findings.insert(0, machine::clock(diagnosis.clocks()));

        let printed = self.print(&diagnosis.findings);
        if let Some(path) = &self.save {
            std::fs::write(path, report(&diagnosis)).with_context(|| format!("cannot write {}", path.display()))?;
        }
        printed?;
        match local.iter().chain(&diagnosis.findings).any(|finding| finding.verdict == Verdict::Failed) {
            true => Err(Exit::Failed.silently()),
            false => Ok(()),
        }
    }

    fn print(&self, findings: &[Finding]) -> anyhow::Result<()> {
        let spell = |finding| if self.json { output::as_json_line(finding) } else { line(finding) };
        output::print_now(findings.iter().map(spell).collect::<String>())
    }
}

fn line(Finding { step, verdict, cause, detail }: &Finding) -> String {
    let colour = match verdict {
        Verdict::Ok => AnsiColor::Green,
        Verdict::Warning => AnsiColor::Yellow,
        Verdict::Failed => AnsiColor::Red,
    };
    let verdict = output::paint(colour.on_default(), format_args!("{:7}", api_name(verdict)));
    let cause = cause.map(|cause| format!("[{}] ", api_name(cause))).unwrap_or_default();
    format!("{verdict}  {step:11}  {cause}{}\n", inert(detail))
}

/// It leaves out the findings about this machine, which name its folders.
fn report(diagnosis: &Diagnosis) -> String {
    let mut scrubber = Scrubber::default();
    let answers = diagnosis.answers(&mut scrubber);
    let findings =
        diagnosis.findings.iter().map(|finding| Finding { detail: scrubber.scrub(&finding.detail), ..*finding });
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "findings": findings.collect::<Vec<_>>(),
        "answers": answers,
    });
    format!("{report:#}\n")
}
