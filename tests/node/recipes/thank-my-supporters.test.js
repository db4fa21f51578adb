import assert from "node:assert/strict";
import { test } from "node:test";

import { recipe } from "../recipe.js";
import { startServer } from "../server.js";

const PAYMENTS = "superchat,sticker,membership,milestone,gift,jewels";

test("everyone who paid is ranked, and is in the credits once", async (t) => {
  const server = await startServer(t, { rate: 3 });
  const page = await recipe(t, "thank-my-supporters", server, { "@channel": "@demo", VIDEO: "demoReplay1" });
  await page.run("chatspool fetch");
  const { messages } = await server.admin("GET", `/v1/messages?videoId=demoReplay1&types=${PAYMENTS}&limit=1000`);
  const names = [...new Set(messages.map(({ author }) => author))].sort();
  assert.ok(names.length > 3);

  const supporters = ({ stdout }) => stdout.split("Top supporters\n")[1].trimEnd().split("\n");
  const ranked = supporters(await page.run("--since 30d\n")).map((line) => line.split("\t").at(-1));
  assert.deepEqual(ranked.toSorted(), names);

  const dollars = (name) =>
    messages
      .filter(({ author, amount }) => author === name && amount?.currency === "USD")
      .reduce((sum, { amount }) => sum + amount.micros, 0);
  const inDollars = supporters(await page.run("--currency")).map((line) => dollars(line.split("\t").at(-1)));
  const expected = names.map(dollars).sort((one, other) => other - one);
  assert.deepEqual(inDollars, expected.slice(0, 3));
  assert.ok(inDollars[0] > 0);

  await page.run("credits.txt");
  assert.equal(await page.read("credits.txt"), `${ranked.join("\n")}\n`);

  const { stdout } = await page.run("chatspool search");
  const priced = messages.filter(({ type }) => type === "superchat" || type === "sticker");
  assert.equal(stdout.trimEnd().split("\n").length, priced.length);
  assert.ok(stdout.includes(priced[0].amount.text) && stdout.includes(priced[0].message));
  page.done();
});
