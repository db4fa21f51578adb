//! What a database is like, and whether its settings could lose a commit. It changes nothing.

use tokio_postgres::Client;

use super::{connect::Database, schema::schema_version};
use crate::store::StoreError;

const SETTINGS: &str = "
    select current_setting('server_version') as version,
        current_setting('fsync')::boolean as syncs,
        current_setting('full_page_writes')::boolean as writes_full_pages,
        current_setting('autovacuum')::boolean as vacuums,
        current_setting('synchronous_standby_names') <> '' as has_synchronous_standby,
        current_setting('synchronous_commit') = 'local' as commits_locally,
        (select count(*) from pg_stat_replication) as standbys,
        has_database_privilege(current_database(), 'create')
            or exists (select from pg_namespace where nspname = 'chatspool' and has_schema_privilege(oid, 'create'))
            as may_create";

pub struct Examination {
    pub server_version: String,
    /// Otherwise no node has used it yet.
    pub has_schema: bool,
    /// Each is a sentence or two, with what to do.
    pub risks: Vec<&'static str>,
}

/// It fails if a node could not start on the database.
pub async fn examine(database: &Database) -> Result<Examination, StoreError> {
    let client = database.client().await?;
    let has_schema = schema_version(&**client).await? > 0;
    let settings = client.query_one(SETTINGS, &[]).await?;
    let is = |name: &str| settings.try_get::<_, bool>(name);
    require_unicode(&client).await?;
    if has_schema {
        client.batch_execute("select history() from state").await?;
    } else if !is("may_create")? {
        return Err(StoreError::Database("the user may not create a schema; make it the owner of the database".into()));
    }
    let has_standby = settings.try_get::<_, i64>("standbys")? > 0 || database.url().hosts.len() > 1;
    let risks = [
        (!is("syncs")?, "`fsync` is off, so a power cut can lose commits or damage the database. Turn it on."),
        (!is("writes_full_pages")?, "`full_page_writes` is off, so a power cut can damage the database. Turn it on."),
        (
            has_standby && !is("has_synchronous_standby")?,
            "No standby is synchronous, so a failover can lose the last commits. Set `synchronous_standby_names`.",
        ),
        (
            has_standby && is("commits_locally")?,
            "`synchronous_commit` is `local`, so a failover can lose the last commits. Set it to `on`.",
        ),
        (!is("vacuums")?, "`autovacuum` is off, so the tables will grow without end. Turn it on."),
    ];
    let risks = risks.into_iter().filter_map(|(holds, risk)| holds.then_some(risk)).collect();
    Ok(Examination { server_version: settings.try_get("version")?, has_schema, risks })
}

/// Any other encoding would refuse some names, and sort others differently.
pub async fn require_unicode(client: &Client) -> Result<(), StoreError> {
    let encoding = client.query_one("show server_encoding", &[]).await?;
    match encoding.try_get::<_, &str>(0)? {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => Err(StoreError::Database(format!("its encoding is {other}; create it with `ENCODING 'UTF8'`"))),
    }
}
