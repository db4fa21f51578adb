// What a page shows.

import assert from "node:assert/strict";

import { eventually } from "../node/wait.js";

/** The texts of the chat within a page, a frame or a tile. */
export const texts = (part) => part.locator(":is(.timeline, #chat, .message-list) .text").allTextContents();
export const shows = (part, expected) => eventually(async () => assert.deepEqual(await texts(part), expected));

export const results = (page) => page.locator(".results .message .text").allTextContents();
export const finds = (page, expected) => eventually(async () => assert.deepEqual(await results(page), expected));

export const hasState = (page, name) => page.locator(".room > header .pill").getByText(name, { exact: true }).waitFor();
export const isSignedIn = (page) => page.getByRole("button", { name: "Sign out" }).waitFor();
export const countNodes = (page) => page.evaluate(() => document.querySelectorAll("*").length);

/** The cursors of the rows in the chat view. */
export function cursors(page) {
  return page.evaluate(() =>
    [...document.querySelectorAll(".timeline .message")].map((row) => Number(row.dataset.cursor)),
  );
}

/** Waits for it, and fails unless it can be seen without scrolling. */
export async function assertInView(locator) {
  const { y, height } = await locator.boundingBox();
  assert.ok(y >= 0 && y + height <= locator.page().viewportSize().height, `It is ${y} pixels down.`);
}

/**
 * From the next page on, notes the text of each message that is drawn, however briefly.
 * Gives a function that takes the notes.
 */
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
