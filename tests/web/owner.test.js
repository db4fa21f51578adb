// The owner's follows, keys, outputs and status.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { serve } from "../node/support.js";
import { eventually } from "../node/wait.js";
import { assertAccessibleAtAnyWidth } from "./accessibility.js";
import { enter, openView, press, signIn } from "./actions.js";
import { holdRequest } from "./network.js";
import { assertInView } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const followed = async ({ admin }) => (await admin("GET", "/v1/follows")).follows.map(({ target }) => target);

/** Brings on the page's polls until `locator` shows. */
function afterPolls(page, locator) {
  return eventually(async () => {
    await page.clock.fastForward(5000);
    await locator.waitFor({ timeout: 300 });
  });
}

test("Follows", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t);
  const first = await server.goLive("testVideo01", "@first");
  await server.goLive("testVideo02", "@second");
  await page.clock.install();
  await signIn(page, server, "?view=follows");

  await t.test("takes a second follow while the first waits, and a handle with no @", async () => {
    const asked = holdRequest(page, "**/v1/follows/%40first");
    await enter(page, "Channel or video to follow", "@first");
    const held = await asked;
    await enter(page, "Channel or video to follow", "second");
    await page.getByRole("button", { name: "Unfollow @second" }).waitFor();
    await page.getByText("Asking YouTube about @first…").waitFor();
    await held.continue();
    await page.getByRole("button", { name: "Unfollow @first" }).waitFor();
    await afterPolls(page, page.getByText("Recording", { exact: true }).nth(1));
    const wall = await page.getByRole("link", { name: "Put them on a wall" }).getAttribute("href");
    assert.equal(wall, "?view=wall&channel=@first,@second");
    await assertAccessibleAtAnyWidth(page);
    await page.getByRole("link", { name: "Put them on a wall" }).click();
    assert.equal(await page.getByLabel("Wall link").inputValue(), `${server.origin}/wall?channel=@first,@second`);
    await page.frameLocator("iframe").getByText("Title of testVideo02").waitFor();
    await page.goBack();
  });

  await t.test("a double click unfollows one row, and Undo brings it back whole", async () => {
    await server.admin("PUT", "/v1/follows/@first", JSON.stringify({ past: true, since: "2020-01-01" }));
    await afterPolls(page, page.getByText("past streams"));
    const button = page.getByRole("button", { name: "Unfollow @first" });
    await button.click();
    await button.waitFor({ state: "detached" });
    const requests = [];
    page.on("request", (request) => requests.push(request.method()));
    await page.getByRole("button", { name: "Unfollow @second" }).hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await press(page, "Undo");
    await button.waitFor();
    assert.ok(!requests.includes("DELETE"));
    assert.deepEqual(await followed(server), ["@first", "@second"]);
    assert.match((await server.admin("GET", "/v1/follows/@first/past")).since, /^2020-01-01/);
  });

  await t.test("a follow that fails is named, and given back for mending", async () => {
    await enter(page, "Channel or video to follow", "@nobodyHasThis");
    await page.getByText("@nobodyHasThis was not followed.").waitFor();
    assert.equal(await page.getByLabel("Channel or video to follow").inputValue(), "@nobodyHasThis");
  });

  await t.test("says Retrying while YouTube fails", async () => {
    await first.send("fail", { status: 500 });
    await afterPolls(page, page.getByRole("row", { name: /@first/ }).getByText("Retrying", { exact: true }));
  });
});

test("Follows says Paused while nothing can be stored", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t, { flags: "--follow demoLive001", minFreeSpace: "1000TiB" });
  await page.clock.install();
  await signIn(page, server, "?view=follows");
  await afterPolls(page, page.getByText("Paused", { exact: true }));
});

test("revoking a key leaves another's one-time token, and the keyboard's place", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t);
  await signIn(page, server, "?view=keys");
  const long = "W".repeat(64);
  for (const name of ["old", long]) {
    await enter(page, "Name of the new key", name);
    await page.getByRole("button", { name: `Revoke ${name}` }).waitFor();
  }
  const tokens = page.getByLabel("New key", { exact: true });
  const token = await tokens.first().inputValue();
  assert.equal(await tokens.count(), 2);
  await assertAccessibleAtAnyWidth(page);
  await page.getByRole("button", { name: "Revoke old" }).press("Enter");
  await page.getByRole("button", { name: "Revoke", exact: true }).press("Enter");
  await page.getByRole("button", { name: "Revoke old" }).waitFor({ state: "detached" });
  assert.equal(await tokens.inputValue(), token);
  await page.keyboard.press("Tab");
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), `Revoke ${long}`);
});

