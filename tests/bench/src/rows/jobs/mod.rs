//! Each route and command, on each size and kind of store.

mod downloader_file;
mod restored;
mod table;
mod work;

use anyhow::{Context, Result};

pub use self::work::{catch_up, pages};
use self::{
    restored::Restored,
    table::{IN_CHANNEL, IN_ROOM, Job},
};
use crate::{
    bench::Bench,
    stored::{Layout, Stored},
    subjects::nodes::Database,
};

const LARGEST_FOR_LONG_JOBS: usize = 1_000_000;
/// The table has its columns in the order of these names.
const FILE: &str = "File";
const POSTGRES: &str = "PostgreSQL";

struct Part {
    layout: Layout,
    /// It comes before the name of each job.
    title: &'static str,
    import: &'static str,
    jobs: &'static [Job],
}

const PARTS: [Part; 2] = [
    Part { layout: Layout::Room, title: "room", import: "import", jobs: IN_ROOM },
    Part { layout: Layout::Channel, title: "channel", import: "`chatspool import` of a folder", jobs: IN_CHANNEL },
];

pub async fn run(bench: &Bench) -> Result<()> {
    for &size in &bench.options.sizes {
        for part in &PARTS {
            part.run(bench, size).await?;
        }
    }
    Ok(())
}

impl Part {
    fn name(&self, job: &str) -> String {
        format!("{}: {job}", self.title)
    }

    async fn run(&self, bench: &Bench, size: usize) -> Result<()> {
        let is_wanted = |job: &&Job| match &bench.options.jobs[..] {
            [] => !job.is_long || size <= LARGEST_FOR_LONG_JOBS,
            texts => texts.iter().any(|text| self.name(job.name).contains(text)),
        };
        let jobs: Vec<&Job> = self.jobs.iter().filter(is_wanted).collect();
        if jobs.is_empty() {
            return Ok(());
        }
        let stored = Stored::of(bench, self.layout, size).await?;
        bench.report.job(&self.name(self.import), (FILE, size), stored.import);
        self.run_on(bench, &stored, &jobs, (FILE, size), None).await?;
        match Database::start(bench) {
            Some(database) => self.run_on(bench, &stored, &jobs, (POSTGRES, size), Some(&database)).await,
            None => Ok(()),
        }
    }

    async fn run_on(
        &self,
        bench: &Bench,
        stored: &Stored,
        jobs: &[&Job],
        column: (&'static str, usize),
        database: Option<&Database>,
    ) -> Result<()> {
        let (mut restored, restore) = Restored::restore(bench, stored, database).await?;
        bench.report.job(&self.name("`chatspool restore`"), column, restore);
        for job in jobs {
            let name = self.name(job.name);
            if let Some(cost) = restored.measure(job).await.with_context(|| format!("{name}, {column:?}"))? {
                bench.report.job(&name, column, cost);
            }
        }
        Ok(())
    }
}
