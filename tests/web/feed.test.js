// Which messages the overlay and the wall show, and which they must not.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { startServer } from "../node/server.js";
import { range } from "../node/support.js";
import { refuseHistory, slowProxy } from "./network.js";
import { hasEnded, record } from "./rooms.js";
import { noteDrawn, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { open, setUp } = await startBrowser();

const PAGES = ["overlay?backfill=10", "wall?layout=tiles", "wall?layout=column"];

/** Opens each page afresh, and fails if it draws anything else on the way to `expected`, in any order. */
async function eachDrawsOnly(page, origin, targets, expected) {
  const takeDrawn = await noteDrawn(page);
  for (const path of PAGES) {
    await page.goto(`${origin}/${path}&${targets}`);
    await page.getByText(expected.at(-1), { exact: true }).waitFor();
    assert.deepEqual([...new Set(await takeDrawn())].sort(), expected.toSorted(), path);
  }
}

describe("removed messages", { timeout: 120_000 }, () => {
  test("an author who is banned in one stream leaves the channel's others, but no other channel's", async (t) => {
    const server = await startServer(t);
    const main = await server.goLive("mainStream1", "@twins");
    const side = await server.goLive("sideStream1", "@twins");
    const other = await server.goLive("otherStream", "@other");
    const stored = [];
    for (const video of [main, side, other]) stored.push(await record(server, video));
    await side.say("@spam", "spam on the side");
    await stored[1](1);
    await other.say("@spam", "elsewhere");
    const targets = "channel=@twins,@other";
    const pages = await Promise.all(PAGES.map(() => open(t)));
    for (const [index, page] of pages.entries()) {
      await page.goto(`${server.origin}/${PAGES[index]}&${targets}`);
      await shows(page, ["spam on the side", "elsewhere"]);
    }
    await main.send("ban", { by: "@spam" });
    for (const page of pages) await shows(page, ["elsewhere"]);

    // The ban is now further back than its own room's backfill reaches.
    await main.say("@ada", ...Array(30).fill("chatter"));
    await stored[0](31);
    await side.say("@spam", "back after a timeout");
    await stored[1](2);
    await eachDrawsOnly(pages[0], server.origin, targets, ["elsewhere", "chatter", "back after a timeout"]);
  });

  /** A channel's two streams are recorded. Someone writes in the side one, and is banned in the main one. */
  async function banBeside(server) {
    const main = await server.goLive("mainStream1", "@twins");
    const side = await server.goLive("sideStream1", "@twins");
    const mainStored = await record(server, main);
    const sideStored = await record(server, side);
    await side.say("@spam", "spam");
    await side.say("@ada", "kind");
    await sideStored(2);
    await main.send("ban", { by: "@spam" });
    await mainStored(1);
    return { main, mainStored };
  }

  test("a ban holds after a reload, once its own stream has ended", async (t) => {
    const [server, page] = await setUp(t);
    const { main } = await banBeside(server);
    await main.send("finish");
    await hasEnded(server, main);
    await eachDrawsOnly(page, await slowProxy(t, server.origin), "channel=@twins", ["kind"]);
  });

  test("a ban holds after a reload, however many have followed it", async (t) => {
    const [server, page] = await setUp(t);
    const { main, mainStored } = await banBeside(server);
    for (const number of range(1, 210)) await main.send("ban", { by: `@other${number}` });
    await main.say("@ada", ...Array(30).fill("chatter"), "calm");
    await mainStored(242);
    await eachDrawsOnly(page, server.origin, "channel=@twins", ["kind", "chatter", "calm"]);
  });

  test("a ban holds in a stream that is found after the page was loaded", async (t) => {
    const [server, page] = await setUp(t);
    const main = await server.goLive("mainStream1", "@twins");
    const stored = await record(server, main);
    const side = await server.goLive("sideStream1", "@twins");
    await side.say("@spam", "spam");
    await side.say("@ada", "kind");
    await side.send("fail", { status: 500 });
    await main.send("ban", { by: "@spam" });
    await main.say("@ada", "calm");
    await stored(2);
    const takeDrawn = await noteDrawn(page);
    await page.goto(`${server.origin}/overlay?channel=@twins&backfill=1`);
    await shows(page, ["calm"]);
    await side.send("recover");
    await record(server, side, 2);
    await shows(page, ["calm", "kind"]);
    assert.deepEqual(await takeDrawn(), ["calm", "kind"]);
  });

  test("chat is shown while history cannot be read, also after a reconnection", async (t) => {
    const [server, page] = await setUp(t);
    const { main } = await banBeside(server);
    await refuseHistory(page);
    await page.goto(`${server.origin}/overlay?channel=@twins`);
    await shows(page, ["kind"]);
    await server.restart("SIGTERM");
    await main.say("@ada", "still here");
    await shows(page, ["kind", "still here"]);
  });

  test("a ban in one stream stops what waits out the overlay's delay in another", async (t) => {
    const [server, page] = await setUp(t);
    const main = await server.goLive("mainStream1", "@twins");
    const side = await server.goLive("sideStream1", "@twins");
    await record(server, main);
    const stored = await record(server, side);
    const takeDrawn = await noteDrawn(page);
    await Promise.all([
      page.waitForResponse(/v1\/stream/),
      page.goto(`${server.origin}/overlay?channel=@twins&delay=3`),
    ]);
    await side.say("@spam", "spam");
    await side.say("@ada", "kind");
    await stored(2);
    await main.send("ban", { by: "@spam" });
    await shows(page, ["kind"]);
    assert.deepEqual(await takeDrawn(), ["kind"]);
  });

  test("a deleted message does not flash back on a slow reload", async (t) => {
    const [server, page] = await setUp(t);
    const video = await server.goLive("testVideo01", "@ann");
    const stored = await record(server, video);
    const [rude] = await video.say("@ada", "rude", "one", "two");
    await stored(3);
    await video.send("delete", { id: rude });
    await video.say("@ada", "three");
    await stored(5);
    await eachDrawsOnly(page, await slowProxy(t, server.origin), "channel=@ann", ["one", "two", "three"]);
  });

  test("a banned author's pin goes, and does not return after a reload", async (t) => {
    const [server, page] = await setUp(t);
    const video = await server.goLive("testVideo01", "@ann");
    const stored = await record(server, video);
    const targets = "channel=@ann&types=chat,pin";
    await video.send("pin", { by: "@spam", text: "buy followers" });
    await page.goto(`${server.origin}/overlay?${targets}`);
    await shows(page, ["buy followers"]);
    await video.send("ban", { by: "@spam" });
    await shows(page, []);
    await video.say("@ada", "peace");
    await stored(3);
    await eachDrawsOnly(page, await slowProxy(t, server.origin), targets, ["peace"]);
  });

  test("a reload after a clean-up of 12 messages shows those before them", async (t) => {
    const [server, page] = await setUp(t);
    const video = await server.goLive("testVideo01", "@ann");
    const stored = await record(server, video);
    await video.say("@ada", "one", "two");
    const spam = await video.say("@spam", ...range(1, 12).map((count) => `spam ${count}`));
    await stored(14);
    for (const id of spam) await video.send("delete", { id });
    await stored(26);
    for (const target of ["channel=@ann", `videoId=${video.id}`]) {
      await eachDrawsOnly(page, server.origin, target, ["one", "two"]);
    }
  });
});

describe("filters", { timeout: 120_000 }, () => {
  const ROWS = [
    { author: "@NightBot", message: "follow us" },
    { author: "Old Name", message: "no handle" },
    { author: "@renamed", authorId: "UCxxxxxxxxxxxxxxxxxxxxxx", message: "by id" },
    { message: "!uptime" },
    { message: "filled in later", recovered: true },
    { message: "a Question", roles: ["moderator"] },
    { message: "question, withdrawn", roles: ["member"] },
    { type: "delete", targetId: "id7", message: "" },
    { type: "superchat", message: "!paid", amount: { text: "$5.00" } },
    { message: "!!! hello", roles: ["member"] },
  ];

  test("hide, commands, q and roles narrow what is shown, and nothing recovered ever is", async (t) => {
    const [{ origin, importRoom, admin }, page] = await setUp(t);
    await importRoom("testVideo01", ROWS.length, (cursor) => ROWS[cursor - 1]);
    assert.ok((await admin("GET", "/v1/messages?videoId=testVideo01")).messages[4].recovered);
    const cases = {
      "hide=nightbot, old name,UCxxxxxxxxxxxxxxxxxxxxxx": ["!uptime", "a Question", "!paid", "!!! hello"],
      "commands=off": ["follow us", "no handle", "by id", "a Question", "!paid", "!!! hello"],
      "q=question,later&q=hello": ["a Question", "!!! hello"],
      "roles=member,nonsense": ["!!! hello"],
    };
    for (const path of PAGES.slice(0, 2)) {
      for (const [options, expected] of Object.entries(cases)) {
        await page.goto(`${origin}/${path}&videoId=testVideo01&${options}`);
        await shows(page, expected);
      }
    }
  });

  test("a message that passed a search still leaves when it is deleted", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t);
    const one = await goLive("testVideo01", "@ann");
    const two = await goLive("testVideo02", "@bob");
    const [id] = await one.say("@ada", "question one", "remark");
    await page.goto(`${origin}/overlay?channel=@ann&videoId=${two.id}&q=question`);
    await shows(page, ["question one"]);
    await two.say("@ada", "question two");
    await shows(page, ["question one", "question two"]);
    await one.send("delete", { id });
    await shows(page, ["question two"]);
  });
});
