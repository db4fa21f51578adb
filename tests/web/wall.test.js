// The wall: many chats on one connection.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessible, assertAccessibleAtAnyWidth } from "./accessibility.js";
import { PHONE } from "./browser.js";
import { site } from "./network.js";
import { manyLive } from "./rooms.js";
import { assertInView, noteDrawn, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const tile = (page, hasText) => page.locator(".tile", { hasText });

/** Waits until the tiles of one size are these, each as its name and its state. */
function hasTiles(page, size, expected) {
  const read = (tiles) =>
    tiles.map((it) => ["h2", ".state"].map((part) => it.querySelector(part).textContent).join(" "));
  const tiles = page.locator(size === "large" ? ".tiles .tile" : ".small-tiles .tile");
  return eventually(async () => assert.deepEqual(await tiles.evaluateAll(read), expected));
}

describe("the wall", { timeout: 120_000 }, () => {
  test("puts live streams first and offline channels small, and follows them on one connection", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t, { flags: "--follow-interval 1s" });
    await (await goLive("bygoneVideo", "@sleeper")).send("finish");
    const first = await goLive("firstVideo1", "@twins");
    const second = await goLive("secondVideo", "@twins");
    const named = await goLive("namedVideo1", "@other");
    const connections = [];
    page.on("request", (request) => request.url().includes("/v1/stream") && connections.push(request.url()));
    await page.clock.install();
    await page.goto(`${origin}/wall?channel=@sleeper,@nobody,@twins&videoId=${named.id}`);
    await hasTiles(page, "large", ["@twins Live", "@twins Live", "Title of namedVideo1 Live"]);
    await hasTiles(page, "small", ["@nobody Unavailable", "@sleeper Offline"]);
    for (const video of [first, second, named]) await video.say("@ada", `in ${video.id}`);
    await first.send("super_chat", { by: "@ada", amount: "$5.00", text: "paid" });
    await shows(tile(page, "Title of firstVideo1"), ["in firstVideo1", "paid"]);
    for (const { id } of [second, named]) await shows(tile(page, `Title of ${id}`), [`in ${id}`]);
    await assertAccessibleAtAnyWidth(page);

    await (await goLive("wakingVideo", "@sleeper")).say("@ada", "good morning");
    await shows(tile(page, "@sleeper"), ["good morning"]);
    for (const video of [first, second, named]) await video.send("finish");
    await hasTiles(page, "large", ["@sleeper Live", "@twins Ended", "@twins Ended", "Title of namedVideo1 Ended"]);
    await page.clock.fastForward(61_000);
    await hasTiles(page, "large", ["@sleeper Live", "Title of namedVideo1 Ended"]);
    await hasTiles(page, "small", ["@nobody Unavailable", "@twins Offline"]);
    assert.equal(connections.length, 1);
  });

  test("merges chats into one column, which names each message's source and never grows", async (t) => {
    const [server, page] = await setUp(t);
    const [one, two] = await manyLive(server, 2);
    await page.goto(`${server.origin}/wall?channel=@channel01&channel=@channel02&layout=column`);
    await hasTiles(page, "small", ["@channel01 Live", "@channel02 Live"]);
    await one.say("@ada", ...range(1, 250).map(String));
    await shows(page, range(131, 250).map(String));
    await two.say("@bob", "last");
    await shows(page, [...range(132, 250).map(String), "last"]);
    assert.deepEqual((await page.locator(".source").allTextContents()).slice(-2), ["@channel01", "@channel02"]);
    await assertInView(page.getByText("last"));
    await assertAccessibleAtAnyWidth(page);
  });

  test("shows each message once across a restart, and drops a stream that ended meanwhile", async (t) => {
    const [server, page] = await setUp(t);
    const [ending, ...videos] = await manyLive(server, 4);
    const takeDrawn = await noteDrawn(page);
    await page.clock.install();
    await page.goto(`${server.origin}/wall?channel=${[ending, ...videos].map(({ channel }) => channel)}`);
    await eventually(async () => assert.equal(await page.locator(".pill.good").count(), 4));
    const said = (id, when) => range(1, 5).map((count) => `${id} ${when} ${count}`);
    const sayAll = async (when) => {
      for (const { id, say } of videos) await say("@ada", ...said(id, when));
    };
    await sayAll("before");
    await page.getByText("before 1").first().waitFor();
    await server.restart("SIGKILL", async () => {
      await sayAll("during");
      await ending.send("finish");
      await page.getByRole("alert").waitFor();
      assert.equal(await page.locator(".pill:visible").count(), 0);
      await assertAccessible(page);
    });
    await sayAll("after");
    const whole = (id) => ["before", "during", "after"].flatMap((when) => said(id, when));
    for (const { id } of videos) await shows(tile(page, `Title of ${id}`), whole(id));
    assert.deepEqual((await takeDrawn()).sort(), videos.flatMap(({ id }) => whole(id)).sort());
    assert.equal(await page.getByRole("alert").count(), 0);
    await tile(page, "@channel01").getByText("Ended").waitFor();
    await page.clock.fastForward(61_000);
    await hasTiles(page, "large", ["@channel02 Live", "@channel03 Live", "@channel04 Live"]);
    await hasTiles(page, "small", ["@channel01 Offline"]);
  });

  test("tells a visitor with 24 new channels which limit each waits for, and then goes on by itself", async (t) => {
    const [server, page] = await setUp(t);
    const channels = (await manyLive(server, 24)).map(({ channel }) => channel);
    await page.goto(`${server.origin}/wall?channel=${channels}`);
    await eventually(async () => {
      const tiles = await page.locator(".tile").allInnerTexts();
      assert.deepEqual(tiles.map((text) => text.split("\n")[0]).sort(), channels);
      for (const text of tiles) assert.match(text, /Live|Waiting.*20 .* a minute\. \(Set by --limit start\.\)/s);
    });
    await assertAccessibleAtAnyWidth(page);
    const waiting = page.locator(".tile", { hasText: "--limit start" });
    const before = await waiting.count();
    assert.ok(before > 0);
    await eventually(async () => assert.ok((await waiting.count()) < before));
  });

  test("can be framed with a theme and a key, and says what it lacks", async (t) => {
    const [{ origin, goLive, newKey, admin }, page] = await setUp(t, { flags: "--private" });
    const video = await goLive("testVideo01", "@ann");
    await video.say("@ada", "framed");
    await page.goto(`${origin}/wall`);
    await page.getByRole("link", { name: "Build a wall" }).waitFor();
    await assertAccessible(page);
    await page.goto(`${origin}/wall?channel=@ann`);
    await page.getByText("link needs an API key").waitFor();

    const { channelId, channel } = await admin("GET", "/v1/channels/@ann");
    const source = `${origin}/wall?channel=${channelId}&theme=dark&size=20&token=${await newKey("hall")}`;
    const html = `<iframe width="${PHONE.width}" height="400" src="${source}"></iframe>`;
    await page.goto(await site(t, html));
    const frame = page.frameLocator("iframe");
    await shows(frame, ["framed"]);
    await hasTiles(frame, "large", [`${channel} Live`]);
    const look = (root) => [getComputedStyle(root).colorScheme, getComputedStyle(root).fontSize];
    assert.deepEqual(await frame.locator("html").evaluate(look), ["dark", "20px"]);
  });

  test("fits 24 chats on a wall display, and keeps long names and markup as text in their tile", async (t) => {
    const [server, page] = await setUp(t, { flags: "--limit start=off" });
    const videos = await manyLive(server, 24);
    const markup = `<b>${"W".repeat(150)}</b>`;
    await videos[0].say(`@${"Wide".repeat(12)}`, markup);
    await page.setViewportSize({ width: 1920, height: 1080 });
    await page.goto(`${server.origin}/wall?channel=${videos.map(({ channel }) => channel)}`);
    await eventually(async () => assert.equal(await page.locator(".tiles .pill.good").count(), 24));
    await shows(tile(page, "@channel01"), [markup]);
    for (const it of await page.locator(".tile").all()) await assertInView(it);
    const [frame, text] = await Promise.all([".tile", ".text"].map((it) => page.locator(it).first().boundingBox()));
    assert.ok(text.x + text.width <= frame.x + frame.width);
    await assertAccessibleAtAnyWidth(page);
  });

  test("calls an offline channel by its name, though the address has its id", async (t) => {
    const [{ origin, goLive, admin }, page] = await setUp(t);
    await (await goLive("bygoneVideo", "@sleeper")).send("finish");
    const { channelId, channel } = await admin("GET", "/v1/channels/@sleeper");
    await page.goto(`${origin}/wall?channel=${channelId}`);
    await hasTiles(page, "small", [`${channel} Offline`]);
  });

  test("says that its only video has ended", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t);
    const video = await goLive();
    await page.goto(`${origin}/wall?videoId=https://youtu.be/${video.id}`);
    await hasTiles(page, "large", ["Title of testVideo01 Live"]);
    await video.send("finish");
    await hasTiles(page, "large", ["Title of testVideo01 Ended"]);
  });
});
