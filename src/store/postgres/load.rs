//! Loads a store's file into an empty database.

use std::{path::Path, pin::pin, sync::Arc};

use tokio::runtime::Handle;
use tokio_postgres::{
    Client, Transaction,
    binary_copy::BinaryCopyInWriter,
    types::{ToSql, Type},
};

use super::{connect::Database, durability::require_unicode, key::Key, layout, url::DatabaseUrl};
use crate::store::{
    Disk, Order, StoreError,
    embedded::read_converted,
    tables::{
        state::State,
        table::{ALL_KEYS, Layout, ReadTables},
    },
};

/// For refusing a database before minutes are spent on the file.
pub async fn open_empty(url: &DatabaseUrl) -> Result<Database, StoreError> {
    let database = Database::open(url).await?;
    let client = database.client().await?;
    require_unicode(&client).await?;
    require_empty(&client).await?;
    Ok(database)
}

/// It counts as a restore, and is stored whole or not at all. A store of format 1 is converted in `scratch` first.
/// It blocks, and `runtime` must be running elsewhere.
pub fn load(disk: Arc<dyn Disk>, scratch: &Path, database: &Database, runtime: &Handle) -> Result<(), StoreError> {
    read_converted(disk, scratch, |tables| {
        runtime.block_on(async {
            let mut client = database.client().await?;
            let transaction = Client::transaction(&mut client).await?;
            let begin = "set local idle_in_transaction_session_timeout = 0; select from state for update";
            transaction.batch_execute(begin).await?;
            require_empty(transaction.client()).await?;
            for table in layout::tables() {
                copy(table, tables, &transaction).await?;
            }
            write_state(State::read(tables)?.restored()?, &transaction).await?;
            Ok(transaction.commit().await?)
        })
    })
}

async fn require_empty(client: &Client) -> Result<(), StoreError> {
    let is_used = "select exists (select from rooms) or exists (select from catalog)";
    match client.query_one(is_used, &[]).await?.try_get(0)? {
        true => Err(StoreError::Database("it holds a store already; give the URL of an empty database".into())),
        false => Ok(()),
    }
}

async fn copy(table: Layout, from: &dyn ReadTables, to: &Transaction<'_>) -> Result<(), StoreError> {
    let sink = to.copy_in(&format!("copy {} from stdin binary", table.name)).await?;
    let key_types = layout::columns(table).map(|(_, part)| if part.is_text() { Type::TEXT } else { Type::INT8 });
    let mut rows = pin!(BinaryCopyInWriter::new(sink, &Vec::from_iter(key_types.chain([Type::BYTEA]))));
    for pair in from.range(table, ALL_KEYS, Order::OldestFirst)? {
        let (key, value) = pair?;
        table.verify(&key, &value)?;
        let key = Key::decode(table.shape, &key);
        let mut row: Vec<&(dyn ToSql + Sync)> = layout::columns(table).map(|(_, part)| key.part(part)).collect();
        row.push(&value);
        rows.as_mut().write(&row).await?;
    }
    rows.finish().await?;
    Ok(to.batch_execute(&format!("analyze {}", table.name)).await?)
}

/// Nodes that run on the empty database see the new epoch, and start again.
async fn write_state(state: State, to: &Transaction<'_>) -> Result<(), StoreError> {
    let update = "
        update state set epoch = $1, serial = greatest(serial, $2), sequence = $3, used = $4, restored_at = $5,
            restore_floor = $6, history = history()";
    let State { epoch, serial, sequence, used, restore, .. } = state;
    let [epoch, serial, sequence, used, at, floor] =
        [epoch, serial, sequence, used, restore.at.millis(), restore.floor].map(u64::cast_signed);
    to.execute(update, &[&epoch, &serial, &sequence, &used, &at, &floor]).await?;
    Ok(())
}
