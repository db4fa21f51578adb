// Messages that come marked as deleted: with their text from history and search, and without it in a backfill.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../node/wait.js";
import { scrollPage } from "./actions.js";
import { dropDeletes } from "./network.js";
import { shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const SPECIAL = {
  1: { type: "pin", message: "buy followers", targetId: "elsewhere", authorId: "UCspam" },
  2: { message: "an old insult" },
  3: { type: "ban", targetAuthorId: "UCspam" },
  4: { type: "delete", targetId: "id2" },
  145: { message: "hello" },
  146: { message: "a new insult" },
  147: { type: "superchat", message: "a paid insult", amount: { text: "$5.00" }, color: "#1de9b6" },
  148: { message: "goodbye" },
  149: { type: "delete", targetId: "id146" },
  150: { type: "delete", targetId: "id147" },
};

async function setUpRoom(t) {
  const [{ origin, importRoom }, page] = await setUp(t);
  await importRoom("testVideo01", 150, (cursor) => SPECIAL[cursor]);
  return { origin, page };
}

describe("a deleted message", { timeout: 120_000 }, () => {
  test("is marked in the dashboard's backfill, history and search, and is not pinned", async (t) => {
    const { origin, page } = await setUpRoom(t);
    await page.goto(`${origin}/?videoId=testVideo01&q=insult`);
    const read = (rows) => rows.map((row) => [".text", ".removal"].map((it) => row.querySelector(it)?.textContent));
    const marked = (part, expected) =>
      eventually(async () => assert.deepEqual(await page.locator(`${part} .removed`).evaluateAll(read), expected));
    const deleted = (...texts) => texts.map((text) => [text, "deleted"]);
    await marked(".results", deleted("a paid insult", "a new insult", "an old insult"));
    await marked(".timeline", deleted(undefined, undefined));
    await scrollPage(page, "up");
    await marked(".timeline", [["buy followers", "author banned"], ...deleted("an old insult", undefined, undefined)]);
    assert.equal(await page.getByRole("note").count(), 0);
  });

  test("takes no line of the overlay, even for a moment", async (t) => {
    const { origin, page } = await setUpRoom(t);
    await dropDeletes(page);
    await page.goto(`${origin}/overlay?videoId=testVideo01&backfill=10&max=3`);
    await shows(page, ["message 144", "hello", "goodbye"]);
  });
});
