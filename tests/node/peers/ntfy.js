import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { json } from "node:stream/consumers";

import { serve, temporaryFolder } from "../support.js";
import { findProgram, freePort, launch } from "./programs.js";

/** A real ntfy, or outside CI a stand-in. `subscribe` gives a function that gives a topic's next notification. */
export async function ntfy(t) {
  if (!findProgram("ntfy")) {
    assert.ok(!process.env.CI, "CI needs ntfy");
    t.diagnostic("ntfy is not installed, so a stand-in takes its place");
    return standIn(t);
  }
  const config = join(await temporaryFolder(t), "ntfy.yml");
  const address = `127.0.0.1:${await freePort()}`;
  await writeFile(config, `listen-http: ${address}\n`);
  await launch(t, "ntfy", ["serve", "--config", config], "stderr").until(/Listening on/);
  return {
    origin: `http://${address}`,
    subscribe(topic) {
      const flags = ["-sN", "--noproxy", "*", "--retry", "5", "--retry-connrefused"];
      const subscriber = launch(t, "curl", [...flags, `http://${address}/${topic}/json?since=all`]);
      return async () => JSON.parse(await subscriber.until(/"event":"message"/));
    },
  };
}

async function standIn(t) {
  const posts = new EventEmitter();
  const origin = await serve(t, async (request, response) => {
    const body = await json(request);
    posts.emit(body.topic, body);
    response.writeHead(request.url === "/" ? 200 : 404).end();
  });
  function subscribe(topic) {
    const notifications = on(posts, topic);
    return async () => (await notifications.next()).value[0];
  }
  return { origin, subscribe };
}
