import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { recipe } from "../recipe.js";
import { startServer } from "../server.js";
import { pollUntil } from "../wait.js";

test("a channel is fetched, followed, saved and read back", { timeout: 60_000 }, async (t) => {
  const server = await startServer(t, { rate: 1 });
  const page = await recipe(t, "archive-a-channel", server, { "@channel": "@demo" });

  assert.match((await page.run("fetch @channel\n")).stderr, /1 of 1 video complete, \d{3} messages/);
  assert.match((await page.run("--since 90d")).stderr, /1 of 1 video complete/);
  await page.run("--past");
  const follows = async () => (await page.run("chatspool follow\n")).stdout;
  await pollUntil(t, async () => /recording.*1 of 1 past streams/.test(await follows()));

  await page.run("chatspool export");
  assert.equal((await readdir(join(page.folder, "chats"))).filter((name) => name.endsWith(".jsonl")).length, 2);
  assert.match((await page.run("chatspool import")).stderr, /2 files into 2 rooms: \d{3} messages added/);
  page.done();
});
