// What a browser keeps, and what it lets other sites do.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "node:test";

import { startServer } from "../node/server.js";
import { temporaryFolder } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { press } from "./actions.js";
import { FOREIGN_NAME, LAN_NAME, OTHER_LAN_NAME, launchWithProfile } from "./browser.js";
import { site } from "./network.js";
import { isSignedIn, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });

/** The files under `folder` that hold `text`. */
async function filesWith(folder, text) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const found = [];
  for (const entry of entries.filter((entry) => entry.isFile())) {
    const path = join(entry.parentPath, entry.name);
    const bytes = await readFile(path);
    if (bytes.includes(text) || bytes.includes(text, 0, "utf16le")) found.push(path.slice(folder.length));
  }
  return found;
}

/** Runs `use` in a browser with a profile on disk, and gives the profile's folder once the browser has closed. */
async function profileAfter(t, use) {
  const folder = await temporaryFolder(t);
  const context = await launchWithProfile(folder);
  try {
    await use(await context.newPage());
  } finally {
    await context.close();
  }
  return folder;
}

describe("a browser keeps", { timeout: 120_000 }, () => {
  for (const where of ["the same tab", "another tab"]) {
    test(`no signed-in page for the Back button after signing out in ${where}`, async (t) => {
      const [{ origin, signInLink }, page] = await setUp(t);
      await page.addInitScript(() => {
        addEventListener("pageshow", ({ persisted }) => persisted && sessionStorage.setItem("restored", "yes"));
      });
      await page.goto(await signInLink());
      await page.getByRole("link", { name: "Keys" }).click();
      await page.getByText("No keys yet").waitFor();
      const other = where === "another tab" ? await page.context().newPage() : page;
      if (other !== page) {
        await page.goto(`${origin}/healthz`);
        await other.goto(`${origin}/admin`);
      }
      await press(other, "Sign out");
      await other.getByRole("link", { name: "Sign in" }).waitFor();

      await page.evaluate(() => history.back());
      // Playwright loses track of a page that comes back from the cache.
      const session = await page.context().newCDPSession(page);
      const read = async (expression) => (await session.send("Runtime.evaluate", { expression })).result.value;
      await eventually(async () => assert.equal(await read("sessionStorage.restored"), "yes"));
      await eventually(async () => assert.match(await read("document.body.innerText"), /Sign in to chatspool/));
    });
  }

  test("no lasting token from the sign-in link, which works once", async (t) => {
    const [{ token, signInLink }, latecomer] = await setUp(t);
    const link = await signInLink();
    const folder = await profileAfter(t, async (page) => {
      await page.goto(link);
      await isSignedIn(page);
      // Whoever is signed in already loses nothing by opening it again.
      await page.goto(link);
      await isSignedIn(page);
    });
    assert.ok((await filesWith(folder, new URL(link).hash)).includes("/Default/History"));
    const outsideStorage = (await filesWith(folder, token)).filter((path) => !path.includes("Local Storage"));
    assert.deepEqual(outsideStorage, []);

    await latecomer.goto(link);
    await latecomer.getByText("has been used, or is over five minutes old").waitFor();
    assert.equal(await latecomer.evaluate(() => localStorage.length), 0);
  });

  test("neither a private chat nor its key in the disk cache", async (t) => {
    const { origin, newKey, goLive } = await startServer(t, { flags: "--private" });
    const key = await newKey("obs");
    const video = await goLive();
    await video.say("@ada", "between us");
    const folder = await profileAfter(t, async (page) => {
      await page.goto(`${origin}/overlay?videoId=${video.id}&token=${key}`);
      await shows(page, ["between us"]);
      await video.send("finish");
      await page.evaluate(async (url) => (await fetch(url)).text(), `v1/stream?videoId=${video.id}&token=${key}`);
    });
    const cache = join(folder, "Default/Cache");
    assert.notDeepEqual(await filesWith(cache, "client.js"), []);
    for (const secret of [key, "between us"]) assert.deepEqual(await filesWith(cache, secret), []);
  });
});

describe("on a plain-HTTP name", { timeout: 120_000 }, () => {
  async function siteAt(t, name, policy, html) {
    const origin = await site(t, html, { "referrer-policy": policy });
    return origin.replace("127.0.0.1", name);
  }

  /** In the page: asks for `url` in each way that sends no `Origin`. */
  function embed(url) {
    const load = (tag, properties) =>
      new Promise((resolve) => {
        const element = Object.assign(document.createElement(tag), properties, { onload: resolve, onerror: resolve });
        document.body.append(element);
      });
    return Promise.allSettled([
      ...["img", "script", "iframe", "audio"].map((tag) => load(tag, { src: `${url}&${tag}` })),
      ...["stylesheet", "prefetch"].map((rel) => load("link", { rel, href: `${url}&${rel}` })),
      load("object", { data: `${url}&object` }),
      ...["*/*", "text/event-stream", "text/html"].map((accept) =>
        fetch(url, { mode: "no-cors", credentials: "include", headers: { accept, "accept-language": "" } }),
      ),
    ]).then(() => {});
  }

  for (const policy of ["origin", "no-referrer"]) {
    test(`a site with the referrer policy ${policy} starts no room, but its link can be followed`, async (t) => {
      const [{ replay, admin }, page] = await setUp(t, { flags: "--limit stream=1/1h" });
      const url = replay.replace("127.0.0.1", LAN_NAME);
      await page.goto(await siteAt(t, FOREIGN_NAME, policy, `<a href="${url}">chat</a>`));
      await page.evaluate(embed, url);
      assert.deepEqual((await admin("GET", "/v1/rooms")).rooms, []);

      await page.getByRole("link").click();
      await page.getByText("no more continuations").waitFor();
      // Not even now that the browser has been to the server.
      await page.goto(await siteAt(t, FOREIGN_NAME, policy));
      await page.evaluate(embed, url);
      assert.ok((await admin("GET", "/v1/status")).rateLimited.every(({ sent }) => sent === 0));
    });
  }

  test("the dashboard, a typed address and a home dashboard's frames work", async (t) => {
    const [{ origin, goLive, signInLink }, page] = await setUp(t);
    const server = origin.replace("127.0.0.1", LAN_NAME);
    await (await goLive()).say("@ada", "at home");
    const frames = ["/", "/overlay"].map((path) => `<iframe src="${server}${path}?videoId=testVideo01"></iframe>`);
    await page.goto(await siteAt(t, OTHER_LAN_NAME, "no-referrer", frames.join("")));
    const frame = (index) => page.locator("iframe").nth(index).contentFrame();
    for (const index of [0, 1]) await shows(frame(index), ["at home"]);
    await frame(0).getByText("Per minute").waitFor({ state: "attached" });

    const typed = await page.goto(`${server}/v1/rooms/testVideo01`);
    assert.equal((await typed.json()).videoId, "testVideo01");
    await page.goto((await signInLink()).replace("127.0.0.1", LAN_NAME));
    await isSignedIn(page);
  });
});
