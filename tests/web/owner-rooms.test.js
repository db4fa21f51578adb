// The owner's list of rooms, a channel's page, and downloads.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessibleAtAnyWidth } from "./accessibility.js";
import { openView, press, signIn } from "./actions.js";
import { LAN_NAME } from "./browser.js";
import { idOf, storeRoom } from "./rooms.js";
import { assertInView } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const rows = (page) => page.locator("tbody tr");
const videoOf = (day) => `stored${String(day).padStart(5, "0")}`;
const storeDay = (server, day, title = `Stream ${day}`) =>
  storeRoom(server, videoOf(day), {
    title,
    channelName: day % 2 ? "Café Olé" : "Bench",
    startedAt: new Date(Date.UTC(2019, 0, day, 12)).toISOString(),
  });

describe("Rooms", { timeout: 120_000 }, () => {
  test("finds, counts, dates and pages rooms, and keeps the reader's place", async (t) => {
    const [server, page] = await setUp(t);
    await Promise.all(range(1, 50).map((day) => storeDay(server, day)));
    await storeDay(server, 51, `Marbles ${"W".repeat(90)}`);
    await page.clock.install();
    await signIn(page, server, "?view=rooms");
    await page.getByText("51 rooms").waitFor();
    const find = page.getByLabel("Find a room by title or channel");

    await t.test("by a word of the title or of the channel, also after Back", async () => {
      await find.pressSequentially("cafe");
      await page.getByText("26 rooms with “cafe”").waitFor();
      await find.fill("nothing like it");
      await page.getByText("Nothing found").waitFor();
      await find.fill("MARBLE");
      await page.getByText("1 room with “MARBLE”").waitFor();
      assert.match(await rows(page).innerText(), /Café Olé.*Feb 20, 2019.*Partial.*\$5\.00/s);
      await assertAccessibleAtAnyWidth(page);
      await openView(page, "Keys");
      await page.goBack();
      await page.getByText("1 room with “MARBLE”").waitFor();
      await find.clear();
      await page.getByText("Page 1 of 2").waitFor();
    });

    await t.test("a redraw keeps the selection and the focus, though a room is added above", async () => {
      const focused = page.getByRole("button", { name: "Export Stream 50" });
      await focused.focus();
      await page.getByRole("link", { name: "Stream 49" }).evaluate((link) => getSelection().selectAllChildren(link));
      await storeDay(server, 52);
      await page.clock.fastForward(5000);
      await page.getByText("52 rooms").waitFor();
      assert.equal(await page.evaluate(() => String(getSelection())), "Stream 49");
      assert.ok(await focused.evaluate((button) => button === document.activeElement));
      await server.admin("DELETE", `/v1/rooms/${videoOf(52)}`);
      await page.clock.fastForward(5000);
      await page.getByText("51 rooms").waitFor();
    });

    await t.test("a failed export or delete is told in view, at the end of a long list", async () => {
      await press(page, "Export Stream 2");
      await page.route(
        "**/v1/download-links",
        (route) => server.admin("DELETE", `/v1/rooms/${videoOf(2)}`).then(() => route.continue()),
        { times: 1 },
      );
      await press(page, "CSV");
      await assertInView(page.getByText(/^The export failed\. .*stored/));
      await storeDay(server, 2);
      await press(page, "Delete Stream 3");
      await page.getByRole("dialog").waitFor();
      await page.route(`**/v1/rooms/${videoOf(3)}`, (route) => route.abort(), { times: 1 });
      await press(page, "Delete");
      await assertInView(page.getByText("The room was not deleted. The server cannot be reached."));
      await assertAccessibleAtAnyWidth(page);
    });

    await t.test("Back closes a dialog, and deleting the last page's only room shows the page before", async () => {
      await page.clock.fastForward(5000);
      await page.getByRole("link", { name: "Older" }).click();
      await press(page, "Delete Stream 1");
      await page.getByRole("dialog").waitFor();
      await page.goBack();
      await page.locator("dialog").waitFor({ state: "detached" });
      await page.goForward();
      await press(page, "Delete Stream 1");
      await press(page, "Delete");
      await page.getByText("50 rooms").waitFor();
      assert.equal(await rows(page).count(), 50);
      assert.equal(new URL(page.url()).search, "?view=rooms");
    });
  });

  test("Delete says that it removes a follow, and that a followed channel's stream returns", async (t) => {
    const [server, page] = await setUp(t);
    await (await server.goLive("testVideo01", "@tester")).say("@ada", "hello");
    await server.goLive("testVideo02");
    for (const target of ["@tester", "testVideo02"]) await server.admin("PUT", `/v1/follows/${target}`);
    await eventually(async () => assert.equal((await server.admin("GET", "/v1/rooms")).total, 2));
    await signIn(page, server, "?view=rooms");

    await press(page, "Delete Title of testVideo02");
    await page.getByText("It also removes the follow of this video.").waitFor();
    await press(page, "Delete");
    await press(page, "Delete Title of testVideo01");
    await page.getByText("@tester is followed, so this stream will be recorded again.").waitFor();
    await assertAccessibleAtAnyWidth(page);
    await press(page, "Unfollow and delete");
    await page.getByText("No rooms yet").waitFor();
    assert.deepEqual((await server.admin("GET", "/v1/follows")).follows, []);
  });

  test("counts no gap as a message, names damaged rooms, and keeps a title's backticks", async (t) => {
    const [server, page] = await setUp(t);
    const gap = { from: "2026-01-01T00:00:00Z", to: "2026-01-01T00:00:01Z" };
    await server.importRoom("gappedRoom1", 10, (cursor) => (cursor === 5 ? { type: "gap", gap } : {}));
    await storeRoom(server, "testVideo01", { title: "Learn `grep`" });
    await signIn(page, server, "?view=rooms");
    const row = page.getByRole("row", { name: /gappedRoom1/ });
    assert.equal(await row.locator('[data-label="Messages"]').innerText(), "9");
    await row.getByText("Partial · 1 gap").waitFor();
    await press(page, "Delete gappedRoom1");
    await page.getByText("This removes the 9 messages").waitFor();
    await press(page, "Cancel");
    await press(page, "Delete Learn `grep`");
    await press(page, "Delete");
    await page.getByText("“Learn `grep`” is deleted.").waitFor();

    // Once it is repaired, the gap's marker stays and nothing is missing.
    const found = await server.admin("GET", "/v1/rooms");
    Object.assign(found.rooms[0], { complete: true, coverage: "replay" });
    await page.route("**/v1/rooms?*", (route) => route.fulfill({ json: { ...found, damagedRooms: ["brokenRoom1"] } }));
    await page.reload();
    await row.getByText("Whole replay", { exact: true }).waitFor();
    await page.getByText("records are damaged: brokenRoom1").waitFor();
  });

  test("the browser itself fetches an export over plain HTTP, by a link that holds no token", async (t) => {
    const [server, page] = await setUp(t, { flags: "--private" });
    await storeDay(server, 1);
    const origin = server.origin.replace("127.0.0.1", LAN_NAME);
    for (const token of [server.token, await server.newKey("reader")]) {
      await page.goto(`${origin}/admin?view=rooms`);
      await page.getByLabel("Admin token or API key").fill(token);
      await press(page, "Sign in");
      await press(page, "Export Stream 1");
      const [download] = await Promise.all([page.waitForEvent("download"), press(page, "CSV")]);
      assert.match(await readFile(await download.path(), "utf8"), /Thank you/);
      assert.ok(download.url().startsWith(`${origin}/v1/rooms/`) && !download.url().includes(token));
      assert.equal((await fetch(download.url().replace(origin, server.origin))).status, 401);
      await press(page, "Sign out");
      await page.getByRole("link", { name: "Sign in" }).waitFor();
    }
  });
});

