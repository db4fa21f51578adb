-- One row. Each commit locks it, so commits become visible in the order of their numbers.
create table state (
    format bigint not null,
    epoch bigint not null,
    serial bigint not null default 0,
    sequence bigint not null default 0,
    used bigint not null default 0,
    restored_at bigint not null default 0,
    restore_floor bigint not null default 0,
    -- As of the last commit.
    history text not null,
    was_synchronous boolean not null default false
);

-- What tells this run of the log from that of a copy. The first part changes with a dump or an upgrade. The second is
-- the timeline, which changes when a standby is promoted or a base backup is recovered.
create function history() returns text language sql as $$
    select system_identifier || '-' || 'state'::regclass::oid || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8)
    from pg_control_system()
$$;

insert into state (format, epoch, history)
values ({format}, ('x' || left(replace(gen_random_uuid()::text, '-', ''), 16))::bit(64)::bigint, history());

-- The last few minutes of commits: what the nodes tell their viewers, and what a later commit may conflict with.
create table commits (
    serial bigint primary key,
    made timestamptz not null,
    writer bigint not null,
    attempt bigint not null,
    -- The rooms and rows that it changed.
    changed text[] not null,
    -- To be added to the sequence numbers in `news`.
    shift bigint not null,
    news bytea
);
alter table commits alter news set storage external;

create table writers (
    id bigint primary key,
    -- No attempt up to this one can be stored any more. `serial` is its commit, if it was stored.
    attempt bigint not null default 0,
    serial bigint,
    seen timestamptz not null default now(),
    -- The history in which it has found all the commits that it knows of.
    history text not null
);

{tables}
alter table blocks alter value set storage external;

-- The whole of a commit, so that no lock is held while a node thinks. The node has read the store as of the commit
-- `read_at`, and has numbered its runs as if that were still the last.
create function commit_changes(
    by_writer bigint, its_attempt bigint, its_epoch bigint, read_at bigint,
    works text[], holders bigint[], fences bigint[],
    depends_on text[], its_changed text[],
    sequence_read bigint, sequences_taken bigint, growth bigint, its_news bytea,
    -- An entry for each row. One with no value is deleted.
    tables smallint[], owners text[], numbers bigint[], pieces bigint[], names text[], contents bytea[],
    out outcome text, out stored_as bigint, out lost_fences bigint[], out contested text[]
) language plpgsql
set lock_timeout = '3s' set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off
as $$
declare
    before state;
    its_shift bigint;
begin
    select * into strict before from state for update;
    if before.epoch <> its_epoch or before.history <> history() or before.serial < read_at
        or exists (select from writers where id = by_writer and attempt >= its_attempt)
    then
        outcome := 'refused';
        return;
    end if;

    -- Whoever takes one of these leases waits for this commit, and so reads what it stores.
    perform from leases where work = any(works) order by work for share;
    lost_fences := array(
        select asked.fence from unnest(works, holders, fences) as asked (work, node, fence)
        where not exists (select from leases where (work, node, fence) = (asked.work, asked.node, asked.fence))
    );
    if lost_fences <> '{}' then
        outcome := 'fenced';
        return;
    end if;

    contested := array(select unnest(changed) from commits where serial > read_at intersect select unnest(depends_on));
    if contested <> '{}' or (select count(*) from commits where serial > read_at) < before.serial - read_at then
        outcome := 'conflict';
        return;
    end if;

    its_shift := before.sequence - sequence_read;
{changes}
    outcome := 'stored';
    stored_as := before.serial + 1;
    if current_setting('synchronous_commit') = 'off' then
        perform set_config('synchronous_commit', 'on', true);
    end if;
    update state set serial = stored_as, sequence = sequence + sequences_taken, used = greatest(used + growth, 0),
        was_synchronous = current_setting('synchronous_standby_names') <> ''
            and current_setting('synchronous_commit') <> 'local';
    insert into commits values (stored_as, clock_timestamp(), by_writer, its_attempt, its_changed, its_shift, its_news);
    insert into writers (id, attempt, serial, history) values (by_writer, its_attempt, stored_as, before.history)
    on conflict (id) do update set attempt = excluded.attempt, serial = excluded.serial, seen = now();
    if its_news is not null then
        perform pg_notify('chatspool_commits', stored_as::text);
    end if;
end
$$;

-- For a writer that got no answer: the commit that its attempt became, or null, and then it never becomes one.
create function resolve_attempt(by_writer bigint, its_attempt bigint) returns bigint language sql
set lock_timeout = '3s' as $$
    select from state for update;
    insert into writers as known (id, attempt, history) values (by_writer, its_attempt, '')
    on conflict (id) do update
    set attempt = its_attempt, serial = case when known.attempt = its_attempt then known.serial end
    returning serial
$$;
