// Runs the commands of a page in docs/recipes as they stand there. The page NAME.md has the test recipes/NAME.test.js.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { binaries } from "./server.js";
import { snippets, temporaryFolder } from "./support.js";

/**
 * The page's commands run in an empty folder, where `chatspool` reaches `server`, from `startServer`, and `sudo` does
 * nothing. Each key of `replacements`, such as "@channel", is replaced by its value. A block is named by any text that
 * only it has. `done` fails if a `sh` block was neither run nor skipped.
 */
export async function recipe(t, name, server, replacements = {}) {
  const running = [];
  t.after(() => Promise.all(running.map((stop) => stop("SIGKILL"))));
  const folder = await temporaryFolder(t);
  const tools = join(folder, ".tools");
  await mkdir(tools);
  await symlink("/usr/bin/env", join(tools, "sudo"));
  const env = {
    ...process.env,
    PATH: [tools, binaries, process.env.PATH].join(delimiter),
    CHATSPOOL_DATA_DIR: server.folder,
    CHATSPOOL_UPSTREAM_URL: server.upstream,
    no_proxy: "*",
  };

  const replaced = (code) => Object.entries(replacements).reduce((code, pair) => code.replaceAll(...pair), code);
  const blocks = (language) => snippets(`docs/recipes/${name}.md`, language, server.origin);
  const unused = new Set(await blocks("sh"));

  async function block(language, part) {
    const found = (await blocks(language)).filter((code) => code.includes(part));
    assert.equal(found.length, 1, `${name}.md has ${found.length} ${language} blocks with "${part}"`);
    unused.delete(found[0]);
    return replaced(found[0]);
  }

  async function launch(part) {
    // In a group of its own, so that a signal reaches every program of the block.
    const options = { cwd: folder, env, detached: true, stdio: ["ignore", "pipe", "pipe"] };
    const child = spawn("bash", ["-e", "-o", "pipefail", "-c", await block("sh", part)], options);
    const exit = once(child, "exit");
    async function stop(signal = "SIGTERM") {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
      await exit;
    }
    running.push(stop);
    return { child, exit, stop };
  }

  return {
    folder,
    /** The commands' environment, which a test may add to. */
    env,
    block,

    /** Runs a `sh` block, which must succeed, and gives what it printed. */
    async run(part) {
      const { child, exit } = await launch(part);
      const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), exit]);
      assert.equal(code, 0, `"${part}" failed:\n${stderr}`);
      return { stdout, stderr };
    },

    /** Starts a `sh` block that goes on running. `line` gives the next line that it prints. */
    async start(part) {
      const { child, stop } = await launch(part);
      const errors = text(child.stderr);
      const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
      const line = async () => (await lines.next()).value ?? assert.fail(`"${part}" stopped:\n${await errors}`);
      return { line, stop };
    },

    /** Saves a block that the page tells its reader to save. */
    save: async (file, language, part = "") => writeFile(join(folder, file), await block(language, part)),
    read: (file) => readFile(join(folder, file), "utf8"),

    /** For a `sh` block that no test can run, such as one that installs a package. */
    skip: async (part) => void (await block("sh", part)),
    done: () => assert.deepEqual([...unused], [], `${name}.md has commands that were not run`),
  };
}
