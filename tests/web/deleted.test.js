// Messages that come marked as deleted: with their text from history and search, and without it in a backfill.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { stage } from "../node/stage.js";
import { eventually, launch, newPage, shows } from "./browser.js";

const browser = await launch();
after(() => browser.close());

const videoId = "testVideo01";
const STORED = [
  { type: "pin", message: "buy followers", targetId: "elsewhere", deleted: true },
  { message: "an old insult", deleted: true },
  { message: "hello" },
  { message: "a new insult", deleted: true },
  { type: "superchat", message: "a paid insult", amount: { text: "$5.00" }, color: "#1de9b6", deleted: true },
  { message: "goodbye" },
].map((fields, index) => {
  const usual = { type: "chat", id: `id${index}`, timestamp: "2026-01-01T00:00:00.000Z", author: "@viewer" };
  return { ...usual, videoId, cursor: index + 1, ...fields };
});
const BEFORE_BACKFILL = 2;

/** A page whose stream and history are scripted, so that the flag is all there is to go by. */
async function setUp(t) {
  const [{ origin, importRoom }, page] = await Promise.all([stage(t, { rate: 0 }), newPage(t, browser)]);
  await importRoom(videoId, STORED.length);
  const frame = (event, id, data) => `event: ${event}\nid: ${id}\ndata: ${JSON.stringify(data)}\n\n`;
  const frames = [
    frame("init", BEFORE_BACKFILL, { videoId, cursor: BEFORE_BACKFILL, epoch: "e", state: "live" }),
    ...STORED.slice(BEFORE_BACKFILL).map((it) => frame("message", it.cursor, it.deleted ? { ...it, message: "" } : it)),
    frame("end", STORED.length, { reason: "no more continuations" }),
  ];
  await page.route("**/v1/stream?*", (route) =>
    route.fulfill({ contentType: "text/event-stream", body: frames.join("") }),
  );
  await page.route("**/v1/messages?*", (route) => {
    const { q = "", types, before = Infinity } = Object.fromEntries(new URL(route.request().url()).searchParams);
    const fits = ({ message, type, cursor }) =>
      message.includes(q) && cursor < before && (types?.includes(type) ?? true);
    return route.fulfill({ json: { messages: STORED.filter(fits), next: null } });
  });
  return { origin, page };
}

describe("a deleted message", { timeout: 120_000 }, () => {
  test("is marked in the dashboard's backfill, history and search, and is not pinned", async (t) => {
    const { origin, page } = await setUp(t);
    await page.goto(`${origin}/?videoId=${videoId}&q=insult`);
    const marked = (part, expected) =>
      eventually(async () => {
        const read = (rows) =>
          rows.map((row) => [row.querySelector(".text")?.textContent, row.querySelector(".body > .tag")?.textContent]);
        assert.deepEqual(await page.locator(`${part} .removed`).evaluateAll(read), expected);
      });
    const struck = (...texts) => texts.map((text) => [text, "deleted"]);
    await marked(".results", struck("a paid insult", "a new insult", "an old insult"));
    await page.getByText("Show earlier messages").click();
    await marked(".timeline", [...struck("buy followers", "an old insult"), ...struck(undefined, undefined)]);
    assert.equal(await page.getByRole("note").count(), 0);
  });

  test("takes no line of the overlay", async (t) => {
    const { origin, page } = await setUp(t);
    await page.goto(`${origin}/overlay?videoId=${videoId}&backfill=10`);
    await shows(page, ["hello", "goodbye"]);
    assert.equal(await page.locator(".message").count(), 2);
  });
});
