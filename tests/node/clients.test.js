// Clients that people really use read the stream, and resume it across a restart.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";

import { EventSource } from "eventsource";

import { startServer } from "./server.js";

/** Runs `curl -N`. `messages` yields [cursor, message] as curl prints them. */
function curl(t, ...flags) {
  const child = spawn("curl", ["-sN", "--fail", "--noproxy", "*", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function* messages() {
    const frame = {};
    for await (const line of lines) {
      const [, name, value] = /^(\w*):? ?(.*)$/s.exec(line);
      frame[name] = value;
      if (name === "data" && frame.event === "message") yield [Number(frame.id), JSON.parse(value)];
    }
  }
  return { messages: messages(), exit: once(child, "exit") };
}

/** Reads `count` values, or all of them, and leaves the iterator open. */
async function take(iterator, count = Infinity) {
  const values = [];
  while (values.length < count) {
    const { done, value } = await iterator.next();
    if (done) break;
    values.push(value);
  }
  return values;
}

async function assertWhole(t, url, seen) {
  assert.deepEqual(seen, await take(curl(t, `${url}&after=0`).messages, seen.length));
  assert.ok(seen.every(([cursor, message], index) => cursor === index + 1 && message.type !== "gap"));
  const ids = seen.filter(([, message]) => !message.replaces).map(([, message]) => message.id);
  assert.equal(new Set(ids).size, ids.length);
}

describe("clients", { concurrency: true, timeout: 60_000 }, () => {
  for (const flags of [[], ["--compressed"], ["--http1.0"]]) {
    test(`${["curl -N", ...flags].join(" ")} resumes across a restart`, async (t) => {
      const { live, restart } = await startServer(t, { rate: 100 });
      const first = curl(t, ...flags, `${live}&after=0`);
      const seen = await take(first.messages, 100);
      await restart("SIGTERM");
      seen.push(...(await take(first.messages)));
      assert.deepEqual(await first.exit, [0, null]);

      const second = curl(t, ...flags, "-H", `Last-Event-ID: ${seen.at(-1)[0]}`, live);
      seen.push(...(await take(second.messages, 100)));
      assert.ok(seen.length >= 200);
      await assertWhole(t, live, seen);
    });
  }

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    test(`the eventsource package resumes by itself after ${signal}`, async (t) => {
      const { live, restart } = await startServer(t, { rate: 100 });
      const source = new EventSource(`${live}&after=0`);
      t.after(() => source.close());
      const starts = [];
      source.addEventListener("init", (event) => starts.push(JSON.parse(event.data).cursor));
      const messages = on(source, "message");
      const events = await take(messages, 100);
      await restart(signal);
      while (starts.length < 2 || events.length < starts[1] + 100) events.push(...(await take(messages, 1)));

      assert.ok(starts[1] >= 100);
      const seen = events.map(([event]) => [Number(event.lastEventId), JSON.parse(event.data)]);
      await assertWhole(t, live, seen);
    });
  }

  test("curl reads the demo's replay to its end, and it has every type but gap", async (t) => {
    const { messages, exit } = curl(t, "--compressed", (await startServer(t, { rate: 100 })).replay);
    const types = new Set((await take(messages)).map(([, message]) => message.type));
    const expected = `chat superchat sticker membership milestone gift gift_received jewels
      delete ban pin unpin poll raid notice unknown`;
    assert.deepEqual(types, new Set(expected.split(/\s+/)));
    assert.deepEqual(await exit, [0, null]);
  });
});
