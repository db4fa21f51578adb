//! Has the linker put the functions that every server runs side by side.
//!
//! The kernel loads a program in pieces of 64 KiB or more. Left where they fall, the 2.5 MB that a start runs lie in
//! over half of the binary's pieces. `packaging/link-order` writes the list, and a name that is out of date only
//! matches nothing.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const FUNCTIONS: &str = include_str!("functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/link_order");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = folder.join("order.ld");
    fs::write(&script, linker_script())?;
    let flag = format!("-T{}", script.display());
    if linker_accepts(&flag, &folder)? {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn linker_script() -> String {
    let sections: String = FUNCTIONS.lines().map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}

/// GNU ld and LLD do. gold and mold do not, and with them the binary is only laid out less well.
fn linker_accepts(flag: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder);
    rustc.args(["--target", &variable("TARGET"), &format!("-Clink-arg={flag}")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    Ok(rustc.output()?.status.success())
}
