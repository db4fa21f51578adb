// One browser and one server for a file's tests, each of which has rooms and channels of its own.

import { after } from "node:test";

import { stage } from "../node/stage.js";
import { launch, newPage } from "./browser.js";

const FLAGS = "--follow-interval 1s --grace 1s --limit heavy=off --limit start=off --limit read=off";

export async function setUp() {
  const [browser, server] = await Promise.all([launch(), stage({ after }, { rate: 0, flags: FLAGS })]);
  after(() => browser.close());
  return { server, open: (t, options) => newPage(t, browser, options) };
}

/** This many seconds into 2026. */
export const at = (seconds) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();

export const idOf = (name) => `UC${name.replace(/\W/g, "").padEnd(21, "x").slice(0, 21)}A`;
export const by = (author) => ({ author, authorId: idOf(author) });

export const results = (page) => page.locator(".results .message .text").allTextContents();
export const stateOf = (page, name) => page.locator(".room > header .pill").getByText(name, { exact: true }).waitFor();

export async function find(page, words, label = "Words to find") {
  await page.getByLabel(label, { exact: true }).fill(words);
  await page.keyboard.press("Enter");
}
