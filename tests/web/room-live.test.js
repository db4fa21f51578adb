// The chat view while things change: a channel's streams, a chat that is switched off, banners, and restarts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessible } from "./accessibility.js";
import { enter, press, search, signIn } from "./actions.js";
import { PHONE } from "./browser.js";
import { finds, hasState, shows } from "./screen.js";
import { startBrowser, startSharedServer } from "./setup.js";

const { open } = await startBrowser();
const server = await startSharedServer();
const { origin, goLive, restart, importRoom } = server;

const choice = (page, video) => page.locator(".streams").getByRole("button", { name: `Title of ${video.id}` });

describe("a channel's view", { timeout: 120_000 }, () => {
  test("keeps to one of several streams, offers the others, and leaves a waiting room for a stream", async (t) => {
    const page = await open(t);
    const waiting = await goLive("severalWait", "@several");
    await waiting.send("become", { state: "upcoming" });
    await waiting.say("@ada", "waiting");
    await page.goto(`${origin}/?channel=@several`);
    await shows(page, ["waiting"]);
    await hasState(page, "Upcoming");

    const first = await goLive("severalOne1", "@several");
    await first.say("@ada", "one");
    await shows(page, ["one"]);
    const second = await goLive("severalTwo2", "@several");
    await second.say("@ada", "two");
    await choice(page, second).waitFor();
    await first.say("@ada", "one more");
    await shows(page, ["one", "one more"]);
    await assertAccessible(page);

    await choice(page, second).press("Enter");
    await shows(page, ["two"]);
    await choice(page, second).and(page.locator('[aria-pressed="true"]:focus')).waitFor();
    await page.reload();
    await shows(page, ["two"]);
    await choice(page, waiting).click();
    await shows(page, ["waiting"]);
  });

  test("gives the owner an address of a moment that a friend can open after the stream", async (t) => {
    const [page, friend] = await Promise.all([open(t), open(t)]);
    const video = await goLive("sharedPeak1", "@shared");
    await video.say("@ada", "before", "the moment", "after");
    await signIn(page, server, "?channel=@shared");
    await shows(page, ["before", "the moment", "after"]);
    await search(page, "moment");
    await page.locator(".results .time").click();
    await press(page, "Share");
    const link = await page.getByLabel("Link", { exact: true }).inputValue();
    assert.equal(link, `${origin}/?videoId=sharedPeak1&at=2&q=moment`);
    await assertAccessible(page);
    await video.send("finish");
    await hasState(page, "Ended");

    assert.match(page.url(), /\/admin\?channel=@shared/);
    for (const address of [page.url(), link]) {
      await friend.goto(address);
      await friend.locator(".target").getByText("the moment").waitFor();
    }
  });

  test("shares a peak", async (t) => {
    const page = await open(t);
    await (await goLive("sharedPeak2", "@peaked")).say("@ada", "before", "lol", "after");
    await page.goto(`${origin}/?channel=@peaked`);
    await shows(page, ["before", "lol", "after"]);
    await enter(page, "Words to chart", "lol");
    await page.getByText("1 stored message with").waitFor();
    await page.getByRole("button", { name: /^Go to the peak/ }).click();
    await press(page, "Share");
    await page.goto(await page.getByLabel("Link", { exact: true }).inputValue());
    await page.locator(".target").getByText("lol").waitFor();
    await page.getByText("1 stored message with").waitFor();
  });

  test("goes live again when its stream's chat is switched back on", async (t) => {
    const page = await open(t);
    const video = await goLive("pausedChat1", "@paused");
    await video.say("@ada", "before");
    await page.goto(`${origin}/?channel=@paused`);
    await shows(page, ["before"]);
    await video.send("become", { state: "chat_disabled" });
    await hasState(page, "Ended");
    await page.getByText("The chat has stopped: chat disabled.").waitFor();
    await video.send("become", { state: "live" });
    await video.say("@ada", "after");
    // The server would wait a minute before it looked again, unless it had just started.
    await restart("SIGTERM");
    await hasState(page, "Live");
    await page.locator(".timeline").getByText("after").waitFor();
    assert.equal(await page.getByText("before", { exact: true }).count(), 1);
    assert.equal(await page.getByText("The chat has stopped").isVisible(), false);
  });

  test("takes a handle with no @, and tells a stream with its chat off from no stream", async (t) => {
    const page = await open(t);
    const video = await goLive("mutedStream", "@muted");
    await video.send("become", { state: "chat_disabled" });
    await page.goto(origin);
    await assertAccessible(page);
    await enter(page, "Video link or channel handle", "muted");
    await page.getByText("Live, but with no chat to show").waitFor();
    await hasState(page, "Live");
    await assertAccessible(page);
  });

  test("is offered for a handle that looks like a video's id", async (t) => {
    const page = await open(t);
    await (await goLive("elevenVideo", "@elevenchars")).say("@ada", "found");
    await page.goto(`${origin}/?videoId=elevenchars`);
    await page.getByRole("link", { name: "Open @elevenchars" }).click();
    await shows(page, ["found"]);
  });

  test("stays offline across a restart, and no view goes on saying that the server is away", async (t) => {
    const [page, stored] = await Promise.all([open(t), open(t)]);
    const video = await goLive("previousOne", "@resting");
    await video.say("@ada", "yesterday");
    await page.goto(`${origin}/?channel=@resting`);
    await shows(page, ["yesterday"]);
    await video.send("finish");
    await hasState(page, "Ended");
    await eventually(async () => assert.equal((await server.admin("GET", "/v1/channels/@resting")).live, false));
    await page.reload();
    await page.getByText("Not live right now").waitFor();
    await importRoom("storedRoom1", 300);
    await stored.goto(`${origin}/?videoId=storedRoom1`);
    await hasState(stored, "Ended");

    await restart("SIGTERM", async () => {
      await page.getByText("cannot be reached").waitFor();
      await stored.locator(".scroller").evaluate((scroller) => void (scroller.scrollTop = 0));
      await search(stored, "250");
      await stored.locator(".notices").getByText("cannot be reached").waitFor();
    });
    await page.getByText("Not live right now").waitFor();
    await stored.locator('.timeline [data-cursor="101"]').waitFor();
    await finds(stored, ["message 250"]);
    for (const it of [page, stored]) await eventually(async () => assert.equal(await it.getByRole("alert").count(), 0));
    assert.equal(await page.locator(".timeline").count(), 0);
  });
});

