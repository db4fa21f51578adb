// Chromium, kept on loopback.

import assert from "node:assert/strict";

import { chromium } from "playwright-core";

import { findProgram } from "../node/peers/programs.js";

/** Made-up names that lead to loopback. Unlike with localhost, a browser does not count them as secure. */
export const LAN_NAME = "pi.lan";
export const OTHER_LAN_NAME = "home.local";
export const FOREIGN_NAME = "elsewhere.test";
const MADE_UP = [LAN_NAME, OTHER_LAN_NAME, FOREIGN_NAME];

export const PHONE = { width: 375, height: 720 };

function launchOptions() {
  const executablePath = process.env.CHROMIUM ?? findProgram("chromium");
  assert.ok(executablePath, "Put chromium on PATH, or name a browser in the variable CHROMIUM.");
  const mapped = MADE_UP.map((name) => `MAP ${name} 127.0.0.1`).join(", ");
  const onlyLoopback = `--host-resolver-rules=${mapped}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`;
  return {
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", onlyLoopback],
  };
}

export const launchBrowser = (options) => chromium.launch({ ...launchOptions(), ...options });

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
