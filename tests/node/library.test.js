// The client library, against the real server where that can show a promise, and otherwise against a scripted one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";

import { ChatError, connect } from "../../src/web/client.js";
import { startServer } from "./server.js";
import { range, serve } from "./support.js";

const frame = (event, data, id) =>
  `event: ${event}\n${id === undefined ? "" : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
const init = (cursor, more) => frame("init", { videoId: "v", cursor, epoch: "e1", state: "live", ...more }, cursor);
const END = frame("end", { reason: "no more continuations" });

function said(cursor, more) {
  const timestamp = new Date(more?.at ?? 1e12).toISOString();
  return frame("message", { type: "chat", id: `id${cursor}`, timestamp, author: "", message: "", ...more }, cursor);
}

const open = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
const stream =
  (...frames) =>
  (response) =>
    open(response).end(frames.join(""));
const refuse = (status, headers) => (response) => response.writeHead(status, headers).end("<h1>No</h1>");

/** Answers each request with the next script, and the rest with the last. */
async function scripted(t, ...scripts) {
  const requests = [];
  const server = await serve(t, (request, response) => {
    requests.push({
      at: performance.now(),
      params: Object.fromEntries(new URLSearchParams(request.url.split("?")[1])),
    });
    (scripts[requests.length - 1] ?? scripts.at(-1))(response);
  });
  return { requests, options: { server, videoId: "v", retryDelay: 2, signal: t.signal } };
}

async function cursors(chat) {
  const seen = [];
  for await (const { cursor } of chat) seen.push(cursor);
  return seen;
}

const next = (chat, event) => new Promise((resolve) => chat.on(event, resolve));

describe("reconnecting", { timeout: 30_000 }, () => {
  test("resumes by cursor and epoch, and drops half a frame", async (t) => {
    const { options, requests } = await scripted(
      t,
      stream(init(4), said(5), said(6).slice(0, -1)),
      stream(init(5), said(6), END),
    );
    assert.deepEqual(await cursors(connect(options)), [5, 6]);
    assert.deepEqual(requests[1].params, { videoId: "v", after: "5", epoch: "e1" });
  });

  test("takes null, as an empty storage gives it, for no position", async (t) => {
    const { options, requests } = await scripted(t, stream(init(0), END));
    await connect({ ...options, after: null, epoch: null }).done;
    assert.deepEqual(requests[0].params, { videoId: "v" });
  });

  test("reads text that is split between chunks at any byte", async (t) => {
    const { options } = await scripted(t, async (response) => {
      open(response);
      for (const byte of Buffer.from(`: keepalive\n\n${init(0)}${said(1, { message: "ねこ🐈" })}${END}`)) {
        await new Promise((resolve) => response.write(Buffer.of(byte), () => setImmediate(resolve)));
      }
    });
    assert.equal((await next(connect(options), "message")).message, "ねこ🐈");
  });

  test("backs off with jitter, then gives up with a typed error", async (t) => {
    const { options, requests } = await scripted(t, refuse(502));
    const chat = connect({ ...options, retries: 4, retryDelay: 8 });
    const delays = [];
    chat.on("retry", ({ delay }) => delays.push(delay));
    await assert.rejects(cursors(chat), { name: "ChatError", code: "BAD_RESPONSE", status: 502, retryable: true });
    assert.equal(requests.length, 5);
    delays.forEach((delay, index) => assert.ok(delay > 4 << index && delay < 8 << index, `${delays}`));
  });

  test("progress refills the budget, and a connection that only opens does not", async (t) => {
    const useful = range(1, 6).map((cursor) => stream(init(cursor - 1), said(cursor)));
    const { options, requests } = await scripted(t, ...useful, stream(init(6)));
    const chat = connect({ ...options, retries: 2 });
    await assert.rejects(cursors(chat), { code: "NETWORK" });
    assert.deepEqual([chat.cursor, requests.length], [6, 8]);
  });

  test("waits for Retry-After", async (t) => {
    const { options, requests } = await scripted(t, refuse(429, { "retry-after": "1" }), stream(init(0), END));
    await connect(options).done;
    assert.ok(requests[1].at - requests[0].at >= 1000);
  });

  test("leaves a connection that is silent before or after its headers, or is no stream", async (t) => {
    const { options } = await scripted(
      t,
      () => {},
      (response) => open(response).write(init(0)),
      refuse(200),
      stream(init(0), END),
    );
    const chat = connect({ ...options, silence: 700 });
    const codes = [];
    chat.on("retry", ({ error }) => codes.push(error.code));
    await chat.done;
    assert.deepEqual(codes, ["SILENT", "SILENT", "BAD_RESPONSE"]);
  });

  test("retries an error frame only if waiting can help, and hands over what came before it", async (t) => {
    const failure = (code) => frame("error", { code, message: "It failed." });
    const { options, requests } = await scripted(
      t,
      stream(init(0), failure("UPSTREAM_ERROR")),
      stream(init(0), said(1), failure("MEMBERS_ONLY")),
    );
    const chat = connect(options);
    chat.on("message", () => {});
    const error = await next(chat, "error");
    assert.ok(error instanceof ChatError);
    assert.deepEqual([error.code, error.retryable, chat.cursor, requests.length], ["MEMBERS_ONLY", false, 1, 2]);
  });

  test("leaving the loop, aborting and a listener that throws each hang up", async (t) => {
    const closings = [];
    const { options } = await scripted(t, (response) => {
      closings.push(once(response, "close"));
      open(response).write(init(0) + said(1) + said(2));
    });
    const left = connect(options);
    for await (const { cursor } of left) if (cursor === 1) break;
    const controller = new AbortController();
    const aborted = connect({ ...options, signal: controller.signal });
    aborted.on("message", () => controller.abort());
    await aborted.done;
    const broken = connect(options);
    broken.on("message", () => assert.fail("in the listener"));
    await assert.rejects(broken.done, /in the listener/);
    await Promise.all(closings);
    assert.deepEqual([left.cursor, aborted.cursor, closings.length], [1, 1, 3]);
  });
});

describe("handing over", { timeout: 30_000 }, () => {
  test("reset, missed and gap come in their turn", async (t) => {
    const { options } = await scripted(
      t,
      stream(init(0), said(1)),
      stream(init(8, { reset: true, missed: 7 }), said(9, { type: "gap" }), END),
    );
    const chat = connect(options);
    const events = [];
    for (const name of ["init", "message", "reset", "missed", "gap", "end"]) chat.on(name, () => events.push(name));
    const missed = next(chat, "missed");
    await chat.done;
    assert.deepEqual(events, ["init", "message", "reset", "missed", "init", "gap", "message", "end"]);
    assert.deepEqual(await missed, { count: 7 });
  });

  test("a reset while a channel is offline is told once, and its epoch is kept", async (t) => {
    const offline = frame("status", { channel: "@a", state: "offline", reset: true, epoch: "e1" }, "new:0");
    const { options, requests } = await scripted(t, stream(offline), stream(offline, init(0, { reset: true }), END));
    const chat = connect({ ...options, after: "old:5", epoch: "e0" });
    const epochs = [];
    chat.on("reset", () => epochs.push(chat.epoch));
    await chat.done;
    assert.deepEqual(epochs, ["e1"]);
    assert.deepEqual([requests[1].params.after, requests[1].params.epoch], ["new:0", "e1"]);
  });

  test("a deleted message of the backfill moves the cursor, and is handed over only on request", async (t) => {
    const frames = [said(1, { deleted: true }), said(2, { message: "hello" }), said(3, { deleted: true })];
    const { options } = await scripted(t, stream(init(0), ...frames, END));
    const chat = connect(options);
    assert.deepEqual(await cursors(chat), [2]);
    assert.equal(chat.cursor, 3);
    assert.deepEqual(await cursors(connect({ ...options, includeDeleted: true })), [1, 2, 3]);
  });

  test("a slow consumer stops the reading, and is not taken for a silent server", async (t) => {
    const most = 50_000;
    let written = 0;
    let blocked;
    const isBlocked = new Promise((resolve) => (blocked = resolve));
    const { options, requests } = await scripted(t, async (response) => {
      open(response).write(init(0));
      while (written < most && !response.destroyed) {
        if (response.write(said(++written, { message: "x".repeat(2000) }))) continue;
        const timer = setTimeout(blocked, 1000);
        await once(response, "drain");
        clearTimeout(timer);
      }
      blocked();
    });
    const chat = connect({ ...options, silence: 700 });
    let held;
    for await (const { cursor } of chat) {
      if (cursor === 1) held = await isBlocked.then(() => written);
      assert.equal(chat.cursor, cursor);
      if (cursor > held) break;
    }
    assert.ok(held < most / 2, `${held} were written`);
    assert.equal(requests.length, 1);
  });

  /** When each message is handed over, in milliseconds after the server sent them all. */
  async function timed(t, offsets, more, afterOpening = 400) {
    const burst = offsets.map((offset, index) => said(index + 1, { at: 1e12 + offset }));
    let sentAt;
    const { options } = await scripted(t, (response) => {
      open(response).write(init(0));
      chat.on("open", () => {
        setTimeout(() => {
          sentAt = performance.now();
          response.end(burst.join("") + END);
        }, afterOpening);
      });
    });
    const chat = connect({ ...options, ...more });
    const times = [];
    chat.on("message", () => times.push(performance.now() - sentAt));
    await chat.done;
    return times;
  }

  test("pacing follows the timestamps, and lets history through", async (t) => {
    const times = await timed(t, [-3_600_000, 0, 300, 600], { pace: 60_000 });
    assert.ok(times[2] >= 300 && times[3] >= 600 && times[3] < 9000, `${times}`);
  });

  test("the backfill is not paced", async (t) => {
    const times = await timed(t, [0, 9000], { pace: 60_000 }, 0);
    assert.ok(times[1] < 9000, `${times}`);
  });

  test("pacing squeezes a long burst into its bound", async (t) => {
    const times = await timed(t, [0, 4500, 9000], { pace: 400 });
    assert.ok(times[1] >= 200 && times[2] >= 400 && times[2] < 4500, `${times}`);
  });

  test("a hidden tab gets its messages unpaced, though still delayed", async (t) => {
    globalThis.document = { hidden: true };
    t.after(() => delete globalThis.document);
    const times = await timed(t, [0, 9000], { pace: 60_000, delay: 200 });
    assert.ok(times[0] >= 200 && times[1] < 9000, `${times}`);
  });

  test("an erasure is told at once, and again after the messages that were waiting", async (t) => {
    const { options } = await scripted(t, stream(init(0), said(1), frame("rewritten", { videoId: "v" }), said(2), END));
    const chat = connect({ ...options, delay: 50 });
    const events = [];
    chat.on("message", ({ cursor }) => events.push(cursor));
    chat.on("rewritten", (rewritten) => events.push(rewritten));
    await chat.done;
    assert.deepEqual(events, [{ videoId: "v", lastWaiting: 1 }, 1, { videoId: "v" }, 2]);
  });

  test("what is removed while it waits is withheld, even if removals were not asked for", async (t) => {
    const ada = { authorId: "ada" };
    const bob = { authorId: "bob" };
    const removals = [said(4, { type: "delete", targetId: "id1" }), said(5, { type: "ban", targetAuthorId: "bob" })];
    const { options, requests } = await scripted(
      t,
      stream(init(0), said(1, ada), said(2, bob), said(3, ada), ...removals, said(6, bob), END),
    );
    const chat = connect({ ...options, types: ["chat"], delay: 200, withhold: true });
    const cursorAtRemoval = next(chat, "removal").then(() => chat.cursor);
    assert.deepEqual(await cursors(chat), [3, 6]);
    assert.ok(!((await cursorAtRemoval) > 0));
    assert.deepEqual([requests[0].params.types, requests[0].params.removals], ["chat", "true"]);
  });
});

describe("with the real server", { timeout: 30_000 }, () => {
  test("a refusal is final and typed, a token is sent, and another store's cursor is a reset", async (t) => {
    const { origin: server, importRoom, newKey } = await startServer(t, { flags: "--private" });
    await importRoom("testVideo01", 3);
    const options = { server, videoId: "https://youtu.be/testVideo01", retries: Infinity, signal: t.signal };
    await assert.rejects(connect(options).done, { code: "UNAUTHORIZED", status: 401, retryable: false });
    const token = await newKey("test");
    await assert.rejects(connect({ ...options, token, videoId: "noSuchVideo" }).done, { code: "VIDEO_NOT_FOUND" });
    assert.deepEqual(await cursors(connect({ ...options, token, tokenInUrl: true, after: 1 })), [2, 3]);

    const chat = connect({ ...options, token, after: 2, epoch: "elsewhere" });
    const reset = next(chat, "reset");
    assert.deepEqual(await cursors(chat), [1, 2, 3]);
    assert.equal((await reset).epoch, chat.epoch);
  });

  test("lists of videos, and filters, make one merged stream that resumes from any cursor", async (t) => {
    const { origin, importRoom } = await startServer(t);
    await importRoom("testVideo01", 12);
    await importRoom("testVideo02", 2);
    const options = { server: origin, videoId: ["testVideo01", "testVideo02"], q: ["MESSAGE 1", "message 2"] };
    const read = async (chat) => {
      const seen = [];
      for await (const { videoId, cursor } of chat) seen.push([`${videoId.at(-1)}:${cursor}`, chat.cursor]);
      return seen;
    };
    const all = await read(connect({ ...options, signal: t.signal }));
    assert.deepEqual(all.map(([name]) => name).join(" "), "1:1 1:2 1:10 1:11 1:12 2:1 2:2");
    assert.deepEqual(await read(connect({ ...options, after: all[2][1], signal: t.signal })), all.slice(3));
  });

  test("a channel is read from one stream into the next, and resumed by its cursor", async (t) => {
    const { origin: server, goLive } = await startServer(t, { flags: "--follow-interval 1s" });
    const first = await goLive("testVideo01", "@tester");
    await first.say("@ada", "one", "two");
    const options = { server, channel: "@tester", signal: t.signal };
    const before = connect(options);
    for await (const { message } of before) if (message === "one") break;
    assert.equal(before.cursor, "testVideo01:1");

    await first.send("finish");
    await (await goLive("testVideo02", "@tester")).say("@ada", "three");
    const seen = [];
    const resumed = connect({ ...options, after: before.cursor, epoch: before.epoch });
    for await (const { videoId, cursor, message } of resumed) {
      if (seen.push(`${videoId} ${cursor} ${message}`) === 2) break;
    }
    assert.deepEqual(seen, ["testVideo01 2 two", "testVideo02 1 three"]);
  });
});
