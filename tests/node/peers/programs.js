// Other people's programs, on loopback, for as long as one test runs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

import { binaries } from "../server.js";

/** `make check-clients` puts the packages of requirements.txt here. */
export const PYTHONPATH = join(binaries, "../python");

/** Debian keeps servers out of an ordinary user's PATH. */
export function findProgram(name) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** It is outside the range that the system hands out, so no connection takes it while its server restarts. */
export async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const server = createServer().listen(port, "127.0.0.1");
    const isFree = await once(server, "listening").catch(() => false);
    if (isFree) return new Promise((resolve) => server.close(() => resolve(port)));
  }
}

/** `line` gives the next line of one of its outputs, and `until` the next that matches. */
export function launch(t, program, flags, output = "stdout") {
  const child = spawn(program, flags);
  const exit = once(child, "exit");
  const lines = createInterface(child[output])[Symbol.asyncIterator]();
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (said = (said + chunk).slice(-4000)));

  async function stop(signal = "SIGTERM") {
    child.kill(signal);
    await exit;
  }
  const line = async () => (await lines.next()).value ?? assert.fail(`${program} stopped:\n${said}`);
  async function until(pattern) {
    for (;;) {
      const next = await line();
      if (pattern.test(next)) return next;
    }
  }
  t.after(() => stop("SIGKILL"));
  return { line, until, stop };
}
