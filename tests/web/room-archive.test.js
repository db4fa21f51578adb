// A stored room in the chat view: what it lacks, its order, search, people, peaks and export.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessible } from "./accessibility.js";
import { enter, press, scrollPage, search, signIn } from "./actions.js";
import { PHONE } from "./browser.js";
import { dropDeletes } from "./network.js";
import { at, by } from "./rooms.js";
import { assertInView, finds, hasState, shows, texts } from "./screen.js";
import { startBrowser, startSharedServer } from "./setup.js";

const { open } = await startBrowser();
const server = await startSharedServer();
const { origin, importRoom, admin, goLive } = server;

const figures = (page) => page.locator(".figures > div").allTextContents();
const numbered = (first, last) => range(first, last).map((number) => `said ${number}`);

async function exported(page, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, format)]);
  return readFile(await download.path(), "utf8");
}

describe("a stored room", { timeout: 120_000 }, () => {
  test("that is partial says so beside its figures, its search and its export", async (t) => {
    const page = await open(t);
    const gap = { type: "gap", author: "", message: "", gap: { from: at(0), to: at(1) } };
    await importRoom("partialRoom", 10, (cursor) => (cursor === 5 ? gap : {}));
    await page.goto(`${origin}/?videoId=partialRoom&q=absent`);
    await page
      .locator(".missing")
      .getByText(/Part of this chat may be missing.*with 1 gap/)
      .waitFor();
    assert.deepEqual(await figures(page), ["Messages9", "Gaps1", "StoredPartial"]);
    await page.getByText("Nothing matches in what is stored.").waitFor();
    await page.locator(".search").getByText("Part of this chat may be missing").waitFor();
    await page.getByRole("slider").press("Home");
    assert.match(await page.locator(".readout").textContent(), / 9 messages$/);
    await assertAccessible(page);
    await press(page, "Export");
    await page.getByRole("dialog").getByText("Part of this chat may be missing").waitFor();
    await assertAccessible(page);
  });

  test("whose replay is being read says so, and its search and export wait for the rest", async (t) => {
    const page = await open(t);
    const video = await goLive("slowReplay1");
    await video.say("@ada", ...numbered(1, 1500), "the needle");
    await video.send("finish");
    await video.send("slow_replay");
    await page.goto(`${origin}/?videoId=slowReplay1&q=needle`);
    await page.locator(".missing").getByText("The replay is still being read").waitFor();
    await page.locator(".search").getByText("The replay is still being read").waitFor();
    await press(page, "Export");
    assert.ok(await page.getByLabel("Wait for the rest").isChecked());
    const file = exported(page, "TXT");
    await page.getByRole("heading", { name: "Reading the replay…" }).waitFor();
    await video.send("recover");
    assert.match(await file, /said 1\n.*the needle\n$/s);
    await finds(page, ["the needle"]);
    await page.locator(".missing").waitFor({ state: "hidden" });
    assert.equal(await page.locator(".search .trouble").isVisible(), false);
  });

  test("that was joined late is filled in when its stream ends, and reads in order", async (t) => {
    const page = await open(t);
    const video = await goLive("joinedLate1");
    await video.say("@ada", ...numbered(1, 325));
    // Timestamps are in milliseconds, and the backlog must have later ones than what it leaves out.
    await setTimeout(5);
    await video.say("@ada", ...numbered(326, 400));
    await page.goto(`${origin}/?videoId=joinedLate1`);
    await shows(page, numbered(326, 400));
    await video.send("finish");
    await page.getByText("Whole replay").waitFor();
    await shows(page, numbered(301, 400));
    await scrollPage(page, "up");
    await shows(page, numbered(201, 400));

    await page.reload();
    await shows(page, numbered(301, 400));
    await search(page, '"said 32"');
    await finds(page, [...numbered(320, 329).reverse(), "said 32"]);
    await page.locator(".results .time").last().click();
    await shows(page, numbered(1, 100));
    await scrollPage(page, "down");
    await shows(page, numbered(1, 200));
    await page.reload();
    await page.locator(".target").getByText("said 32", { exact: true }).waitFor();
    await page.locator(".scroller").press("End");
    await shows(page, numbered(301, 400));
  });

  test("returns to its newest message on End after the wheel, and leaves End to a field", async (t) => {
    const page = await open(t);
    await importRoom("wheelRoom01", 100);
    await page.goto(`${origin}/?videoId=wheelRoom01`);
    await page.getByText("message 100").hover();
    await page.mouse.wheel(0, -600);
    const latest = page.locator(".latest");
    await latest.waitFor();
    await page.getByLabel("Words to find").press("End");
    assert.ok(await latest.isVisible());
    await page.locator("main").press("End");
    await latest.waitFor({ state: "hidden" });
  });

  test("is searched by words in any order and by a part of a name, and Paid lists no gaps", async (t) => {
    const page = await open(t);
    const chat = [
      { ...by("@josé_fan"), message: "fund the glue" },
      { ...by("@bob"), message: "the glue fund" },
      { ...by("@bob"), message: "glue" },
      { type: "gap", author: "", message: "", gap: { from: at(0), to: at(1) } },
      { ...by("@cy"), type: "superchat", message: "thanks", amount: { text: "$5.00" } },
    ];
    await importRoom("searchWords", 5, (cursor) => chat[cursor - 1]);
    await page.goto(`${origin}/?videoId=searchWords`);
    await search(page, "glue fund");
    await finds(page, ["the glue fund", "fund the glue"]);
    await search(page, '"glue fund"');
    await finds(page, ["the glue fund"]);
    await search(page, "");
    await enter(page, "Author", "JOSE");
    await finds(page, ["fund the glue"]);
    await enter(page, "Author", "");
    await page.getByLabel("Type of message").selectOption("Paid");
    await finds(page, ["thanks"]);
  });

  test("counts all results, adds each page to the list, and has them again after Back", async (t) => {
    const page = await open(t);
    // Stored with the later half first.
    const second = (cursor) => ((cursor + 299) % 600) + 1;
    await importRoom("manyResults", 600, (cursor) => ({
      timestamp: at(second(cursor)),
      message: `said ${second(cursor)} hay`,
    }));
    const newest = (count) =>
      numbered(601 - count, 600)
        .map((text) => `${text} hay`)
        .reverse();
    await page.goto(`${origin}/?videoId=manyResults&q=hay`);
    await page.getByText("The newest 50 of 600 results").waitFor();
    await finds(page, newest(50));
    await press(page, "Show older results");
    await finds(page, newest(100));

    await signIn(page, server, "?view=search&q=hay");
    await press(page, "Show older results");
    await finds(page, newest(100));
    await page.locator(".results .time").nth(80).click();
    await page.locator(".target").getByText("said 520 hay").waitFor();
    await page.goBack();
    await finds(page, newest(100));
    await page.locator(".results .message:has(:focus)").getByText("said 520 hay").waitFor();
    await assertAccessible(page);
  });

  test("ranks its people, finds what one wrote, and lets only the owner erase them", async (t) => {
    const page = await open(t);
    const paid = { type: "superchat", amount: { text: "$5.00", micros: 5e6, currency: "USD" } };
    const chat = [by("@ann"), by("@ann"), by("@ann"), by("@anna"), { ...by("@anna"), ...paid }];
    await importRoom("peopleRoom1", 5, (cursor) => chat[cursor - 1]);
    const ranked = (name) => page.getByRole("list", { name }).getByRole("listitem").allTextContents();
    await page.goto(`${origin}/?videoId=peopleRoom1`);
    await press(page, "@ann");
    assert.deepEqual(await ranked("Top chatters"), ["@ann3", "@anna2"]);
    assert.deepEqual(await ranked("Top supporters"), ["@anna$5.00"]);
    await finds(page, ["message 3", "message 2", "message 1"]);
    assert.equal(await page.getByRole("button", { name: /^Erase/ }).count(), 0);

    await signIn(page, server, "?videoId=peopleRoom1&author=ann");
    await page.locator(".search").getByRole("button", { name: "Erase @ann", exact: true }).click();
    await assertAccessible(page);
    await press(page, "Erase everywhere");
    await page.getByText("@ann is erased: 3 messages in 1 room.").waitFor();
    await shows(page, ["message 4", "message 5"]);
    await finds(page, ["message 5", "message 4"]);
    await eventually(async () => assert.deepEqual(await ranked("Top chatters"), ["@anna2"]));
  });

  test("charts any words, links their peak to the video, and exports subtitles", async (t) => {
    const page = await open(t);
    const laughs = (cursor) => (cursor >= 372 && cursor < 378) || cursor === 30;
    const second = (cursor) => (cursor >= 372 && cursor < 378 ? 3721 : cursor * 10);
    await importRoom("laughsRoom1", 500, (cursor) => ({
      timestamp: at(second(cursor)),
      offsetMs: second(cursor) * 1000,
      ...(laughs(cursor) && { message: cursor % 2 ? "LOL" : "草" }),
    }));
    await page.goto(`${origin}/?videoId=laughsRoom1`);
    await enter(page, "Words to chart", "lol, 草");
    await page.getByText("7 stored messages with “lol” or “草”").waitFor();
    await page.reload();
    await page.getByText("7 stored messages").waitFor();
    const link = page.getByRole("link", { name: /^Watch the video/ }).first();
    assert.equal(await link.getAttribute("href"), "https://www.youtube.com/watch?v=laughsRoom1&t=3720s");
    await press(page, "Go to the peak at 1:02:00");
    await page.locator('.target[data-cursor="372"]').waitFor();

    const starts = { ASS: /Dialogue: \d,0:00:06\.00/, SRT: /^1\r?\n00:00:06,000/, WebVTT: /^WEBVTT\s+00:00:06\.000/ };
    for (const [format, start] of Object.entries(starts)) {
      await press(page, "Export");
      await page.getByLabel("Shift in seconds").fill("-4");
      assert.match(await exported(page, format), start);
    }
  });

  test("is not called empty while its messages are on their way, and can chart words beside a search", async (t) => {
    const page = await open(t);
    const placeholder = () =>
      page.locator(".timeline ol").evaluate((list) => getComputedStyle(list, "::before").content);
    await importRoom("tardyRoom01", 20);
    await page.route("**/v1/stream?videoId=tardyRoom01*", async (route) => {
      const [body] = (await (await route.fetch()).text()).split(/(?<=\n\n)(?=event: message)/);
      await route.fulfill({ contentType: "text/event-stream", body });
    });
    await page.goto(`${origin}/?videoId=tardyRoom01&q=20`);
    await finds(page, ["message 20"]);
    assert.equal(await placeholder(), "none");
    assert.ok(await page.getByLabel("Words to chart").isVisible());

    await goLive("silentRoom1");
    await page.goto(`${origin}/?videoId=silentRoom1`);
    await eventually(async () => assert.equal(await placeholder(), '"No messages yet."'));
  });

  test("shows a failed export in view", async (t) => {
    const page = await open(t, { viewport: PHONE });
    await importRoom("noStartRoom", 3);
    await page.goto(`${origin}/?videoId=noStartRoom`);
    await press(page, "Export");
    await press(page, "SRT");
    await assertInView(page.getByRole("alert").getByText("The export failed."));
  });

  test("that was deleted is not stored again by going Back, even if the server is away just then", async (t) => {
    const page = await open(t, { viewport: PHONE });
    const video = await goLive("deletedRoom");
    await video.say("@ada", "once");
    await video.send("finish");
    await page.goto(`${origin}/?videoId=deletedRoom`);
    await hasState(page, "Ended");
    await page.getByRole("link", { name: "chatspool" }).click();
    await admin("DELETE", "/v1/rooms/deletedRoom");
    await page.route("**/v1/rooms/deletedRoom", (route) => route.abort(), { times: 1 });
    await page.goBack();
    await page.getByText("This chat is not stored").waitFor();
    await assert.rejects(admin("GET", "/v1/rooms/deletedRoom"), /NOT_FOUND/);
    await assertAccessible(page);
    await press(page, "Open it again");
    await shows(page, ["once"]);
  });

  test("shows neither a deleted message nor a removed pin, however slowly the removals come", async (t) => {
    const page = await open(t);
    const special = {
      1: { type: "pin", message: "rude pin", targetId: "elsewhere" },
      2: { type: "delete", targetId: "elsewhere" },
      198: { message: "rude" },
      200: { type: "delete", targetId: "id198" },
    };
    await importRoom("removedRoom", 200, (cursor) => special[cursor]);
    await dropDeletes(page);
    const pins = page.waitForResponse(/types=pin/);
    await page.goto(`${origin}/?videoId=removedRoom`);
    await (await pins).finished();
    await page.locator('.removed[data-cursor="198"]').waitFor();
    assert.ok(!(await texts(page)).includes("rude"));
    assert.equal(await page.getByRole("note").count(), 0);
  });

  test("on a phone has times, fits long names, gives hits their width, and keeps the focus", async (t) => {
    const page = await open(t, { viewport: PHONE });
    const long = by(`@${"Wide".repeat(20)}`);
    const paid = { type: "superchat", amount: { text: "$5.00", micros: 5e6, currency: "USD" }, color: "#1de9b6" };
    await importRoom("phoneRoom01", 2000, (cursor) => ({ ...long, ...(cursor % 5 === 0 && paid) }));
    const assertFits = async () => {
      const overflowing = await page
        .locator(".room :is(.author, .time, .figure, h1):visible")
        .evaluateAll(
          (nodes) => nodes.filter((node) => node.getBoundingClientRect().right > globalThis.innerWidth).length,
        );
      assert.equal(overflowing, 0);
      await assertAccessible(page);
    };
    await page.goto(`${origin}/?videoId=phoneRoom01&q=1999`);
    assert.match(await page.locator('.timeline [data-cursor="2000"] .time').innerText(), /^\d+:\d\d\s[AP]M$/);
    await assertFits();
    await page.locator(".tab").getByText("Search").click();
    assert.ok((await page.locator(".results .body").boundingBox()).width > PHONE.width * 0.75);
    await assertFits();
    await press(page, "People");
    await page.getByRole("list", { name: "Top chatters" }).waitFor();
    await assertFits();
    await press(page, "Activity");
    await assertFits();
    await page.getByRole("slider").focus();
    for (const key of ["Home", "Enter"]) await page.keyboard.press(key);
    await page.locator('.target[data-cursor="1"]').waitFor();
    await page.keyboard.press("End");
    await page.locator('.timeline [data-cursor="2000"]').waitFor();
    assert.equal(await page.locator(".latest").isVisible(), false);
  });
});
