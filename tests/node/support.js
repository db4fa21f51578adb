// What a test needs beside chatspool: a folder, a web server, numbers, and the code in a document.

import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function temporaryFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "chatspool-"));
  t.after(() => rm(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

/** A plain HTTP server on loopback. Gives its origin. */
export async function serve(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export function range(first, last) {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** A document's code blocks in one language, aimed at `origin` in place of the default address. */
export async function snippets(path, language, origin) {
  const blocks = (await readFile(path, "utf8")).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"));
  return [...blocks].map(([, code]) => code.replaceAll("http://localhost:3000", origin));
}
