// The pages' modules depend on each other in one direction.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

const ASSETS = "src/web/assets";

function importsOf(file) {
  const imports = readFileSync(file, "utf8").matchAll(/^import [^;]*?"(\.[^"]+)";/gm);
  return [...imports].map(([, path]) => join(dirname(file), path));
}

test("no module imports in a circle, and each is used by a page", () => {
  const reached = new Set();
  function visit(file, trail) {
    assert.ok(!trail.includes(file), [...trail, file].join(" → "));
    if (reached.has(file)) return;
    reached.add(file);
    for (const next of importsOf(file)) visit(next, [...trail, file]);
  }
  const modules = readdirSync(ASSETS).flatMap((name) => (name.endsWith(".js") ? join(ASSETS, name) : []));
  for (const file of modules.filter((file) => file.includes("start-"))) visit(file, []);
  assert.deepEqual(
    modules.filter((file) => !reached.has(file)),
    [],
  );
});
