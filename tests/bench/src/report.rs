//! Collects the readings of all runs, and prints their medians as Markdown.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
};

pub const CHATSPOOL: &str = "chatspool";

#[derive(Clone, Copy)]
pub enum Target {
    /// This many times less than the named peer.
    Beats(&'static str, f64),
    /// At most this many times the named peer.
    Within(&'static str, f64),
    Under(f64),
}

/// What one job on a store took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub peak_mib: f64,
    /// The worst that a live viewer saw meanwhile, if there could be one.
    pub delay_ms: Option<f64>,
}

/// One finding of a load that runs in real time.
pub struct Check {
    pub what: String,
    pub found: String,
    /// The target in words, and whether it is met.
    pub target: Option<(String, bool)>,
}

struct Line {
    work: String,
    unit: &'static str,
    targets: Vec<Target>,
    readings: Groups<&'static str, f64>,
}

/// Of the table of jobs: a store, and how many messages it holds.
type Column = (&'static str, usize);

/// Values by key, in the order in which the keys came.
type Groups<K, V> = Vec<(K, Vec<V>)>;

#[derive(Default)]
pub struct Report {
    lines: RefCell<Vec<Line>>,
    jobs: RefCell<Groups<String, (Column, Cost)>>,
    loads: RefCell<Groups<String, Check>>,
    notes: RefCell<Vec<String>>,
}

impl Report {
    pub fn add(&self, subject: &'static str, work: &str, value: f64, unit: &'static str, targets: &[Target]) {
        let mut lines = self.lines.borrow_mut();
        let index = lines.iter().position(|line| line.work == work).unwrap_or_else(|| {
            lines.push(Line { work: work.into(), unit, targets: targets.into(), readings: Vec::new() });
            lines.len() - 1
        });
        push(&mut lines[index].readings, subject, value);
    }

    pub fn ours(&self, work: &str, value: f64, unit: &'static str, targets: &[Target]) {
        self.add(CHATSPOOL, work, value, unit, targets);
    }

    pub fn job(&self, name: &str, column: Column, cost: Cost) {
        push(&mut self.jobs.borrow_mut(), name.into(), (column, cost));
    }

    pub fn load(&self, name: String, checks: Vec<Check>) {
        self.loads.borrow_mut().push((name, checks));
    }

    pub fn note(&self, note: String) {
        if !self.notes.borrow().contains(&note) {
            self.notes.borrow_mut().push(note);
        }
    }
}

fn push<K: PartialEq, V>(groups: &mut Groups<K, V>, key: K, value: V) {
    match groups.iter_mut().find(|(other, _)| *other == key) {
        Some((_, values)) => values.push(value),
        None => groups.push((key, vec![value])),
    }
}

impl Line {
    fn median(&self, subject: &str) -> Option<f64> {
        quantile(self.readings.iter().find(|(name, _)| *name == subject)?.1.iter().copied(), 0.5)
    }

    /// The target in words, and the verdict.
    fn judge(&self, target: Target) -> (String, String) {
        let ours = self.median(CHATSPOOL);
        let with = |peer| ours.zip(self.median(peer));
        let (words, verdict) = match target {
            Target::Beats(peer, times) => (
                format!("{times}× less than {peer}"),
                with(peer).map(|(ours, theirs)| (theirs / ours >= times, Some(theirs / ours))),
            ),
            Target::Within(peer, times) => (
                format!("at most {times}× {peer}"),
                with(peer).map(|(ours, theirs)| (ours / theirs <= times, Some(ours / theirs))),
            ),
            Target::Under(limit) => (format!("under {}", figure(limit)), ours.map(|ours| (ours < limit, None))),
        };
        let verdict = verdict.map_or("skipped".into(), |(is_met, ratio)| {
            let ratio = ratio.map(|ratio| format!(" ({}×)", figure(ratio))).unwrap_or_default();
            format!("{}{ratio}", yes_or_no(is_met))
        });
        (words, verdict)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let lines = self.lines.borrow();
        if !lines.is_empty() {
            writeln!(f, "| work | chatspool | beside it | target | met |\n|---|--:|---|---|---|")?;
        }
        for line in lines.iter() {
            let shown = |subject| line.median(subject).map(figure).unwrap_or_default();
            let peers = line.readings.iter().filter(|(name, _)| *name != CHATSPOOL);
            let peers = peers.map(|(name, _)| format!("{name} {}", shown(name))).collect::<Vec<_>>().join("; ");
            let (targets, verdicts): (Vec<_>, Vec<_>) = line.targets.iter().map(|&target| line.judge(target)).unzip();
            let ours = shown(CHATSPOOL);
            let targets = targets.join("; ");
            let verdicts = verdicts.join("; ");
            writeln!(f, "| {} | {ours} {} | {peers} | {targets} | {verdicts} |", line.work, line.unit)?;
        }
        write_jobs(f, &self.jobs.borrow())?;
        write_loads(f, &self.loads.borrow())?;
        self.notes.borrow().iter().try_for_each(|note| writeln!(f, "\n{note}"))
    }
}

fn write_jobs(f: &mut Formatter, jobs: &Groups<String, (Column, Cost)>) -> fmt::Result {
    let columns: BTreeSet<Column> = jobs.iter().flat_map(|(_, costs)| costs).map(|(column, _)| *column).collect();
    if !columns.is_empty() {
        let titles: String = columns.iter().map(|(store, size)| format!(" {store}, {} |", count(*size))).collect();
        writeln!(f, "\n| job, in ms and MiB |{titles} worst live delay, ms |")?;
        writeln!(f, "|---|{}", "--:|".repeat(columns.len() + 1))?;
    }
    for (name, costs) in jobs {
        write!(f, "| {name} |")?;
        for column in &columns {
            match costs.iter().find(|(other, _)| other == column) {
                Some((_, cost)) => write!(f, " {}; {:.0} |", figure(cost.seconds * 1e3), cost.peak_mib)?,
                None => write!(f, " |")?,
            }
        }
        let delay = quantile(costs.iter().filter_map(|(_, cost)| cost.delay_ms), 1.0);
        writeln!(f, " {} |", delay.map(|delay| figure(delay.ceil())).unwrap_or_default())?;
    }
    Ok(())
}

fn write_loads(f: &mut Formatter, loads: &Groups<String, Check>) -> fmt::Result {
    if !loads.is_empty() {
        writeln!(f, "\n| load | what | found | target | met |\n|---|---|--:|---|---|")?;
    }
    for (name, checks) in loads {
        for (index, Check { what, found, target }) in checks.iter().enumerate() {
            let name = if index == 0 { name } else { "" };
            let (target, verdict) = target.as_ref().map_or(("", ""), |(words, is_met)| (words, yes_or_no(*is_met)));
            writeln!(f, "| {name} | {what} | {found} | {target} | {verdict} |")?;
        }
    }
    Ok(())
}

fn yes_or_no(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

/// By nearest rank, so the 0.99 quantile of up to 99 values is their worst.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).checked_sub(1)?).copied()
}

/// Three significant digits, or a whole number.
pub fn figure(value: f64) -> String {
    match value.abs() {
        100.0.. if value > 0.0 => count(value.round() as usize),
        _ if value.fract() == 0.0 => value.to_string(),
        10.0.. => format!("{value:.1}"),
        1.0.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

pub fn count(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}
