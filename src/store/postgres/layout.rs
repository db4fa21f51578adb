//! The SQL that follows from the list of tables.

use super::key::Part;
use crate::store::{
    FORMAT,
    tables::{
        schema::{ALL, OLD_ROWS, RUNS, STATE},
        table::Layout,
    },
};

/// The state has columns of its own, and messages of format 1 are converted before they get here.
pub fn has_rows(table: Layout) -> bool {
    ![STATE.id, OLD_ROWS.id].contains(&table.id)
}

pub fn tables() -> impl Iterator<Item = Layout> {
    ALL.iter().copied().filter(|table| has_rows(*table))
}

/// The columns of the table's key.
pub fn columns(table: Layout) -> impl Iterator<Item = (&'static str, Part)> {
    table.columns.iter().copied().zip(Part::all_of(table.shape).iter().copied())
}

/// Holds where a row has the key of `asked`, which has a column for each [`Part`].
fn matches_asked(table: Layout) -> String {
    let equal = columns(table).map(|(column, part)| format!("{}.{column} = asked.{}", table.name, part.name()));
    equal.collect::<Vec<_>>().join(" and ")
}

/// Reads the rows that have the keys of [`super::key::KeyArrays`].
pub fn select_asked(table: Layout) -> String {
    format!(
        "select {0}.* from unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[])
        as asked (owner, number, piece, name) join {0} on {1}",
        table.name,
        matches_asked(table)
    )
}

/// Makes the store's part of the schema.
pub fn create() -> String {
    include_str!("store.sql")
        .replace("{format}", &FORMAT.to_string())
        .replace("{tables}", &tables().map(create_table).collect::<String>())
        .replace("{changes}", &tables().map(change_table).collect::<String>())
}

fn create_table(table: Layout) -> String {
    let define = |(column, part): (&str, Part)| match part.is_text() {
        true => format!(r#"{column} text collate "C", "#),
        false => format!("{column} bigint, "),
    };
    let columns: String = columns(table).map(define).collect();
    let key = table.columns.join(", ");
    format!("create table {} ({columns}value bytea not null, primary key ({key}));\n", table.name)
}

fn change_table(table: Layout) -> String {
    let Layout { id, name, .. } = table;
    let asked =
        "unnest(tables, owners, numbers, pieces, names, contents) as asked (tab, owner, number, piece, name, value)";
    let part = |(_, part): (_, Part)| match part {
        Part::Number if id == RUNS.id => "number + case when number > sequence_read then its_shift else 0 end",
        part => part.name(),
    };
    let parts = columns(table).map(part).collect::<Vec<_>>().join(", ");
    let key = table.columns.join(", ");
    let matches = matches_asked(table);
    format!(
        "
    if {id} = any(tables) then
        delete from {name} using {asked}
        where tab = {id} and asked.value is null and {matches};
        insert into {name} select {parts}, value from {asked}
        where tab = {id} and value is not null
        on conflict ({key}) do update set value = excluded.value;
    end if;
"
    )
}