test("a channel's page fetches its past streams, and shows their figures", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t);
  await signIn(page, server, "?view=channel&channel=@demo");
  await page.getByText("No streams stored").waitFor();
  await press(page, "Fetch past streams");
  await page.getByText(/^Done: 1 of 1 stream stored/).waitFor();
  await page.getByRole("link", { name: "Building a marble run, part 1" }).waitFor();
  const { messages, topAuthors } = await server.admin("GET", "/v1/stats?channel=@demo");
  await page.locator(".figures").getByText(messages.toLocaleString("en"), { exact: true }).waitFor();
  await page.getByRole("link", { name: topAuthors[0].author }).first().waitFor();
  await press(page, "Follow");
  await page.getByRole("button", { name: "Unfollow" }).waitFor();
  await assertAccessibleAtAnyWidth(page);

  await openView(page, "Rooms");
  await rows(page).last().locator(".hint a").click();
  await page.getByText(/^Done: 1 of 1 stream stored/).waitFor();
  await page.getByRole("button", { name: "Unfollow" }).waitFor();
  await page.goto(`${server.origin}/admin?view=channel&channel=@nobodyHasThis`);
  await page.getByRole("alert").getByText("@nobodyhasthis").waitFor();
});

test("a channel's page", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t);
  const bench = idOf("bench");
  const other = idOf("other");
  for (const day of [1, 2]) await storeRoom(server, videoOf(day), { channelId: bench, channelName: "Bench" });
  await storeRoom(server, videoOf(3), { channelId: other, channelName: "Other" });
  const streams = (count) => page.locator(".figures > div", { hasText: new RegExp(`^Streams${count}`) }).waitFor();

  await t.test("comes by itself once the server is back", async () => {
    await page.route("**/v1/rooms?*", (route) => route.abort(), { times: 1 });
    await page.route("**/v1/stats?*", (route) => route.abort(), { times: 1 });
    await signIn(page, server, `?view=channel&channel=${bench}`);
    await streams(2);
    assert.equal(await page.getByRole("alert").count(), 0);
  });

  await t.test("leads to a search that names the channel, and can be widened", async () => {
    await page.getByRole("link", { name: "@ada" }).first().click();
    await page.getByText("Look through the streams of Bench.").waitFor();
    await page.getByText("2 results").waitFor();
    await assertAccessibleAtAnyWidth(page);
    await press(page, "Search every room");
    await page.getByText("3 results").waitFor();
  });

  await t.test("counts again when a stream is deleted", async () => {
    await page.goto(`${server.origin}/admin?view=channel&channel=${bench}`);
    await streams(2);
    await press(page, `Delete ${videoOf(1)}`);
    await press(page, "Delete");
    await streams(1);
  });
});
