"""Measures one other store on the messages of chat.jsonl, on one thread.

Takes a function's name, a folder and a task as JSON. Writes its figures to standard error, as JSON.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

FUNCTION = sys.argv[1]
os.chdir(sys.argv[2])
TASK = json.loads(sys.argv[3])


def timed(work):
    """The median time after a run to warm up, and what the work returned."""
    found = work()
    times = []
    for _ in range(TASK["repeats"]):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times), "found": found}


def searches(count_rows):
    return {
        "word": timed(lambda: count_rows(f"SELECT * FROM chat WHERE message ILIKE '%{TASK['word']}%'")),
        "author": timed(lambda: count_rows(f"SELECT * FROM chat WHERE authorId = '{TASK['author']}'")),
    }


def typed_table():
    """A DuckDB table with typed and nested columns, which the other column stores copy."""
    import duckdb

    database = duckdb.connect("chat.duckdb", config={"threads": 1, "autoinstall_known_extensions": False})
    if not Path("chat.parquet").exists():
        database.execute(
            "CREATE TABLE chat AS FROM read_json('chat.jsonl', sample_size = -1, field_appearance_threshold = 0)"
        )
        database.execute("CHECKPOINT")
        database.execute("COPY chat TO 'chat.parquet' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 9)")
    return database


def parquet():
    """The smaller of what DuckDB and pyarrow write."""
    import pyarrow.parquet

    typed_table()
    table = pyarrow.parquet.read_table("chat.parquet", use_threads=False)
    pyarrow.parquet.write_table(table, "arrow.parquet", compression="zstd", compression_level=9)
    return {"bytes": min(map(os.path.getsize, ["chat.parquet", "arrow.parquet"]))}


def duckdb():
    database = typed_table()
    to_json = "COPY (SELECT * EXCLUDE (videoId) FROM chat) TO '/dev/null' (FORMAT json, USE_TMP_FILE false)"
    return {
        "bytes": os.path.getsize("chat.duckdb"),
        "json": timed(lambda: database.execute(to_json).fetchone()[0]),
        **searches(lambda query: len(database.execute(query).fetchall())),
    }


def channel_database():
    import duckdb

    return duckdb.connect("channel.duckdb", config={"threads": 1, "autoinstall_known_extensions": False})


def duckdb_load():
    """Adds chat.jsonl to the table of a channel."""
    columns = {
        **dict.fromkeys(["videoId", "type", "id", "author", "authorId", "message"], "VARCHAR"),
        "cursor": "BIGINT",
        "timestamp": "TIMESTAMP",
        "amount": "STRUCT(micros BIGINT, currency VARCHAR)",
        "replaces": "BOOLEAN",
    }
    with channel_database() as database:
        database.execute(f"CREATE TABLE IF NOT EXISTS chat ({', '.join(map(' '.join, columns.items()))})")
        database.execute(f"INSERT INTO chat FROM read_json('chat.jsonl', columns = {columns})")


def duckdb_channel():
    """The figures of /v1/stats, but for the rare Jewels gift that has no author's id, and two ways to search."""
    database = channel_database()
    paying = "'superchat', 'sticker', 'membership', 'milestone', 'gift', 'jewels'"

    def rows(query):
        return database.execute(query).fetchall()

    def stats():
        rows(
            "CREATE OR REPLACE TEMP TABLE people AS SELECT authorId, count(*) AS messages FROM chat "
            f"WHERE type IN ('chat', 'gift_received', {paying}) AND replaces IS NULL GROUP BY authorId"
        )
        rows(
            "CREATE OR REPLACE TEMP TABLE paid AS SELECT authorId, amount.currency, count(*) AS payments, "
            f"sum(amount.micros) AS micros FROM chat WHERE type IN ({paying}) AND replaces IS NULL GROUP BY ALL"
        )
        top = rows("FROM people WHERE authorId IS NOT NULL ORDER BY messages DESC LIMIT 20")
        rows("SELECT authorId, sum(payments) AS n, list((currency, micros)) FROM paid GROUP BY 1 ORDER BY n DESC LIMIT 20")
        return {
            "messages": rows("SELECT count(*) FROM chat WHERE type != 'gap' AND replaces IS NULL")[0][0],
            "authors": rows("SELECT count(authorId) FROM people")[0][0],
            "paid": dict(rows("SELECT currency, sum(micros) FROM paid WHERE currency IS NOT NULL GROUP BY 1")),
            "mostByOne": top[0][1],
        }

    word = TASK["word"].lower()
    return {
        "stats": timed(stats),
        "folded": timed(lambda: len(rows(f"FROM chat WHERE contains(lower(strip_accents(message)), '{word}')"))),
        "ilike": timed(lambda: len(rows(f"FROM chat WHERE message ILIKE '%{word}%'"))),
    }


def clickhouse(name, codec):
    from chdb.session import Session

    typed_table().close()
    session = Session(name)
    session.query("CREATE DATABASE bench")
    session.query("USE bench")
    # The condition cache would remember where a repeated search has its matches.
    session.query("SET max_threads = 1, use_query_condition_cache = 0, schema_inference_make_columns_nullable = 0")
    session.query(
        "CREATE TABLE chat ENGINE = MergeTree ORDER BY (videoId, cursor) "
        f"SETTINGS default_compression_codec = '{codec}' AS SELECT * FROM file('chat.parquet')"
    )
    session.query("OPTIMIZE TABLE chat FINAL")
    size = session.query("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'chat'", "CSV")
    figures = searches(lambda query: session.query(query, "JSONEachRow").bytes().count(b"\n"))
    session.close()
    return {"bytes": int(size.bytes()), **figures}


def clickhouse_zstd():
    return clickhouse("zstd", "ZSTD(9)")


def clickhouse_lz4():
    return clickhouse("lz4", "LZ4")


def sqlite():
    """The bytes written for each live room of the task, in as many commits as chatspool made."""
    import sqlite3

    columns = ["videoId", "cursor", "type", "id", "timestamp", "author", "message", "authorId", "avatar"]
    insert = f"INSERT INTO chat VALUES ({'?, ' * len(columns)}?)"

    def rows(file, **changes):
        with open(file, encoding="utf-8") as lines:
            for message in map(json.loads, lines):
                message.update(changes)
                fields = [message.pop(column, None) for column in columns]
                yield *fields, json.dumps(message, separators=(",", ":")) if message else None

    def bytes_written():
        return int(Path("/proc/self/io").read_text().split("\nwrite_bytes:")[1].split()[0])

    database = sqlite3.connect("chat.sqlite")
    database.execute(f"CREATE TABLE chat ({', '.join(columns)}, rest, PRIMARY KEY (videoId, cursor)) WITHOUT ROWID")
    with database:
        database.executemany(insert, rows("chat.jsonl"))
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    with open("chat.sqlite", "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    written = []
    for room in TASK["rooms"]:
        live = list(rows(room["file"], videoId=room["file"]))
        commits = room["commits"]
        before = bytes_written()
        for commit in range(commits):
            with database:
                database.executemany(insert, live[len(live) * commit // commits : len(live) * (commit + 1) // commits])
        database.execute("PRAGMA wal_checkpoint")
        written.append(bytes_written() - before)
    return written


print(json.dumps(globals()[FUNCTION]()), file=sys.stderr)
