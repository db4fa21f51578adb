//! Parquet, DuckDB, ClickHouse and SQLite, each filled from chatspool's own export.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::python::{self, Package};
use crate::bench::Bench;

pub struct Peer {
    pub name: &'static str,
    /// In `stores.py`.
    function: &'static str,
    packages: &'static [Package],
}

const DUCKDB_PACKAGE: Package = Package { requirement: "duckdb==2.0.1", module: "duckdb" };
const CHDB_PACKAGE: Package = Package { requirement: "chdb==4.6.0", module: "chdb" };
const PYARROW_PACKAGE: Package = Package { requirement: "pyarrow==27.0.0", module: "pyarrow" };

pub const PARQUET: Peer = Peer { name: "Parquet", function: "parquet", packages: &[DUCKDB_PACKAGE, PYARROW_PACKAGE] };
pub const DUCKDB: Peer = Peer { name: "DuckDB", function: "duckdb", packages: &[DUCKDB_PACKAGE] };
pub const DUCKDB_LOAD: Peer = Peer { function: "duckdb_load", ..DUCKDB };
pub const DUCKDB_CHANNEL: Peer = Peer { function: "duckdb_channel", ..DUCKDB };
pub const CLICKHOUSE: Peer =
    Peer { name: "ClickHouse", function: "clickhouse_zstd", packages: &[DUCKDB_PACKAGE, CHDB_PACKAGE] };
pub const CLICKHOUSE_LZ4: Peer = Peer { name: "with LZ4", function: "clickhouse_lz4", ..CLICKHOUSE };
pub const SQLITE: Peer = Peer { name: "SQLite", function: "sqlite", packages: &[] };

impl Peer {
    /// `folder` has the export as `chat.jsonl`, and takes the peer's files. `None` if the peer is skipped.
    pub async fn measure(&self, bench: &Bench, folder: &Path, task: &Value) -> Result<Option<Value>> {
        let task = task.to_string();
        let arguments = [self.function.as_ref(), folder.as_os_str(), task.as_ref()];
        let said = python::run(bench, self.packages, include_str!("stores.py"), &arguments).await;
        let Some(said) = said.context(self.name)? else { return Ok(None) };
        Ok(Some(serde_json::from_str(said.lines().last().unwrap_or_default())?))
    }
}
