// What other pages can do with the server.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";

import { startServer } from "../node/server.js";
import { snippets } from "../node/support.js";
import { site } from "./network.js";
import { isSignedIn, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

describe("another page", { timeout: 120_000 }, () => {
  test("runs each browser snippet in the README and the docs", async (t) => {
    const [{ origin }, page] = await setUp(t, { rate: 20 });
    const [readme] = await snippets("README.md", "js", origin);
    const documented = (await snippets("docs/clients.md", "js", origin)).filter(
      (code) => !code.includes('from "chatspool-client"'),
    );
    assert.equal(documented.length, 2);
    for (const code of new Set([readme, ...documented])) {
      const other = await site(t, `<!doctype html><script type="module">${code}</script>`);
      const logged = page.waitForEvent(
        "console",
        (line) => /^@demo\S*: \S/.test(line.text()) && line.location().url.includes(new URL(other).port),
      );
      await page.goto(other.replace("127.0.0.1", "localhost"));
      await logged;
    }
  });

  test("can frame the chat and the overlay, but no signed-in view, and lends a frame no token", async (t) => {
    const [{ origin, goLive, signInHash }, page] = await setUp(t);
    await (await goLive()).say("@ada", "framed");
    await page.goto(`${origin}/${await signInHash()}`);
    await isSignedIn(page);
    const paths = [
      "/?videoId=testVideo01",
      "/overlay?videoId=testVideo01",
      "/admin?view=keys",
      "/?view=keys",
      "/assets/..%2Fadmin.html",
    ];
    const signed = [];
    page.on("request", (request) => request.headers().authorization && signed.push(request.url()));
    const refused = page.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
    // The same site as the server, so that the frames share its storage.
    await page.goto(
      await site(t, paths.map((path) => `<iframe width="400" height="400" src="${origin}${path}"></iframe>`).join("")),
    );
    const frame = (index) => page.locator("iframe").nth(index).contentFrame();
    for (const index of [0, 1]) await shows(frame(index), ["framed"]);
    await frame(3).getByRole("button", { name: "Watch chat" }).waitFor();
    await frame(4).getByText("NOT_FOUND").waitFor();
    await refused;
    assert.equal(
      await frame(0)
        .locator("body")
        .evaluate(() => localStorage.length),
      1,
    );
    assert.deepEqual(signed, []);
  });

  test("may import the library from any origin, even from a private server, and cache it", async (t) => {
    const { origin } = await startServer(t, { flags: "--private" });
    const headers = { origin: "https://example.com" };
    const response = await fetch(`${origin}/client.js?token=stale`, { headers });
    assert.equal(await response.text(), await readFile("src/web/client.js", "utf8"));
    assert.equal(response.headers.get("access-control-allow-origin"), headers.origin);
    const again = await fetch(`${origin}/client.js`, {
      headers: { "if-none-match": `W/${response.headers.get("etag")}` },
    });
    assert.equal(again.status, 304);
    for (const path of ["/", "/admin", "/overlay", "/wall"]) {
      const { headers } = await fetch(origin + path, { method: "HEAD" });
      assert.match(headers.get("content-security-policy"), /^default-src 'none';.* script-src 'self';/);
      assert.equal(headers.get("referrer-policy"), "no-referrer");
    }
    assert.equal((await fetch(`${origin}/assets/..%2Fclient.js`)).status, 404);
  });
});
