// The owner's views, the overlay, and what other pages can do with the server.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { request } from "node:http";
import { after, describe, test } from "node:test";

import { serve, snippets, stage } from "../node/stage.js";
import { eventually, launch, newPage, openView, press, shows, texts } from "./browser.js";

const browser = await launch();
after(() => browser.close());

const setUp = (t, flags) => Promise.all([stage(t, { rate: 0, flags }), newPage(t, browser)]);
const site = (t, html) => serve(t, (_, response) => response.writeHead(200, { "content-type": "text/html" }).end(html));

describe("the overlay", { timeout: 120_000 }, () => {
  test("takes deleted and banned messages off, and outlives the server in silence", async (t) => {
    const [{ origin, goLive, restart }, page] = await setUp(t);
    const video = await goLive();
    const [, rude] = await video.say("@ada", "kind", "rude");
    await video.say("@spam", "buy", "now");
    await page.goto(`${origin}/overlay?videoId=${video.id}&max=4`);
    await shows(page, ["kind", "rude", "buy", "now"]);
    await video.send("delete", { id: rude });
    await shows(page, ["kind", "buy", "now"]);
    await video.send("ban", { by: "@spam" });
    await shows(page, ["kind"]);

    const before = await page.locator("body").innerText();
    const warned = page.waitForEvent("console", (line) => line.type() === "warning");
    await restart("SIGTERM", async () => {
      await warned;
      assert.equal(await page.locator("body").innerText(), before);
    });
    await video.say("@ada", "1", "2", "3", "4");
    await shows(page, ["1", "2", "3", "4"]);
  });

  test("with a delay, what a moderator removes in time is never shown; then messages fade", async (t) => {
    const [{ origin, goLive, admin }, page] = await setUp(t);
    const video = await goLive();
    await Promise.all([
      page.waitForResponse(/v1\/stream/),
      page.goto(`${origin}/overlay?videoId=${video.id}&delay=2&fade=1`),
    ]);
    await page.evaluate(() => {
      globalThis.added = [];
      const note = ({ addedNodes }) =>
        addedNodes.forEach((node) => globalThis.added.push(node.querySelector(".text").textContent));
      new MutationObserver((changes) => changes.forEach(note)).observe(document.getElementById("chat"), {
        childList: true,
      });
    });
    const [rude] = await video.say("@ada", "rude", "kind");
    await eventually(async () => assert.equal((await admin("GET", `/v1/rooms/${video.id}`)).cursor, 2));
    await video.send("delete", { id: rude });
    await eventually(async () => assert.deepEqual(await page.evaluate(() => globalThis.added), ["kind"]));
    await shows(page, []);
  });

  test("is transparent, obeys size and types, and takes the documented CSS as OBS injects it", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t);
    const video = await goLive();
    await video.say("@ada", "free");
    await video.send("super_chat", { by: "@ada", amount: "$5.00", text: "paid" });
    await page.goto(`${origin}/overlay?videoId=${video.id}&size=40&types=superchat,nonsense`);
    await shows(page, ["paid"]);
    const style = (selector, name) =>
      page.locator(selector).evaluate((node, name) => getComputedStyle(node)[name], name);
    assert.deepEqual(
      [await style(".text", "fontSize"), await style("body", "backgroundColor")],
      ["40px", "rgba(0, 0, 0, 0)"],
    );
    const [css] = await snippets("docs/overlay.md", "css", origin);
    await page.evaluate(
      (css) => void (document.head.appendChild(document.createElement("style")).innerHTML = css),
      css,
    );
    assert.deepEqual(
      [await style(".message", "borderRadius"), await style(".text", "fontFamily")],
      ["0px", "Georgia, serif"],
    );
  });

  test("its builder previews it, and on a private server takes a key but not the admin token", async (t) => {
    const [{ origin, goLive, token, newKey, signInHash }, page] = await setUp(t, "--private");
    await (await goLive()).say("@ada", "on air");
    const urls = [];
    page.on("request", (request) => urls.push(request.url()));
    await page.goto(`${origin}/?view=overlay&videoId=testVideo01${await signInHash()}`);
    await page.getByText("the link needs an API key").waitFor();
    const enter = (label, text) =>
      page
        .getByLabel(label)
        .fill(text)
        .then(() => page.keyboard.press("Tab"));
    await enter("API key", token);
    await page.getByText("That is the admin token").waitFor();
    const key = await newKey("obs");
    await enter("API key", key);
    await shows(page.frameLocator("iframe"), ["on air"]);
    await enter("Text size", "32");
    assert.equal(
      await page.getByLabel("Overlay link").inputValue(),
      `${origin}/overlay?videoId=testVideo01&size=32&token=${key}`,
    );
    assert.equal(page.url(), `${origin}/admin?view=overlay&videoId=testVideo01&size=32`);
    assert.ok(!urls.some((url) => url.includes(token)));
  });
});

