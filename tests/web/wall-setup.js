// What the tests and the measurement of the wall and the overlay share.

import assert from "node:assert/strict";

import { range } from "../node/stage.js";
import { eventually } from "./browser.js";

/** Puts `count` channels on air, each with one stream. */
export async function manyLive({ goLive }, count) {
  const videos = [];
  for (const index of range(1, count)) {
    const number = String(index).padStart(2, "0");
    const channel = `@channel${number}`;
    videos.push({ ...(await goLive(`testVideo${number}`, channel)), channel });
  }
  return videos;
}

/** Has the server record a video, with no viewer. Gives a function that waits until it has stored so many messages. */
export async function record({ admin }, { id }, countAtStart = 0) {
  await admin("PUT", `/v1/follows/${id}`);
  const stored = (count) =>
    eventually(async () => {
      const { state, cursor } = await admin("GET", `/v1/rooms/${id}`);
      assert.deepEqual([state, cursor], ["live", count]);
    });
  await stored(countAtStart);
  return stored;
}

export const hasEnded = ({ admin }, { id }) =>
  eventually(async () => assert.equal((await admin("GET", `/v1/rooms/${id}`)).state, "ended"));

/** Answers the page's reads of history as a server does whose limit is spent. */
export function refuseHistory(page) {
  const json = { code: "RATE_LIMITED", message: "You can make 600 requests a minute." };
  return page.route(/v1\/messages/, (route) => route.fulfill({ status: 429, headers: { "retry-after": "1" }, json }));
}

/** From the next page on, notes the text of each message that is drawn, however briefly. Gives a function that takes the notes. */
export async function noteDrawn(page) {
  await page.addInitScript(() => {
    globalThis.drawn = [];
    const note = (node) =>
      node.matches?.(".message") && globalThis.drawn.push(node.querySelector(".text")?.textContent);
    const observer = new MutationObserver((changes) => changes.forEach(({ addedNodes }) => addedNodes.forEach(note)));
    observer.observe(document, { childList: true, subtree: true });
  });
  return () => page.evaluate(() => globalThis.drawn.splice(0));
}

/** Waits until these are the messages within a page, frame or tile. */
export const holds = (part, expected) =>
  eventually(async () => assert.deepEqual(await part.locator(".message .text").allTextContents(), expected));