test("an output is added, tested and removed, and its secret shown once", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t);
  const received = [];
  let status = 204;
  const receiver = await serve(t, async (request, response) => {
    received.push({ headers: request.headers, body: await text(request) });
    response.writeHead(status).end();
  });
  await signIn(page, server, "?view=outputs");
  await page.getByText("No outputs yet").waitFor();
  await page.getByLabel("Name", { exact: true }).fill("bot");
  await enter(page, "URL", "ftp://127.0.0.1/");
  await page.getByText("The output was not added.").waitFor();
  await page.getByLabel("Stream ends").uncheck();
  await enter(page, "URL", `${receiver}/hidden-path`);
  const secret = await page.getByLabel("Signing secret").inputValue();
  const [output] = (await server.admin("GET", "/v1/outputs")).outputs;
  assert.ok(output.events.includes("live") && !output.events.includes("ended"));

  await press(page, "Test bot");
  await page.getByText("The test of “bot” was delivered.").waitFor();
  const [{ headers, body }] = received;
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  const key = Buffer.from(secret.replace("whsec_", ""), "base64");
  assert.equal(headers["webhook-signature"], `v1,${createHmac("sha256", key).update(signed).digest("base64")}`);
  status = 500;
  await press(page, "Test bot");
  await page.getByText(/^The test of “bot” failed\..*500/).waitFor();
  await page.getByText("Only some messages").click();
  await assertAccessibleAtAnyWidth(page);

  await page.reload();
  await page.getByRole("button", { name: "Test bot" }).waitFor();
  assert.doesNotMatch(await page.content(), /whsec_|hidden-path/);
  await page.getByLabel("Name", { exact: true }).fill("bot");
  await enter(page, "URL", receiver);
  await page.getByText("Replace “bot”?").waitFor();
  await press(page, "Cancel");
  await press(page, "Remove bot");
  await press(page, "Remove");
  await page.getByText("No outputs yet").waitFor();
});

test("Status", { timeout: 120_000 }, async (t) => {
  const [server, page] = await setUp(t, { flags: "--max-rooms 1" });
  await page.clock.install();
  await signIn(page, server, "?view=status");
  const fine = page.getByText("Everything is working.");
  await fine.waitFor();

  await t.test("tells of a followed stream that is being missed, for just as long as it is", async () => {
    for (const video of ["testVideo01", "testVideo02"]) {
      await server.goLive(video);
      await server.admin("PUT", `/v1/follows/${video}`);
    }
    await afterPolls(page, page.getByText("Messages are being missed"));
    assert.equal(await fine.count(), 0);
    await server.admin("DELETE", "/v1/follows/testVideo02");
    await afterPolls(page, fine);
  });

  await t.test("counts what a quiet chat and a followed channel need of the budget", async () => {
    await (await server.goLive("testVideo03", "@offline")).send("finish");
    await server.admin("PUT", "/v1/follows/@offline");
    await afterPolls(page, page.getByText("Live chats need 0.13/s to lose nothing, and followed channels 0.02/s."));
  });

  await t.test("tells of a backup that fails after the view has changed", async () => {
    const asked = holdRequest(page, "**/v1/backup?*");
    await press(page, "Download a backup");
    const held = await asked;
    await openView(page, "Keys");
    await held.fulfill({ status: 507, json: { code: "STORAGE_FULL", message: "There is no room for a copy." } });
    await assertInView(page.getByText("The backup failed. There is no room for a copy."));
  });

  await t.test("has words for every problem, and lists the nodes of a cluster", async () => {
    const problems = (await server.admin("GET", "/openapi.json")).components.schemas.Problem.enum;
    const status = await server.admin("GET", "/v1/status");
    const other = { ...status.nodes[0], name: `${"long".repeat(15)}:3000`, isAnswering: false, problems };
    await page.route("**/v1/status", (route) =>
      route.fulfill({ json: { ...status, problems, nodes: [...status.nodes, other] } }),
    );
    await openView(page, "Status");
    await page.getByRole("row", { name: other.name }).getByText("Degraded").waitFor();
    const told = await page.locator("[role=status] .notice").allInnerTexts();
    assert.equal(told.length, problems.length);
    for (const words of told) assert.match(words, /^[A-Z].* .*\.$/s);
    await assertAccessibleAtAnyWidth(page);
  });
});

test("a backup arrives even after the view has changed", { timeout: 120_000 }, async (t) => {
  const [{ origin, signInHash }, page] = await setUp(t);
  await page.goto(`${origin}/?view=status${await signInHash()}`);
  const asked = holdRequest(page, "**/v1/backup?*");
  await press(page, "Download a backup");
  const held = await asked;
  await openView(page, "Keys");
  await page.getByText("No keys yet").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), held.continue()]);
  assert.match(await readFile(await download.path(), "latin1"), /^redb/);
});
