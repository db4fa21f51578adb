import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { test } from "node:test";

test("every recipe has a test", () => {
  const pages = readdirSync("docs/recipes");
  const untested = pages.filter((page) => !existsSync(`tests/node/recipes/${page.replace(/\.md$/, ".test.js")}`));
  assert.deepEqual(untested, []);
});
