//! Runs the peers that are Python packages.

use std::{ffi::OsStr, fs, process::Stdio};

use anyhow::{Result, ensure};

use crate::bench::{Bench, in_time};

pub struct Package {
    pub requirement: &'static str,
    pub module: &'static str,
}

/// Runs a script on the server's core, and gives its standard error. `None` if the peer is skipped.
pub async fn run(bench: &Bench, packages: &[Package], script: &str, arguments: &[&OsStr]) -> Result<Option<String>> {
    let venv = bench.folder.join("venv");
    let python = venv.join("bin/python");
    let create = format!("python3 -m venv {}", venv.display());
    if !bench.has_peer("the peers that need Python", &python, &create) {
        return Ok(None);
    }
    let version = fs::read_dir(venv.join("lib"))?.next().transpose()?.map(|entry| entry.path()).unwrap_or_default();
    for Package { requirement, module } in packages {
        let install = format!("{}/bin/pip install {requirement}", venv.display());
        if !bench.has_peer(module, version.join("site-packages").join(module), &install) {
            return Ok(None);
        }
    }
    let mut command = bench.pinned(python);
    command.args(["-c", script]).args(arguments).stdout(Stdio::null()).stderr(Stdio::piped());
    let output = in_time("a peer", async { Ok(command.spawn()?.wait_with_output().await?) }).await?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "a peer failed: {said}");
    Ok(Some(said))
}