describe("the owner", { timeout: 120_000 }, () => {
  test("signs in by link behind a proxy's prefix, and manages follows, rooms and keys", async (t) => {
    const [{ origin, token, admin, signInHash }, page] = await setUp(t);
    const paths = [];
    const proxy = await serve(t, (asked, response) => {
      paths.push(asked.url);
      const { method, headers } = asked;
      const relay = (answer) =>
        answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode, answer.headers));
      asked.pipe(request(origin + asked.url.replace("/chat", ""), { method, headers }, relay).on("error", () => {}));
    });
    await page.goto(`${proxy}/chat/${await signInHash()}`);
    await openView(page, "Follows");
    assert.equal(page.url(), `${proxy}/chat/admin?view=follows`);
    await page.goBack();
    assert.equal(page.url(), `${proxy}/chat/admin`);
    await page.goForward();
    await page.getByLabel("Channel or video to follow").fill("https://www.youtube.com/watch?v=demoReplay1");
    await press(page, "Follow");
    await page.getByRole("button", { name: "Unfollow demoReplay1" }).waitFor();
    await eventually(async () => assert.ok((await admin("GET", "/v1/rooms/demoReplay1")).complete));
    await press(page, "Unfollow demoReplay1");
    await page.getByText("Nothing is followed").waitFor();

    await page.goto(`${proxy}/chat/?view=search&q=glue+fund`);
    await page.getByText("5 results").waitFor();
    await page.getByRole("link", { name: "Building a marble run, part 1" }).waitFor();
    await openView(page, "Rooms");
    await page.getByRole("button", { name: /^Export/ }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "CSV")]);
    assert.equal(download.suggestedFilename(), "demoReplay1.csv");
    assert.match(await readFile(await download.path(), "utf8"), /For the glue fund/);
    await page.getByRole("button", { name: /^Delete / }).click();
    await press(page, "Delete");
    await page.getByText("No rooms yet").waitFor();

    await openView(page, "Keys");
    await page.getByLabel("Name of the new key").fill("my bot");
    await press(page, "Make key");
    const key = await page.getByLabel("New key", { exact: true }).inputValue();
    const tryKey = async () =>
      (await fetch(`${origin}/v1/rooms`, { headers: { authorization: `Bearer ${key}` } })).status;
    assert.equal(await tryKey(), 200);
    await press(page, "Revoke my bot");
    await press(page, "Revoke");
    await page.getByText("No keys yet").waitFor();
    assert.equal(await tryKey(), 401);

    await press(page, "Sign out");
    await page.getByRole("link", { name: "Sign in" }).waitFor();
    assert.equal(await page.evaluate(() => localStorage.length), 0);
    assert.deepEqual(
      paths.filter((path) => !path.startsWith("/chat/") || path.includes(token)),
      [],
    );
  });

  test("gets a backup even after moving on to another view", async (t) => {
    const [{ origin, signInHash }, page] = await setUp(t);
    await page.goto(`${origin}/?view=status${await signInHash()}`);
    const asked = new Promise((resolve) => page.route("**/v1/backup?*", resolve));
    await press(page, "Download a backup");
    const held = await asked;
    await openView(page, "Keys");
    await page.getByText("No keys yet").waitFor();
    const [download] = await Promise.all([page.waitForEvent("download"), held.continue()]);
    assert.match(await readFile(await download.path(), "latin1"), /^redb/);
  });

  test("is told of a wrong token, and then sees the 429s that were sent", async (t) => {
    const [{ origin, token }, page] = await setUp(t, "--limit read=1/1h");
    for (let count = 0; count < 4; count++) await (await fetch(`${origin}/v1/rooms/demoLive001`)).text();
    await page.goto(`${origin}/admin?view=status`);
    await page.getByLabel("Admin token or API key").fill("wrong");
    await page.keyboard.press("Enter");
    await page.getByText("That token is wrong").waitFor();
    await page.getByLabel("Admin token or API key").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText("3 sent, 0 received").waitFor();
    await page.getByText("Everything is working.").waitFor();
  });
});

describe("another page", { timeout: 120_000 }, () => {
  test("runs each browser snippet in the README and the docs", async (t) => {
    const [{ origin }, page] = await Promise.all([stage(t, { rate: 20 }), newPage(t, browser)]);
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
    await page.getByRole("button", { name: "Sign out" }).waitFor();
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
    for (const index of [0, 1]) await eventually(async () => assert.deepEqual(await texts(frame(index)), ["framed"]));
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
    const { origin } = await stage(t, { rate: 0, flags: "--private" });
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
