import assert from "node:assert/strict";
import { delimiter, join } from "node:path";
import { test } from "node:test";

import { recipe } from "../recipe.js";
import { binaries, startServer } from "../server.js";

function rows({ stdout }) {
  const lines = stdout.trimEnd().split(/\r?\n/);
  return lines.slice(1).map((line) => line.split(","));
}

test("DuckDB's answers from an export agree with the server's own figures", async (t) => {
  const server = await startServer(t, { rate: 3 });
  await (await fetch(server.replay)).text();
  const page = await recipe(t, "analyse-in-duckdb", server, { "@channel": "@demo" });
  // `make check-clients` installs it there.
  page.env.PATH += delimiter + join(binaries, "../duckdb/bin");
  await page.run("chatspool export");
  await page.run("CREATE OR REPLACE");

  const { paid } = await server.admin("GET", "/v1/stats?channel=@demo");
  const sums = rows(await page.run("AS paid")).map(([currency, sum]) => [currency, Math.round(sum * 1e6)]);
  assert.ok(sums.length > 1);
  assert.deepEqual(Object.fromEntries(sums), paid);

  const { topAuthors } = await server.admin("GET", "/v1/stats?channel=@demo&types=chat&limit=10");
  const regulars = rows(await page.run("AS streams")).map(([, , messages]) => Number(messages));
  assert.deepEqual(
    regulars,
    topAuthors.map(({ messages }) => messages),
  );

  const [[link, messages]] = rows(await page.run("AS link"));
  assert.match(link, /^https:\/\/youtu\.be\/demoReplay1\?t=\d+$/);
  assert.ok(messages > 30);

  await page.run("chat.parquet");
  assert.ok((await page.read("chat.parquet")).startsWith("PAR1"));
  page.done();
});
