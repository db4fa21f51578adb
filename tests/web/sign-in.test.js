// Signing in and out.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { request } from "node:http";
import { describe, test } from "node:test";

import { serve } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessibleAtAnyWidth } from "./accessibility.js";
import { enter, openView, press } from "./actions.js";
import { PHONE } from "./browser.js";
import { storeRoom } from "./rooms.js";
import { isSignedIn } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

async function assertNavigationFits(page) {
  const tops = await page.locator(".bar nav a:visible").evaluateAll((links) => links.map((link) => link.offsetTop));
  assert.equal(new Set(tops).size, 1, "The navigation wraps.");
}

describe("signing in", { timeout: 120_000 }, () => {
  test("takes the right token during the countdown after wrong ones", async (t) => {
    const [{ origin, token }, page] = await setUp(t, { flags: "--limit auth=1/1h" });
    await page.goto(`${origin}/admin?view=keys`);
    await enter(page, "Admin token or API key", "wrong");
    await page.getByText("That token is wrong").waitFor();
    await enter(page, "Admin token or API key", "wrong again");
    await page.getByText("Trying again in").waitFor();
    await assertAccessibleAtAnyWidth(page);
    await enter(page, "Admin token or API key", token);
    await page.getByText("No keys yet").waitFor();
  });

  test("leads back to the chat that was open, and outlasts a server that is away", async (t) => {
    const [server, page] = await setUp(t);
    await storeRoom(server, "testVideo01", { title: "Being read" });
    await page.setViewportSize(PHONE);
    await page.goto(`${server.origin}/?videoId=testVideo01`);
    await page.getByText("Thank you").waitFor();
    await assertNavigationFits(page);
    await page.getByRole("link", { name: "Sign in" }).click();
    await page.route("**/v1/keys", (route) => route.abort(), { times: 1 });
    await enter(page, "Admin token or API key", server.token);
    await page.getByText("cannot be reached").waitFor();
    await isSignedIn(page);
    await page.getByRole("heading", { name: "Being read" }).waitFor();
    for (const width of [720, 800, 1024]) {
      await page.setViewportSize({ width, height: 600 });
      await assertNavigationFits(page);
    }
  });

  test("is asked for again when the token is revoked, and nothing that it showed stays", async (t) => {
    const [server, page] = await setUp(t);
    await storeRoom(server, "testVideo01", { title: "Kept private" });
    await page.clock.install();
    for (const view of ["rooms", "search&q=thank"]) {
      await page.goto(`${server.origin}/admin?view=${view}`);
      await enter(page, "Admin token or API key", await server.newKey("guest"));
      await page.getByText("Kept private").waitFor();
      await server.admin("DELETE", "/v1/keys/guest");
      await page.clock.fastForward(30_000);
      await page.getByText("Your token has been revoked").waitFor();
      assert.equal(await page.getByText("Kept private").count(), 0);
      assert.equal(await page.evaluate(() => localStorage.length), 0);
    }
    await enter(page, "Admin token or API key", server.token);
    await page.getByText("Kept private").waitFor();
  });

  test("by link works behind a proxy's prefix, as does managing follows, rooms and keys", async (t) => {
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

  test("works while the limit on reads is spent, and Status counts the 429s", async (t) => {
    const [{ origin, token }, page] = await setUp(t, { flags: "--limit read=1/1h" });
    for (let count = 0; count < 4; count++) await (await fetch(`${origin}/v1/rooms/demoLive001`)).text();
    await page.goto(`${origin}/admin?view=status`);
    await enter(page, "Admin token or API key", "wrong");
    await page.getByText("That token is wrong").waitFor();
    await enter(page, "Admin token or API key", token);
    await page.getByText("3 sent, 0 received").waitFor();
    await page.getByText("Everything is working.").waitFor();
  });
});
