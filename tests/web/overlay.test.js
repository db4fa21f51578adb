// The overlay's own options and looks. What it shares with the wall is in feed.test.js.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { snippets } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { noteDrawn, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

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
    const takeDrawn = await noteDrawn(page);
    await Promise.all([
      page.waitForResponse(/v1\/stream/),
      page.goto(`${origin}/overlay?videoId=${video.id}&delay=2&fade=1`),
    ]);
    const [rude] = await video.say("@ada", "rude", "kind");
    await eventually(async () => assert.equal((await admin("GET", `/v1/rooms/${video.id}`)).cursor, 2));
    await video.send("delete", { id: rude });
    const drawn = [];
    await eventually(async () => {
      drawn.push(...(await takeDrawn()));
      assert.deepEqual(drawn, ["kind"]);
    });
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
    const [{ origin, goLive, token, newKey, signInHash }, page] = await setUp(t, { flags: "--private" });
    await (await goLive()).say("@ada", "on air");
    const urls = [];
    page.on("request", (request) => urls.push(request.url()));
    await page.goto(`${origin}/?view=overlay&videoId=testVideo01${await signInHash()}`);
    await page.getByText("the link needs an API key").waitFor();
    async function change(label, text) {
      await page.getByLabel(label).fill(text);
      await page.keyboard.press("Tab");
    }
    await change("API key", token);
    await page.getByText("That is the admin token").waitFor();
    const key = await newKey("obs");
    await change("API key", key);
    await shows(page.frameLocator("iframe"), ["on air"]);
    await change("Text size", "32");
    assert.equal(
      await page.getByLabel("Overlay link").inputValue(),
      `${origin}/overlay?videoId=testVideo01&size=32&token=${key}`,
    );
    assert.equal(page.url(), `${origin}/admin?view=overlay&videoId=testVideo01&size=32`);
    assert.ok(!urls.some((url) => url.includes(token)));
  });
});
