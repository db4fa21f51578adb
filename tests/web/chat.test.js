// The chat view, as a newcomer meets it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { enter, press, scrollPage } from "./actions.js";
import { countNodes, cursors, shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const MOST_NODES = 4000;

describe("the chat view", { timeout: 120_000 }, () => {
  test("a pasted link shows the chat, which crosses a restart with no gap or duplicate", async (t) => {
    const [{ origin, goLive, restart }, page] = await setUp(t);
    const video = await goLive();
    const lines = range(1, 60).map((number) => `line ${number}`);
    await video.say("@ada", ...lines.slice(0, 20));
    await page.goto(origin);
    await page.keyboard.insertText(` https://youtu.be/${video.id}?si=x `);
    await page.keyboard.press("Enter");
    await shows(page, lines.slice(0, 20));
    assert.equal(page.url(), `${origin}/?videoId=${video.id}`);

    await restart("SIGKILL", async () => {
      await video.say("@ada", ...lines.slice(20, 40));
      await page.getByText("Reconnecting").waitFor();
    });
    await video.say("@ada", ...lines.slice(40));
    await shows(page, lines);
    await eventually(async () => assert.equal(await page.getByRole("alert").count(), 0));
    await video.send("finish");
    await page.getByText("Ended", { exact: true }).waitFor();
  });

  test("a pasted link is a channel's unless it names a video", async (t) => {
    const [{ origin }, page] = await setUp(t);
    await page.goto(origin);
    const kinds = {
      "https://www.youtube.com/NASA/live": "channel",
      "youtube.com/livenews": "channel",
      "youtube.com/embed/live_stream?channel=UCJ9Zv4ucT2nm3JuibSF_ylg": "channel",
      "youtube.com/@name": "channel",
      "youtube.com/live/aaaaaaaaaaa": "videoId",
      "youtube.com/embed/aaaaaaaaaaa": "videoId",
      "youtube.com/live_chat?is_popout=1&v=aaaaaaaaaaa": "videoId",
      "youtu.be/aaaaaaaaaaa": "videoId",
    };
    const read = await page.evaluate(async (links) => {
      const { targetOf } = await import(new URL("api.js", document.querySelector("script[src]").src).href);
      return links.map((link) => Object.keys(targetOf(link))[0]);
    }, Object.keys(kinds));
    assert.deepEqual(read, Object.values(kinds));
  });

  test("a 429 counts down, and then the chat opens; a refusal is a sentence", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t, { flags: "--limit stream=1/4s" });
    const video = await goLive();
    await video.say("@ada", "worth the wait");
    await page.goto(`${origin}/?videoId=noSuchVideo`);
    await page.getByRole("link", { name: "Try another link" }).click();
    await page.getByLabel("Video link or channel handle").fill(video.id);
    // Spends the only token just now, however long the steps above took.
    await eventually(async () => assert.equal((await fetch(`${origin}/v1/stream?videoId=noSuchVideo`)).status, 404));
    await press(page, "Watch chat");
    await page
      .getByRole("timer")
      .getByText(/^Trying again in [2-5] s\.$/)
      .waitFor();
    const waiting = await page.getByRole("alert").textContent();
    await page.getByRole("timer").getByText("Trying again in 1 s.").waitFor();
    assert.doesNotMatch(waiting, /Try again/);
    assert.match(waiting, /--limit/);
    await shows(page, ["worth the wait"]);
  });

  test("markup stays text, and only https becomes a link or an image, here and on the overlay", async (t) => {
    const [{ origin, importRoom }, page] = await setUp(t);
    const markup = `<img src=x onerror="document.title='ran'"><b>&amp;</b>`;
    const parts = [
      { text: "a", url: "javascript:void 0" },
      { text: "b", url: "http://example.com/" },
      { text: "c", emoji: "data:image/png," },
      { text: "d", url: "https://example.com/" },
    ];
    const messages = [
      { author: markup, message: markup, avatar: `${origin}/healthz`, roles: ["member"], badge: { label: markup } },
      { message: "abcd", parts },
      { type: "superchat", message: markup, amount: { text: markup }, color: "url(//example.com)" },
    ];
    assert.equal((await importRoom("testVideo01", 3, (cursor) => messages[cursor - 1])).added, 3);
    for (const path of ["/", "/overlay"]) {
      await page.goto(`${origin}${path}?videoId=testVideo01`);
      await shows(page, [markup, "abcd", markup]);
      assert.equal(await page.locator(".author").first().textContent(), markup);
      assert.equal(await page.locator(".amount").textContent(), markup);
      assert.equal(await page.locator(".message :is(img, b), .message[style]").count(), 0);
      assert.equal(await page.locator(".message a").getAttribute("href"), "https://example.com/");
    }
  });

  test("images, colours, pins, polls, deletions, replacements and gaps are shown", async (t) => {
    const [{ origin, importRoom }, page] = await setUp(t);
    const body = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>';
    await page.route("https://images.test/good", (route) => route.fulfill({ contentType: "image/svg+xml", body }));
    const good = "https://images.test/good";
    const bad = "https://images.test/bad";
    const special = {
      1: { type: "pin", message: "pinned long ago", targetId: "elsewhere" },
      2: {
        type: "poll",
        poll: { id: "p", question: "Which?", choices: [{ text: "Blue", ratio: 0.25 }], votes: 4, closed: false },
      },
      191: {
        avatar: good,
        message: ":a::b:",
        parts: [
          { text: ":a:", emoji: good },
          { text: ":b:", emoji: bad },
        ],
      },
      192: { avatar: bad, authorId: "UCspam" },
      193: { type: "superchat", amount: { text: "$5.00" }, color: "#1de9b6" },
      195: { type: "delete", targetId: "id194" },
      196: { type: "ban", targetAuthorId: "UCspam" },
      197: { authorId: "UCspam" },
      199: { id: "id198", replaces: true },
      200: { type: "gap", gap: { from: "2026-01-01T00:00:00Z", to: "2026-01-01T00:05:00Z" } },
    };
    await importRoom("testVideo01", 200, (cursor) => special[cursor]);
    await page.goto(`${origin}/?videoId=testVideo01`);
    const row = (cursor) => page.locator(`[data-cursor="${cursor}"]`);
    await row(200).getByText("Messages may be missing here").waitFor();
    await page.getByRole("note").getByText("pinned long ago").waitFor();
    await page.locator(".banner .choice").getByText("25%").waitFor();
    await row(191).locator(".avatar.loaded").waitFor();
    await row(191).getByText(":b:").waitFor();
    await row(191).getByAltText(":a:").waitFor();
    await row(192).locator("img").waitFor({ state: "detached" });
    assert.equal(await row(193).evaluate((node) => getComputedStyle(node).backgroundColor), "rgb(29, 233, 182)");
    assert.deepEqual(await page.locator(".removed").evaluateAll((rows) => rows.map((row) => row.dataset.cursor)), [
      "192",
      "194",
    ]);
    assert.deepEqual((await cursors(page)).slice(-4), [194, 197, 199, 200]);
  });

  test("a combo shows once, with its last count", async (t) => {
    const [{ origin, importRoom }, page] = await setUp(t);
    const gift = (count) => ({ type: "jewels", id: "combo", gift: { name: "Rose", count } });
    const special = { 1: gift(), 2: { ...gift(7), replaces: true }, 3: { ...gift(), id: "single" } };
    await importRoom("testVideo01", 3, (cursor) => special[cursor]);
    await page.goto(`${origin}/?videoId=testVideo01`);
    await page.locator('[data-cursor="3"]').waitFor();
    assert.deepEqual(await cursors(page), [2, 3]);
    assert.deepEqual(await page.locator(".type-jewels .amount").allTextContents(), ["7 × Rose"]);
  });

  test("history and search results are marked by removals far ahead, and only a last replacement shows", async (t) => {
    const [{ origin, importRoom }, page] = await setUp(t);
    const special = {
      140: { message: "needle" },
      151: { message: "needle" },
      152: { message: "needle", authorId: "UCspam" },
      160: { id: "id90", replaces: true },
      161: { id: "id90", replaces: true, message: "the last word" },
      2500: { type: "delete", targetId: "id151" },
      2501: { type: "ban", targetAuthorId: "UCspam" },
      2502: { type: "delete", targetId: "id80" },
      2600: { message: "needle", authorId: "UCspam" },
    };
    // More removals before those than one page holds.
    const filler = (cursor) => (cursor > 1000 && cursor < 2200 ? { type: "delete", targetId: `gone${cursor}` } : {});
    await importRoom("testVideo01", 3000, (cursor) => special[cursor] ?? filler(cursor));
    const marks = (part, expected) =>
      eventually(async () => {
        const read = (rows) => rows.map((row) => Number(row.dataset.cursor));
        assert.deepEqual(await page.locator(`${part} .removed`).evaluateAll(read), expected);
      });
    const without = (all, ...gone) => all.filter((cursor) => !gone.includes(cursor));

    await page.goto(`${origin}/?videoId=testVideo01&at=150&q=needle`);
    await marks(".results", [152, 151]);
    await marks(".timeline", [151, 152]);
    assert.deepEqual(await cursors(page), without(range(101, 200), 160));
    await scrollPage(page, "up");
    await marks(".timeline", [80, 151, 152]);
    assert.deepEqual(await cursors(page), without(range(1, 200), 90, 160));
  });

  test("a large room is scrolled, searched and jumped through in a bounded, unbroken window", async (t) => {
    const [{ origin, importRoom }, page] = await setUp(t);
    // Ten a second, but for 2,000 more in the minute that starts at cursor 6,000.
    const timestamp = (cursor) =>
      new Date(Date.UTC(2026, 0, 1) + (cursor - Math.min(2000, Math.max(0, cursor - 6000))) * 100);
    await importRoom("testVideo01", 20_000, (cursor) => ({ timestamp: timestamp(cursor) }));
    const assertWindow = async (first, last) => {
      await eventually(async () => assert.deepEqual(await cursors(page), range(first, last)));
      assert.ok((await countNodes(page)) < MOST_NODES);
    };
    await page.goto(`${origin}/?videoId=testVideo01`);
    await assertWindow(19_901, 20_000);
    for (let pages = 0; pages < 8; pages++) await scrollPage(page, "up");
    await assertWindow(19_101, 19_400);
    const top = (locator) => locator.evaluate((node) => node.getBoundingClientRect().top);
    const drift = (await top(page.locator('[data-cursor="19201"]'))) - (await top(page.locator(".scroller")));
    assert.ok(drift >= 0 && drift < 80, `the row that was at the top has moved to ${drift}`);
    await scrollPage(page, "down");
    await assertWindow(19_201, 19_500);

    await page
      .getByRole("button", { name: /Go to the peak/ })
      .first()
      .click();
    await assertWindow(5951, 6050);
    await page.getByRole("slider").focus();
    for (const key of ["Home", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    await assertWindow(551, 650);

    await enter(page, "Words to find", "MESSAGE 12345");
    await page.locator(".results .time").click();
    await assertWindow(12_296, 12_395);
    await page.reload();
    await page.locator('.target[data-cursor="12345"]').waitFor();
    await page.locator(".results").getByText("message 12345").waitFor();
    await page.getByRole("button", { name: /newer messages/ }).click();
    await assertWindow(19_901, 20_000);

    // Reading on to the end skips nothing.
    await page.goto(`${origin}/?videoId=testVideo01&at=19870`);
    await assertWindow(19_821, 19_920);
    await scrollPage(page, "down");
    await assertWindow(19_821, 20_000);
  });

  test("at 200 messages a second the page stays bounded, and holds still for a reader", async (t) => {
    const [{ origin }, page] = await setUp(t, { rate: 200, pollInterval: "250ms" });
    await page.goto(`${origin}/?videoId=demoLive001`);
    let most = 0;
    const reaches = (cursor) =>
      eventually(async () => {
        most = Math.max(most, await countNodes(page));
        assert.ok((await cursors(page)).at(-1) > cursor);
      });
    await reaches(1000);
    await page.locator(".scroller").evaluate((scroller) => void (scroller.scrollTop -= 600));
    await page.locator(".latest").waitFor();
    const held = await cursors(page);
    await page.getByRole("button", { name: /^[2-9]\d\d newer messages/ }).waitFor();
    assert.deepEqual(await cursors(page), held);
    await page.locator(".latest").press("Enter");
    await reaches(held.at(-1) + 300);
    assert.ok(most < MOST_NODES, `${most} nodes`);
  });

  test("a channel's page waits, and enters each stream as it starts", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t, { flags: "--follow-interval 1s" });
    await (await goLive("testVideo01", "@tester")).send("finish");
    await page.goto(`${origin}/?channel=@tester`);
    await page.getByText("Not live right now").waitFor();
    for (const id of ["testVideo02", "testVideo03"]) {
      const video = await goLive(id, "@tester");
      await video.say("@ada", `in ${id}`);
      await shows(page, [`in ${id}`]);
      await page.getByRole("heading", { name: `Title of ${id}` }).waitFor();
      await video.send("finish");
    }
  });
});
