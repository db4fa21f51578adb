//! Makes the schema `chatspool`, and brings it up to date.

use deadpool_postgres::ClientWrapper;
use tokio_postgres::{Client, GenericClient};

use super::layout;
use crate::store::StoreError;

/// The advisory lock under which the schema changes. It spells "chatspl".
const SCHEMA_LOCK: i64 = 0x63_68_61_74_73_70_6c;

/// The SQL that leads to each version, from the first. A released one is never changed.
fn migrations() -> Vec<Vec<String>> {
    vec![vec![include_str!("cluster.sql").into(), layout::create()]]
}

pub async fn migrate(client: &mut ClientWrapper) -> Result<(), StoreError> {
    let transaction = Client::transaction(client).await?;
    transaction.execute("select pg_advisory_xact_lock($1)", &[&SCHEMA_LOCK]).await?;
    let found = schema_version(&transaction).await?;
    let migrations = migrations();
    if found == migrations.len() {
        return Ok(());
    }
    if found == 0 {
        // `if not exists` would ask for the right to make one even if the database's owner has made it already.
        if transaction.query_opt("select from pg_namespace where nspname = 'chatspool'", &[]).await?.is_none() {
            transaction.batch_execute("create schema chatspool").await?;
        }
        let create = "create table schema_version (version int not null); insert into schema_version values (0)";
        transaction.batch_execute(create).await?;
    }
    for sql in migrations[found..].iter().flatten() {
        transaction.batch_execute(sql).await?;
    }
    transaction.execute("update schema_version set version = $1", &[&(migrations.len() as i32)]).await?;
    transaction.commit().await?;
    tracing::info!(version = migrations.len(), "brought the database's schema up to date");
    Ok(())
}

/// 0 for a database that chatspool has not used. One that a later release has migrated is an error.
pub async fn schema_version(client: &impl GenericClient) -> Result<usize, StoreError> {
    let exists = "select from pg_tables where schemaname = 'chatspool' and tablename = 'schema_version'";
    if client.query_opt(exists, &[]).await?.is_none() {
        return Ok(0);
    }
    let found: i32 = client.query_one("select version from chatspool.schema_version", &[]).await?.try_get(0)?;
    let known = migrations().len();
    usize::try_from(found).ok().filter(|found| *found <= known).ok_or_else(|| {
        StoreError::Database(format!(
            "its schema has version {found}, and this chatspool knows versions up to {known}; upgrade chatspool"
        ))
    })
}
