// The real binaries, on loopback, for as long as one test runs.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { range, temporaryFolder } from "./support.js";

export const binaries = resolve(process.env.BINARIES ?? "target/debug");

/** Starts a program, and waits until one of its outputs matches. */
async function start(children, name, flags, output, pattern) {
  const child = spawn(join(binaries, name), flags);
  children.push(child);
  let text = "";
  const match = await new Promise((resolve, reject) => {
    child.on("error", reject).on("close", () => reject(new Error(`${name} stopped: ${text}`)));
    child[output].on("data", (chunk) => {
      const found = text.length < 1e5 && pattern.exec((text += chunk));
      if (found) resolve(found.groups);
    });
  });
  return { child, ...match };
}

async function stop(child, signal) {
  if (child.kill(signal)) await once(child, "close");
}

/**
 * A server that reads the fake, whose demo chat has `rate` messages a second. `restart` brings the server back on the
 * same port and data, after running `meanwhile`.
 */
export async function startServer(t, { rate = 0, flags = "", pollInterval = "50ms", minFreeSpace = 0 } = {}) {
  const children = [];
  t.after(() => Promise.all(children.map((child) => stop(child, "SIGKILL"))));
  const folder = await temporaryFolder(t);

  const announced = /url=(?<url>\S+).*live=(?<live>\S+)\sreplay=(?<replay>\S+)\s/s;
  const fake = await start(children, "fake-youtube", ["--remote", "--rate", rate], "stdout", announced);
  const answers = createInterface(fake.child.stdout)[Symbol.asyncIterator]();
  const serve = (listen) => {
    const upstream = `--upstream-url ${fake.url} --upstream-rate 200/1s --poll-interval ${pollInterval}`;
    const words = `serve --listen ${listen} ${upstream} --min-free-space ${minFreeSpace} ${flags}`;
    const all = [...words.trim().split(" "), "--data-dir", folder];
    return start(children, "chatspool", all, "stderr", /listening on http:\/\/(?<address>[\d.:]+)\D/);
  };
  let server = await serve("127.0.0.1:0");
  const origin = `http://${server.address}`;
  const token = (await readFile(join(folder, "admin-token"), "utf8")).trim();

  async function admin(method, path, body) {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(origin + path, { method, headers, body, duplex: "half" });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.status === 204 ? null : response.json();
  }

  return {
    origin,
    folder,
    upstream: fake.url,
    token,
    admin,
    live: `${origin}/v1/stream?videoId=${fake.live}`,
    replay: `${origin}/v1/stream?videoId=${fake.replay}`,
    async restart(signal, meanwhile) {
      await stop(server.child, signal);
      await meanwhile?.();
      server = await serve(server.address);
    },
    async signInLink() {
      const { stdout } = await promisify(execFile)(join(binaries, "chatspool"), ["dashboard", "--data-dir", folder]);
      return stdout.trim();
    },
    signInHash: async () => `#code=${encodeURIComponent((await admin("POST", "/v1/sign-in-codes")).code)}`,
    newKey: async (name) => (await admin("POST", "/v1/keys", JSON.stringify({ name }))).token,

    /** A live video on the fake, where nothing is said but what the test says. */
    async goLive(video = "testVideo01", channel = undefined) {
      const send = async (command, fields) => {
        fake.child.stdin.write(`${JSON.stringify({ video, do: command, ...fields })}\n`);
        return JSON.parse((await answers.next()).value);
      };
      await send("go_live", { channel, title: `Title of ${video}` });
      return { id: video, send, say: (by, ...texts) => send("say", { by, texts }) };
    },

    /** Stores a finished room of `count` messages, each made by `fields` from its cursor. */
    importRoom(video, count, fields = () => ({})) {
      async function* batches() {
        for (let first = 1; first <= count; first += 1000) {
          const lines = range(first, Math.min(count, first + 999)).map((cursor) => {
            const timestamp = new Date(Date.UTC(2026, 0, 1) + cursor * 100).toISOString();
            const usual = { type: "chat", id: `id${cursor}`, timestamp, author: `@viewer${cursor % 97}` };
            return `${JSON.stringify({ ...usual, message: `message ${cursor}`, ...fields(cursor) })}\n`;
          });
          yield Buffer.from(lines.join(""));
        }
      }
      return admin("POST", `/v1/rooms/${video}/import`, batches());
    },
  };
}
