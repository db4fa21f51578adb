// Other sites, and faults between a page and the server.

import { request } from "node:http";
import { setTimeout } from "node:timers/promises";

import { serve } from "../node/support.js";

/** Serves one page, and gives its origin. */
export function site(t, html, headers) {
  return serve(t, (_, response) => response.writeHead(200, { "content-type": "text/html", ...headers }).end(html));
}

/** A proxy that passes a stream on one event at a time. */
export function slowProxy(t, origin) {
  return serve(t, ({ url }, response) => {
    const relay = async (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      for await (const chunk of answer.setEncoding("utf8")) {
        for (const event of chunk.split(/(?<=\n\n)/)) {
          response.write(event);
          await setTimeout(40);
        }
      }
      response.end();
    };
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    const forward = (answer) => (url.startsWith("/v1/stream") ? relay(answer).catch(() => {}) : pass(answer));
    request(origin + url, forward)
      .on("error", () => {})
      .end();
  });
}

/** Resolves to the route of the next request for `url`, which waits until the test continues or answers it. */
export const holdRequest = (page, url) => new Promise((resolve) => page.route(url, resolve, { times: 1 }));

/** Takes the `delete` messages out of a finished room's stream, so that the flag `deleted` is all there is to go by. */
export function dropDeletes(page) {
  return page.route("**/v1/stream?*", async (route) => {
    const response = await route.fetch();
    const frames = (await response.text()).split("\n\n").filter((frame) => !frame.includes('"type":"delete"'));
    await route.fulfill({ contentType: "text/event-stream", body: frames.join("\n\n") });
  });
}

/** Answers the page's reads of history as a server does whose limit is spent. */
export function refuseHistory(page) {
  const json = { code: "RATE_LIMITED", message: "You can make 600 requests a minute." };
  return page.route(/v1\/messages/, (route) => route.fulfill({ status: 429, headers: { "retry-after": "1" }, json }));
}
