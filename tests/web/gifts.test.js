// Jewels gifts, and the older forms of a link to a channel.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { stage } from "../node/stage.js";
import { cursors, launch, newPage } from "./browser.js";

describe("the dashboard", { timeout: 60_000 }, async () => {
  const browser = await launch();
  after(() => browser.close());

  test("a combo shows once, with its last count", async (t) => {
    const [{ origin, importRoom }, page] = await Promise.all([stage(t, { rate: 0 }), newPage(t, browser)]);
    const gift = (count) => ({ type: "jewels", id: "combo", gift: { name: "Rose", count } });
    const special = { 1: gift(), 2: { ...gift(7), replaces: true }, 3: { ...gift(), id: "single" } };
    await importRoom("testVideo01", 3, (cursor) => special[cursor]);
    await page.goto(`${origin}/?videoId=testVideo01`);
    await page.locator('[data-cursor="3"]').waitFor();
    assert.deepEqual(await cursors(page), [2, 3]);
    assert.deepEqual(await page.locator(".type-jewels .amount").allTextContents(), ["7 × Rose"]);
  });

  test("a pasted link is a channel's unless it names a video", async (t) => {
    const [{ origin }, page] = await Promise.all([stage(t, { rate: 0 }), newPage(t, browser)]);
    await page.goto(origin);
    const kinds = {
      "https://www.youtube.com/NASA/live": "channel",
      "youtube.com/livenews": "channel",
      "youtube.com/embed/live_stream?channel=UCJ9Zv4ucT2nm3JuibSF_ylg": "channel",
      "youtube.com/@name": "channel",
      "youtube.com/live/aaaaaaaaaaa": "videoId",
      "youtube.com/embed/aaaaaaaaaaa": "videoId",
      "youtube.com/live_chat?is_popout=1&v=aaaaaaaaaaa": "videoId",
      "youtu.be/aaaaaaaaaaa": "videoId",
    };
    const read = await page.evaluate(async (links) => {
      const { targetOf } = await import(new URL("api.js", document.querySelector("script[src]").src).href);
      return links.map((link) => Object.keys(targetOf(link))[0]);
    }, Object.keys(kinds));
    assert.deepEqual(read, Object.values(kinds));
  });
});
