//! A measured process, and what `/proc` says of it.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

pub const MIB: f64 = (1 << 20) as f64;

pub struct Process {
    pub child: Child,
    pub id: u32,
}

pub struct CpuMark {
    /// Each thread's id, and the nanoseconds that it has run.
    threads: Vec<(String, u64)>,
    /// Of the whole process, in ticks of 10 ms.
    coarse: Duration,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.kill_on_drop(true).spawn().with_context(|| format!("starting {command:?}"))?;
        Ok(Self { id: child.id().context("it exited at once")?, child })
    }

    pub fn cpu(&self) -> Result<CpuMark> {
        let mut threads = Vec::new();
        for thread in fs::read_dir(format!("/proc/{}/task", self.id))? {
            let thread = thread?;
            if let Ok(figures) = fs::read_to_string(thread.path().join("schedstat")) {
                let ran = figures.split(' ').next().unwrap_or_default().parse()?;
                threads.push((thread.file_name().to_string_lossy().into_owned(), ran));
            }
        }
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id))?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        let ticks = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        Ok(CpuMark { threads, coarse: Duration::from_millis(ticks * 10) })
    }

    /// Seconds of CPU, user and system. A thread that has ended since the mark is gone from `schedstat`, but not from
    /// the process's coarse total, which may be two ticks too high.
    pub fn cpu_since(&self, before: &CpuMark) -> Result<f64> {
        let now = self.cpu()?;
        let earlier = |id: &String| before.threads.iter().find(|(other, _)| other == id).map_or(0, |(_, ran)| *ran);
        let fine = Duration::from_nanos(now.threads.iter().map(|(id, ran)| ran - earlier(id)).sum());
        Ok(fine.max((now.coarse - before.coarse).saturating_sub(Duration::from_millis(20))).as_secs_f64())
    }

    /// Resident bytes.
    pub fn memory(&self) -> Result<f64> {
        self.status("VmRSS:")
    }

    pub fn peak_memory(&self) -> Result<f64> {
        self.status("VmHWM:")
    }

    pub fn forget_peak(&self) -> Result<()> {
        Ok(fs::write(format!("/proc/{}/clear_refs", self.id), "5")?)
    }

    /// Bytes that it has had read from the disk, and not from the page cache.
    pub fn bytes_read(&self) -> Result<f64> {
        self.figure("io", "read_bytes:")
    }

    pub fn bytes_written(&self) -> Result<f64> {
        self.figure("io", "write_bytes:")
    }

    fn status(&self, field: &str) -> Result<f64> {
        Ok(self.figure("status", field)? * 1024.0)
    }

    fn figure(&self, file: &str, field: &str) -> Result<f64> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.id))?;
        let value = text.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
        Ok(value.trim_end_matches("kB").trim().parse()?)
    }

    pub async fn end(&mut self, signal: Signal) -> Result<()> {
        kill_process(Pid::from_raw(self.id.try_into()?).context("no process id")?, signal)?;
        self.child.wait().await?;
        Ok(())
    }
}
