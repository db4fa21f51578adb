// The real binaries, on loopback, for as long as one test runs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const binaries = resolve(process.env.BINARIES ?? "target/debug");

/** Starts a program, and waits until one of its outputs matches. */
async function start(children, name, flags, output, pattern) {
  const child = spawn(join(binaries, name), flags);
  children.push(child);
  let text = "";
  const match = await new Promise((resolve, reject) => {
    child.on("error", reject).on("close", () => reject(new Error(`${name} stopped: ${text}`)));
    child[output].on("data", (chunk) => {
      const found = pattern.exec((text += chunk));
      if (found) resolve(found.groups);
    });
  });
  return { child, ...match };
}

async function stop(child, signal) {
  if (child.kill(signal)) await once(child, "close");
}

/** A server that reads the fake's demo chat. `restart` brings it back on the same port and data. */
export async function stage(t) {
  const children = [];
  const folder = await mkdtemp(join(tmpdir(), "chatspool-"));
  t.after(async () => {
    await Promise.all(children.map((child) => stop(child, "SIGKILL")));
    await rm(folder, { recursive: true });
  });

  const announced = /url=(?<url>\S+).*live=(?<live>\S+)\sreplay=(?<replay>\S+)\s/s;
  const fake = await start(children, "fake-youtube", ["--rate", "100"], "stdout", announced);
  const serve = (listen) => {
    const flags = `--listen ${listen} --upstream-url ${fake.url} --upstream-rate 200/1s --poll-interval 50ms`;
    const all = ["serve", ...flags.split(" "), "--min-free-space", "0", "--data-dir", folder];
    return start(children, "chatspool", all, "stderr", /listening on http:\/\/(?<address>[\d.:]+)\D/);
  };
  let server = await serve("127.0.0.1:0");
  const origin = `http://${server.address}`;
  return {
    origin,
    live: `${origin}/v1/stream?videoId=${fake.live}`,
    replay: `${origin}/v1/stream?videoId=${fake.replay}`,
    async restart(signal) {
      await stop(server.child, signal);
      server = await serve(server.address);
    },
  };
}
