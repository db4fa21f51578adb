-- What is unlogged costs no write to the disk, and is empty after a crash or a failover. The nodes write it again.

create unlogged table nodes (
    id bigint primary key,
    -- Of all of the node's leases, so that one update renews them.
    expires timestamptz not null,
    profile text not null,
    version bigint not null,
    base bigint not null
);

create sequence fences;

create table leases (
    work text collate "C" primary key,
    node bigint not null,
    fence bigint not null
);
create index on leases (node);

-- Only its own node writes a note, so that node's versions order them.
create unlogged table notes (
    node bigint not null,
    work text collate "C" not null,
    version bigint not null,
    body text,
    primary key (node, work)
);
create index on notes (node, version);
create index on notes (node, version) where body is null;

-- When each of a client's two buckets is full again. Times are in microseconds.
create unlogged table rates (
    name text collate "C" primary key,
    first_full_at bigint not null,
    second_full_at bigint not null,
    asked_at bigint not null,
    was_allowed boolean not null
);

create table quotas (
    name text collate "C" primary key,
    used bigint not null,
    was_allowed boolean not null
);

create unlogged table streams (
    client text collate "C" not null,
    node bigint not null,
    count bigint not null,
    primary key (client, node)
);

-- Of sign-in links and download links.
create unlogged table codes (
    sha256 bytea primary key,
    kind text not null,
    expires timestamptz not null
);

create function micros_now() returns bigint language sql as $$
    select (extract(epoch from clock_timestamp()) * 1000000)::bigint
$$;

-- Sets one node's count of each client's streams: those that it has open, and as many of those that it wants as the
-- limit leaves. It is a function so that the counts are read after the lock is won, with no round trip in between.
create function count_streams(bigint, text[], bigint[], bigint[], bigint[]) returns setof bigint language sql as $$
    select pg_advisory_xact_lock('streams'::regclass::oid::bigint);
    with decided as (
        select place, client, greatest(open, least(open + wanted, most - (
            select coalesce(sum(count), 0)::bigint from streams join nodes on id = node
            where streams.client = asked.client and node <> $1 and expires > now()
        ))) as count
        from unnest($2, $3, $4, $5) with ordinality as asked (client, open, wanted, most, place)
    ), closed as (
        delete from streams where node = $1 and client in (select client from decided where count = 0)
    ), counted as (
        insert into streams select client, $1, count from decided where count > 0
        on conflict (client, node) do update set count = excluded.count
    )
    select count from decided order by place
$$;
