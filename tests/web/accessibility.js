import assert from "node:assert/strict";

import axe from "axe-core";

import { PHONE } from "./browser.js";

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
