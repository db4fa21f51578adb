// Chromium, kept on loopback.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** Made-up names that lead to loopback. Unlike with localhost, a browser does not count them as secure. */
export const LAN_NAME = "pi.lan";
export const OTHER_LAN_NAME = "home.local";
export const FOREIGN_NAME = "elsewhere.test";
const MADE_UP = [LAN_NAME, OTHER_LAN_NAME, FOREIGN_NAME];

export const PHONE = { width: 375, height: 720 };

function launchOptions() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "Put chromium on PATH, or name a browser in the variable CHROMIUM.");
  const mapped = MADE_UP.map((name) => `MAP ${name} 127.0.0.1`).join(", ");
  const onlyLoopback = `--host-resolver-rules=${mapped}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`;
  return {
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", onlyLoopback],
  };
}

export const launch = (options) => chromium.launch({ ...launchOptions(), ...options });

/** As people have it: with its history and its cache in `folder`. */
export const launchWithProfile = (folder) => chromium.launchPersistentContext(folder, launchOptions());

/** A page in a fresh profile. The test fails if a script throws, or the Content-Security-Policy has to stop one. */
export async function newPage(t, browser, options) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(20_000);
  await context.route(
    ({ hostname }) => !["127.0.0.1", "localhost", ...MADE_UP].includes(hostname),
    (route) => route.abort(),
  );
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on(
    "console",
    (line) => /Content.Security.Policy(?!.*frame-ancestors)|Trusted/s.test(line.text()) && faults.push(line.text()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

/** Repeats a check until it passes. The pages' policy forbids the `eval` that Playwright's own polling needs. */
export async function eventually(check) {
  for (const deadline = Date.now() + 20_000; ; await setTimeout(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Opens a view of a staged server as its owner. */
export async function signIn(page, { origin, signInHash }, search = "") {
  await page.goto(`${origin}/admin${search}${await signInHash()}`);
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** Fails if axe-core finds a serious fault on the screen, in light or in dark, or if it scrolls sideways. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const options = { iframes: false, preload: false, resultTypes: ["violations"] };
    const { violations } = await page.evaluate((options) => globalThis.axe.run(options), options);
    const faults = violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .flatMap(({ id, nodes }) => nodes.map((node) => `${colorScheme}, ${id}: ${node.html} ${node.failureSummary}`));
    assert.deepEqual(faults, []);
  }
  const tooWide = await page
    .locator("html, main")
    .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.localName));
  assert.deepEqual(tooWide, [], "The page scrolls sideways.");
}

export async function assertAccessibleAtAnyWidth(page) {
  for (const size of [PHONE, page.viewportSize()]) {
    await page.setViewportSize(size);
    await assertAccessible(page);
  }
}

/** Waits for it, and fails unless it can be seen without scrolling. */
export async function assertInView(locator) {
  const { y, height } = await locator.boundingBox();
  assert.ok(y >= 0 && y + height <= locator.page().viewportSize().height, `It is ${y} pixels down.`);
}

/** Stores a finished room with one Super Chat. `about` has the import's parameters, such as `title`. */
export function storeRoom({ admin }, video, about) {
  const payment = { type: "superchat", id: video, author: "@ada", message: "Thank you" };
  const amount = { text: "$5.00", micros: 5e6, currency: "USD" };
  const line = JSON.stringify({ ...payment, amount, timestamp: about.startedAt ?? "2026-01-01T00:00:00Z" });
  return admin("POST", `/v1/rooms/${video}/import?${new URLSearchParams(about)}`, line);
}

export const openView = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const texts = (page) => page.locator(":is(.timeline, #chat) .text").allTextContents();
export const shows = (page, expected) => eventually(async () => assert.deepEqual(await texts(page), expected));
export const countNodes = (page) => page.evaluate(() => document.querySelectorAll("*").length);
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** The cursors of the rows in the chat view. */
export function cursors(page) {
  return page.evaluate(() =>
    [...document.querySelectorAll(".timeline .message")].map((row) => Number(row.dataset.cursor)),
  );
}

/** Scrolls the chat to one end, and waits until more is drawn there. */
export function scrollPage(page, side) {
  return page.locator(".scroller").evaluate((scroller, side) => {
    scroller.scrollTop = side === "up" ? 0 : scroller.scrollHeight;
    const list = scroller.querySelector("ol");
    return new Promise((resolve, reject) => {
      new MutationObserver(() => resolve()).observe(list, { childList: true });
      globalThis.setTimeout(() => reject(new Error(`Scrolling ${side} drew nothing.`)), 20_000);
    });
  }, side);
}
