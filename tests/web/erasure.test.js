// A person who is erased leaves every page that is open, and everyone else stays.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../node/wait.js";
import { search } from "./actions.js";
import { refuseHistory } from "./network.js";
import { by, hasEnded, idOf, record } from "./rooms.js";
import { finds, hasState, noteDrawn, results, shows } from "./screen.js";
import { startBrowser, startSharedServer } from "./setup.js";

const { open } = await startBrowser();
const server = await startSharedServer();
const { origin, admin, goLive, importRoom } = server;

async function erase(video, name) {
  const { messages } = await admin("GET", `/v1/messages?videoId=${video.id}&author=${name}`);
  await admin("DELETE", `/v1/authors/${messages[0].authorId}`);
}

describe("an erased person", { timeout: 120_000 }, () => {
  test("leaves the overlay and the wall, also in an older Chromium", async (t) => {
    const video = await goLive("erasedWall1", "@erasing");
    const stored = await record(server, video);
    await video.say("@ada", "before");
    await video.say("@gone1", "secret");
    await stored(2);
    const pages = [];
    for (const path of ["overlay?videoId=erasedWall1", "overlay?channel=@erasing", "wall?channel=@erasing"]) {
      const page = await open(t);
      await page.addInitScript(() => delete AbortSignal.any);
      await page.goto(`${origin}/${path}`);
      await shows(page, ["before", "secret"]);
      pages.push(page);
    }
    await erase(video, "@gone1");
    await video.say("@ada", "after");
    for (const page of pages) await shows(page, ["before", "after"]);
  });

  test("is never shown if the overlay's delay has not passed", async (t) => {
    const page = await open(t);
    const video = await goLive("erasedDelay");
    const stored = await record(server, video);
    const takeDrawn = await noteDrawn(page);
    await Promise.all([page.waitForResponse(/v1\/stream/), page.goto(`${origin}/overlay?videoId=erasedDelay&delay=4`)]);
    await video.say("@gone2", "secret");
    await video.say("@ada", "kind");
    await stored(2);
    await erase(video, "@gone2");
    await shows(page, ["kind"]);
    assert.deepEqual(await takeDrawn(), ["kind"]);
  });

  test("leaves the chat view's messages, pin, search and ranking", async (t) => {
    const page = await open(t);
    const video = await goLive("erasedChat1");
    const stored = await record(server, video);
    await video.say("@ada", "a word");
    await video.say("@gone3", "secret word");
    await video.send("pin", { by: "@gone3", text: "secret pin" });
    await stored(3);
    await page.goto(`${origin}/?videoId=erasedChat1`);
    await page.getByRole("note", { name: "Pinned message" }).waitFor();
    await page.getByRole("list", { name: "Top chatters" }).getByText("@gone3").waitFor();
    await search(page, "word");
    await finds(page, ["secret word", "a word"]);
    await erase(video, "@gone3");
    await eventually(async () => assert.doesNotMatch(await page.locator("body").textContent(), /secret|@gone3/));
    await video.say("@ada", "after");
    await shows(page, ["a word", "after"]);
    assert.deepEqual(await results(page), ["a word"]);
  });

  test("leaves the history that is being read, and the reader keeps their place", async (t) => {
    const page = await open(t);
    const video = await goLive("erasedPast1");
    await importRoom(video.id, 3000, (cursor) => (cursor % 2 ? by("@gone4") : {}));
    await page.goto(`${origin}/?videoId=erasedPast1&at=200`);
    await page.locator('.target[data-cursor="200"]').waitFor();
    await hasState(page, "Live");
    await admin("DELETE", `/v1/authors/${idOf("@gone4")}`);
    await eventually(async () => assert.doesNotMatch(await page.locator(".timeline").textContent(), /@gone4/));
    const { y, height } = await page.locator(".scroller").boundingBox();
    const target = await page.locator('.target[data-cursor="200"]').boundingBox();
    assert.ok(target.y >= y && target.y < y + height);
  });

  test("is not shown, and does not hold up the chat, while history cannot be read", async (t) => {
    const page = await open(t);
    const video = await goLive("erasedBlind");
    const stored = await record(server, video);
    const takeDrawn = await noteDrawn(page);
    await refuseHistory(page);
    await Promise.all([page.waitForResponse(/v1\/stream/), page.goto(`${origin}/overlay?videoId=erasedBlind&delay=2`)]);
    await video.say("@gone6", "shown secret");
    await shows(page, ["shown secret"]);
    await video.say("@gone6", "waiting secret");
    await stored(2);
    await erase(video, "@gone6");
    await video.say("@ada", "after");
    await shows(page, ["after"]);
    assert.deepEqual(await takeDrawn(), ["shown secret", "after"]);
  });

  test("leaves a page that was not connected at the time, also if the stream has ended since", async (t) => {
    const video = await goLive("erasedAway1", "@away");
    const stored = await record(server, video);
    await video.say("@ada", "before");
    await video.say("@gone5", "secret");
    await stored(2);
    const paths = ["overlay?videoId=erasedAway1", "overlay?channel=@away", "wall?channel=@away", "?channel=@away"];
    const pages = await Promise.all(paths.map(() => open(t)));
    for (const [index, page] of pages.entries()) {
      await page.goto(`${origin}/${paths[index]}`);
      await shows(page, ["before", "secret"]);
      await page.route(/v1\/stream/, (route) => route.abort());
    }
    await server.restart("SIGTERM");
    await erase(video, "@gone5");
    await video.send("finish");
    await hasEnded(server, video);
    for (const page of pages) await page.unroute(/v1\/stream/);
    for (const page of pages) await shows(page, ["before"]);
  });
});