describe("a video's view", { timeout: 120_000 }, () => {
  test("goes live again when its chat is switched back on", async (t) => {
    const page = await open(t);
    await page.clock.install();
    const video = await goLive("switchedOff");
    await video.say("@ada", "before");
    await page.goto(`${origin}/?videoId=switchedOff`);
    await shows(page, ["before"]);
    await video.send("become", { state: "chat_disabled" });
    await page.getByText("The chat has stopped: chat disabled.").waitFor();
    await video.send("become", { state: "live" });
    await video.say("@ada", "after");
    // The server would wait a minute before it looked again, unless it had just started.
    await restart("SIGTERM");
    await page.clock.fastForward(60_000);
    await hasState(page, "Live");
    await page.locator(".timeline").getByText("after").waitFor();
    assert.equal(await page.getByText("before", { exact: true }).count(), 1);
    assert.equal(await page.getByRole("alert").count(), 0);
  });

  test("holds the line being read under a new banner, which can be dismissed and goes with its author", async (t) => {
    const page = await open(t, { viewport: PHONE });
    const video = await goLive("bannerRoom1");
    await video.say("@ada", ...range(1, 70).map((number) => `line ${number}`));
    await page.goto(`${origin}/?videoId=bannerRoom1`);
    await page.getByText("line 70").waitFor();
    await page.locator(".scroller").evaluate((scroller) => void (scroller.scrollTop -= 500));
    await page.locator(".latest").waitFor();
    const top = async () => (await page.getByText("line 48").boundingBox()).y;
    const held = await top();
    const isHeld = () => eventually(async () => assert.ok(Math.abs((await top()) - held) <= 1));

    await video.send("pin", { by: "@ada", text: "read the rules" });
    await page.getByRole("note").waitFor();
    await isHeld();
    await assertAccessible(page);
    await press(page, "Dismiss the pinned message");
    await page.getByRole("note").waitFor({ state: "detached" });
    await isHeld();

    // A reload finds this pin in history, and that answer is overtaken by the ban.
    await video.send("pin", { by: "@spam", text: "buy followers" });
    await page.getByRole("note").waitFor();
    for (const batch of [1, 2]) {
      await video.say("@ada", ...range(1, 60).map((number) => `more ${batch}.${number}`));
      await page.getByRole("button", { name: `${2 + batch * 60} newer messages` }).waitFor();
    }
    const answered = new Promise((resolve) =>
      page.route(/types=pin/, async (route) => resolve([route, await route.fetch()]), { times: 1 }),
    );
    await page.reload();
    const [route, response] = await answered;
    await video.send("ban", { by: "@spam" });
    await video.say("@ada", "banned");
    await page.getByText("banned", { exact: true }).waitFor();
    await route.fulfill({ response });
    await video.say("@ada", "later");
    await page.getByText("later", { exact: true }).waitFor();
    assert.equal(await page.getByRole("note").count(), 0);
  });
});
