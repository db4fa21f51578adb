// The library as `npm pack` makes it, installed in an empty folder; and the snippets that need no browser.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { startServer } from "./server.js";
import { range, serve, snippets, temporaryFolder } from "./support.js";

const PROGRAM = `
import { ChatError, connect, type Message, type Options } from "chatspool-client";

declare const process: { argv: string[] };
const options: Options = { server: process.argv[2], videoId: "testVideo01", after: 0, retryDelay: 10, silence: 1500 };
const chat = connect(options);
const seen: Message[] = [];
const troubles: string[] = [];
chat.on("retry", ({ error }) => error instanceof ChatError && troubles.push(error.code));
for await (const message of chat) seen.push(message);
console.log(JSON.stringify({ texts: seen.map(({ message }) => message), troubles, cursor: chat.cursor }));

export function mistakes() {
  // @ts-expect-error There is no such type.
  connect({ types: ["chit"] });
  // @ts-expect-error There is no such event.
  chat.on("massage", () => {});
  // @ts-expect-error Not every message has an amount.
  chat.on("message", (message) => message.amount.text);
}
`;

/** Of each five connections, one is refused with 502, and the others break off in the middle of a frame. */
function unreliableProxy(t, origin, stallAt) {
  let count = 0;
  return serve(t, async (request, response) => {
    const turn = ++count;
    if (turn % 5 === 0) return response.writeHead(502, { "content-type": "text/html" }).end("Bad Gateway");
    const answer = await fetch(origin + request.url, {
      headers: { "last-event-id": request.headers["last-event-id"] ?? "" },
    });
    const headers = ["content-type", "retry-after"].map((name) => [name, answer.headers.get(name) ?? ""]);
    response.writeHead(answer.status, Object.fromEntries(headers));
    let left = 100_000 + turn * 1237;
    for await (const chunk of answer.body) {
      await new Promise((resolve) => response.write(chunk.subarray(0, left), resolve));
      if ((left -= chunk.length) > 0) continue;
      // One stays open, and says nothing more.
      return turn === stallAt || setTimeout(() => response.socket?.resetAndDestroy(), 20);
    }
    response.end();
  });
}

test("the packed library", { timeout: 90_000 }, async (t) => {
  const folder = await temporaryFolder(t);
  const env = {
    ...process.env,
    PATH: resolve("tests/node_modules/.bin") + delimiter + process.env.PATH,
    no_proxy: "*",
  };
  const run = (program, ...flags) =>
    promisify(execFile)(program, flags, { cwd: folder, env, signal: t.signal }).then(
      ({ stdout }) => stdout,
      (error) => assert.fail(`${error.message}\n${error.stdout}`),
    );
  await writeFile(join(folder, "package.json"), '{ "type": "module" }');
  const packed = (await run("npm", "pack", "--silent", resolve("packaging/npm"))).trim();
  await run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${packed}`);

  await t.test("has the server's version", async () => {
    const [, version] = /^version = "(.*)"/m.exec(await readFile("Cargo.toml", "utf8"));
    assert.equal(packed, `chatspool-client-${version}.tgz`);
  });

  await t.test("type-checks, and reads 10,000 messages once through resets, 429s, 502s and a stall", async (t) => {
    await writeFile(join(folder, "read.ts"), PROGRAM);
    await run("tsc", "read.ts", "--strict", "--skipDefaultLibCheck", "--target", "es2022", "--module", "nodenext");
    const { origin, importRoom } = await startServer(t, { flags: "--limit stream=4/3s" });
    await importRoom("testVideo01", 10_000);

    const { texts, troubles, cursor } = JSON.parse(await run("node", "read.js", await unreliableProxy(t, origin, 3)));
    assert.deepEqual(
      texts,
      range(1, 10_000).map((cursor) => `message ${cursor}`),
    );
    assert.equal(cursor, 10_000);
    assert.deepEqual(new Set(troubles), new Set(["NETWORK", "RATE_LIMITED", "BAD_RESPONSE", "SILENT"]));
  });

  await t.test("runs each snippet for Node, and Python runs its own", async (t) => {
    const { origin, importRoom } = await startServer(t, { flags: "--limit stream=2/2s" });
    // A finished room that the fake has nothing to add to, so that every snippet comes to an end.
    await importRoom("testVideo01", 3);
    const aimed = (code) => code.replaceAll(/demoLive001|demoReplay1/g, "testVideo01");
    const everything = "@viewer1: message 1\n@viewer2: message 2\n@viewer3: message 3\n";
    const scripts = await Promise.all(
      ["docs/clients.md", "packaging/npm/README.md"].map((path) => snippets(path, "js", origin)),
    );
    const forNode = scripts
      .flat()
      .map(aimed)
      .filter((code) => code.includes('from "chatspool-client"'));
    assert.equal(forNode.length, 3);
    for (const code of forNode) {
      assert.equal(await run("node", "--input-type=module", "--eval", code), everything);
      if (code.includes("position.json")) assert.equal(await run("node", "--input-type=module", "--eval", code), "");
    }

    const [python, ...others] = await snippets("docs/clients.md", "python", await unreliableProxy(t, origin));
    await importRoom("testVideo01", 1200);
    const lines = (await run("python3", "-c", aimed(python))).trimEnd().split("\n");
    assert.deepEqual(
      lines,
      range(1, 1200).map((cursor) => `@viewer${cursor % 97}: message ${cursor}`),
    );
    assert.equal(await run("python3", "-c", aimed(python)), "");
    await importRoom("testVideo01", 1201);
    assert.equal(await run("python3", "-c", aimed(python)), `@viewer${1201 % 97}: message 1201\n`);
    assert.deepEqual(others, []);
  });
});
