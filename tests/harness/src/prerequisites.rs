//! What some tests need beside Rust. Without it such a test says so and passes, except in CI, where it fails.

use std::{env, io::Write, path::PathBuf};

/// The recorded YouTube data, which is not part of the project.
pub fn corpus() -> Option<PathBuf> {
    let corpus = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    require("the recorded data in ../shared/corpus", corpus.is_dir().then_some(corpus))
}

pub fn libfaketime() -> Option<PathBuf> {
    let library = PathBuf::from(format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", env::consts::ARCH));
    require("libfaketime", library.exists().then_some(library))
}

pub(crate) fn require<T>(what: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "CI needs {what}");
        skip(&format!("it needs {what}"));
    }
    found
}

/// Says so past the test runner's capture, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {why}");
}
